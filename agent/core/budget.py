"""The one budget that a question's steps, tokens and seconds come out of."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pydantic import Field

from agent.core.answer import ModelCall
from agent.core.errors import BudgetSpent, Cancelled
from agent.core.journal import Journal, NoJournal
from agent.core.values import Section

SCHEMA_TOKENS = 7800
MAX_PAUSE_SECONDS = 120
"""How long one try at a question may wait for rate limits, on top of its budget."""
_BRIEF_PAUSE_SECONDS = 2


class BudgetSettings(Section):
    model_calls: int = Field(
        8, ge=1, description="Most model calls for one question. Unless this is set, an investigation has 14."
    )
    tokens: int = Field(
        60_000,
        ge=1,
        description="Most input and output tokens for one question. Unless this is set, an investigation has 200,000.",
    )
    schema_tokens: int = Field(
        SCHEMA_TOKENS, ge=2000, description="Most tokens that the tables of a large schema take in the first prompt."
    )
    seconds: float = Field(
        120,
        gt=0,
        description="Most seconds for one question, queries included. Unless this is set, an investigation has 420.",
    )

    @property
    def for_investigations(self) -> "BudgetSettings":
        """Larger, but for the limits that the operator has set."""
        larger = {"model_calls": 14, "tokens": 200_000, "seconds": 420}
        return BudgetSettings.model_validate(larger | self.model_dump(exclude_unset=True))


class Budget:
    """What one question has used so far. Setting `cancelled`, from any thread, ends its work."""

    def __init__(
        self, limits: BudgetSettings, cancelled: threading.Event | None = None, journal: Journal | None = None
    ) -> None:
        self.limits = limits
        self.cancelled = cancelled or threading.Event()
        self.calls: list[ModelCall] = []
        self.journal = journal or NoJournal()
        self._began = time.monotonic()
        self._paused = 0.0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def tokens(self) -> int:
        return sum(call.input_tokens + call.output_tokens for call in self.calls)

    @property
    def calls_left(self) -> int:
        return self.limits.model_calls - len(self.calls)

    @property
    def patience(self) -> float:
        """How long to wait for a rate limit. A question that has cost nothing yet does better to wait in its queue."""
        left = max(0, MAX_PAUSE_SECONDS - self._paused)
        return min(left, _BRIEF_PAUSE_SECONDS) if self.journal.has_queue and not self.calls else left

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The block's time is not counted."""
        since = time.monotonic()
        try:
            yield
        finally:
            seconds = time.monotonic() - since
            self._began += seconds
            self._paused += seconds

    def resume(self, calls: Sequence[ModelCall], seconds: float) -> None:
        """Count what an earlier try at the question used."""
        self.calls[:0] = calls
        self._began -= seconds

    def seconds_left(self) -> float:
        """Raises once the question is cancelled or out of time."""
        if self.cancelled.is_set():
            raise Cancelled("Stopped.")
        left = self.limits.seconds - self.seconds
        if left <= 0:
            raise BudgetSpent(
                f"I ran out of time after {self.limits.seconds:g} seconds. Ask something narrower, "
                "or have `budget.seconds` raised."
            )
        return left

    def allow_model_call(self) -> None:
        """Raises if one more call would be over the limits."""
        self.seconds_left()
        if self.calls_left <= 0:
            raise BudgetSpent(
                f"I found no answer in {self.limits.model_calls} model calls. Ask something narrower, "
                "or have `budget.model_calls` raised."
            )
        if self.tokens >= self.limits.tokens:
            raise BudgetSpent(
                f"I found no answer within {self.limits.tokens:,} tokens. Ask something narrower, "
                "or have `budget.tokens` raised."
            )
