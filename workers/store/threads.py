"""The earlier turns of each thread, so that any worker can take a follow-up."""

from collections.abc import Callable

from redis import Redis

from agent.core.question import SHOWN_ROWS, Asker, Turn
from workers.redis.records import Record, dump, load
from workers.settings import WorkerSettings

KEPT_TURNS = 20


class _StoredTurn(Record):
    turn: Turn
    job: str = ""
    replaces: str = ""
    """The job of a failed turn that this one is another try at."""


class Threads:
    def __init__(self, client: Redis, workers: WorkerSettings) -> None:
        self._client = client
        self._seconds = workers.thread_seconds

    def history(self, key: str, without: str = "") -> tuple[Turn, ...]:
        """Oldest first. `without` is the id of a job that is being tried again."""
        stored = [load(_StoredTurn, record) for record in self._client.lrange(f"askrow:thread:{key}", 0, -1)]
        replaced = {without, *(each.replaces for each in stored)} - {""}
        return tuple(each.turn for each in stored if each.job not in replaced)

    def append(self, key: str, turn: Turn, job: str = "", replaces: str = "") -> None:
        name = f"askrow:thread:{key}"
        self._client.rpush(name, dump(_StoredTurn(turn=as_shown(turn), job=job, replaces=replaces)))
        self._client.expire(name, self._seconds)
        self._client.ltrim(name, -KEPT_TURNS, -1)

    def forget(self, is_them: Callable[[Asker], bool]) -> int:
        return sum(
            self._client.lrem(name, 0, str(record))
            for name in self._client.scan_iter("askrow:thread:*", count=1000)
            for record in self._client.lrange(name, 0, -1)
            if is_them(load(_StoredTurn, record).turn.asker)
        )


def as_shown(turn: Turn) -> Turn:
    """The turn with only the rows that its reply showed."""
    return turn.model_copy(update={"answer": turn.answer.head(SHOWN_ROWS)})
