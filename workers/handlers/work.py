"""What a handler is given: one job, and ways to act on it that are safe to repeat.

A handler is run from its start on every try, and each call here skips what an earlier try has done.
"""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from redis import Redis

from agent.core.answer import Answer
from agent.core.question import Asker, Turn
from workers.answerer import Answerer
from workers.chat import Chat, Message, Place, Press, Reply, Unreachable
from workers.delivery.access import Access
from workers.delivery.outbox import REPLY, Outbox
from workers.queue.claim import Claim
from workers.queue.inbox import Allowance, Inbox
from workers.queue.jobs import Job
from workers.settings import TeachingSettings, WorkerSettings
from workers.store import metrics
from workers.store.audit import Entry
from workers.store.failures import Failure
from workers.store.stores import Stores

_NO_PRIVATE_WAY = "has a reply that is for them alone, but I can't message them. Add Askrow to your own apps first."

log = logging.getLogger("workers.work")


class Postponed(Exception):
    """The job is to be tried again after a wait."""


@dataclass(frozen=True)
class Services:
    """What one worker process works with."""

    answerer: Answerer
    chats: Mapping[str, Chat]
    inbox: Inbox
    stores: Stores
    settings: WorkerSettings
    access: Access
    teaching: TeachingSettings = field(default_factory=TeachingSettings)


class Work:
    def __init__(self, services: Services, claim: Claim, job: Job) -> None:
        self.services = services
        self.claim = claim
        self.job = job
        self.place = Place.model_validate_json(claim.steps["place"]) if "place" in claim.steps else job.event.place
        self.user = job.event.user
        self.chat = services.chats[self.place.platform]
        self.outbox = Outbox(self.chat, claim)

    @property
    def asker(self) -> Asker:
        """Only an id until the person has been admitted."""
        admitted = self.claim.steps.get("asker")
        return Asker.model_validate_json(admitted) if admitted else Asker(id=self.user)

    @cached_property
    def direct_place(self) -> Place:
        return self.place if self.place.direct else self.chat.direct_place(self.place, self.user)

    def move_to_direct(self) -> None:
        """For a command in a channel that the bot cannot see. The address stays, since whispers go by it."""
        self.place = self.direct_place.model_copy(update={"address": self.place.address})
        self.claim.save("place", self.place.model_dump_json())

    def once(self, step: str, find_out: Callable[[], str]) -> str:
        """What `find_out` gave on the first try that got this far."""
        if step not in self.claim.steps:
            self.claim.save(step, find_out())
        return self.claim.steps[step]

    def save(self, step: str, value: str, write: Callable[[Stores], object]) -> None:
        """Record a step and write to the stores, both or neither."""

        def also(transaction: Redis) -> None:
            write(self.services.stores.through(transaction))

        self.claim.save(step, value, also)

    def can_wait_out(self, outage: str) -> bool:
        """Whether an outage that this job has met is still short enough to keep quiet about."""
        began = float(self.once(f"{outage} outage", lambda: str(self.claim.age)))
        return self.claim.age - began < self.services.settings.outage_seconds

    def reply(self, reply: Reply, step: str = REPLY, place: Place | None = None) -> tuple[Place, str]:
        """Post in the thread, or to the asker if the bot cannot write there. Returns where, and the message's id."""
        place = place or self.place
        if f"{step} rerouted" not in self.claim.steps:
            try:
                return place, self.outbox.send(step, place, reply)
            except Unreachable:
                if place.direct:
                    raise
                self.claim.save(f"{step} rerouted", "1")
        return self.direct_place, self.outbox.send(f"{step} direct", self.direct_place, reply)

    def whisper(self, reply: Reply, step: str = "whisper") -> None:
        event, place = self.job.event, self.place
        if place.thread == (event.message if isinstance(event, Press) else event.id) and REPLY not in self.claim.steps:
            # Slack does not show a whisper in a thread that has no replies yet.
            place = place.model_copy(update={"thread": ""})
        try:
            self.outbox.at_most_once(step, lambda: self.chat.whisper(place, self.user, reply))
        except Unreachable:
            self.claim.save(f"{step} rerouted", "1")
        if f"{step} rerouted" in self.claim.steps:
            try:
                self.outbox.send(f"{step} direct", self.direct_place, reply)
            except Unreachable:
                if self.place.direct:
                    raise
                self.outbox.send("no private way", self.place, Reply(about=self.user, text=_NO_PRIVATE_WAY))

    def tell(self, reply: Reply | str) -> None:
        """Say something short: in the thread for a message, and to the person alone for a command or a press."""
        reply = Reply(text=reply) if isinstance(reply, str) else reply
        if isinstance(self.job.event, Message) and not self.job.event.command:
            self.reply(reply)
        else:
            self.whisper(reply)

    def forward(self, message: Message, allowance: Allowance = "question", **more: object) -> None:
        """Queue a question in this person's name, behind the others of its thread. `more` are fields of `Job`."""
        job = Job.of(message, **more)
        self.services.inbox.add(job, role="" if message.command else "addressed", allowance=allowance)
        log.info("forwarded", extra={"as": job.id})

    def record(self, outcome: str, turn: Turn | None = None, note: str = "") -> None:
        """Write the job's line in the audit trail. `turn` is what was answered, or what the button belongs to."""
        if "outcome" in self.claim.steps or self.claim.steps.get("cancelled") == "forgotten":
            return
        entry = self._entry(outcome, turn, note)

        def write(stores: Stores) -> None:
            stores.audit.add(entry)
            metrics.count(stores.client, "questions", outcome)

        self.save("outcome", outcome, write)

    def list_as_failed(self, reason: str) -> None:
        if "failure" in self.claim.steps:
            return
        failure = Failure(time=datetime.now(UTC), reason=reason, asker=self.asker, job=self.job)

        def write(stores: Stores) -> None:
            stores.failures.add(failure)
            metrics.count(stores.client, "failures")

        self.save("failure", reason, write)

    def _entry(self, outcome: str, turn: Turn | None, note: str) -> Entry:
        event, asker = self.job.event, self.asker
        answer = turn.answer if turn else Answer.saying("failed", "")
        calls = () if isinstance(event, Press) else answer.calls
        return Entry(
            time=datetime.now(UTC),
            id=self.job.id,
            **self.place.model_dump(include={"platform", "workspace", "channel", "thread"}),
            user=self.user,
            name=asker.name,
            email=asker.email,
            action=event.action if isinstance(event, Press) else "ask",
            outcome=outcome,
            question=turn.text if turn else event.text,
            sql=tuple(part.query.sql for part in answer.parts if part.query),
            rows=sum(len(part.table.rows) for part in answer.parts if part.table),
            private=answer.private,
            models=tuple(dict.fromkeys(call.model for call in calls)),
            tokens=sum(call.input_tokens + call.output_tokens for call in calls),
            calls=answer.calls,
            note=note,
        )
