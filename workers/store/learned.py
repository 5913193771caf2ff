"""What `askrow learn` has found, and what curators have made of its proposals. It never expires."""

import uuid
from collections.abc import Callable
from typing import cast

from redis import Redis
from redis.client import Pipeline

from workers.redis.connection import reaching_redis


class RedisLearned:
    """The agent's `Records`. The agent gives each text its version."""

    def __init__(self, client: Redis) -> None:
        self._client = client

    def read(self, key: str) -> str | None:
        with reaching_redis():
            return cast("str | None", self._client.get(f"askrow:learned:{key}"))

    def revision(self, key: str) -> object:
        return self.read(f"{key}:revision")

    def change(self, key: str, change: Callable[[str | None], str]) -> None:
        name = f"askrow:learned:{key}"

        def swap(pipeline: Pipeline) -> None:
            text = change(cast("str | None", pipeline.get(name)))
            pipeline.multi()
            pipeline.mset({name: text, f"{name}:revision": uuid.uuid4().hex})

        with reaching_redis():
            self._client.transaction(swap, name)
