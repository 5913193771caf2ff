"""Copies an installation to other keys, on the same Redis or another.

Values are read and written by type. DUMP and RESTORE would be shorter, but a server rejects the dump of a later
version, and managed services lag behind.
"""

import time
import uuid
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from redis import Redis
from redis.client import Pipeline

from agent.core.errors import SetupError
from workers.redis.installation import MARK, MOVED, MOVING, in_use, register, require_fit
from workers.redis.keys import key
from workers.redis.pool import Pool
from workers.settings import RedisSettings

_KEYS_AT_ONCE = 200
_PAGE = 1000
_QUIET_SECONDS = 6
"""A worker notes every five seconds that it is alive."""
_COPIED_AT = "moved:at"
_NOT_COPIED = (MARK, MOVED, MOVING, _COPIED_AT, "ready", "wake", "unacked", "unacked-index", "unacked-mutex")
"""Celery's messages name their queue's key. They name no job, and the first sweep sends new ones."""


class _Stored(NamedTuple):
    kind: bytes
    value: Any
    """Bytes, or a list, set or dict of them. A sorted set is a dict of scores."""


class Migration:
    """Each step can be repeated. Until the last, Askrow refuses to use either side."""

    def __init__(self, source: RedisSettings, target: RedisSettings) -> None:
        self._source_settings, self._target_settings = source, target
        self._source, self._target = (Redis.from_pool(Pool(each, socket_timeout=60)) for each in (source, target))

    def close(self) -> None:
        self._source.close()
        self._target.close()

    def copy(self) -> int | None:
        """How many keys were copied, or None if that had been done before."""
        source, target = self._source, self._target
        require_fit(source)
        require_fit(target)
        if self._is_done():
            return None
        migration = self._begin()
        _delete_all(target, but=MOVING)
        copied = 0
        for names in _batches(source):
            self._write(names)
            copied += len(names)
        source.set(key(source, _COPIED_AT), "{}.{:06}".format(*source.time()))
        self._verify()
        register(self._target_settings)
        with target.pipeline() as transaction:
            transaction.set(key(target, MARK), migration)
            transaction.delete(key(target, MOVING))
            transaction.execute()
        return copied

    def delete_source(self) -> int:
        """All but the note that it has moved. Only for after `copy`."""
        source: Any = self._source
        copied_at = float(source.get(key(source, _COPIED_AT)) or "inf")
        waiting = source.zrange(key(source, "waiting"), 0, -1)
        arrivals = (source.hget(key(source, f"job:{job.decode()}"), "arrived") or 0 for job in waiting)
        if late := sum(float(arrived) > copied_at for arrived in arrivals):
            raise SetupError(
                f"Nothing was deleted: an older bot has stored questions in the old keys since the migration ({late}). "
                f"Stop it, and tell their authors to ask again. Then delete {key(source, 'waiting')} and repeat this."
            )
        return _delete_all(self._source, but=MOVED)

    def _is_done(self) -> bool:
        moved = self._source.get(key(self._source, MOVED))
        return moved is not None and moved == self._target.get(key(self._target, MARK))

    def _begin(self) -> Any:
        source, target = self._source, self._target
        moved, moving = source.get(key(source, MOVED)), target.get(key(target, MOVING))
        if moved and moved != moving:
            raise SetupError(
                "The source was migrated to other keys before, so it is out of date. Migrate from those, "
                "or first run `askrow redis use` with the source's settings."
            )
        if source.exists(key(source, MOVING)) or not (moved or in_use(source)):
            where = self._source_settings.key_prefix
            raise SetupError(f"The source holds no installation under {where}*. Check --from and --from-hash-tag.")
        if not moving and in_use(target):
            raise SetupError(
                f"{self._target_settings.key_prefix}* is in use, and a migration does not merge. The settings must "
                "name the new place: another `redis.hash_tag` or `redis.url`."
            )
        if source.zcount(key(source, "workers"), time.time() - _QUIET_SECONDS, "+inf"):
            raise SetupError("A worker is running. Stop all bots and workers, wait ten seconds, and run this again.")
        migration = moved or uuid.uuid4().hex
        target.set(key(target, MOVING), migration)
        source.set(key(source, MOVED), migration)
        return migration

    def _write(self, names: list[str]) -> None:
        source, target = self._source, self._target
        stored = _read(source, names)
        lives = _each(source, "PTTL", names)
        with target.pipeline(transaction=False) as writes:
            for name, (kind, value), life in zip(names, stored, lives, strict=True):
                copy = key(target, name)
                writes.delete(copy)  # SCAN may give a key twice.
                if life != -2 and kind != b"none":
                    _queue_writes(writes, copy, kind, value)
                    if life >= 0:
                        writes.pexpire(copy, life)
            writes.execute()

    def _verify(self) -> None:
        """A bot of the first release does not know that the keys are moving, and may still write."""
        for names in _batches(self._source):
            copies = _read(self._target, names)
            for name, original, copy in zip(names, _read(self._source, names), copies, strict=True):
                if original != copy and not self._is_expiring(name):
                    raise SetupError(
                        f"The source's `{name.partition(':')[0]}` changed meanwhile, so something is still using it. "
                        "Stop all bots and workers, and run this again."
                    )

    def _is_expiring(self, name: str) -> bool:
        life = self._source.pttl(key(self._source, name))
        return life == -2 or 0 <= life < 1000


