"""Sends each of a job's messages once, however often the job is tried.

Platforms have no idempotency key. So a send is marked as in doubt before it starts, and one that is still in doubt
on a later try is looked for before it is sent again.
"""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from redis import RedisError

from agent.core import tracing
from workers.chat import (
    ChartsRefused,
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
from workers.queue.claim import Claim
from workers.queue.state import BlindSend, Post

PLACEHOLDER = Reply(text="Working on it…")
_FINISHED = Reply(text="Finished.")
_SETTLE_SECONDS = 1.0
"""A post whose connection dropped may take a moment to appear."""
_IN_FLIGHT_SECONDS = 4.0
"""A job is tried again as soon as its process dies, when the platform may still be working on its post."""

log = logging.getLogger("workers.outbox")


class Outbox:
    def __init__(self, chat: Chat, claim: Claim) -> None:
        self._chat = chat
        self._claim = claim

    def send(self, post: Post, place: Place, reply: Reply) -> str:
        """Returns the message's id. A post notifies and an update does not, so it is posted wherever that is safe."""
        if sent := self.sent(post, place):
            return sent
        if not self._chat.reads_back:
            notice = reply.answer.text if reply.answer else reply.text
            self.post(post.placeholder, place, PLACEHOLDER.model_copy(update={"notice": notice}))
            return self._replace_placeholder(post, place, reply) or self.post(post, place, reply)
        message = self.post(post, place, reply)
        with suppress(ChatError):  # The end of the job tries again.
            self.remove_placeholder(post, place)
        return message

    def remove_placeholder(self, post: Post, place: Place) -> None:
        """Unless it has become the message itself."""
        placeholder = None if post.placeholder_removed.done else self.sent(post.placeholder, place)
        if placeholder in (None, post.message_id.get()):
            return
        with suppress(MessageGone):
            try:
                self._chat.delete(place, post.placeholder.message_id.value)
            except Unreachable:  # An organisation can forbid deleting.
                self._chat.update(place, post.placeholder.message_id.value, _FINISHED)
        post.placeholder_removed.save(None)

    def _replace_placeholder(self, post: Post, place: Place, reply: Reply) -> str | None:
        placeholder = post.placeholder.message_id.value
        try:
            with _traced("update", post):
                self._chat.update(place, placeholder, reply)
        except MessageGone:
            return None
        post.message_id.save(placeholder)
        return placeholder

    def at_most_once(self, send: BlindSend, act: Callable[[], None]) -> None:
        """For what cannot be looked for, such as a file. It is repeated only if it surely did not happen."""
        if send.progress.get():
            return
        send.progress.save("begun")
        try:
            with _traced("send", send):
                act()
        except (TryLater, Misconfigured, RedisError):
            send.progress.save("")
            raise
        except OutcomeUnknown as error:
            log.warning("outcome_unknown", extra={"step": send.name, "reason": str(error)})

    def post(self, post: Post, place: Place, reply: Reply) -> str:
        if sent := self.sent(post, place):
            return sent
        drawn = self._claim.state.drawn
        if reply.charts:
            reply = reply.model_copy(update={"charts": drawn.once(lambda: reply.charts)})
        post.in_doubt.save(self._claim.age + _IN_FLIGHT_SECONDS)
        try:
            with _traced("post", post):
                message = self._chat.post(place, reply, self._marker(post))
        except ChartsRefused:
            post.in_doubt.save(None)
            drawn.save(())
            return self.post(post, place, reply)
        except OutcomeUnknown:
            post.in_doubt.save(self._claim.age)
            raise
        except ChatError:
            post.in_doubt.save(None)
            raise
        post.message_id.save(message)
        return message

    def sent(self, post: Post, place: Place) -> str | None:
        """The id of this message, if it went out."""
        since = post.in_doubt.get()
        if post.message_id.done or since is None or not self._chat.reads_back:
            return post.message_id.get()
        if (early := since + _SETTLE_SECONDS - self._claim.age) > 0:
            raise TryLater("a post is in doubt", early)
        try:
            found = post.heard.get() or self._chat.find(place, self._marker(post))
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
        return f"{self._claim.id}:{post.marker}"


def _traced(operation: str, step: Post | BlindSend) -> AbstractContextManager[object]:
    return tracing.calling(operation, {"askrow.message": step.name})
