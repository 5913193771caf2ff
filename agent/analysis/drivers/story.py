"""An explanation in full sentences, with its figures, for where no model tells it."""

from collections.abc import Iterator
from dataclasses import dataclass

from agent.analysis.drivers import verdicts
from agent.analysis.drivers.explanation import Driver, Explanation
from agent.analysis.drivers.source import Read
from agent.calendar.wording import period_name
from agent.core.table import Cell, Heading
from agent.text.formats import show
from agent.text.lists import listed

_LARGEST_SHARE = 3
"""Past this, a share says only that the whole hardly changed."""


@dataclass(frozen=True)
class Story:
    found: Explanation
    name: str
    unit: Heading
    """How the figure is shown."""
    groups: tuple[str, str] = ("", "")

    def lines(self) -> Iterator[str]:
        found = self.found
        yield " ".join(filter(None, (self._headline(), verdicts.on_reality(found), verdicts.on_search(found))))
        for number, driver in enumerate(found.drivers, start=1):
            yield f"{number}. {self._driver(driver)}"
        if found.drivers:
            yield self._rest()
        for one in found.large:
            yield f"The largest single mover is {self._driver(one)}"

    def reason(self) -> str:
        found = self.found
        if not (found.drivers or found.large):
            return "No slice stands out from noise." * bool(found.searched and found.has_rows)
        main = (*found.drivers, *found.large)[0]
        share = f", {main.share:.0%} of the change" if main.share and abs(main.share) <= _LARGEST_SHARE else ""
        lead = "Driven by" if found.drivers else "The largest single mover is"
        return f"{lead} {described(main)}: {self._pair(main.read, 'before', 'after')}{share}."

    def _headline(self) -> str:
        found, name = self.found, self.name[:1].upper() + self.name[1:]
        before, after = self._figure(found.before), self._figure(found.after)
        if found.timing is None:
            return f"{name} is {after} for {self.groups[1]}, against {before} for {self.groups[0]}."
        earlier, later = map(period_name, found.timing.pair)
        if found.before is None or found.after is None or found.before == found.after:
            return f"{name} was {before} for {earlier} and {after} for {later}."
        # Of a loss that is stored with its sign, "fell" would be read the wrong way round.
        verb = "went" if min(found.before, found.after) < 0 else "rose" if found.after > found.before else "fell"
        days = [found.overall.number(f"{side}_per_day") for side in ("before", "after")]
        daily = f" A day, that is {self._figure(days[0])} and then {self._figure(days[1])}." * (None not in days)
        size = "" if verb == "went" else self._relative(found.overall, " {:.0%}", " {:.1%}")
        return f"{name} {verb}{size} from {before} ({earlier}) to {after} ({later}).{daily}"

    def _driver(self, driver: Driver) -> str:
        read, share = driver.read, driver.share
        told = f"{described(driver)}: {self._pair(read, 'before', 'after')}"
        if share is not None and abs(share) <= _LARGEST_SHARE:
            told += f", {share:.0%} of the {'change' if self.found.timing else 'gap'}"
        sentences = [f"{told}.", *verdicts.on_driver(driver, self.found)]
        if not (driver.appeared or driver.vanished or driver.relation):
            sentences += self._detail(read)
        return " ".join(sentences)

    def _detail(self, read: Read) -> Iterator[str]:
        if read.cell("from_count") is not None:
            rows = self._order(*(f"{read.number(f'rows_{side}'):,.0f}" for side in ("before", "after")))
            yield f"Rows: {rows}. Average size: {self._pair(read, 'size_before', 'size_after')}."
        elif (mix := read.number("from_mix")) and abs(mix) >= abs(read.number("from_rate") or 0) / 4:
            yield f"Weight: {self._order(*(_percent(read.number(f'weight_{side}')) for side in ('before', 'after')))}."

    def _rest(self) -> str:
        left, what = self.found.unexplained, "change" if self.found.timing else "gap"
        told = f"Everything else: {self._pair(self.found.overall, 'rest_before', 'rest_after')}"
        if left is None or abs(left) > _LARGEST_SHARE:
            return f"{told}."
        return f"{told}, which leaves {left:.0%} of the {what} unexplained." if left >= 0 else f"{told}, the other way."

    def _pair(self, read: Read, before: str, after: str) -> str:
        return self._order(self._figure(read.number(before)), self._figure(read.number(after)))

    def _order(self, before: str, after: str) -> str:
        return f"{before} to {after}" if self.found.timing else f"{after} against {before}"

    def _figure(self, number: float | None) -> str:
        return "none" if number is None else show(number, self.unit)

    def _relative(self, read: Read, coarse: str, fine: str) -> str:
        """Not of a percentage, where it would be taken for points."""
        change = read.number("relative_change")
        if change is None or self.unit.format in ("percent", "fraction"):
            return ""
        return (coarse if abs(change) >= 0.1 else fine).format(abs(change))


def described(driver: Driver) -> str:
    """Such as "region EMEA and channel partner"."""
    values = iter(driver.where.items())
    parts = []
    for axis, _ in driver.slice:
        column, first = next(values)
        is_named = axis.labels and column == axis.labels[0].name
        cells = [first, *(next(values)[1] for _ in axis.labels[1:] if is_named)]
        parts.append(f"{axis.name if is_named else column} = {' '.join(map(_value, cells))}")
    return listed(parts)


def _value(cell: Cell) -> str:
    return "(blank)" if cell is None else "(empty)" if cell == "" else show(cell, Heading(name="", format="identifier"))


def _percent(part: float | None) -> str:
    return f"{part or 0:.1%}"
