"""Where schedules are kept.

askrow:schedules          hash: id to schedule
askrow:schedules:due      ids, by the time of their next run
askrow:schedules:states   hash: id to what an alert last found
askrow:schedules:doubts   hash: id to why an alert on a limit could not tell
askrow:schedules:failing  ids whose last run failed
askrow:proposal:ID        a schedule that waits for its owner's yes
askrow:cancelling:ID      set while its owner is being asked whether to cancel it

Schedules of version 2 are in `askrow:schedules:2` and `askrow:schedules:2:due`, and in the field `schedule 2` of a
proposal, where the first release does not look. That field also holds every change, which it would add as a second one.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple, cast

from pydantic import ValidationError
from redis import Redis
from redis.client import Pipeline

from agent.core.answer import Draft
from agent.core.question import Asker
from workers.chat import Press
from workers.queue.inbox import Inbox
from workers.queue.jobs import Job
from workers.redis.records import dump, load
from workers.schedules.schedule import Schedule

RUN = "scheduled"
"""The action of the job that runs a schedule."""
DOUBT = ", "
"""In a state, it parts what an alert last knew from why it cannot tell now."""

_ALL = {1: "askrow:schedules", 2: "askrow:schedules:2"}
_DUE = {1: "askrow:schedules:due", 2: "askrow:schedules:2:due"}
_OFFERED = {1: "schedule", 2: "schedule 2"}
_STATES, _FAILING = "askrow:schedules:states", "askrow:schedules:failing"
_DOUBTS = "askrow:schedules:doubts"
_PROPOSAL_SECONDS = 86_400


class Offer(NamedTuple):
    schedule: Schedule
    state: str
    """What an alert starts from."""
    replaces: str = ""
    """The id of the schedule that ends when this one starts."""


class Schedules:
    def __init__(self, client: Redis) -> None:
        self._client = client

    def propose(self, offer: Offer) -> None:
        schedule, key = offer.schedule, f"askrow:proposal:{offer.schedule.id}"
        field = _OFFERED[2 if offer.replaces else schedule.version]
        self._client.hset(key, mapping={field: dump(schedule), "state": offer.state, "replaces": offer.replaces})
        self._client.expire(key, _PROPOSAL_SECONDS)

    def propose_cancelling(self, schedule_id: str) -> None:
        self._client.set(f"askrow:cancelling:{schedule_id}", 1, ex=_PROPOSAL_SECONDS)

    def is_cancelling(self, schedule_id: str) -> bool:
        return bool(self._client.exists(f"askrow:cancelling:{schedule_id}"))

    def keep(self, schedule_id: str) -> None:
        self._client.delete(f"askrow:cancelling:{schedule_id}")

    def offer(self, schedule_id: str) -> Offer | None:
        fields = cast("dict[str, str]", self._client.hgetall(f"askrow:proposal:{schedule_id}"))
        record = next((fields[name] for name in _OFFERED.values() if name in fields), None)
        return Offer(load(Schedule, record), fields["state"], fields.get("replaces", "")) if record else None

    def start(self, offer: Offer, first: datetime) -> None:
        schedule = offer.schedule
        if offer.replaces:
            self.cancel(offer.replaces)
        self._client.hset(_ALL[schedule.version], schedule.id, dump(schedule))
        self._client.zadd(_DUE[schedule.version], {schedule.id: first.timestamp()})
        self._client.delete(f"askrow:proposal:{schedule.id}")
        self.set_state(schedule.id, offer.state)

    def set_drafts(self, schedule: Schedule, drafts: tuple[Draft, ...]) -> None:
        """Nothing happens to one that has been cancelled."""
        key = _ALL[schedule.version]

        def swap(pipeline: Pipeline) -> None:
            record = cast("str | None", pipeline.hget(key, schedule.id))
            pipeline.multi()
            if record:
                pipeline.hset(key, schedule.id, dump(load(Schedule, record).model_copy(update={"drafts": drafts})))

        self._client.transaction(swap, key)

    def cancel(self, schedule_id: str) -> None:
        for version in _ALL:
            self._client.zrem(_DUE[version], schedule_id)
            self._client.hdel(_ALL[version], schedule_id)
        self._client.hdel(_STATES, schedule_id)
        self._client.hdel(_DOUBTS, schedule_id)
        self._client.srem(_FAILING, schedule_id)
        self._client.delete(f"askrow:proposal:{schedule_id}", f"askrow:cancelling:{schedule_id}")

    def get(self, schedule_id: str) -> Schedule | None:
        record = next(filter(None, (self._client.hget(key, schedule_id) for key in _ALL.values())), None)
        return load(Schedule, record) if record else None

    def all(self) -> list[Schedule]:
        schedules = (load(Schedule, record) for key in _ALL.values() for record in self._client.hvals(key))
        return sorted(schedules, key=lambda each: (each.question, each.id))

    def state(self, schedule_id: str) -> str:
        state, doubt = (self._client.hget(key, schedule_id) for key in (_STATES, _DOUBTS))
        return DOUBT.join(map(str, filter(None, (state or "clear", doubt))))

    def set_state(self, schedule_id: str, state: str) -> None:
        """A doubt is kept apart, since the first release takes any other state for news."""
        known, _, doubt = state.partition(DOUBT)
        self._client.hset(_STATES, schedule_id, known)
        if doubt:
            self._client.hset(_DOUBTS, schedule_id, doubt)
        else:
            self._client.hdel(_DOUBTS, schedule_id)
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
        for key in _DUE.values():
            due = self._client.zrangebyscore(key, "-inf", now.timestamp(), 0, 100, withscores=True)
            for schedule_id, moment in cast("list[tuple[str, float]]", due):
                with suppress(ValidationError):  # During an upgrade, a newer worker will run it.
                    if schedule := self.get(schedule_id):
                        self._queue(inbox, schedule, moment, now)

    def forget(self, is_them: Callable[[Asker], bool]) -> int:
        keys = self._client.scan_iter("askrow:proposal:*", count=1000)
        offered = (offer.schedule for key in keys if (offer := self.offer(key.rpartition(":")[2])))
        theirs = [each for each in (*self.all(), *offered) if is_them(each.owner)]
        for schedule in theirs:
            self.cancel(schedule.id)
        return len(theirs)

    def _queue(self, inbox: Inbox, schedule: Schedule, moment: float, now: datetime) -> None:
        run_id, owner, due = f"{schedule.id}:{moment:.0f}", schedule.owner.id, _DUE[schedule.version]
        run = Press(id=run_id, place=schedule.place, user=owner, message="", action=RUN, value=schedule.id)
        inbox.add(Job.of(run, drafts=schedule.drafts, version=schedule.version))
        if following := next(schedule.runs(now), None):
            self._client.zadd(due, {schedule.id: following.timestamp()}, xx=True, gt=True)
        else:
            self._client.zrem(due, schedule.id)
