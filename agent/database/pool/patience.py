"""How long somebody waits for a database."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from agent.core.errors import Cancelled
from agent.core.work import current_budget

_POLL_SECONDS = 0.05
_LAST_SECONDS = 2
"""For a look-up that begins when the budget is spent, as when an investigation writes up what it has."""


class Patience:
    """It ends on "stop", with the question's budget, and at the deadline that each wait names."""

    def __init__(self, cancelled: threading.Event | None = None) -> None:
        self.began = time.monotonic()
        self._budget = budget = current_budget()
        self._stops = [event for event in (cancelled, budget.cancelled if budget else None) if event]
        self._is_late = bool(budget and budget.seconds >= budget.limits.seconds)

    def check(self) -> None:
        """Raises Cancelled or BudgetSpent."""
        if any(event.is_set() for event in self._stops):
            raise Cancelled("Stopped.") from None
        if self._budget and not (self._is_late and time.monotonic() < self.began + _LAST_SECONDS):
            self._budget.seconds_left()

    def wait(self, future: Future[Any], deadline: Callable[[], float]) -> bool:
        """Whether it was done in time."""
        while not future.done():
            self.check()
            if (left := deadline() - time.monotonic()) <= 0:
                return False
            with suppress(TimeoutError):
                future.exception(min(left, _POLL_SECONDS))
        return True
