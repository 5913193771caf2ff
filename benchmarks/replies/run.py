"""What one run is to do, whichever questions it asks."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.replies.askrow import ModelSettings
from benchmarks.replies.judge import Judge


@dataclass(frozen=True)
class Run:
    results: Path
    model: ModelSettings | None
    """With none, nothing is asked."""
    judge: Judge | None
    """With none, nothing is judged."""
    only: frozenset[str]
    again: bool
    at_once: int
    seconds: float

    def selects(self, *labels: str) -> bool:
        return not self.only or not self.only.isdisjoint(labels)


@dataclass(frozen=True)
class Report:
    summary: str
    transcript: str
    missing: int
    """How many of the replies and verdicts that the run set out to get are still lacking."""
