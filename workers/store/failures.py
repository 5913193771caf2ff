"""Questions that got no answer through no fault of the asker, for an operator to read and replay."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from redis import Redis

from agent.core.question import Asker
from workers.queue.inbox import Inbox, Role
from workers.queue.jobs import Job, job_id
from workers.redis.keys import key
from workers.redis.records import Record, dump, load
from workers.settings import AuditSettings


class Failure(Record):
    time: datetime
    reason: str
    asker: Asker
    job: Job
    overheard: bool = False


class Failures:
    def __init__(self, client: Redis, settings: AuditSettings) -> None:
        self._client = client
        self._key = key(client, "failed")
        self._kept = timedelta(days=settings.days)

    def add(self, failure: Failure) -> None:
        self._client.hset(self._key, failure.job.id, dump(failure))

    def all(self) -> list[Failure]:
        """Oldest first."""
        failures = (load(Failure, record) for _, record in self._client.hscan_iter(self._key, count=500))
        return sorted(failures, key=lambda failure: failure.time)

    def replay(self, failure: Failure, inbox: Inbox) -> None:
        """Queue it again. The new id comes from the old, so two operators at once cause one reply."""
        job = failure.job
        again = {"id": job_id(job.event.place, f"{job.id}:replay"), "retries": job.id}
        role: Role = "overheard" if failure.overheard else "addressed" if job.is_in_thread else ""
        inbox.add(job.model_copy(update=again), role=role)
        self.drop(failure)

    def drop(self, failure: Failure) -> None:
        self._client.hdel(self._key, failure.job.id)

    def prune(self) -> None:
        self._drop_where(lambda failure: failure.time < datetime.now(UTC) - self._kept)

    def forget(self, is_them: Callable[[Asker], bool]) -> int:
        """Also where somebody else's question keeps their answer, to follow it up."""
        for failure in self.all():
            if failure.job.follows and is_them(failure.job.follows.asker):
                self.add(failure.model_copy(update={"job": failure.job.model_copy(update={"follows": None})}))
        return self._drop_where(lambda failure: is_them(failure.asker))

    def _drop_where(self, goes: Callable[[Failure], bool]) -> int:
        going = list(filter(goes, self.all()))
        for failure in going:
            self.drop(failure)
        return len(going)
