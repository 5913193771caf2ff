"""What a handler is given: one job, and ways to act on it that are safe to repeat.

A handler is run from its start on every try, and each call here skips what an earlier try has done.
"""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar

from redis import RedisError

from agent.config.databases import RoleSettings
from agent.core.answer import Answer, Draft
from agent.core.caching import cached_property
from agent.core.question import Asker, Question, Turn
from workers.answerer import Answerer
from workers.chat import Button, Chat, Message, Place, Press, Reply, Unreachable
from workers.delivery.access import Access, audience_of
from workers.delivery.outbox import Outbox
from workers.delivery.waiting import Waiting
from workers.queue.claim import Claim
from workers.queue.inbox import STOP, Inbox, Quota
from workers.queue.jobs import Job, button_of, thread_key
from workers.queue.state import BlindSend, Post
from workers.queue.steps import Step
from workers.redis.keys import require_writes
from workers.settings import TeachingSettings, WorkerSettings
from workers.store import metrics
from workers.store.audit import Entry, action_of
from workers.store.failures import Failure
from workers.store.stores import Stores

_NO_PRIVATE_WAY = "has a reply that is for them alone, but I can't message them. Add Askrow to your own apps first."

T = TypeVar("T")

log = logging.getLogger("workers.work")


class Postponed(Exception):
    """The job is to be tried again after a wait."""


