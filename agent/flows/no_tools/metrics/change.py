"""One metric in two periods, side by side, with its change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from sqlglot import exp, parse_one

from agent.analysis.drivers.comparison import Timing
from agent.calendar.calendar import Calendar
from agent.calendar.parameters import bounds
from agent.calendar.periods import NamedPeriod, Period
from agent.core.answer import Draft, MetricUse
from agent.core.table import Format
from agent.database.database import Database
from agent.flows.context import RunContext
from agent.flows.no_tools.metrics.plan import Plan
from agent.flows.watching.figures import measure_of
from agent.metrics.dimensions import identifier
from agent.metrics.drafting import headings_of, sliced
from agent.metrics.figure import Figure
from agent.metrics.request import Slice
from agent.metrics.slicing import Sliced, period_name, slice_figure
from agent.metrics.trees import sql_of
from agent.metrics.written import read_period

_SIDES = ("before", "after")
_CUT = "The later period is not over, so both are cut at the same day."


@dataclass(frozen=True)
class _Side:
    """A `Sliceable` that has a period of its own."""

    name: str
    figure: Figure
    period: NamedPeriod

    @property
    def format(self) -> Format:
        return self.figure.format

    @property
    def database(self) -> Database:
        return self.figure.database

    def slice(self, wanted: Slice, headings: Sequence[str], calendar: Calendar) -> Sliced:
        return slice_figure(self.figure, replace(wanted, during=self.period), headings, calendar)


def change_draft(ctx: RunContext, plan: Plan) -> Draft:
    """Its columns are the dimensions, `before`, `after`, `change` and, but for a percentage, `relative_change`."""
    assert plan.during is not None
    figure, wanted = plan.figure, replace(plan.slice, during=None)
    periods, is_cut = _like_for_like(ctx.calendar, plan.during, plan.against)
    sides = [_Side(name, figure, period) for name, period in zip(_SIDES, periods, strict=True)]
    draft, keys = sliced(sides, wanted, ctx.calendar).draft, headings_of(wanted, _SIDES)
    query = _with_change(plan, draft.sql, keys)
    days = {name: day for each in periods for name, day in bounds(period_name(each), each.dates).items()}
    used = {node.name for node in query.find_all(exp.Placeholder)}
    formats: dict[str, Format] = {"change": figure.format, "relative_change": "fraction"}
    use = draft.metrics or MetricUse()
    changes = {
        "sql": sql_of(query, figure.dialect),
        "says": _sentence(plan, keys),
        "formats": draft.formats | {name: form for name, form in formats.items() if name in query.named_selects},
        "parameters": draft.parameters | {name: day for name, day in days.items() if name in used},
        "blanks": {period_name(each): each.words for each in periods},
        "metrics": use.model_copy(
            update={
                "names": (figure.name,) * figure.is_metric,
                "slicing": use.slicing | {"during": plan.during.words},
                "notes": (*use.notes, *[_CUT] * is_cut),
            }
        ),
    }
    return draft.model_copy(update=changes)


def _like_for_like(
    calendar: Calendar, during: NamedPeriod, against: NamedPeriod | None
) -> tuple[tuple[NamedPeriod, NamedPeriod], bool]:
    """The earlier and the later period, and whether they were cut at today's point in the later."""
    timing, tomorrow = Timing.of(during, against), calendar.today + timedelta(days=1)
    is_cut = timing.in_days and timing.alike and timing.after.start < tomorrow < timing.after.end
    before, after = (timing.until(tomorrow) if is_cut else timing).pair
    later = (calendar.read(f"{during.words} to date") if is_cut else None) or during

    def named(dates: Period, *likely: NamedPeriod | None) -> NamedPeriod:
        """In words that move with the day, where there are any, so that it can be scheduled."""
        found = next((each for each in likely if each and each.dates == dates), None)
        return found or read_period(f"{dates.start.isoformat()}..{dates.end.isoformat()}", calendar)

    return (named(before, against, calendar.before(later), calendar.year_ago(later)), named(after, later)), is_cut


def _with_change(plan: Plan, sql: str, keys: Sequence[str]) -> exp.Select:
    figure = plan.figure

    def column(name: str) -> exp.Column:
        return exp.Column(this=identifier(figure.database, name))

    def value(side: str) -> exp.Expr:
        """No rows add up to nothing, but of a balance or a rate they say nothing."""
        zero = [exp.Literal.number(0)]
        return exp.Coalesce(this=column(side), expressions=zero) if measure_of(figure) == "flow" else column(side)

    both = parse_one(sql, dialect=figure.dialect)
    assert isinstance(both, exp.Select)
    both.set("order", None)
    change = value("after") - value("before")
    values = {"before": value("before"), "after": value("after"), "change": change}
    if figure.format not in ("percent", "fraction"):
        base = exp.Nullif(this=exp.Abs(this=column("before")), expression=exp.Literal.number(0))
        values["relative_change"] = exp.Literal.number("1.0") * exp.paren(change) / base
    selected = (exp.Alias(this=each, alias=identifier(figure.database, name)) for name, each in values.items())
    query = exp.select(*map(column, keys), *selected).from_(both.subquery("periods"))
    if not keys:
        return query
    if plan.show != "change":
        query = query.where(exp.not_(exp.paren(change).is_(exp.null()))).limit(plan.limit or 1)
    return query.order_by(exp.Ordered(this=column("change"), desc=plan.show != "decline"))


def _sentence(plan: Plan, keys: Sequence[str]) -> str:
    if not keys:
        return f"{plan.title} {{change|sign:rose/fell/went}} from {{before}} to {{after}}."
    if len(keys) > 1:
        return f"{plan.title}, in both periods."
    moved = "rose the least/fell the most/held" if plan.show == "decline" else "rose the most/fell the least/held"
    return f"{plan.title}: {{{keys[0]}[1]}} {{change[1]|sign:{moved}}}, from {{before[1]}} to {{after[1]}}."
