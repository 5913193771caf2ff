"""The results of programs' calls, kept for them to fetch.

askrow:result:ID    the result, or only the first rows of a large one
askrow:rows:ID      the whole of a large one, which is read only when its turn to be sent has come
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, NamedTuple, TypeAlias

from redis import Redis, RedisError

from agent.core.answer import Answer
from agent.core.calls import Call
from agent.core.question import Asker
from workers.callers import Caller
from workers.queue.inbox import SEEN_SECONDS
from workers.queue.jobs import Job
from workers.redis.keys import key, names
from workers.redis.records import Record, dump, load

NEWS = "calls"
"""The channel that names each call that has ended or got further. It only saves a wait, so a message may be lost."""
LARGE_CHARACTERS = 100_000
LARGE_SECONDS = 3600
FIRST_ROWS = 101
"""One more than MCP gives, so that it can tell what it leaves out."""

Ending: TypeAlias = Literal["", "cancelled", "unidentified"]


class Result(Record):
    caller: Caller
    call: Call
    answer: Answer
    found: dict[str, Any] = {}
    ending: Ending = ""
    """Why there is no answer to the call itself."""
    abridged: bool = False
    """Its tables are cut to `FIRST_ROWS`."""


class Standing(NamedTuple):
    """How far a call has got."""

    id: str
    caller: Caller
    call: Call
    result: Result | None = None
    progress: str = ""

    @property
    def thread(self) -> str:
        return str(self.call.arguments.get("thread") or self.id)


class Results:
    def __init__(self, client: Redis) -> None:
        self._client = client

    def keep(self, job_id: str, result: Result) -> None:
        """The first one stands. A small one is kept for as long as a second delivery of its call is recognised."""
        record, seconds = dump(result), SEEN_SECONDS
        if len(record) > LARGE_CHARACTERS:
            seconds = LARGE_SECONDS
            self._client.set(key(self._client, f"rows:{job_id}"), record, nx=True, ex=seconds)
            record = dump(result.model_copy(update={"answer": result.answer.head(FIRST_ROWS), "abridged": True}))
        self._client.set(key(self._client, f"result:{job_id}"), record, nx=True, ex=seconds)

    def whole(self, job_id: str) -> Result | None:
        """Of one that is `abridged`."""
        kept = self._client.get(key(self._client, f"rows:{job_id}"))
        return load(Result, kept) if kept else None

    def announce(self, job_id: str) -> None:
        with suppress(RedisError):
            self._client.publish(key(self._client, NEWS), job_id)

    def standing(self, job_id: str) -> Standing | None:
        """The job is read first, since it is deleted only after its result is kept."""
        with self._client.pipeline(transaction=False) as pipeline:
            pipeline.hmget(key(self._client, f"job:{job_id}"), ["job", "progress"])
            pipeline.get(key(self._client, f"result:{job_id}"))
            (queued, progress), kept = pipeline.execute()
        if kept:
            result = load(Result, kept)
            return Standing(job_id, result.caller, result.call, result)
        job = load(Job, queued) if queued else None
        return Standing(job_id, job.caller, job.call, None, progress or "") if job and job.caller and job.call else None

    def forget(self, is_them: Callable[[Asker], bool]) -> int:
        found = filter(None, map(self.standing, names(self._client, "result:")))
        theirs = [each.id for each in found if is_them(each.caller.asker)]
        for job_id in theirs:
            self._client.delete(key(self._client, f"rows:{job_id}"))
        return sum(self._client.delete(key(self._client, f"result:{job_id}")) for job_id in theirs)
