"""The app's own page, which each person sees for themselves: Slack's App Home."""

import logging
from collections.abc import Callable, Sequence

from workers.chat import HOME, Misconfigured, Press, Reply, Unreachable
from workers.handlers.help import welcome
from workers.handlers.review import panel
from workers.handlers.work import Work

PANELS: tuple[Callable[[Work], Sequence[Reply]], ...] = (panel, welcome)
"""From the top of the page down. Each gives what this job's person may see, which can be nothing."""

log = logging.getLogger("workers.work")


def is_at_home(work: Work) -> bool:
    """The person opened the page or pressed a button on it. The job's place is their direct messages."""
    event = work.job.event
    return isinstance(event, Press) and event.message == HOME


def show_home(work: Work, instead: str = "") -> None:
    """Draw the page anew. `instead` says why this person is shown nothing else."""
    replies = [Reply(text=instead)] if instead else [reply for each in PANELS for reply in each(work)]
    try:
        work.chat.publish_home(work.place, work.user, replies)
    except (Unreachable, Misconfigured) as error:
        log.warning("home_not_shown", extra={"reason": str(error)})
