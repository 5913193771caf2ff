"""The one way in which keys are named: `askrow:NAME`, or `askrow:{TAG}:NAME` with `redis.hash_tag`.

A cluster keeps all the keys of one tag on one node, so scripts and transactions work there as on a single server.
"""

from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

from redis import ConnectionPool, Redis

_LUA = "local function key(name) return KEYS[1] .. name end\n"

_tags: WeakKeyDictionary[ConnectionPool, str] = WeakKeyDictionary()
"""By pool, since a client shares that with its pipelines."""


def prefix(hash_tag: str) -> str:
    return f"askrow:{{{hash_tag}}}:" if hash_tag else "askrow:"


def use_tag(pool: ConnectionPool, hash_tag: str) -> None:
    _tags[pool] = hash_tag


def key(client: Redis, name: str) -> str:
    return prefix(_tags.get(client.connection_pool, "")) + name


def names(client: Redis, start: str) -> Iterator[str]:
    """The rest of each name that has this start. One may come twice."""
    whole = key(client, start)
    return (found.removeprefix(whole) for found in client.scan_iter(f"{whole}*", count=1000))


class Script:
    """Lua that names its keys with `key(NAME)`. The prefix is its one declared key, by which a cluster routes it."""

    def __init__(self, source: str) -> None:
        self.source = _LUA + source

    def __call__(self, client: Redis, *arguments: str | float) -> Any:
        return client.register_script(self.source)([key(client, "")], arguments)
