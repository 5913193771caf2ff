"""One figure in two periods: a row for each, or side by side with its change."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from dateutil.relativedelta import relativedelta
from sqlglot import exp

from agent.analysis.drivers.comparison import Timing
from agent.calendar.calendar import Calendar
from agent.calendar.parameters import bounds
from agent.calendar.periods import NamedPeriod, Period
from agent.calendar.units import MONTHS_IN
from agent.core.answer import Draft, MetricUse
from agent.core.table import Format
from agent.flows.context import RunContext
from agent.flows.no_tools.plans.plan import Plan
from agent.flows.no_tools.plans.trees import Variant, around, column, first_label, named, percent, period_label
from agent.flows.watching.figures import measure_of
from agent.metrics.drafting import headings_of, sliced
from agent.metrics.grains import as_date
from agent.metrics.slicing import period_name, slice_figure
from agent.metrics.trees import Bounds, sql_of
from agent.metrics.written import read_period

_SIDES = ("before", "after")
_GRAINS = {relativedelta(months=count): grain for grain, count in MONTHS_IN.items() if grain != "half"}
_CUT = "The later period is not over, so both are cut at the same day."


def change_draft(ctx: RunContext, plan: Plan) -> Draft:
    """Its columns are the dimensions, `before`, `after`, `change` and, but for a percentage, `percent_change`.

    For `both`, they are `period` and the figure.
    """
    assert plan.during is not None
    figure, wanted = plan.figure, replace(plan.slice, during=None)
    periods, is_cut = _like_for_like(ctx.calendar, plan.during, plan.against)
    sides = [Variant(name, figure, period, plan.where) for name, period in zip(_SIDES, periods, strict=True)]
    draft, keys = sliced(sides, wanted, ctx.calendar).draft, headings_of(wanted, _SIDES)
    query = _row_each(ctx, plan, periods) if plan.show == "both" else _with_change(plan, draft, keys)
    days = {name: day for each in periods for name, day in bounds(period_name(each), each.dates).items()}
    used = {node.name for node in query.find_all(exp.Placeholder)}
    formats: dict[str, Format] = {"percent_change": "percent"}
    formats |= dict.fromkeys(("change", figure.name) if figure.format != "plain" else (), figure.format)
    use = draft.metrics or MetricUse()
    changes = {
        "sql": sql_of(query, figure.dialect),
        "says": _sentence(plan, keys),
        "formats": {name: form for name, form in (draft.formats | formats).items() if name in query.named_selects},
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

    def worded(dates: Period, *likely: NamedPeriod | None) -> NamedPeriod:
        """In words that move with the day, where there are any, so that it can be scheduled."""
        found = next((each for each in likely if each and each.dates == dates), None)
        return found or read_period(f"{dates.start.isoformat()}..{dates.end.isoformat()}", calendar)

    return (worded(before, against, calendar.before(later), calendar.year_ago(later)), worded(after, later)), is_cut


def _row_each(ctx: RunContext, plan: Plan, periods: Sequence[NamedPeriod]) -> exp.Query:
    """The column that labels them is named for their length."""
    figure, dialect = plan.figure, plan.figure.dialect
    heading = _GRAINS.get(periods[1].step, "period") if not periods[1].partial else "period"
    rows = []
    for name, period in zip(_SIDES, periods, strict=True):
        start = period_label(
            as_date(Bounds.named(period_name(period)).start, dialect), heading, period.dates.start.month
        )
        value = slice_figure(figure, replace(plan.slice, during=period), [figure.name], ctx.calendar).query
        rows.append(
            exp.select(named(figure, start, heading), column(figure, figure.name)).from_(value.subquery(f"{name}_"))
        )
    both = exp.union(*rows, distinct=False).subquery("periods")
    return (
        exp.select(column(figure, heading), column(figure, figure.name)).from_(both).order_by(column(figure, heading))
    )


def _with_change(plan: Plan, draft: Draft, keys: Sequence[str]) -> exp.Select:
    figure = plan.figure

    def value(side: str) -> exp.Expr:
        """No rows add up to nothing, but of a balance or a rate they say nothing."""
        own, zero = column(figure, side), [exp.Literal.number(0)]
        return exp.Coalesce(this=own, expressions=zero) if measure_of(figure) == "flow" else own

    change = value("after") - value("before")
    values = {"before": value("before"), "after": value("after"), "change": change}
    if figure.format not in ("percent", "fraction"):
        values["percent_change"] = percent(change, exp.Abs(this=column(figure, "before")))
    selected = (named(figure, each, name) for name, each in values.items())
    query = around(draft, figure, *(column(figure, each) for each in keys), *selected)
    if not keys:
        return query
    ranked = "percent_change" if plan.is_relative and "percent_change" in values else "change"
    if plan.limit:
        query = query.where(exp.not_(exp.paren(values[ranked]).is_(exp.null()))).limit(plan.limit)
    elif plan.show != "change":
        query = query.where(change < 0 if plan.show == "decline" else change > 0)
    return query.order_by(exp.Ordered(this=column(figure, ranked), desc=plan.show != "decline"))


def _sentence(plan: Plan, keys: Sequence[str]) -> str:
    if plan.show == "both":
        before, after = (f"{plan.figure.name}[{row}]" for row in (1, 2))
        return f"{plan.title} {{{after} - {before}|sign:rose/fell/went}} from {{{before}}} to {{{after}}}."
    if not keys:
        return f"{plan.title} {{change|sign:rose/fell/went}} from {{before}} to {{after}}."
    if len(keys) > 1 and plan.show == "change":
        return f"{plan.title}, in both periods."
    moved = "rose the least/fell the most/held" if plan.show == "decline" else "rose the most/fell the least/held"
    return (
        f"{plan.title}{', in percent' * plan.is_relative}: {first_label(keys)} {{change[1]|sign:{moved}}}, "
        "from {before[1]} to {after[1]}."
    )
