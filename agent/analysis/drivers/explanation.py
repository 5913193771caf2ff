"""What the search for drivers finds."""

from dataclasses import dataclass
from datetime import date

from agent.analysis.drivers.comparison import Timing
from agent.analysis.drivers.reality import Reality
from agent.analysis.drivers.search import Relation
from agent.analysis.drivers.source import Read
from agent.analysis.drivers.tables import Tables, Where, shown
from agent.core.answer import Draft
from agent.core.table import Cell

_MAINLY = 0.7


@dataclass(frozen=True)
class Driver:
    slice: Where
    read: Read
    """Its one row of figures."""
    relation: Relation = ""
    """To the first driver, if it overlaps that. Its share is then not to be added to the others."""
    since: date | None = None
    """When it parted from the rest, if that was not at the start of the period."""
    seasonal: bool = False
    """It did much the same a year ago."""

    @property
    def where(self) -> dict[str, Cell]:
        """By dimension, with names in the place of keys."""
        cells = iter(self.read.table.rows[0])
        where: dict[str, Cell] = {}
        for axis, value in self.slice:
            labels = {each.name: next(cells) for each in shown(axis)}
            is_named = axis.labels and any(each is not None for each in labels.values())
            where |= labels if is_named else {axis.dimension.name: value}
        return where

    @property
    def before(self) -> float | None:
        return self.read.number("before")

    @property
    def after(self) -> float | None:
        return self.read.number("after")

    @property
    def share(self) -> float | None:
        """Of the whole change. It is over 1 if the rest went the other way, and below 0 if this did."""
        return self.read.number("share")

    @property
    def appeared(self) -> bool:
        return not self.read.number("rows_before")

    @property
    def vanished(self) -> bool:
        return not self.read.number("rows_after")

    @property
    def is_entity(self) -> bool:
        """It is one account or the like."""
        return any(axis.is_entity for axis, _ in self.slice)

    @property
    def parts(self) -> dict[str, float]:
        """What it adds to the change, as `mix` and `rate` for a ratio, or as `count` and `size` for a sum."""
        found = {name: self.read.number(f"from_{name}") for name in ("mix", "rate", "count", "size")}
        return {name: each for name, each in found.items() if each is not None}

    @property
    def mainly(self) -> str:
        """The one of its `parts` that outweighs the other, if any."""
        whole = sum(map(abs, self.parts.values()))
        return next((name for name, part in self.parts.items() if part and abs(part) >= _MAINLY * whole), "")


@dataclass(frozen=True)
class Explanation:
    """Of two groups, `after` is the group that was asked about, and `before` the one that it is set against."""

    tables: Tables
    timing: Timing | None
    """The periods as they were compared. None for two groups."""
    overall: Read
    reality: Reality
    drivers: tuple[Driver, ...] = ()
    """The best first. Empty if no slice stands out from noise."""
    large: tuple[Driver, ...] = ()
    """Single accounts or slices that hold much of the change, and are not among the drivers."""
    searched: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """What the reader must know. They hold names of columns, counts and dates, and no other stored value."""
    has_rows: bool = True
    """On both sides."""
    surveyed: Draft | None = None
    """A query that reads every dimension that was looked at. Who may not run it may not know what was searched."""
    method: tuple[str, ...] = ()
    """What was not searched, and why. It is for whoever asked for the search, and not for the readers of a report."""

    @property
    def before(self) -> float | None:
        return self.overall.number("before")

    @property
    def after(self) -> float | None:
        return self.overall.number("after")

    @property
    def unexplained(self) -> float | None:
        """The share of the change that lies outside the drivers."""
        return self.overall.number("unexplained") if self.drivers else 1.0
