"""One figure in several forms, which can stand side by side in a result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent.calendar.calendar import Calendar
from agent.calendar.periods import NamedPeriod
from agent.core.table import Format
from agent.database.database import Database
from agent.metrics.figure import Figure
from agent.metrics.metric import Sliceable
from agent.metrics.request import Filter, Slice
from agent.metrics.slicing import Sliced, slice_figure


@dataclass(frozen=True)
class Variant:
    """A `Sliceable` that has a period and filters of its own."""

    name: str
    figure: Figure | Sliceable
    during: NamedPeriod | None
    where: tuple[Filter, ...]

    @property
    def format(self) -> Format:
        return self.figure.format

    @property
    def database(self) -> Database:
        return self.figure.database

    def slice(self, wanted: Slice, headings: Sequence[str], calendar: Calendar) -> Sliced:
        own = replace(wanted, during=self.during, where=self.where)
        if isinstance(self.figure, Figure):
            return slice_figure(self.figure, own, headings, calendar)
        return self.figure.slice(own, headings, calendar)
