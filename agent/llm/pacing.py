"""Spaces out the calls to a model whose provider has said that they come too fast.

A refusal stops all calls for as long as the provider asks, and halves their rate. The rate then doubles at intervals,
until the next refusal or until it is no limit any more.
"""

import random
import threading
import time
from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeAlias

_FIRST_GAP = 0.25
_LONGEST_GAP = 10.0
_NO_GAP = 0.004
_DOUBLING_SECONDS = 5
_LONGEST_ABSENCE = 60.0
"""A question that is sent away comes back within this long of a pause's end, since the rate may have recovered."""


class Pace(NamedTuple):
    """Times are in seconds, by the clock of the `Paces`."""

    slowed: float
    """When the rate was last halved."""
    resumes: float
    """When the pause ends."""
    gap: float
    """Between calls, as the pause ends."""
    next_call: float
    next_return: float = 0
    """When the last of the questions that were sent away comes back."""

    def gap_at(self, moment: float) -> float:
        return float(self.gap * 0.5 ** (max(0, moment - self.resumes) / _DOUBLING_SECONDS))

    def is_over(self, now: float) -> bool:
        return self.gap_at(now) < _NO_GAP


Change: TypeAlias = Callable[[Pace | None, float], Pace | None]
"""Is given the time too. None leaves things as they are."""


class Paces(Protocol):
    """Where the pace of each limited model is kept. Neither method raises."""

    def read(self, model: str) -> Pace | None: ...

    def update(self, model: str, change: Change) -> None:
        """Loses no update made at the same time, for which `change` may be called again."""


class MemoryPaces:
    """The paces of one process."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._paces: dict[str, Pace] = {}
        self._lock = threading.Lock()

    def read(self, model: str) -> Pace | None:
        return self._paces.get(model)

    def update(self, model: str, change: Change) -> None:
        with self._lock:
            if pace := change(self.read(model), self._clock()):
                self._paces[model] = pace


class Turn(NamedTuple):
    seconds: float = 0
    """Until the call may be made."""
    under: Pace | None = None


class Pacer:
    """One model's."""

    def __init__(self, paces: Paces, model: str) -> None:
        self._paces = paces
        self._model = model

    def take(self, patience: float) -> Turn:
        """The next turn. It is only reserved if it comes within `patience` seconds."""
        turn = Turn()

        def change(pace: Pace | None, now: float) -> Pace | None:
            nonlocal turn
            if pace is None or pace.is_over(now):
                turn = Turn(0, pace)
                return None
            at = max(now, pace.next_call)
            turn = Turn(at - now, pace)
            return pace._replace(next_call=at + pace.gap_at(at)) if turn.seconds <= patience else None

        if self._paces.read(self._model):
            self._paces.update(self._model, change)
        return turn

    def holds(self, turn: Turn) -> bool:
        """False if a call was refused while this one waited."""
        pace = self._paces.read(self._model)
        return pace is None or (turn.under is not None and pace.resumes == turn.under.resumes)

    def slow_down(self, turn: Turn, asked: float | None) -> None:
        """The call of `turn` was refused, and the provider `asked` for a pause of this many seconds."""

        def change(pace: Pace | None, now: float) -> Pace | None:
            if pace is None or pace.is_over(now):
                pace = Pace(now, now, _FIRST_GAP, now)
            elif turn.under and turn.under.slowed == pace.slowed:  # Calls that were in flight together count once.
                pace = pace._replace(slowed=now, gap=min(_LONGEST_GAP, 2 * pace.gap_at(now)))
            resumes = max(pace.resumes, now + max(1 if asked is None else asked, pace.gap))
            return pace._replace(resumes=resumes, next_call=resumes)

        self._paces.update(self._model, change)

    def send_away(self) -> float:
        """In how many seconds to come back. Questions return one by one, in the order that they left."""
        seconds = 1.0

        def change(pace: Pace | None, now: float) -> Pace | None:
            nonlocal seconds
            if pace is None:
                return None
            # Twice as close as the calls, since the rate will have grown by then.
            free = max(now, pace.next_call)
            back = max(free, pace.next_return + pace.gap_at(now) / 2)
            if back > free + _LONGEST_ABSENCE:
                seconds = free - now + _LONGEST_ABSENCE * random.SystemRandom().uniform(0.5, 1)
                return None
            seconds = back - now
            return pace._replace(next_return=back)

        self._paces.update(self._model, change)
        return seconds
