"""Sends each of a job's messages once, however often the job is tried.

Platforms have no idempotency key. So a send is marked as in doubt before it starts, and one that is still in doubt
on a later try is looked for before it is sent again.
"""

import contextvars
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from redis import RedisError

from workers.chat import (
    Chat,
    ChatError,
    MessageGone,
    Misconfigured,
    OutcomeUnknown,
    Place,
    Reply,
    TryLater,
    Unreachable,
)
from workers.queue.claim import Claim, LeaseLost

REPLY = "reply"
"""The step of the one reply that a question gets."""

PLACEHOLDER = Reply(text="Working on it…")
_SETTLE_SECONDS = 1.0
"""A post whose connection dropped may take a moment to appear."""

log = logging.getLogger("workers.outbox")


class Outbox:
    def __init__(self, chat: Chat, claim: Claim) -> None:
        self._chat = chat
        self._claim = claim

    def send(self, step: str, place: Place, reply: Reply) -> str:
        """Post a message, or turn its placeholder into it. Returns its id."""
        if sent := self._sent(step, place):
            return sent
        if not self._chat.reads_back:
            self._post(f"{step} placeholder", place, PLACEHOLDER)
        return self.replace_placeholder(step, place, reply) or self._post(step, place, reply)

    def replace_placeholder(self, step: str, place: Place, reply: Reply) -> str | None:
        """Does nothing if there is no placeholder, or it has been replaced."""
        if step in self._claim.steps or not (placeholder := self._sent(f"{step} placeholder", place)):
            return None
        try:
            self._chat.update(place, placeholder, reply)
        except MessageGone:
            return None
        self._claim.save(step, placeholder)
        return placeholder

    def show_placeholder(self, place: Place) -> None:
        """If the rate limits leave room for one. It is a courtesy, so failing to is no failure."""
        step = f"{REPLY} placeholder"
        with suppress(ChatError, LeaseLost, RedisError):
            if not self._sent(step, place) and (not self._chat.reads_back or self._chat.reserve_update(place)):
                self._post(step, place, PLACEHOLDER)

    @contextmanager
    def placeholder_after(self, seconds: float, place: Place) -> Iterator[None]:
        """Show a placeholder if the block lasts this long."""
        timer = threading.Timer(seconds, contextvars.copy_context().run, (self.show_placeholder, place))
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def at_most_once(self, step: str, act: Callable[[], None]) -> None:
        """For what cannot be looked for, such as a file. It is repeated only if it surely did not happen."""
        if self._claim.steps.get(step):
            return
        self._claim.save(step, "begun")
        try:
            act()
        except (TryLater, Misconfigured, RedisError):
            self._claim.save(step, "")
            raise
        except OutcomeUnknown as error:
            log.warning("outcome_unknown", extra={"step": step, "reason": str(error)})

    def _post(self, step: str, place: Place, reply: Reply) -> str:
        if sent := self._sent(step, place):
            return sent
        doubt = f"{step} in doubt"
        self._claim.save(doubt, str(self._claim.age))
        try:
            message = self._chat.post(place, reply, self._marker(step))
        except OutcomeUnknown:
            self._claim.save(doubt, str(self._claim.age))
            raise
        except ChatError:
            self._claim.save(doubt, "")
            raise
        self._claim.save(step, message)
        return message

    def _sent(self, step: str, place: Place) -> str | None:
        """The id of this step's message, if it went out."""
        steps, doubt = self._claim.steps, f"{step} in doubt"
        if step in steps or not steps.get(doubt) or not self._chat.reads_back:
            return steps.get(step)
        if (early := float(steps[doubt]) + _SETTLE_SECONDS - self._claim.age) > 0:
            raise TryLater("a post is in doubt", early)
        try:
            found = self._chat.find(place, self._marker(step))
        except (Unreachable, Misconfigured, MessageGone) as error:
            # The platform will never say. A second reply is a smaller harm than none.
            log.warning("cannot_read_back", extra={"reason": str(error)})
            found = None
        if found:
            self._claim.save(step, found)
        else:
            self._claim.save(doubt, "")
        return found

    def _marker(self, step: str) -> str:
        return f"{self._claim.id}:{step.replace(' ', '-')}"
