"""Turning the dates that a model wrote out into the parameters of their periods, once, on the day it wrote them.

Either every date is accounted for, or none of them moves: a query that is half moved gives wrong figures.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from sqlglot import exp

from agent.calendar.calendar import Calendar
from agent.calendar.mentions import periods_in
from agent.calendar.parameters import TODAY, name_for, periods_of
from agent.calendar.periods import NamedPeriod
from agent.calendar.spelling import in_calendar_terms
from agent.core.answer import Draft
from agent.core.table import Cell
from agent.database.checked import CheckedQuery
from agent.database.schema import Schema
from agent.saved.templates import with_dates
from agent.sql.dates import date_column, date_part
from agent.sql.splice import Edit, splice

_DAY = re.compile(r"((?:19|20)\d\d-\d\d-\d\d)([ T][\d:.]+)?")
_YEAR = r"(?:19|20)\d\d"
_TYPE = re.compile(r"(?i)\b(date|timestamp(?:tz)?)\s*$")
_RECENT_TURNS = 3
_DAYS_LATER = (1, 3, 45, 100, 200, 400)
_SIDES = ("start", "end", "last")
_ON_THE_RIGHT = {exp.GTE: "start", exp.EQ: "start", exp.LT: "end", exp.LTE: "last", exp.GT: "last"}
_ON_THE_LEFT = {exp.LTE: "start", exp.EQ: "start", exp.GT: "end", exp.GTE: "last", exp.LT: "last"}

_Bound = tuple[NamedPeriod, str]
_Tiers = Sequence[Sequence[NamedPeriod]]
"""The periods that dates may belong to, the likeliest first."""


@dataclass(frozen=True, eq=False)
class _Date:
    literal: exp.Literal
    day: str
    side: str
    """Which bound its comparison makes it. Empty if something is worked out from it."""
    within: exp.Expr
    """The conditions that hold together with its own."""

    def bounds(self, period: NamedPeriod, side: str = "") -> bool:
        return str(getattr(period.dates, side or self.side)) == self.day

    def as_bound_of(self, periods: Sequence[NamedPeriod], sides: Sequence[str]) -> list[_Bound]:
        return [(period, side) for period in periods for side in sides if side and self.bounds(period, side)]


def with_periods_for_dates(
    draft: Draft, query: CheckedQuery, schema: Schema, calendar: Calendar, texts: Sequence[str]
) -> Draft:
    """`texts` are what led to the query, the latest first. `calendar` is of the day on which it was written."""
    dated = [each for each in query.literals if _is_dated(each, query)]
    named = periods_of(draft, calendar)
    blanks = {name: period.words for name, period in named.items()}
    draft = draft.model_copy(update={"blanks": blanks, "periods": "named"})
    if not dated:
        return draft
    tiers = [[*periods_in(text, calendar).values()] for text in texts]
    tiers[:1] = [[*named.values(), *(tiers[0] if tiers else ())]]
    dates = [_placed(each) for each in dated if _DAY.fullmatch(each.name)]
    meant = _meanings(dates, tiers, calendar)
    years = {str(day.year) for tier in tiers for each in tier if not each.moves for day in each.dates}
    others = (each for each in dated if not _DAY.fullmatch(each.name))
    is_clear = len(meant) == len(dates) and all(years.issuperset(re.findall(_YEAR, each.name)) for each in others)
    moved = _parameterised(draft, query, schema, meant) if is_clear else None
    frozen = {"sql": with_dates(query), "parameters": {}, "blanks": {}, "periods": "frozen"}
    return moved or draft.model_copy(update=frozen)


def _is_dated(literal: exp.Literal, query: CheckedQuery) -> bool:
    """Also a year, a month such as '2026-11', a key such as 20261101, and a label such as 'November 2026'."""
    comparison = literal.find_ancestor(exp.Predicate, exp.Select)
    if literal.is_string:
        is_label = not isinstance(comparison, exp.Predicate) and re.search(rf"\b{_YEAR}\b", literal.name)
        return bool(
            is_label or re.fullmatch(rf"{_YEAR}(?:[-/%][\dQW%][-/\d%: T.+Z]*|-?%|[01]\d(?:\d\d)?)?", literal.name)
        )
    if not re.fullmatch(rf"{_YEAR}(?:[01]\d(?:[0-3]\d)?)?", literal.name):
        return False
    if literal.find_ancestor(exp.DateFromParts):
        return True
    parts = list(comparison.walk()) if isinstance(comparison, exp.Predicate) else []
    names = ((query.source(each) or each).name for each in parts if isinstance(each, exp.Column))
    return any(map(date_part, parts)) or any(re.search(r"(?i)year|yr|fy|month|da(?:te|y)|period", n) for n in names)


def _placed(literal: exp.Literal) -> _Date:
    node: exp.Expr = literal
    while node.parent and not isinstance(node.parent, exp.Predicate):
        node = node.parent
        if len(list(node.find_all(exp.Literal))) > 1 or node.find(exp.Column):
            return _Date(literal, literal.name[:10], "", literal)
    within = node.parent or node
    if isinstance(within, exp.Between):
        side = {"low": "start", "high": "last"}.get(node.arg_key or "", "")
    else:
        sides = _ON_THE_LEFT if node.arg_key == "this" else _ON_THE_RIGHT
        side = next((side for kind, side in sides.items() if isinstance(within, kind)), "")
        while isinstance(within.parent, exp.And | exp.Paren):
            within = within.parent
    return _Date(literal, literal.name[:10], side, within)


def _meanings(dates: Sequence[_Date], tiers: _Tiers, calendar: Calendar) -> dict[_Date, _Bound]:
    """Of each date that has just one. Two dates that enclose a period are surest, so only they may go back far."""
    relatives = [[other for each in tier for other in _relatives(each, calendar)] for tier in tiers]
    meant: dict[_Date, _Bound] = {}
    for tier in (*tiers, *relatives):
        for first in (each for each in dates if each.side == "start" and each not in meant):
            ends = [e for e in dates if e.within is first.within and e.side in ("end", "last") and e not in meant]
            pairs = [(end, period) for end in ends for period in tier if first.bounds(period) and end.bounds(period)]
            if _agree([(period, "start") for _, period in pairs], calendar):
                end, period = pairs[0]
                meant |= {first: (period, "start"), end: (period, end.side)}
    stated = [*tiers[:_RECENT_TURNS], list(filter(None, [calendar.read(TODAY)]))]
    for one in (each for each in dates if each not in meant):
        readings = (
            *(one.as_bound_of(tier, [one.side]) for tier in stated),
            one.as_bound_of([period for tier in stated for period in tier], _SIDES),
            *(one.as_bound_of(tier, [one.side]) for tier in relatives[:_RECENT_TURNS]),
        )
        if _agree(likeliest := next(filter(None, readings), []), calendar):
            meant[one] = likeliest[0]
    return meant


def _relatives(period: NamedPeriod, calendar: Calendar) -> Iterator[NamedPeriod]:
    """What a period is compared with, however that was put, and the calendar's where the fiscal one was offered."""
    for each in filter(None, (period, calendar.read(in_calendar_terms(period.words.replace(" fiscal ", " "))))):
        yield from filter(None, (each, calendar.before(each), calendar.year_ago(each)))


