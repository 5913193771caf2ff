"""An investigation as its job sees it: the evidence is stored, the progress is shown, and a button stops it."""

import logging

from agent.core.errors import Refused
from agent.core.journal import Checkpoint
from workers.chat import Button, Press, Reply
from workers.handlers.work import Work
from workers.queue.inbox import STOP

log = logging.getLogger("workers.work")


class JobJournal:
    """An `agent.core.journal.Journal`."""

    def __init__(self, work: Work) -> None:
        self._work = work

    def last(self) -> Checkpoint | None:
        try:
            return self._work.state.checkpoint.get()
        except ValueError:
            log.warning("checkpoint_not_understood")  # It is from a later release, so the work starts again.
            return None

    def keep(self, checkpoint: Checkpoint) -> None:
        self._work.state.checkpoint.save(checkpoint)

    def show(self, progress: str) -> None:
        work = self._work
        work.take_up()
        stop = Button(label="Stop", action=STOP, value=work.job.id)
        work.waiting.show_progress(work.place, Reply(text=progress, buttons=(stop,)))


def stop(work: Work, press: Press) -> None:
    """The question's own job says that it has stopped."""
    if not work.services.inbox.stop(press.value, press.user):
        raise Refused("Only the person who asked can stop this.")
    work.record("stopped")
