"""One figure in two periods, side by side with its change."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

from sqlglot import exp, parse_one

from agent.analysis.drivers.comparison import Timing, length
from agent.calendar.calendar import Calendar
from agent.calendar.parameters import bounds
from agent.calendar.periods import NamedPeriod, Period
from agent.core.answer import Draft, MetricUse
from agent.core.errors import BadQuery
from agent.core.table import Format
from agent.flows.watching.figures import measure_of
from agent.metrics.dbt.compiling import Compiler
from agent.metrics.dimensions import identifier
from agent.metrics.drafting import headings_of, ordered, sliced
from agent.metrics.figure import Figure
from agent.metrics.metric import Sliceable
from agent.metrics.request import Slice
from agent.metrics.slicing import period_name
from agent.metrics.trees import sql_of
from agent.metrics.variants import Variant
from agent.metrics.written import read_period

SIDES = ("before", "after")
_CHANGES = ("change", "percent_change", "change_in_points")
_CUT = "The later period is not over, so both are cut at the same day."
_TODAY = "It includes today, whose rows may not all be in."
_SHORT_DAYS = 31
"""In a period this short, one unfinished day matters."""


class Comparison:
    """Its columns are the dimensions, `before`, `after`, `change` and, but for a percentage, `percent_change`."""

    def __init__(
        self, figure: Figure | Sliceable, wanted: Slice, against: NamedPeriod | None, calendar: Calendar
    ) -> None:
        """By default it is against the period before. Raises BadQuery."""
        if wanted.during is None or wanted.grain:
            raise BadQuery("A comparison needs a period, and takes no time grain.")
        self._figure, self._wanted = figure, wanted
        self.periods, self._is_cut = _like_for_like(calendar, wanted.during, against)
        if len(set(map(period_name, self.periods))) == 1:
            raise BadQuery("Give two periods that differ, each in a few words or as START..END.")
        sides = [Variant(name, figure, period, wanted.where) for name, period in zip(SIDES, self.periods, strict=True)]
        self._sides = sliced(sides, replace(wanted, during=None, order=(), limit=None), calendar)
        self.keys = headings_of(wanted, SIDES)

    @property
    def values(self) -> dict[str, exp.Expr]:
        before, after = map(self._value, SIDES)
        values = {"before": before, "after": after, "change": after - before}
        if self._figure.format not in ("percent", "fraction"):
            size = exp.Nullif(this=exp.Abs(this=self._column("before")), expression=exp.Literal.number(0))
            values["percent_change"] = exp.Literal.number("100.0") * exp.paren(after - before) / size
        return values

    @property
    def query(self) -> exp.Select:
        """In no order."""
        return self._select(self.values)

    def as_wanted(self) -> Draft:
        """With its headings, order and limit. By default the largest rise is first. A share changes by points."""
        wanted, values = self._wanted, self.values
        names = dict(zip(SIDES, headings_of(replace(wanted, by=SIDES), (*self.keys, *_CHANGES)), strict=True))
        if "percent_change" not in values:
            names["change"] = "change_in_points"
            values["change"] = exp.paren(values["change"]) * (100 if self._figure.format == "fraction" else 1)
        values = {names.get(name, name): each for name, each in values.items()}
        order = ("-" * term.startswith("-") + names.get(term.lstrip("-"), term.lstrip("-")) for term in wanted.order)
        columns = sorted(values, key=names.get("change", "change").__ne__)
        query = ordered(
            self._select(values), replace(wanted, order=tuple(order)), self.keys, columns, self._figure.database
        )
        return self.draft(query, [names[side] for side in SIDES])

    def draft(self, query: exp.Query, sides: Sequence[str] = SIDES) -> Draft:
        """Of a query that is built on its own. `sides` are what that calls the two figures."""
        figure, draft, during = self._figure, self._sides, self._wanted.during
        days = {name: day for each in self.periods for name, day in bounds(period_name(each), each.dates).items()}
        used = {node.name for node in query.find_all(exp.Placeholder)}
        formats: dict[str, Format] = {"percent_change": "percent", "change_in_points": "plain"}
        if figure.format != "plain" or (isinstance(figure, Figure) and figure.states_format):
            formats |= dict.fromkeys((*sides, "change", figure.name), figure.format)
        use = draft.metrics or MetricUse()
        is_short = length(self.periods[1].dates).days <= _SHORT_DAYS
        asked = {"during": during and during.words, "against": self.periods[0].words}
        changes = {
            "sql": sql_of(query, figure.database.dialect),
            "formats": {name: form for name, form in (draft.formats | formats).items() if name in query.named_selects},
            "parameters": draft.parameters | {name: day for name, day in days.items() if name in used},
            "blanks": {period_name(each): each.words for each in self.periods},
            "metrics": use.model_copy(
                update={
                    "names": (figure.name,) * (not isinstance(figure, Figure) or figure.is_metric),
                    "slicing": use.slicing | asked,
                    "notes": (*use.notes, *[_CUT] * self._is_cut, *[_TODAY] * (self._is_cut and is_short)),
                }
            ),
        }
        return draft.model_copy(update=changes)

    def _select(self, values: Mapping[str, exp.Expr]) -> exp.Select:
        database = self._figure.database
        sides = parse_one(self._sides.sql, dialect=database.dialect)
        assert isinstance(sides, exp.Select)
        sides.set("order", None)
        named = (exp.Alias(this=each, alias=identifier(database, name)) for name, each in values.items())
        return exp.select(*map(self._column, self.keys), *named).from_(sides.subquery("figures"))

    def _column(self, name: str) -> exp.Column:
        return exp.Column(this=identifier(self._figure.database, name))

    def _value(self, side: str) -> exp.Expr:
        """No rows add up to nothing, but of a balance or a rate they say nothing."""
        figure, own = self._figure, self._column(side)
        is_flow = isinstance(figure, Figure) and measure_of(figure) == "flow"
        adds_up = is_flow or (isinstance(figure, Compiler) and figure.adds_up)
        return exp.Coalesce(this=own, expressions=[exp.Literal.number(0)]) if adds_up else own


def _like_for_like(
    calendar: Calendar, during: NamedPeriod, against: NamedPeriod | None
) -> tuple[tuple[NamedPeriod, NamedPeriod], bool]:
    """The earlier and the later period, and whether they were cut at today's point in the later."""
    timing, tomorrow = Timing.of(during, against), calendar.today + timedelta(days=1)
    is_running = timing.in_days and timing.alike and timing.after.start < tomorrow <= timing.after.end
    is_cut = is_running and tomorrow < timing.after.end
    before, after = (timing.until(tomorrow) if is_cut else timing).pair
    # On a period's last day too, since a schedule runs on others.
    to_date = calendar.read(f"{during.words} to date") if is_running else None
    later = to_date or during
    moved = (calendar.before(later), calendar.year_ago(later))
    earlier = (*moved, against) if to_date and against and against.moves else (against, *moved)

    def worded(dates: Period, *likely: NamedPeriod | None) -> NamedPeriod:
        """In words that move with the day, where there are any, so that it can be scheduled."""
        found = next((each for each in likely if each and each.dates == dates), None)
        return found or read_period(f"{dates.start.isoformat()}..{dates.end.isoformat()}", calendar)

    return (worded(before, *earlier), worded(after, later, during)), is_cut
