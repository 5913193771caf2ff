"""The audit trail: who asked what, where, and how it ended. It holds no row of any result."""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import cast

from redis import Redis

from agent.core.answer import Answer, ModelCall
from agent.core.calls import Call, OwnSql
from agent.core.question import Asker
from workers.chat import Place
from workers.redis.keys import key
from workers.redis.records import Record, dump, load
from workers.settings import AuditSettings

_PAGE_SIZE = 1000


class Entry(Record):
    time: datetime
    id: str
    platform: str
    workspace: str
    channel: str
    thread: str
    user: str
    name: str = ""
    email: str = ""
    action: str
    """`ask`, the button that was pressed, or the tool that a program called."""
    outcome: str
    question: str = ""
    sql: tuple[str, ...] = ()
    rows: int = 0
    private: bool = False
    models: tuple[str, ...] = ()
    tokens: int = 0
    calls: tuple[ModelCall, ...] = ()
    """Those behind the answer. For a button, they were made and counted when the question was asked."""
    note: str = ""
    """Why it was refused, or what the person typed after pressing a button."""

    @classmethod
    def of(cls, job_id: str, place: Place, asker: Asker, answer: Answer, *, spent: bool = True, **more: str) -> "Entry":
        """`spent` if the answer's model calls were made for this entry. `more` are the other fields."""
        calls = answer.calls if spent else ()
        return cls(
            time=datetime.now(UTC),
            id=job_id,
            **place.model_dump(include={"platform", "workspace", "channel", "thread"}),
            user=asker.id,
            name=asker.name,
            email=asker.email,
            sql=tuple(query.readable_sql for query in answer.queries),
            rows=sum(len(part.table.rows) for part in answer.evidence or answer.parts if part.table),
            private=answer.private,
            models=tuple(dict.fromkeys(call.model for call in calls)),
            tokens=sum(call.input_tokens + call.output_tokens for call in calls),
            calls=answer.calls,
            **more,
        )

    @property
    def asker(self) -> Asker:
        return Asker(id=self.user, email=self.email)


def action_of(call: Call | None) -> str:
    """A person's own SQL is a question like any other, as it is in chat."""
    return "ask" if call is None or call.tool == OwnSql.tool else call.tool


class AuditTrail:
    def __init__(self, client: Redis, settings: AuditSettings) -> None:
        self._client = client
        self._key = key(client, "audit")
        self._seconds = settings.days * 86_400

    def add(self, entry: Entry) -> None:
        self._client.zadd(self._key, {dump(entry): entry.time.timestamp()})

    def prune(self) -> None:
        self._client.zremrangebyscore(self._key, "-inf", time.time() - self._seconds)

    def entries(self, since: datetime | None = None) -> Iterator[Entry]:
        """Oldest first."""
        start = max(since.timestamp() if since else 0, time.time() - self._seconds)
        return (load(Entry, record) for record in self._records(start))

    def forget(self, is_them: Callable[[Asker], bool]) -> int:
        theirs = [record for record in self._records(0) if is_them(load(Entry, record).asker)]
        return sum(
            self._client.zrem(self._key, *theirs[at : at + _PAGE_SIZE]) for at in range(0, len(theirs), _PAGE_SIZE)
        )

    def _records(self, start: float) -> Iterator[str]:
        """Pages go by time, not by position, so pruning in the meantime skips nothing."""
        skip = 0
        while page := self._client.zrangebyscore(self._key, start, "+inf", skip, _PAGE_SIZE, withscores=True):
            for record, moment in cast("list[tuple[str, float]]", page):
                skip, start = (skip + 1 if moment == start else 1), moment
                yield record
