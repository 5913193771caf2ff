"""The connection to Redis, and its failures in Askrow's words."""

from collections.abc import Iterator
from contextlib import contextmanager

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from agent.core.errors import SetupError, Unavailable
from workers.redis.keys import use_tag
from workers.settings import RedisSettings

OUTAGE_ERRORS = (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError, redis.OutOfMemoryError)
"""What Redis raises while it is stopped, loading its data, failing over or full."""

TIMEOUT_SECONDS = 2
"""Under the three seconds that Slack waits for an acknowledgement."""


def connect(settings: RedisSettings) -> redis.Redis:
    """A lazy client that gives text, is safe across threads and forks, and fails fast."""
    try:
        client = redis.Redis.from_url(
            settings.url.get_secret_value(),
            decode_responses=True,
            protocol=2,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            socket_keepalive=True,
            # One more try replaces a pooled connection that a restart has closed.
            retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),
        )
    except ValueError:
        raise SetupError("ASKROW_REDIS_URL is not a Redis URL. It looks like redis://localhost:6379/0.") from None
    use_tag(client.connection_pool, settings.hash_tag)
    return client


@contextmanager
def reaching_redis() -> Iterator[None]:
    """Turns Redis's failures into errors that can be shown."""
    try:
        yield
    except redis.AuthenticationError as error:
        raise SetupError("Redis rejected the user name or password. Check ASKROW_REDIS_URL.") from error
    except redis.OutOfMemoryError as error:
        raise Unavailable("Redis is full. Raise its `maxmemory`, or lower `workers.thread_days`.") from error
    except OUTAGE_ERRORS as error:
        raise Unavailable("Redis cannot be reached. Start it, or check ASKROW_REDIS_URL.") from error
    except redis.ResponseError as error:
        raise Unavailable(f"Redis refused a command: {error}") from error


def durability_warnings(client: redis.Redis) -> list[str]:
    """The ways in which this server could lose an acknowledged question."""
    info = client.info()
    warnings = []
    if info.get("aof_enabled") == 0:
        warnings.append("Redis has no append-only file, so a restart loses waiting questions. Set `appendonly yes`.")
    if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
        warnings.append("Redis may evict waiting questions when it is full. Set `maxmemory-policy noeviction`.")
    return warnings
