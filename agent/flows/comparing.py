"""One figure in two periods, side by side with its change."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from agent.analysis.drivers.comparison import Timing, length
from agent.answers.headings import projections
from agent.answers.shares import SHARE_WORDS, is_quotient, is_share, scale_of
from agent.calendar.calendar import Calendar, same_part
from agent.calendar.parameters import bounds
from agent.calendar.periods import NamedPeriod, Period
from agent.core.answer import Draft, MetricUse
from agent.core.errors import BadQuery
from agent.core.table import Format
from agent.metrics.dbt.compiling import Compiler
from agent.metrics.drafting import headings_of, ordered, sliced
from agent.metrics.figure import Figure
from agent.metrics.metric import Sliceable
from agent.metrics.request import Slice
from agent.metrics.results import around, column, named, percent
from agent.metrics.slicing import period_name
from agent.metrics.totals import adds_up, with_zeros
from agent.metrics.trees import sql_of
from agent.metrics.variants import Variant
from agent.metrics.written import read_period
from agent.text.words import words

SIDES = ("before", "after")
_CHANGES = ("change", "percent_change", "change_in_points")
_CUT = "The later period is not over, so both are cut at the same day."
_TODAY = "It includes today, whose rows may not all be in."
_RELATIVE = "The percent change is relative to the figure before, and is not in percentage points."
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
        self._adds_up = False
        if isinstance(figure, Figure):
            self._adds_up, figure = adds_up(figure), with_zeros(figure)
        elif isinstance(figure, Compiler):
            self._adds_up, figure = figure.adds_up, replace(figure, has_zeros=True)
        self._figure, self._wanted = figure, wanted
        self.periods, self._is_cut = _like_for_like(calendar, wanted.during, against)
        before, after = self.periods
        if before.dates == after.dates or period_name(before) == period_name(after):
            raise BadQuery("Give two periods that differ, each in a few words or as START..END.")
        sides = [Variant(name, figure, period, wanted.where) for name, period in zip(SIDES, self.periods, strict=True)]
        self._sides = sliced(sides, replace(wanted, during=None, order=(), limit=None), calendar)
        self.keys = headings_of(wanted, SIDES)
        self._format = figure.format if self._adds_up else _format_of(figure, wanted.during, calendar)

    @property
    def values(self) -> dict[str, exp.Expr]:
        before, after = map(self._value, SIDES)
        values = {"before": before, "after": after, "change": after - before}
        if self._format not in ("percent", "fraction"):
            values["percent_change"] = percent(after - before, exp.Abs(this=column(self._figure, "before")))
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
            values["change"] = exp.paren(values["change"]) * (100 if self._format == "fraction" else 1)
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
        if self._format and (self._format != "plain" or _states_format(figure)):
            formats |= dict.fromkeys((*sides, "change", figure.name), self._format)
        use = draft.metrics or MetricUse()
        is_short = length(self.periods[1].dates).days <= _SHORT_DAYS
        notes = [_CUT] * self._is_cut + [_TODAY] * (self._is_cut and is_short)
        notes += [_RELATIVE] * (self._format is None and "percent_change" in query.named_selects)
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
                    "notes": (*use.notes, *notes),
                }
            ),
        }
        return draft.model_copy(update=changes)

    def _select(self, values: Mapping[str, exp.Expr]) -> exp.Select:
        figure = self._figure
        keys = (column(figure, key) for key in self.keys)
        return around(self._sides, figure, *keys, *(named(figure, each, name) for name, each in values.items()))

    def _value(self, side: str) -> exp.Expr:
        """No rows add up to nothing, but of a balance or a rate they say nothing."""
        own = column(self._figure, side)
        return exp.Coalesce(this=own, expressions=[exp.Literal.number(0)]) if self._adds_up else own


def _format_of(figure: Figure | Sliceable, during: NamedPeriod, calendar: Calendar) -> Format | None:
    """If none is stated, a share is known by its name and formula. None if only its values could tell."""
    if figure.format != "plain" or not isinstance(figure, Figure | Compiler) or _states_format(figure):
        return figure.format
    alone = sliced([figure], Slice(during=during), calendar)
    query = figure.database.check(alone.sql, figure.rights, alone.parameters)
    [value], said = projections(query, 1), words(figure.name)
    if value is None:
        return "plain"
    if_small, if_large = (
        scale_of("percent", value, small, query, figure.database)
        if SHARE_WORDS.intersection(said) or is_share(said, value, small, query)
        else "plain"
        for small in (True, False)
    )
    is_open = if_small != if_large or (if_large == "plain" and is_quotient(value, False, query))
    return None if is_open else if_large


def _states_format(figure: Figure | Sliceable) -> bool:
    return isinstance(figure, Figure) and figure.states_format


def _like_for_like(
    calendar: Calendar, during: NamedPeriod, against: NamedPeriod | None
) -> tuple[tuple[NamedPeriod, NamedPeriod], bool]:
    """`against` and `during`, and whether they were cut at today's point in the one that is not over."""
    timing = Timing.of(during, against)
    against = against or calendar.before(during) or _fixed(timing.before, calendar)
    if not (timing.in_days and timing.alike):
        return (against, during), False
    if part := _so_far(during, calendar):
        periods = _cut(against, part, calendar), part
    elif part := _so_far(against, calendar):
        periods = part, _cut(during, part, calendar)
    else:
        return (against, during), False
    return periods, part.dates.last == calendar.today and part.dates.end < part.dates.start + part.step


def _so_far(period: NamedPeriod, calendar: Calendar) -> NamedPeriod | None:
    """The part that has passed, if it is not over. On its last day too, since a schedule runs on others."""
    (start, end), today = period.dates, calendar.today
    if period.partial:
        return period
    if not start <= today < end or start == period.dates.last:
        return None
    if to_date := calendar.read(f"{period.words} to date"):
        return to_date
    passed = _fixed(Period.through(start, today), calendar)._replace(step=period.step)
    return passed if today < period.dates.last else None


def _cut(period: NamedPeriod, part: NamedPeriod, calendar: Calendar) -> NamedPeriod:
    """In words that move with the day if those of `part` do, so that it can be scheduled."""
    if part.moves and period.partial:
        return period
    return (part.moves and calendar.cut_like(period, part)) or _fixed(same_part(period, part), calendar)


def _fixed(dates: Period, calendar: Calendar) -> NamedPeriod:
    return read_period(f"{dates.start.isoformat()}..{dates.end.isoformat()}", calendar)
