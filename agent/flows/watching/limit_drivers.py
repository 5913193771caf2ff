"""What drove a figure past the limit of its alert: its period, against the one before."""

from collections.abc import Sequence
from contextlib import suppress

from sqlglot import exp, parse_one

from agent.analysis.drivers.comparison import Periods
from agent.answers.parts import Words, part_for
from agent.calendar.parameters import periods_of
from agent.calendar.periods import NamedPeriod
from agent.core.answer import Answer, Draft
from agent.core.errors import BadQuery, QueryTimeout, Refused
from agent.core.schedules import Reading
from agent.flows.context import RunContext
from agent.flows.why import why
from agent.metrics.figure import Figure
from agent.metrics.written import read_period
from agent.saved.templates import inlined
from agent.sql.nodes import conjuncts, own_columns


def drivers_answer(ctx: RunContext, drafts: Sequence[Draft]) -> Answer:
    """It is no news if the query is not one figure for one period."""
    with suppress(BadQuery, Refused, QueryTimeout):
        [draft] = drafts
        figure, period = _figure_and_period(ctx, draft.without_filters())
        told = why(ctx, figure, Periods(period), include=draft.include)
        ctx.seen += [each.draft for each in told.evidence]
        shown = told.points[min(1, len(told.found.drivers))].evidence
        part = part_for(shown, Words(told.text, told=True)).model_copy(update={"notes": told.notes})
        return Answer(status="answered", parts=(part,), reading=Reading(is_news=True))
    return Answer.saying("answered", "").model_copy(update={"reading": Reading()})


def _figure_and_period(ctx: RunContext, draft: Draft) -> tuple[Figure, NamedPeriod]:
    metrics, periods = ctx.resources.metrics, list(periods_of(draft, ctx.calendar).values())
    if draft.metrics and len(draft.metrics.names) == 1 and not draft.metrics.slicing.keys() - {"during"}:
        figure = metrics.figure(draft.metrics.names[0], ctx.rights)
        if periods or figure.over_time != "within":
            return figure, periods[0] if periods else read_period("this month", ctx.calendar)
    if len(periods) != 1:
        raise BadQuery("It has no period.")
    database = ctx.resources.databases[draft.database]
    blanks = {name: value for name, value in draft.parameters.items() if name in draft.blanks}
    select = parse_one(inlined(draft.sql, database, blanks), dialect=database.dialect)
    where = select.args.get("where")
    conditions = conjuncts(where and where.this)
    dated = [each for each in conditions if each.find(exp.Placeholder)]
    times = {column.name for each in dated for column in own_columns(each)}
    if not isinstance(select, exp.Select) or len(times) != 1:
        raise BadQuery("Its period is not on one column.")
    select.set("where", None)
    select = select.where(*(each for each in conditions if each not in dated))
    if select.find(exp.Placeholder):
        raise BadQuery("It uses its period in other ways.")
    return metrics.figure(select.sql(database.dialect), ctx.rights, times.pop(), database.name), periods[0]