def _agree(readings: Sequence[_Bound], calendar: Calendar) -> bool:
    """Whether there are readings, and they stay the same date on later days."""

    def course(period: NamedPeriod, side: str) -> tuple[date, ...]:
        later = (calendar.on(calendar.today + timedelta(days)) for days in _DAYS_LATER)
        return tuple(getattr(((period.moves and each.read(period.words)) or period).dates, side) for each in later)

    return len({course(*reading) for reading in readings}) == 1


def _parameterised(draft: Draft, query: CheckedQuery, schema: Schema, meant: dict[_Date, _Bound]) -> Draft | None:
    """None if one parameter would need two values."""
    parameters, blanks, edits = dict(draft.parameters), dict(draft.blanks), []
    for one, (period, side) in meant.items():
        if not period.moves:
            continue
        name, literal = name_for(period), one.literal
        parameter = name if name == TODAY and side != "end" else f"{name}_{side}"
        start, end, text = literal.meta["start"], literal.meta["end"] + 1, f":{parameter}"
        if typed := _TYPE.search(query.sql[max(0, start - 16) : start]):
            start, text = start - len(typed[0]), f"CAST({text} AS {typed[1]})"
        is_date = literal.name == one.day and _takes_a_date(literal, query, schema)
        value: Cell = date.fromisoformat(one.day) if is_date else literal.name
        if parameters.setdefault(parameter, value) != value:
            return None
        blanks[name] = period.words
        edits.append(Edit(start, end, text))
    return draft.model_copy(update={"sql": splice(query.sql, edits), "parameters": parameters, "blanks": blanks})


def _takes_a_date(literal: exp.Literal, query: CheckedQuery, schema: Schema) -> bool:
    """Elsewhere the value is bound as the text that it was, and the engine reads it as it did the literal."""
    parent = literal.parent
    if query.dialect in ("sqlite", "mysql") or (isinstance(parent, exp.Cast) and parent.to.is_type("date")):
        return True
    columns = map(date_column, parent.iter_expressions()) if isinstance(parent, exp.Predicate) else ()
    stored = (schema.column(query.source(column)) for column in columns if column)
    return any(column and column.kind in ("date", "timestamp") for column in stored)
