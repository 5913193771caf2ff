"""Chooses a model for each step from how each has done lately, by Thompson sampling."""

import random
import threading
from collections.abc import Callable, Mapping
from enum import Enum
from typing import NamedTuple, Protocol, TypeAlias

from agent.core.answer import ModelCall

_KEPT_WHEN_USED = 0.98
"""So a model is judged on about its last 50 outcomes, and one that degrades is soon left."""
_KEPT_WHEN_PASSED_OVER = 0.998
"""So what is held against a model fades, and one that has recovered is tried again."""


class Weight(float, Enum):
    """For how many outcomes one counts."""

    RAN = 0.25
    """A query ran, as many a wrong one does."""
    PLAIN = 1
    """A failed check, a grade, or a press of Good or Wrong."""
    VERIFIED = 4
    """A curator has read the SQL, and saved or corrected it."""


class Tally(NamedTuple):
    """Sums over a model's outcomes at one step, in which older ones count for less."""

    successes: float = 0
    failures: float = 0
    cost: float = 0
    seconds: float = 0

    @property
    def outcomes(self) -> float:
        return self.successes + self.failures

    @property
    def skill(self) -> float:
        return (self.successes + 1) / (self.outcomes + 2)


Tallies: TypeAlias = Mapping[str, Tally]
"""By model."""


class RouterCounts(Protocol):
    """Where the tallies are kept. Neither method raises: an answer matters more than its count."""

    def read(self, step: str) -> Tallies: ...

    def update(self, step: str, change: Callable[[Tallies], Tallies]) -> None:
        """Replace the step's tallies with `change` of them, losing no update made at the same time."""


class MemoryCounts:
    """The counts of one process."""

    def __init__(self) -> None:
        self._steps: dict[str, Tallies] = {}
        self._lock = threading.Lock()

    def read(self, step: str) -> Tallies:
        return self._steps.get(step, {})

    def update(self, step: str, change: Callable[[Tallies], Tallies]) -> None:
        with self._lock:
            self._steps[step] = change(self.read(step))


class Router:
    """`quality` weighs the chance of success against cost and time, each as a share of the worst model's."""

    def __init__(self, quality: float, counts: RouterCounts, chance: random.Random | None = None) -> None:
        self._quality = quality
        self._counts = counts
        # The system's source, because forked workers would all draw the same numbers from a generator of their own.
        self._chance = chance or random.SystemRandom()

    def rank(self, step: str, prices: Mapping[str, float], failed: str | None = None) -> list[str]:
        """The models of `prices`, which holds a typical call's cost, in the order to try them.

        After `failed` got it wrong, models that are dearer or have done better come first, the most skilled leading.
        """
        if len(prices) < 2:
            return list(prices)
        stored = self._counts.read(step)
        tallies = {name: stored.get(name, Tally()) for name in prices}
        if failed is not None and failed in prices:
            bar = tallies[failed].skill

            def strength(name: str) -> tuple[bool, float, float]:
                return prices[name] > prices[failed] or tallies[name].skill > bar, tallies[name].skill, prices[name]

            return sorted(prices, key=strength, reverse=True)
        if failed is not None:
            return sorted(prices, key=lambda name: (tallies[name].skill, prices[name]), reverse=True)
        costs = _shares({name: t.cost / t.outcomes if t.outcomes else prices[name] for name, t in tallies.items()})
        times = _shares({name: t.seconds / t.outcomes if t.outcomes else 0 for name, t in tallies.items()})

        def worth(name: str) -> float:
            skill = self._chance.betavariate(tallies[name].successes + 1, tallies[name].failures + 1)
            return self._quality * skill - (1 - self._quality) * (costs[name] + times[name]) / 2

        return sorted(prices, key=worth, reverse=True)

    def record(self, call: ModelCall, success: bool, weight: float = Weight.PLAIN) -> None:
        # Cost and time are weighed too, so that each sum over the outcomes stays a call's mean.
        outcome = Tally(*(weight * each for each in (success, not success, call.cost, call.seconds)))

        def change(tallies: Tallies) -> Tallies:
            faded = {name: Tally(*(sum_ * _KEPT_WHEN_PASSED_OVER for sum_ in tally)) for name, tally in tallies.items()}
            own = zip(tallies.get(call.model, Tally()), outcome, strict=True)
            faded[call.model] = Tally(*(old * _KEPT_WHEN_USED**weight + new for old, new in own))
            # This drops, in time, the models that are no longer configured.
            return {name: tally for name, tally in faded.items() if tally.outcomes > 0.01}

        self._counts.update(call.step, change)


def _shares(amounts: Mapping[str, float]) -> dict[str, float]:
    most = max(amounts.values())
    return {name: amount / most if most else 0 for name, amount in amounts.items()}
