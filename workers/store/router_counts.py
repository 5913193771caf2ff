"""The model router's tallies in Redis, shared by all workers."""

import json
import logging
from collections.abc import Callable
from typing import Any

from redis import Redis, RedisError
from redis.client import Pipeline

from agent.llm.router import Tallies, Tally

log = logging.getLogger("workers.router_counts")

_VERSION = 1


class RedisRouterCounts:
    """A `RouterCounts`. While Redis is down, the router goes by the tallies that were last read."""

    def __init__(self, client: Redis) -> None:
        self._client = client
        self._last_read: dict[str, Tallies] = {}

    def read(self, step: str) -> Tallies:
        try:
            self._last_read[step] = _decode(self._client.get(_key(step)))
        except RedisError as error:
            log.warning("The router's counts could not be read: %s", type(error).__name__)
        return self._last_read.get(step, {})

    def update(self, step: str, change: Callable[[Tallies], Tallies]) -> None:
        def swap(pipeline: Pipeline) -> None:
            tallies = change(_decode(pipeline.get(_key(step))))
            pipeline.multi()
            models = {name: tally._asdict() for name, tally in tallies.items()}
            pipeline.set(_key(step), json.dumps({"version": _VERSION, "models": models}))

        try:
            self._client.transaction(swap, _key(step))
        except RedisError as error:
            log.warning("An outcome was not counted for the router: %s", type(error).__name__)


def _key(step: str) -> str:
    return f"askrow:router:{step}"


def _decode(stored: Any) -> Tallies:
    """What cannot be read counts as nothing, since the router learns it again."""
    try:
        record = json.loads(stored)
        models = record["models"] if record["version"] == _VERSION else {}
        return {name: Tally(*(float(sums[field]) for field in Tally._fields)) for name, sums in models.items()}
    except (AttributeError, KeyError, TypeError, ValueError):
        return {}
