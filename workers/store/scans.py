"""What was scanned in warehouses, by day, shared by all workers."""

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from typing import cast

from redis import Redis
from redis.client import Pipeline

from agent.core.question import Asker
from agent.database.cost.days import Day, Spender, change_day, read_day, summed, today
from workers.redis.connection import reaching_redis
from workers.redis.keys import key

KEPT_DAYS = 90


class RedisScans:
    """The agent's `Records`, by date. The agent gives each text its version."""

    def __init__(self, client: Redis) -> None:
        self._client = client

    def read(self, day: str) -> str | None:
        with reaching_redis():
            return cast("str | None", self._client.get(key(self._client, f"scans:{day}")))

    def revision(self, day: str) -> object:
        return self.read(day)

    def change(self, day: str, change: Callable[[str | None], str]) -> None:
        stored = key(self._client, f"scans:{day}")

        def swap(pipeline: Pipeline) -> None:
            before = cast("str | None", pipeline.get(stored))
            text = change(before)
            pipeline.multi()
            pipeline.set(stored, text, ex=None if before else KEPT_DAYS * 86_400, keepttl=bool(before))

        with reaching_redis():
            self._client.transaction(swap, stored)

    def spenders(self, days: int) -> tuple[Spender, ...]:
        """Summed over today and the days before it."""
        return summed(one for day in _last(days) for one in read_day(self, day).spenders)

    def forget(self, is_them: Callable[[Asker], bool]) -> int:
        """What they scanned still counts, as nobody's."""

        def theirs(one: Spender) -> bool:
            return bool(one.user) and is_them(Asker(id=one.user, email=one.email))

        def nameless(day: Day) -> Day:
            each = (one.model_copy(update={"user": "", "email": ""}) if theirs(one) else one for one in day.spenders)
            return day.model_copy(update={"spenders": summed(each)})

        days = [day for day in _last(KEPT_DAYS + 1) if any(map(theirs, read_day(self, day).spenders))]
        for day in days:
            change_day(self, day, nameless)
        return len(days)


def _last(days: int) -> Iterator[date]:
    return (today() - timedelta(back) for back in range(min(days, KEPT_DAYS + 1)))
