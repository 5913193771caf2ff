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
from workers.queue.jobs import RUN, Job
from workers.redis.keys import key, names
from workers.redis.records import dump, load
from workers.schedules.schedule import Schedule

DOUBT = ", "
"""In a state, it parts what an alert last knew from why it cannot tell now."""

_OFFERED = {1: "schedule", 2: "schedule 2"}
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
        self._all = {1: key(client, "schedules"), 2: key(client, "schedules:2")}
        self._due = {version: f"{name}:due" for version, name in self._all.items()}
        self._states, self._doubts = key(client, "schedules:states"), key(client, "schedules:doubts")
        self._failing = key(client, "schedules:failing")

    def propose(self, offer: Offer) -> None:
        schedule, proposal = offer.schedule, key(self._client, f"proposal:{offer.schedule.id}")
        field = _OFFERED[2 if offer.replaces else schedule.version]
        self._client.hset(proposal, mapping={field: dump(schedule), "state": offer.state, "replaces": offer.replaces})
        self._client.expire(proposal, _PROPOSAL_SECONDS)

    def propose_cancelling(self, schedule_id: str) -> None:
        self._client.set(key(self._client, f"cancelling:{schedule_id}"), 1, ex=_PROPOSAL_SECONDS)

    def is_cancelling(self, schedule_id: str) -> bool:
        return bool(self._client.exists(key(self._client, f"cancelling:{schedule_id}")))

    def keep(self, schedule_id: str) -> None:
        self._client.delete(key(self._client, f"cancelling:{schedule_id}"))

    def offer(self, schedule_id: str) -> Offer | None:
        fields = cast("dict[str, str]", self._client.hgetall(key(self._client, f"proposal:{schedule_id}")))
        record = next((fields[name] for name in _OFFERED.values() if name in fields), None)
        return Offer(load(Schedule, record), fields["state"], fields.get("replaces", "")) if record else None

    def start(self, offer: Offer, first: datetime) -> None:
        schedule = offer.schedule
        if offer.replaces:
            self.cancel(offer.replaces)
        self._client.hset(self._all[schedule.version], schedule.id, dump(schedule))
        self._client.zadd(self._due[schedule.version], {schedule.id: first.timestamp()})
        self._client.delete(key(self._client, f"proposal:{schedule.id}"))
        self.set_state(schedule.id, offer.state)

    def set_drafts(self, schedule: Schedule, drafts: tuple[Draft, ...]) -> None:
        """Nothing happens to one that has been cancelled."""
        stored = self._all[schedule.version]

        def swap(pipeline: Pipeline) -> None:
            record = cast("str | None", pipeline.hget(stored, schedule.id))
            pipeline.multi()
            if record:
                pipeline.hset(stored, schedule.id, dump(load(Schedule, record).model_copy(update={"drafts": drafts})))

        self._client.transaction(swap, stored)

    def cancel(self, schedule_id: str) -> None:
        for version in self._all:
            self._client.zrem(self._due[version], schedule_id)
            self._client.hdel(self._all[version], schedule_id)
        self._client.hdel(self._states, schedule_id)
        self._client.hdel(self._doubts, schedule_id)
        self._client.srem(self._failing, schedule_id)
        self._client.delete(
            key(self._client, f"proposal:{schedule_id}"), key(self._client, f"cancelling:{schedule_id}")
        )

    def get(self, schedule_id: str) -> Schedule | None:
        record = next(filter(None, (self._client.hget(each, schedule_id) for each in self._all.values())), None)
        return load(Schedule, record) if record else None

    def all(self) -> list[Schedule]:
        schedules = (load(Schedule, record) for kept in self._all.values() for record in self._client.hvals(kept))
        return sorted(schedules, key=lambda each: (each.question, each.id))

    def state(self, schedule_id: str) -> str:
        state, doubt = (self._client.hget(each, schedule_id) for each in (self._states, self._doubts))
        return DOUBT.join(map(str, filter(None, (state or "clear", doubt))))

    def set_state(self, schedule_id: str, state: str) -> None:
        """A doubt is kept apart, since the first release takes any other state for news."""
        known, _, doubt = state.partition(DOUBT)
        self._client.hset(self._states, schedule_id, known)
        if doubt:
            self._client.hset(self._doubts, schedule_id, doubt)
        else:
            self._client.hdel(self._doubts, schedule_id)
        self._client.srem(self._failing, schedule_id)

    def is_failing(self, schedule_id: str) -> bool:
        return bool(self._client.sismember(self._failing, schedule_id))

    def set_failing(self, schedule_id: str) -> None:
        """The state stays, so that an alert goes on from what it last said."""
        self._client.sadd(self._failing, schedule_id)

    def queue_due(self, inbox: Inbox, now: datetime | None = None) -> None:
        """Safe for every worker to call at once: a run's id is its time, and the inbox takes each id once.

        Runs that were missed while no worker was up become one.
        """
        now = now or datetime.now(UTC)
        for times in self._due.values():
            due = self._client.zrangebyscore(times, "-inf", now.timestamp(), 0, 100, withscores=True)
            for schedule_id, moment in cast("list[tuple[str, float]]", due):
                with suppress(ValidationError):  # During an upgrade, a newer worker will run it.
                    if schedule := self.get(schedule_id):
                        self._queue(inbox, schedule, moment, now)

    def forget(self, is_them: Callable[[Asker], bool]) -> int:
        ids = names(self._client, "proposal:")
        offered = (offer.schedule for each in ids if (offer := self.offer(each)))
        theirs = [each for each in (*self.all(), *offered) if is_them(each.owner)]
        for schedule in theirs:
            self.cancel(schedule.id)
        return len(theirs)

    def _queue(self, inbox: Inbox, schedule: Schedule, moment: float, now: datetime) -> None:
        run_id, owner, due = f"{schedule.id}:{moment:.0f}", schedule.owner.id, self._due[schedule.version]
        run = Press(id=run_id, place=schedule.place, user=owner, message="", action=RUN, value=schedule.id)
        inbox.add(Job.of(run, drafts=schedule.drafts, version=schedule.version))
        if following := next(schedule.runs(now), None):
            self._client.zadd(due, {schedule.id: following.timestamp()}, xx=True, gt=True)
        else:
            self._client.zrem(due, schedule.id)
