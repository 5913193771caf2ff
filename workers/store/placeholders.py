"""What the placeholders that a masked caller has been given stand for.

askrow:masking:CALLER                the caller, and the secret from which its placeholders are worked out
askrow:placeholder:CALLER:Name_…     a value, for `workers.thread_days` after it was last given
"""

import secrets
from collections.abc import Callable, Mapping, Sequence

from redis import Redis

from agent.core.calls import Masking
from agent.core.question import Asker
from workers.callers import Caller
from workers.redis.keys import key, names
from workers.redis.records import Record, dump, load
from workers.settings import WorkerSettings


class _Secret(Record):
    """Its version is also that of the caller's values, which are plain text."""

    asker: Asker
    secret: str


class Placeholders:
    def __init__(self, client: Redis, workers: WorkerSettings) -> None:
        self._client = client
        self._seconds = workers.thread_seconds

    def masking(self, caller: Caller, used: Sequence[str]) -> Masking:
        name = key(self._client, f"masking:{caller.id}")
        with self._client.pipeline(transaction=False) as pipeline:
            pipeline.set(name, dump(_Secret(asker=caller.asker, secret=secrets.token_hex())), nx=True)
            pipeline.expire(name, self._seconds)
            pipeline.mget([name, *(self._key(caller.id, each) for each in used)])
            record, *values = pipeline.execute()[-1]
        known = {each: value for each, value in zip(used, values, strict=True) if value is not None}
        return Masking(secret=load(_Secret, record).secret, known=known)

    def keep(self, caller: Caller, placeholders: Mapping[str, str]) -> None:
        for placeholder, value in placeholders.items():
            self._client.set(self._key(caller.id, placeholder), value, ex=self._seconds)
        self._client.expire(key(self._client, f"masking:{caller.id}"), self._seconds)

    def forget(self, is_them: Callable[[Asker], bool]) -> int:
        erased = 0
        for caller in names(self._client, "masking:"):
            name = key(self._client, f"masking:{caller}")
            if (record := self._client.get(name)) and is_them(load(_Secret, record).asker):
                given = names(self._client, f"placeholder:{caller}:")
                erased += sum(self._client.delete(self._key(caller, each)) for each in given)
                self._client.delete(name)
        return erased

    def _key(self, caller: str, placeholder: str) -> str:
        return key(self._client, f"placeholder:{caller}:{placeholder}")