def _batches(client: Redis, skipped: tuple[str, ...] = _NOT_COPIED) -> Iterator[list[str]]:
    start = key(client, "")
    found = (each.decode().removeprefix(start) for each in client.scan_iter(f"{start}*", count=1000))
    # The keys of every tag begin as those without one do.
    names = (name for name in found if name not in skipped and not name.startswith("{"))
    while batch := list(islice(names, _KEYS_AT_ONCE)):
        yield batch


def _delete_all(client: Redis, but: str) -> int:
    return sum(client.unlink(*(key(client, name) for name in names)) for names in _batches(client, (but,)))


def _each(client: Redis, command: str, names: list[str]) -> list[Any]:
    with client.pipeline(transaction=False) as pipeline:
        for name in names:
            pipeline.execute_command(command, key(client, name))  # type: ignore[no-untyped-call]
        return pipeline.execute()


def _read(client: Redis, names: list[str]) -> list[_Stored]:
    kinds = _each(client, "TYPE", names)
    with client.pipeline(transaction=False) as reads:
        for name, kind in zip(names, kinds, strict=True):
            stored = key(client, name)
            match kind:
                case b"hash":
                    reads.hgetall(stored)
                case b"list":
                    reads.lrange(stored, 0, -1)
                case b"set":
                    reads.smembers(stored)
                case b"zset":
                    reads.zcard(stored)
                case _:
                    reads.get(stored)
        values = reads.execute()
    return [
        _Stored(b"none", None)
        if value is None
        else _Stored(kind, _scores(client, name, value) if kind == b"zset" else value)
        for name, kind, value in zip(names, kinds, values, strict=True)
    ]


def _scores(client: Redis, name: str, size: int) -> dict[bytes, float]:
    """In pages, since the audit trail is one key."""
    pages: Any = (client.zrange(key(client, name), at, at + _PAGE - 1, withscores=True) for at in range(0, size, _PAGE))
    return {member: score for page in pages for member, score in page}


def _queue_writes(writes: Pipeline, name: str, kind: bytes, value: Any) -> None:
    if kind == b"string":
        writes.set(name, value)
        return
    items: Iterator[Any] = iter(value.items() if isinstance(value, dict) else value)
    while page := list(islice(items, _PAGE)):
        match kind:
            case b"hash":
                writes.hset(name, mapping=dict(page))
            case b"zset":
                writes.zadd(name, dict(page))
            case b"list":
                writes.rpush(name, *page)
            case _:
                writes.sadd(name, *page)
        if len(page) == _PAGE:
            writes.execute()
