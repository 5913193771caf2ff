"""The connection to Redis, and its failures in Askrow's words."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import redis

from agent.core.errors import SetupError, Unavailable
from workers.redis.errors import OUTAGE_ERRORS, WrongKeys, explain
from workers.redis.installation import require_own_keys
from workers.redis.pool import Pool
from workers.settings import RedisSettings


def connect(settings: RedisSettings) -> redis.Redis:
    """A lazy client that gives text, is safe across threads and forks, and fails fast."""
    return redis.Redis.from_pool(Pool(settings, partial(require_own_keys, settings), decode_responses=True))


@contextmanager
def reaching_redis() -> Iterator[None]:
    """Turns Redis's failures into errors that can be shown."""
    try:
        yield
    except (redis.AuthenticationError, WrongKeys) as error:
        raise SetupError(explain(error)) from error
    except (*OUTAGE_ERRORS, redis.ResponseError) as error:
        raise Unavailable(explain(error)) from error
