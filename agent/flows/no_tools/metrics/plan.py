"""One meaning that a question about metrics can have."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from agent.calendar.periods import NamedPeriod
from agent.metrics.figure import Figure
from agent.metrics.request import Filter, Slice
from agent.text.formats import phrase
from agent.text.lists import listed

Show: TypeAlias = Literal["total", "highest", "lowest", "change", "growth", "decline", "why", "forecast"]
RANKINGS: tuple[Show, ...] = ("highest", "lowest", "growth", "decline")
COMPARISONS: tuple[Show, ...] = ("change", "growth", "decline", "why")


@dataclass(frozen=True)
class Plan:
    show: Show
    figures: tuple[Figure, ...]
    """Only a total has more than one."""
    by: tuple[str, ...] = ()
    """Dimensions, and at most one grain."""
    where: tuple[Filter, ...] = ()
    during: NamedPeriod | None = None
    against: NamedPeriod | None = None
    """Of a comparison. By default, the period before."""
    limit: int | None = None
    """Of a ranking. By default 1."""

    @property
    def figure(self) -> Figure:
        return self.figures[0]

    @property
    def title(self) -> str:
        """Such as "Revenue by product and month"."""
        text = listed([phrase(each.name) for each in self.figures])
        by = [phrase(name.rpartition(".")[2]).removesuffix(" name") for name in self.by]
        return f"{text[0].upper()}{text[1:]}{f' by {listed(by)}' if by else ''}"

    @property
    def slice(self) -> Slice:
        return Slice(by=self.by, where=self.where, during=self.during).with_grain_apart()
