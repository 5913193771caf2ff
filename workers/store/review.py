"""The curators' queue: one record for each time that someone reported, taught or got no answer.

askrow:review:KIND        reports, by time
askrow:review:claim:ID    the job that is deciding on a report, or on a proposal of `askrow learn`
"""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias, get_args

from pydantic import ValidationError
from redis import Redis

from agent.core.answer import Answer, Part
from agent.core.basis import Basis
from agent.core.lesson import Lesson
from agent.core.question import Asker, Turn
from agent.core.values import Value
from workers.chat import Place
from workers.redis.keys import key
from workers.redis.records import Record, dump, load
from workers.settings import AuditSettings
from workers.store.answers import fingerprint, why_not_verifiable

Kind: TypeAlias = Literal["lesson", "wrong", "unanswered"]
KINDS: tuple[Kind, ...] = get_args(Kind)
MAX_REPORTS = 500
"""Of each kind, so that a flood of one pushes out no other."""
_MAX_RECORD_LENGTH = 30_000
_CLAIM_SECONDS = 600


class Attempt(Value):
    """An answer without its words and rows."""

    fingerprint: str
    answer: Answer
    verifiable: bool

    @classmethod
    def of(cls, turn: Turn) -> "Attempt":
        whole = turn.answer
        parts = [
            Part(text="", query=part.query, repairs=part.repairs, subjects=part.subjects)
            for part in whole.evidence or whole.parts
            if part.query
        ]
        answer = Answer(status=whole.status, parts=tuple(parts) or (Part(text=""),), calls=whole.calls)
        return cls(fingerprint=fingerprint(turn), answer=answer, verifiable=not why_not_verifiable(whole))

    @property
    def statements(self) -> list[list[str]]:
        """For comparing, whatever the spacing."""
        return [query.readable_sql.rstrip("; \n").split() for query in self.answer.queries]


class Report(Record):
    id: str
    kind: Kind
    time: datetime
    by: Asker
    asker: Asker
    """Whose question it is."""
    place: Place
    """Where that was asked."""
    question: str
    is_follow_up: bool = False
    """It came after other questions, and nobody has worded it to stand alone."""
    basis: Basis
    reason: str = ""
    lesson: Lesson | None = None
    wrong: Attempt | None = None
    right: Attempt | None = None
    """What is proposed in the place of `wrong`."""


class Filed(NamedTuple):
    report: Report
    stored: str


class ReviewQueue:
    def __init__(self, client: Redis, settings: AuditSettings) -> None:
        self._client = client
        self._seconds = settings.days * 86_400

    def add(self, report: Report) -> None:
        if len(record := dump(report)) > _MAX_RECORD_LENGTH:
            # With no queries to check, it is only for those who have the same rights.
            basis = Basis(rights=report.basis.rights, restricted=True)
            record = dump(report.model_copy(update={"wrong": None, "right": None, "basis": basis}))
        self._client.zadd(self._key(report.kind), {record: report.time.timestamp()})
        self._client.zremrangebyrank(self._key(report.kind), 0, -MAX_REPORTS - 1)

    def filed(self, *kinds: Kind) -> Iterator[Filed]:
        """Kind by kind, the newest first. What a later release wrote is left to it."""
        for kind in kinds or KINDS:
            for record in self._client.zrange(self._key(kind), 0, -1, desc=True):
                with suppress(ValidationError):
                    yield Filed(load(Report, str(record)), str(record))

    def remove(self, filed: Iterable[Filed]) -> None:
        for each in filed:
            self._client.zrem(self._key(each.report.kind), each.stored)

    def replace(self, filed: Iterable[Filed], reports: Iterable[Report]) -> None:
        self.remove(filed)
        for report in reports:
            self.add(report)

    def claim(self, item: str, job: str) -> bool:
        """True for one job only, and for each of its tries."""
        claim = key(self._client, f"review:claim:{item}")
        return bool(self._client.set(claim, job, nx=True, ex=_CLAIM_SECONDS)) or self._client.get(claim) == job

    def prune(self) -> None:
        for kind in KINDS:
            self._client.zremrangebyscore(self._key(kind), "-inf", time.time() - self._seconds)

    def forget(self, is_them: Callable[[Asker], bool]) -> int:
        theirs = [each for each in self.filed() if is_them(each.report.by) or is_them(each.report.asker)]
        self.remove(theirs)
        return len(theirs)

    def _key(self, kind: Kind) -> str:
        return key(self._client, f"review:{kind}")
