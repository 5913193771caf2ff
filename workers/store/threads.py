"""The earlier turns of each thread, so that any worker can take a follow-up.

askrow:thread:KEY      the last turns
askrow:teaching:KEY    those that taught something, which count however long the thread has grown since
"""

from collections.abc import Callable

from redis import Redis

from agent.core.lesson import MAX_TEACHING_TURNS
from agent.core.question import SHOWN_ROWS, Asker, Turn
from workers.redis.keys import key, names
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

    def history(self, thread: str, without: str = "") -> tuple[Turn, ...]:
        """Oldest first. `without` is the id of a job that is being tried again."""
        recent = self._client.lrange(key(self._client, f"thread:{thread}"), 0, -1)
        teaching = self._client.lrange(key(self._client, f"teaching:{thread}"), 0, -1) if recent else []
        stored = [load(_StoredTurn, record) for record in (*(one for one in teaching if one not in recent), *recent)]
        replaced = {without, *(each.replaces for each in stored)} - {""}
        return tuple(each.turn for each in stored if each.job not in replaced)

    def append(self, thread: str, turn: Turn, job: str = "", replaces: str = "") -> None:
        """`job` is empty for a copy of a turn that belongs to another thread."""
        record = dump(_StoredTurn(turn=as_shown(turn), job=job, replaces=replaces))
        self._push(key(self._client, f"thread:{thread}"), record, KEPT_TURNS)
        if turn.answer.lessons and job:
            self._push(key(self._client, f"teaching:{thread}"), record, MAX_TEACHING_TURNS)
        elif not thread.endswith(":"):  # A chat without threads never ends, so its lessons run out by themselves.
            self._client.expire(key(self._client, f"teaching:{thread}"), self._seconds)

    def _push(self, name: str, record: str, kept: int) -> None:
        self._client.rpush(name, record)
        self._client.expire(name, self._seconds)
        self._client.ltrim(name, -kept, -1)

    def forget(self, is_them: Callable[[Asker], bool]) -> int:
        self._forget_in("teaching:", is_them)
        return self._forget_in("thread:", is_them)

    def _forget_in(self, lists: str, is_them: Callable[[Asker], bool]) -> int:
        return sum(
            self._client.lrem(name, 0, str(record))
            for name in (key(self._client, lists + thread) for thread in names(self._client, lists))
            for record in self._client.lrange(name, 0, -1)
            if is_them(load(_StoredTurn, record).turn.asker)
        )


def as_shown(turn: Turn) -> Turn:
    """The turn with only the rows that its reply showed."""
    return turn.model_copy(update={"answer": turn.answer.head(SHOWN_ROWS)})
