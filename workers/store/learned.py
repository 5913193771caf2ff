"""What `askrow learn` has found, and what curators have made of its proposals. It never expires."""

import uuid
from collections.abc import Callable
from typing import cast

from redis import Redis
from redis.client import Pipeline

from workers.redis.connection import reaching_redis
from workers.redis.keys import key


class RedisLearned:
    """The agent's `Records`. The agent gives each text its version."""

    def __init__(self, client: Redis) -> None:
        self._client = client

    def read(self, name: str) -> str | None:
        with reaching_redis():
            return cast("str | None", self._client.get(key(self._client, f"learned:{name}")))

    def revision(self, name: str) -> object:
        return self.read(f"{name}:revision")

    def change(self, name: str, change: Callable[[str | None], str]) -> None:
        stored = key(self._client, f"learned:{name}")

        def swap(pipeline: Pipeline) -> None:
            text = change(cast("str | None", pipeline.get(stored)))
            pipeline.multi()
            pipeline.mset({stored: text, f"{stored}:revision": uuid.uuid4().hex})

        with reaching_redis():
            self._client.transaction(swap, stored)
