"""What people see while a job works, and its removal when the job ends.

That is the platform's own status where the place has one, and else a placeholder. All of it is a courtesy, so failing
to show it is no failure.
"""

import contextvars
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis import RedisError

from workers.chat import Chat, ChatError, MessageGone, Misconfigured, Place, Reply, Unreachable
from workers.delivery.outbox import PLACEHOLDER, Outbox
from workers.queue.claim import Claim, LeaseLost

RENEW_SECONDS = 45.0
"""Slack drops a status after two minutes, which leaves time for one renewal to fail."""


class Waiting:
    def __init__(self, chat: Chat, claim: Claim, outbox: Outbox) -> None:
        self._chat = chat
        self._state = claim.state
        self._outbox = outbox
        self._placing = threading.Lock()
        """The timer and the job itself may both want a placeholder."""

    @contextmanager
    def shown_after(self, seconds: float, place: Place, title: str = "") -> Iterator[None]:
        """If the block lasts this long, show that work goes on until it ends."""
        over = threading.Event()

        def keep_showing() -> None:
            wait = seconds
            while not over.wait(wait):
                self.show(place, title)
                wait = RENEW_SECONDS

        timer = threading.Thread(target=contextvars.copy_context().run, args=(keep_showing,), daemon=True)
        timer.start()
        try:
            yield
        finally:
            over.set()
            timer.join()

    def show(self, place: Place, title: str = "") -> None:
        with suppress(ChatError, LeaseLost, RedisError):
            if not self._show_status(place, title):
                self._place(place, PLACEHOLDER)

    def show_progress(self, place: Place, reply: Reply) -> None:
        """In the placeholder, since a status has no room for steps or a button."""
        posted = self._state.reply.placeholder.message_id
        with suppress(ChatError, LeaseLost, RedisError):
            if not self._place(place, reply) and posted.done and self._chat.reserve_update(place):
                self._chat.update(place, posted.value, reply)

    def end(self, place: Place) -> None:
        """Raises a `ChatError` only where another try may do better."""
        try:
            with suppress(Unreachable, Misconfigured, MessageGone):
                if self._state.status.get():
                    self._chat.clear_status(place)
                    self._state.status.save(False)
        finally:  # A status lapses by itself, and a message does not.
            with suppress(Unreachable, Misconfigured, MessageGone):
                self._outbox.remove_placeholder(self._state.reply, place)

    def _show_status(self, place: Place, title: str) -> bool:
        if not self._chat.has_status(place):
            return False
        if not (shown_before := bool(self._state.status.get())):
            self._state.status.save(True)  # First, so that whoever ends the job clears it.
        try:
            self._chat.show_status(place, title)
        except (Unreachable, Misconfigured):
            self._state.status.save(shown_before)
            return False
        return True

    def _place(self, place: Place, reply: Reply) -> bool:
        """Post the placeholder, if there is none yet and the rate limits leave room."""
        post = self._state.reply.placeholder
        with self._placing:
            if self._outbox.sent(post, place) or (self._chat.reads_back and not self._chat.reserve_update(place)):
                return False
            self._outbox.post(post, place, reply)
            return True
