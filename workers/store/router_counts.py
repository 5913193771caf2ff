"""The model router's tallies in Redis, shared by all workers."""

import logging
from collections.abc import Callable

from pydantic import ValidationError
from redis import Redis, RedisError

from agent.core.values import Value
from agent.llm.router import Tallies, Tally
from workers.redis.errors import explain
from workers.redis.keys import key
from workers.redis.records import Record, load, rewrite

log = logging.getLogger("workers.router_counts")


class _Sums(Value):
    """A `Tally` as it is stored."""

    successes: float = 0
    failures: float = 0
    cost: float = 0
    seconds: float = 0


class _Counts(Record):
    models: dict[str, _Sums] = {}

    @property
    def tallies(self) -> Tallies:
        return {name: Tally(**sums.model_dump()) for name, sums in self.models.items()}

    def with_tallies(self, tallies: Tallies) -> "_Counts":
        models = {
            name: self.models.get(name, _Sums()).model_copy(update=tally._asdict()) for name, tally in tallies.items()
        }
        return self.model_copy(update={"models": models})


class RedisRouterCounts:
    """A `RouterCounts`. While Redis is down, the router goes by the tallies that were last read."""

    def __init__(self, client: Redis) -> None:
        self._client = client
        self._last_read: dict[str, Tallies] = {}

    def read(self, step: str) -> Tallies:
        try:
            self._last_read[step] = _read(self._client.get(self._key(step))).tallies
        except RedisError as error:
            log.warning("The router's counts could not be read: %s", explain(error))
        return self._last_read.get(step, {})

    def update(self, step: str, change: Callable[[Tallies], Tallies]) -> None:
        try:
            rewrite(self._client, self._key(step), _read, lambda counts: counts.with_tallies(change(counts.tallies)))
        except RedisError as error:
            log.warning("An outcome was not counted for the router: %s", explain(error))

    def _key(self, step: str) -> str:
        return key(self._client, f"router:{step}")


def _read(stored: str | bytes | None) -> _Counts:
    """What cannot be read counts as nothing, since the router learns it again."""
    try:
        return load(_Counts, stored) if stored else _Counts()
    except ValidationError:
        return _Counts()
