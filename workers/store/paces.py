"""The pace of each model that is at its rate limit, in Redis, shared by all workers."""

import logging
import threading
from typing import cast

from pydantic import ValidationError
from redis import Redis, RedisError
from redis.client import Pipeline

from agent.llm.pacing import Change, MemoryPaces, Pace
from workers.redis.keys import key
from workers.redis.records import Record, dump, load

_KEPT_SECONDS = 120
"""After a pause ends. By then the rate has recovered."""

log = logging.getLogger("workers.paces")


class _Stored(Record):
    pace: Pace


class RedisPaces:
    """A `Paces`, by Redis's clock. While Redis is down, each process keeps its own."""

    def __init__(self, client: Redis) -> None:
        self._client = client
        self._own = MemoryPaces()
        self._lock = threading.Lock()
        """Hundreds of threads that watched one key would mostly spoil each other's transactions."""

    def read(self, model: str) -> Pace | None:
        try:
            return _read(cast("str | None", self._client.get(self._key(model))))
        except RedisError:
            return self._own.read(model)

    def update(self, model: str, change: Change) -> None:
        def swap(pipeline: Pipeline) -> None:
            seconds, microseconds = pipeline.time()
            now = seconds + microseconds / 1e6
            if pace := change(_read(cast("str | None", pipeline.get(self._key(model)))), now):
                pipeline.multi()
                pipeline.set(
                    self._key(model), dump(_Stored(pace=pace)), ex=max(1, int(pace.resumes - now) + _KEPT_SECONDS)
                )

        try:
            with self._lock:
                self._client.transaction(swap, self._key(model))
        except RedisError as error:
            log.warning("A model's pace could not be shared: %s", type(error).__name__)
            self._own.update(model, change)

    def _key(self, model: str) -> str:
        return key(self._client, f"pace:{model}")


def _read(stored: str | None) -> Pace | None:
    try:
        return load(_Stored, stored).pace if stored else None
    except ValidationError:
        return None
