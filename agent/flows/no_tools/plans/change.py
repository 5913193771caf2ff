"""One figure in two periods: a row for each, or side by side with its change."""

from collections.abc import Sequence
from dataclasses import replace

from dateutil.relativedelta import relativedelta
from sqlglot import exp

from agent.calendar.periods import NamedPeriod
from agent.calendar.units import MONTHS_IN
from agent.core.answer import Draft
from agent.flows.comparing import SIDES, Comparison
from agent.flows.context import RunContext
from agent.flows.no_tools.plans.plan import Plan
from agent.flows.no_tools.plans.trees import first_label, period_label
from agent.metrics.grains import as_date
from agent.metrics.results import column, named
from agent.metrics.slicing import period_name, slice_figure
from agent.metrics.trees import Bounds

_GRAINS = {relativedelta(months=count): grain for grain, count in MONTHS_IN.items() if grain != "half"}


def change_draft(ctx: RunContext, plan: Plan) -> Draft:
    """For `both`, its columns are `period` and the figure."""
    wanted = replace(plan.slice, during=plan.during)
    compared = Comparison(plan.figure, wanted, plan.against, ctx.calendar)
    query = _row_each(ctx, plan, compared.periods) if plan.show == "both" else _ranked(plan, compared)
    return compared.draft(query).model_copy(update={"says": _sentence(plan, compared.keys)})


def _row_each(ctx: RunContext, plan: Plan, periods: Sequence[NamedPeriod]) -> exp.Query:
    """The column that labels them is named for their length."""
    figure, dialect = plan.figure, plan.figure.dialect
    heading = _GRAINS.get(periods[1].step, "period") if not periods[1].partial else "period"
    rows = []
    for name, period in zip(SIDES, periods, strict=True):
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


def _ranked(plan: Plan, compared: Comparison) -> exp.Select:
    query, values = compared.query, compared.values
    if not compared.keys:
        return query
    ranked = "percent_change" if plan.is_relative and "percent_change" in values else "change"
    if plan.limit:
        query = query.where(exp.not_(exp.paren(values[ranked]).is_(exp.null()))).limit(plan.limit)
    elif plan.show != "change":
        query = query.where(values["change"] < 0 if plan.show == "decline" else values["change"] > 0)
    return query.order_by(exp.Ordered(this=column(plan.figure, ranked), desc=plan.show != "decline"))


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