class AwaitsTurn(Postponed):
    """With a model that is at its rate limit. The turn comes in `seconds`."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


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
    roles: Mapping[str, RoleSettings] = field(default_factory=dict)


class Work:
    def __init__(self, services: Services, claim: Claim, job: Job) -> None:
        self.services = services
        self.claim = claim
        self.state = claim.state
        self.job = job
        self.place = self.state.place.get() or job.event.place
        self.user = job.event.user

    @cached_property
    def chat(self) -> Chat:
        return self.services.chats[self.place.platform]

    @cached_property
    def outbox(self) -> Outbox:
        return Outbox(self.chat, self.claim)

    @cached_property
    def waiting(self) -> Waiting:
        return Waiting(self.chat, self.claim, self.outbox)

    @property
    def asker(self) -> Asker:
        """Only an id until the person has been admitted."""
        return self.state.asker.get() or Asker(id=self.user)

    @property
    def overheard(self) -> bool:
        """The message may be talk between people: nothing has shown yet that it is for the bot."""
        return self.state.overheard and not self.state.is_request.get()

    @property
    def kept_from_model(self) -> bool:
        event = self.job.event
        return self.services.access.require_mention and isinstance(event, Message) and not event.addressed

    @cached_property
    def history(self) -> tuple[Turn, ...]:
        """The thread before this job, ending with the turn that the job refers to."""
        threads, place = self.services.stores.threads, self.place
        history = threads.history(thread_key(place), without=self.job.retries)
        if not history and place.direct and place.thread:
            history = threads.history(thread_key(place.top_level()), without=self.job.retries)
        follows = self.job.follows
        return (*history, follows) if follows and history[-1:] != (follows,) else history

    @property
    def own_turns(self) -> list[Turn]:
        """Those of `history` that this job's person asked."""
        return [turn for turn in self.history if turn.asker.id == self.user]

    @property
    def is_bystander(self) -> bool:
        """They have not asked anything in this thread, and this message does not call the bot either."""
        event = self.job.event
        if not isinstance(event, Message) or event.addressed or self.state.is_request.get():
            return False
        return not self.own_turns

    @cached_property
    def direct_place(self) -> Place:
        return self.place if self.place.direct else self.chat.direct_place(self.place, self.user)

    def move_to_direct(self) -> None:
        """For a command in a channel that the bot cannot see. The address stays, since whispers go by it."""
        self.place = self.direct_place.model_copy(update={"address": self.place.address})
        self.state.place.save(self.place)

    def save(self, step: Step[T], value: T, write: Callable[[Stores], object]) -> None:
        """Record a step and write to the stores, both or neither."""
        step.save(value, lambda transaction: write(self.services.stores.through(transaction)))

    def take_up(self) -> None:
        """Note that the message has proved to be for the bot, so that from here on it is replied to openly."""
        if self.overheard:
            self.state.is_request.save(True)

    def add_to_thread(self, stores: Stores, turn: Turn) -> None:
        """Direct messages are also one running conversation, which a new thread there carries on, but for lessons."""
        stores.threads.append(thread_key(self.place), turn, self.job.id, replaces=self.job.retries)
        if self.place.direct and self.place.thread:
            running = thread_key(self.place.top_level())
            untaught = turn.model_copy(update={"answer": turn.answer.model_copy(update={"lessons": ()})})
            stores.threads.append(running, untaught, self.job.id, replaces=self.job.retries)

    def can_wait_out(self, outage: Step[float], lasted: float = 0) -> bool:
        """Whether an outage that this job has met, `lasted` seconds ago, is still short enough to keep quiet about."""
        try:
            require_writes(self.services.stores.client)
        except RedisError:
            return True  # That may be the cause, and nothing can be said until it is over.
        now = self.claim.age
        # What was overheard waits from its arrival, so that talk cannot hold up a thread message after message.
        began = outage.once(lambda: 0 if self.overheard else now - lasted)
        return now - began < self.services.settings.outage_seconds

    def run_queries(self, text: str, drafts: tuple[Draft, ...], **more: Any) -> Answer:
        """With no model, for those who read here, and with the rights that this job's person has now.

        `more` are fields of `Question`.
        """
        question = Question(text=text, asker=self.asker, drafts=drafts, **{"audience": audience_of(self.place)} | more)
        return self.services.answerer.answer(question, self.claim.cancelled)

    def reply(self, reply: Reply, post: Post | None = None, place: Place | None = None) -> tuple[Place, str]:
        """Post in the thread, or to the asker if the bot cannot write there. Returns where, and the message's id."""
        post, place = post or self.state.reply, place or self.place
        if not post.rerouted.done:
            try:
                return place, self.outbox.send(post, place, reply)
            except Unreachable:
                if place.direct:
                    raise
                post.rerouted.save(None)
        return self.direct_place, self.outbox.send(post.direct, self.direct_place, reply)

    def whisper(self, reply: Reply, send: BlindSend | None = None, *, secret: bool = True) -> None:
        """Where the person cannot be reached alone, what is no `secret` goes to the thread."""
        event, place, send = self.job.event, self.place, send or self.state.whisper
        replied = self.state.reply.message_id.done
        if place.thread == (event.message if isinstance(event, Press) else event.id) and not replied:
            # Slack does not show a whisper in a thread that has no replies yet.
            place = place.top_level()
        try:
            self.outbox.at_most_once(send, lambda: self.chat.whisper(place, self.user, reply))
        except Unreachable:
            send.rerouted.save(None)
        if send.rerouted.done:
            try:
                self.outbox.send(send.direct, self.direct_place, reply)
            except Unreachable:
                if self.place.direct:
                    raise
                openly = Reply(about=self.user, text=_NO_PRIVATE_WAY) if secret else reply
                self.outbox.send(self.state.no_private_way, self.place, openly)

    def tell(self, reply: Reply | str) -> None:
        """Say something short: in the thread for a message, and to the person alone for a command or a press."""
        reply = Reply(text=reply) if isinstance(reply, str) else reply
        if self.job.is_in_thread:
            self.reply(reply)
        else:
            self.whisper(reply)

    def show_progress(self, progress: str) -> None:
        stop = Button(label="Stop", action=STOP, value=self.job.id)
        self.waiting.show_progress(self.place, Reply(text=progress, buttons=(stop,)))

    def end_waiting(self) -> None:
        self.waiting.end(self.place)

    def forward(self, message: Message, quota: Quota = "question", **more: object) -> None:
        """Queue a question in this person's name, behind the others of its thread. `more` are fields of `Job`."""
        job, event = Job.of(message, **more), self.job.event
        button = button_of(event, "asked") if isinstance(event, Press) else ""
        self.services.inbox.add(job, role="" if message.command else "addressed", quota=quota, button=button)
        log.info("forwarded", extra={"as": job.id})

    def record(self, outcome: str, turn: Turn | None = None, note: str = "") -> None:
        """Write the job's line in the audit trail. `turn` is what was answered, or what the button belongs to."""
        if self.state.outcome.done or self.state.cancelled == "forgotten":
            return
        self.save(self.state.outcome, outcome, lambda stores: self._write_outcome(stores, outcome, turn, note))

    def _write_outcome(self, stores: Stores, outcome: str, turn: Turn | None, note: str) -> None:
        stores.audit.add(self._entry(outcome, turn, note))
        metrics.count(stores.client, "questions", outcome)

    def list_as_failed(self, reason: str) -> None:
        if self.state.failure.done:
            return
        readable = self.job.model_copy(update={"version": 1})  # Every release reads the list of failures.
        failure = Failure(
            time=datetime.now(UTC), reason=reason, asker=self.asker, job=readable, overheard=self.overheard
        )

        def write(stores: Stores) -> None:
            stores.failures.add(failure)
            metrics.count(stores.client, "failures")

        self.save(self.state.failure, reason, write)

    def _entry(self, outcome: str, turn: Turn | None, note: str) -> Entry:
        event = self.job.event
        return Entry.of(
            self.job.id,
            self.place,
            self.asker.model_copy(update={"id": self.user}),
            turn.answer if turn else Answer.saying("failed", ""),
            spent=not isinstance(event, Press),
            action=event.action if isinstance(event, Press) else action_of(self.job.call),
            outcome=outcome,
            question=turn.text if turn else "" if self.overheard else event.text,
            note=note,
        )
