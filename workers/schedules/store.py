"""Where schedules are kept.

askrow:schedules          hash: id to schedule
askrow:schedules:due      ids, by the time of their next run
askrow:schedules:states   hash: id to what an alert last found
askrow:schedules:failing  ids whose last run failed
askrow:proposal:ID        a schedule that waits for its button
"""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import cast
from zoneinfo import ZoneInfo

from pydantic import ValidationError
from redis import Redis
from redis.client import Pipeline

from agent.core.answer import Draft
from agent.core.question import Asker
from workers.chat import Place, Press
from workers.queue.inbox import Inbox
from workers.queue.jobs import Job
from workers.queue.state import AlertState
from workers.redis.records import Record, dump, load
from workers.schedules.threshold import Threshold
from workers.schedules.timing import Timing

RUN = "scheduled"
"""The action of the job that runs a schedule."""

_ALL, _DUE, _STATES = "askrow:schedules", "askrow:schedules:due", "askrow:schedules:states"
_FAILING = "askrow:schedules:failing"
_PROPOSAL_SECONDS = 86_400


class Schedule(Record):
    id: str
    owner: Asker
    """As they were when they made it. Each run looks them up again for their rights."""
    place: Place
    question: str
    drafts: tuple[Draft, ...]
    timing: Timing
    threshold: Threshold | None = None
    """Set for an alert."""
    private: bool = False
    """The answer that it was made from went to its owner alone, and so does every run."""

    @property
    def when(self) -> str:
        return str(self.timing) if self.timing.every == "hour" else f"{self.timing} ({self.owner.timezone})"

    def next_after(self, moment: datetime) -> datetime:
        return self.timing.next_after(moment, self.owner.zone)

    def local(self, moment: datetime) -> str:
        zone: ZoneInfo = self.owner.zone
        return f"{moment.astimezone(zone):%a %d %b %H:%M}"


class Schedules:
    def __init__(self, client: Redis) -> None:
        self._client = client

    def propose(self, schedule: Schedule, state: AlertState) -> None:
        self._client.hset(f"askrow:proposal:{schedule.id}", mapping={"schedule": dump(schedule), "state": state})
        self._client.expire(f"askrow:proposal:{schedule.id}", _PROPOSAL_SECONDS)

    def proposal(self, schedule_id: str) -> tuple[Schedule, AlertState] | None:
        record, state = self._client.hmget(f"askrow:proposal:{schedule_id}", ["schedule", "state"])
        return (load(Schedule, record), cast("AlertState", state)) if record else None

    def start(self, schedule: Schedule, state: AlertState, first: datetime) -> None:
        self._client.hset(_ALL, schedule.id, dump(schedule))
        self._client.zadd(_DUE, {schedule.id: first.timestamp()})
        self._client.delete(f"askrow:proposal:{schedule.id}")
        self.set_state(schedule.id, state)

    def set_drafts(self, schedule_id: str, drafts: tuple[Draft, ...]) -> None:
        """Nothing happens to one that has been cancelled."""

        def swap(pipeline: Pipeline) -> None:
            record = cast("str | None", pipeline.hget(_ALL, schedule_id))
            pipeline.multi()
            if record:
                pipeline.hset(_ALL, schedule_id, dump(load(Schedule, record).model_copy(update={"drafts": drafts})))

        self._client.transaction(swap, _ALL)

    def cancel(self, schedule_id: str) -> None:
        self._client.zrem(_DUE, schedule_id)
        self._client.hdel(_ALL, schedule_id)
        self._client.hdel(_STATES, schedule_id)
        self._client.srem(_FAILING, schedule_id)
        self._client.delete(f"askrow:proposal:{schedule_id}")

    def get(self, schedule_id: str) -> Schedule | None:
        record = self._client.hget(_ALL, schedule_id)
        return load(Schedule, record) if record else None

    def all(self) -> list[Schedule]:
        schedules = (load(Schedule, record) for record in self._client.hvals(_ALL))
        return sorted(schedules, key=lambda each: (each.question, each.id))

    def state(self, schedule_id: str) -> AlertState:
        return cast("AlertState", self._client.hget(_STATES, schedule_id) or "clear")

    def set_state(self, schedule_id: str, state: AlertState) -> None:
        self._client.hset(_STATES, schedule_id, state)
        self._client.srem(_FAILING, schedule_id)

    def is_failing(self, schedule_id: str) -> bool:
        return bool(self._client.sismember(_FAILING, schedule_id))

    def set_failing(self, schedule_id: str) -> None:
        """The state stays, so that an alert goes on from what it last said."""
        self._client.sadd(_FAILING, schedule_id)

    def queue_due(self, inbox: Inbox, now: datetime | None = None) -> None:
        """Safe for every worker to call at once: a run's id is its time, and the inbox takes each id once.

        Runs that were missed while no worker was up become one.
        """
        now = now or datetime.now(UTC)
        due = self._client.zrangebyscore(_DUE, "-inf", now.timestamp(), 0, 100, withscores=True)
        for schedule_id, moment in cast("list[tuple[str, float]]", due):
            try:
                schedule = self.get(schedule_id)
            except ValidationError:
                continue  # During an upgrade, a newer worker will run it.
            if schedule:
                run_id, owner = f"{schedule_id}:{moment:.0f}", schedule.owner.id
                run = Press(id=run_id, place=schedule.place, user=owner, message="", action=RUN, value=schedule_id)
                inbox.add(Job.of(run, drafts=schedule.drafts))
                self._client.zadd(_DUE, {schedule_id: schedule.next_after(now).timestamp()}, xx=True, gt=True)

    def forget(self, is_them: Callable[[Asker], bool]) -> int:
        proposals = (
            self.proposal(key.rpartition(":")[2]) for key in self._client.scan_iter("askrow:proposal:*", count=1000)
        )
        theirs = [each for each in (*self.all(), *(found[0] for found in proposals if found)) if is_them(each.owner)]
        for schedule in theirs:
            self.cancel(schedule.id)
        return len(theirs)
