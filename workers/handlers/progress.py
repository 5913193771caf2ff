"""A long question as its job sees it: the evidence is stored, the progress is shown, and a button stops it."""

import logging

from agent.core.errors import NoReply, RateLimited, Refused, Unavailable
from agent.core.journal import Checkpoint
from workers.chat import Press
from workers.handlers.work import AwaitsTurn, Postponed, Work

_WAITING = "The model is busy: its provider is limiting requests. Your question is waiting its turn."
_NOTICEABLE_SECONDS = 2

log = logging.getLogger("workers.work")


class JobJournal:
    """An `agent.core.journal.Journal`."""

    has_queue = True

    def __init__(self, work: Work) -> None:
        self._work = work
        self._interruption: Unavailable | None = None

    def last(self) -> Checkpoint | None:
        try:
            return self._work.state.checkpoint.get()
        except ValueError:
            log.warning("checkpoint_not_understood")  # It is from a later release, so the work starts again.
            return None

    def keep(self, checkpoint: Checkpoint) -> None:
        self._work.state.checkpoint.save(checkpoint)

    def show(self, progress: str) -> None:
        self._work.take_up()
        self._work.show_progress(progress)

    def show_wait(self, seconds: float) -> None:
        if seconds > _NOTICEABLE_SECONDS and not self._work.overheard:
            self._work.show_progress(_WAITING)

    def interrupt(self, cause: Unavailable) -> None:
        self._interruption = cause

    def postponement(self, reason: str) -> Postponed | None:
        """For an answer that may go better later. None if the asker has waited long enough."""
        work, state, cause = self._work, self._work.state, self._interruption
        if not isinstance(cause, RateLimited):
            lasted = cause.seconds if isinstance(cause, NoReply) else 0
            return Postponed(reason) if work.can_wait_out(state.answer_outage, lasted) else None
        is_shown = state.rate_limited.done and state.reply.placeholder.message_id.done
        began = state.rate_limited.once(lambda: 0 if work.overheard else work.claim.age)
        back_at = work.claim.age + cause.seconds
        if back_at - began > work.services.settings.rate_limit_seconds:
            return None
        if state.answer_outage.done:
            state.answer_outage.save(back_at)  # That outage is over, and this wait is no part of the next.
        if not (is_shown or work.overheard):
            self._work.show_progress(_WAITING)
        return AwaitsTurn(cause.seconds)


def stop(work: Work, press: Press) -> None:
    """The question's own job says that it has stopped."""
    if not work.services.inbox.stop(press.value, press.user):
        raise Refused("Only the person who asked can stop this.")
    work.record("stopped")
