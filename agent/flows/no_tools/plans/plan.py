"""One meaning that a question can have."""

from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple, TypeAlias

from dateutil.relativedelta import relativedelta

from agent.calendar.periods import NamedPeriod
from agent.metrics.figure import Figure
from agent.metrics.request import STATED_GRAINS, Filter, Slice
from agent.text.formats import phrase
from agent.text.lists import listed

Show: TypeAlias = Literal[
    "total", "highest", "lowest", "share", "both", "change", "growth", "decline", "why", "forecast", "rows"
]
"""`both` is the figure in each of two periods, and `change` the difference. `rows` lists the rows that it counts."""
COMPARISONS: tuple[Show, ...] = ("both", "change", "growth", "decline", "why")


class Lacking(NamedTuple):
    """The rows of another table that a listed row must have none of. The plan's period is theirs."""

    figure: Figure
    key: str
    """Their dimension that points to the listed row."""
    target: str
    """Its dimension that they point to."""
    where: tuple[Filter, ...]
    but_has: tuple[Filter, ...] = ()
    """It must have some rows of that table which meet these."""
    had_during: NamedPeriod | None = None
    """The period of those, if it is another."""


@dataclass(frozen=True)
class Plan:
    show: Show
    figures: tuple[Figure, ...]
    """Only a total has more than one."""
    by: tuple[str, ...] = ()
    """Dimensions, and at most one grain. Of rows, their columns."""
    where: tuple[Filter, ...] = ()
    """A share is that of the last one's rows."""
    during: NamedPeriod | None = None
    against: NamedPeriod | None = None
    """Of a comparison. By default, the period before."""
    limit: int | None = None
    """Without one, `growth` is all that rose, and `decline` all that fell."""
    within: tuple[str, ...] = ()
    """Those of `by` for each of whose values the limit or the average holds anew."""
    is_beyond_average: bool = False
    """Of rows: only those that `order` puts before the average."""
    having: tuple[Filter, ...] = ()
    """On the figure."""
    summary: Literal["count", "average"] | None = None
    """Of the result's rows, in their place."""
    is_relative: bool = False
    """Changes are ranked in percent."""
    order: str = ""
    """Of rows: a dimension, with a minus sign if it descends."""
    lacking: Lacking | None = None
    stated_basis: str = ""
    """Of its quarters or years, `calendar` or `fiscal`, where the question says which."""
    label: str = ""
    """What it gives, in words."""

    @property
    def figure(self) -> Figure:
        return self.figures[0]

    @property
    def basis(self) -> str:
        """Unless it is stated, a period of calendar years, such as "since 2022", is not cut into fiscal ones."""
        if self.stated_basis or not (during := self.during):
            return self.stated_basis
        start, end = during.dates
        is_open = start != date.min and during.step == relativedelta(years=1)
        return "calendar" if all((day.month, day.day) == (1, 1) for day in (start, *[end] * (not is_open))) else ""

    @property
    def title(self) -> str:
        """Such as "Revenue by product and month"."""
        by = [phrase(name.rpartition(".")[2]).removesuffix(" name") for name in self.by]
        text = self.label or listed([phrase(each.name) for each in self.figures]) + f" by {listed(by)}" * bool(by)
        return text[0].upper() + text[1:]

    @property
    def slice(self) -> Slice:
        by = tuple(stated if (stated := f"{self.basis}_{name}") in STATED_GRAINS else name for name in self.by)
        return Slice(by=by, where=self.where, during=self.during).with_grain_apart()
