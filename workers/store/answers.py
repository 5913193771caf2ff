"""Answers that have been posted, kept for their buttons."""

from collections.abc import Callable

from redis import Redis

from agent.core.answer import Answer, Draft
from agent.core.files import digest
from agent.core.question import Asker, Turn
from workers.chat import Place
from workers.redis.keys import key, names
from workers.redis.records import Record, dump, load
from workers.settings import WorkerSettings
from workers.store.threads import as_shown

_MAX_RECORD_LENGTH = 100_000
"""Characters of JSON. Of a larger answer only the shown rows are kept, and a press runs its queries again."""


class KeptAnswer(Record):
    turn: Turn
    place: Place
    """Where the question was asked."""
    drafts: tuple[Draft, ...] = ()
    """The asker's own SQL, if that is what was run."""
    follows: Turn | None = None
    """Of a failure: the turn that its question referred to, which another try needs too."""
    whole: bool = True
    complaint: str = ""
    """Why it was last marked wrong, for curators."""


def fingerprint(turn: Turn) -> str:
    """The same for a turn wherever it is kept, and however many of its rows are."""
    answer = turn.answer
    ran = [(part.query.sql, part.seconds) for part in answer.evidence or answer.parts if part.query]
    return digest(turn.asker.id, turn.text, ran, [call.seconds for call in answer.calls])


def why_not_verifiable(answer: Answer) -> str:
    """Empty if its query can become a saved one."""
    if not len(answer.queries) == len(answer.results) == 1:
        return "Only an answer that came from one query can be verified."
    if answer.evidence:
        return "An investigation cannot be verified, since its query alone does not give its finding."
    if answer.queries[0].outlook:
        return "This answer cannot be verified: its query gives only the history that it was worked out from."
    return "Themes cannot be verified, since a model finds them anew each time." if answer.queries[0].themes else ""


class Answers:
    def __init__(self, client: Redis, workers: WorkerSettings) -> None:
        self._client = client
        self._seconds = workers.thread_seconds

    def keep(self, job_id: str, kept: KeptAnswer) -> None:
        record = dump(kept)
        if len(record) > _MAX_RECORD_LENGTH:
            record = dump(kept.model_copy(update={"turn": as_shown(kept.turn), "whole": False}))
        self._client.set(key(self._client, f"answer:{job_id}"), record, ex=self._seconds)

    def get(self, job_id: str) -> KeptAnswer | None:
        record = self._client.get(key(self._client, f"answer:{job_id}"))
        return load(KeptAnswer, record) if record else None

    def first_verdict(self, job_id: str, verdict: str) -> bool:
        """True once for each answer and verdict, so that pressing again does not sway the router."""
        return bool(self._client.set(key(self._client, f"verdict:{job_id}:{verdict}"), 1, nx=True, ex=self._seconds))

    def is_wrong(self, job_id: str, turn: Turn) -> bool:
        """Whether someone has marked it wrong, or corrected it in its thread."""
        verdicts = (key(self._client, f"verdict:{name}:wrong") for name in (job_id, fingerprint(turn)))
        return bool(self._client.exists(*verdicts))

    def forget(self, is_them: Callable[[Asker], bool]) -> int:
        """Also where somebody else's answer keeps theirs, to follow it up."""
        erased = 0
        for job_id in names(self._client, "answer:"):
            name, kept = key(self._client, f"answer:{job_id}"), self.get(job_id)
            if kept and is_them(kept.turn.asker):
                erased += self._client.delete(name)
            elif kept and kept.follows and is_them(kept.follows.asker):
                self._client.set(name, dump(kept.model_copy(update={"follows": None})), xx=True, keepttl=True)
        return erased
