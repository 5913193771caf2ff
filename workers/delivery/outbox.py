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
from workers.queue.state import BlindSend, Post

PLACEHOLDER = Reply(text="Working on it…")
_SETTLE_SECONDS = 1.0
"""A post whose connection dropped may take a moment to appear."""

log = logging.getLogger("workers.outbox")


class Outbox:
    def __init__(self, chat: Chat, claim: Claim) -> None:
        self._chat = chat
        self._claim = claim
        self._placing = threading.Lock()
        """A timer and the job itself may both want a placeholder."""

    def send(self, post: Post, place: Place, reply: Reply) -> str:
        """Post a message, or turn its placeholder into it. Returns its id."""
        if sent := self._sent(post, place):
            return sent
        if not self._chat.reads_back:
            self._post(post.placeholder, place, PLACEHOLDER)
        return self.replace_placeholder(post, place, reply) or self._post(post, place, reply)

    def replace_placeholder(self, post: Post, place: Place, reply: Reply) -> str | None:
        """Does nothing if there is no placeholder, or it has been replaced."""
        if post.message_id.done or not (placeholder := self._sent(post.placeholder, place)):
            return None
        try:
            self._chat.update(place, placeholder, reply)
        except MessageGone:
            return None
        post.message_id.save(placeholder)
        return placeholder

    def show_placeholder(self, place: Place, reply: Reply = PLACEHOLDER) -> bool:
        """If there is none yet, and the rate limits leave room. It is a courtesy, so failing to is no failure."""
        post = self._claim.state.reply.placeholder
        with self._placing, suppress(ChatError, LeaseLost, RedisError):
            if not self._sent(post, place) and (not self._chat.reads_back or self._chat.reserve_update(place)):
                self._post(post, place, reply)
                return True
        return False

    def show_progress(self, place: Place, reply: Reply) -> None:
        """In the placeholder, and as a courtesy too."""
        post = self._claim.state.reply.placeholder
        with suppress(ChatError, RedisError):
            if not self.show_placeholder(place, reply) and post.message_id.done and self._chat.reserve_update(place):
                self._chat.update(place, post.message_id.value, reply)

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

    def at_most_once(self, send: BlindSend, act: Callable[[], None]) -> None:
        """For what cannot be looked for, such as a file. It is repeated only if it surely did not happen."""
        if send.progress.get():
            return
        send.progress.save("begun")
        try:
            act()
        except (TryLater, Misconfigured, RedisError):
            send.progress.save("")
            raise
        except OutcomeUnknown as error:
            log.warning("outcome_unknown", extra={"step": send.name, "reason": str(error)})

    def _post(self, post: Post, place: Place, reply: Reply) -> str:
        if sent := self._sent(post, place):
            return sent
        post.in_doubt.save(self._claim.age)
        try:
            message = self._chat.post(place, reply, self._marker(post))
        except OutcomeUnknown:
            post.in_doubt.save(self._claim.age)
            raise
        except ChatError:
            post.in_doubt.save(None)
            raise
        post.message_id.save(message)
        return message

    def _sent(self, post: Post, place: Place) -> str | None:
        """The id of this message, if it went out."""
        since = post.in_doubt.get()
        if post.message_id.done or since is None or not self._chat.reads_back:
            return post.message_id.get()
        if (early := since + _SETTLE_SECONDS - self._claim.age) > 0:
            raise TryLater("a post is in doubt", early)
        try:
            found = self._chat.find(place, self._marker(post))
        except (Unreachable, Misconfigured, MessageGone) as error:
            # The platform will never say. A second reply is a smaller harm than none.
            log.warning("cannot_read_back", extra={"reason": str(error)})
            found = None
        if found:
            post.message_id.save(found)
        else:
            post.in_doubt.save(None)
        return found

    def _marker(self, post: Post) -> str:
        return f"{self._claim.id}:{post.name.replace(' ', '-')}"
