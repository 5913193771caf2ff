"""The one way in which keys are named: `askrow:NAME`, or `askrow:{TAG}:NAME` with `redis.hash_tag`.

A cluster keeps all the keys of one tag on one node, so scripts and transactions work there as on a single server.
"""

from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha1
from typing import Any, cast

from redis import Redis
from redis.client import Pipeline
from redis.exceptions import NoScriptError

from workers.redis.errors import NoWrites
from workers.redis.pool import Pool
from workers.settings import RedisSettings

_LUA = "local function key(name) return KEYS[1] .. name end\n"
_DEFAULTS = RedisSettings()
_REPLICA_MILLISECONDS = 1000


def settings_of(client: Redis) -> RedisSettings:
    """From its pool, which a client shares with its pipelines."""
    return client.connection_pool.settings if isinstance(client.connection_pool, Pool) else _DEFAULTS


def key(client: Redis, name: str) -> str:
    return settings_of(client).key_prefix + name


def names(client: Redis, start: str) -> Iterator[str]:
    """The rest of each name that has this start. One may come twice."""
    whole = key(client, start)
    return (found.removeprefix(whole) for found in client.scan_iter(f"{whole}*", count=1000))


class Script:
    """Lua that names its keys with `key(NAME)`. The prefix is its one declared key, by which a cluster routes it."""

    def __init__(self, source: str) -> None:
        self.source = _LUA + source
        self._sha = sha1(self.source.encode(), usedforsecurity=False).hexdigest()

    def __call__(self, client: Redis, *arguments: str | float) -> Any:
        """A pipeline needs the source each time, since a new primary may not know the script."""
        if not isinstance(client, Pipeline):
            with suppress(NoScriptError):
                return client.evalsha(self._sha, 1, key(client, ""), *arguments)
        return client.eval(self.source, 1, key(client, ""), *arguments)

    def replicated(self, client: Redis, *arguments: str | float) -> Any:
        """Returns once `redis.min_replicas` replicas hold all that the script wrote or read. Else raises `NoWrites`."""
        if not (wanted := settings_of(client).min_replicas):
            return self(client, *arguments)
        with client.pipeline(transaction=False) as pipeline:
            self(pipeline, *arguments)
            # WAIT goes by the last write of its own connection, and the script may have made none.
            pipeline.set(key(client, "ready"), 1, ex=10)
            pipeline.wait(wanted, _REPLICA_MILLISECONDS)
            result, _, replicas = pipeline.execute()
        if replicas < wanted:
            # A primary that has been replaced is left by its replicas before it is told.
            cast("Pool", client.connection_pool).look_again()
            raise NoWrites(
                f"{replicas} of Redis's replicas confirmed a write, and `redis.min_replicas` asks for {wanted}. "
                "Bring a replica back, or lower that setting."
            )
        return result


_PROBE = Script("redis.call('SET', key('ready'), 1, 'EX', 10)")


def require_writes(client: Redis) -> None:
    """A replica or a full server answers a ping too, and an account may be denied scripts."""
    _PROBE.replicated(client)
