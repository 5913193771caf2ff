"""From a plan to its answer. Code writes both the SQL and the words."""

from dataclasses import replace

from agent.analysis.drivers.comparison import Periods
from agent.answers.charts import chart_for
from agent.core.answer import Answer, Draft, Outlook
from agent.flows import queries
from agent.flows.composing import compose
from agent.flows.context import RunContext
from agent.flows.hints import is_withheld
from agent.flows.no_tools.intents import chart_asked
from agent.flows.no_tools.metrics.change import change_draft
from agent.flows.no_tools.metrics.plan import COMPARISONS, RANKINGS, Plan
from agent.flows.reports import Passage, report_of
from agent.flows.shortcuts import run_drafts
from agent.flows.watching.figures import measure_of
from agent.flows.why import NO_PROOF, trend, why
from agent.metrics.companions import check_together
from agent.metrics.drafting import headings_of, sliced
from agent.metrics.request import Filter, Slice
from agent.metrics.slicing import LONGEST_HISTORY
from agent.text.formats import phrase
from agent.text.lists import listed


def answer_plan(ctx: RunContext, plan: Plan) -> Answer:
    """Raises BadQuery if a metric cannot be computed in that way."""
    if plan.show == "why":
        return _why(ctx, plan)
    draft = (_forecast if plan.show == "forecast" else change_draft if plan.show in COMPARISONS else _totals)(ctx, plan)
    use = draft.metrics and draft.metrics.model_copy(update={"by_model": not plan.figure.is_metric})
    answer = run_drafts(ctx, (draft.model_copy(update={"chart": chart_asked(ctx.question.text), "metrics": use}),))
    return answer.noting(_filtered(ctx, plan)) if plan.where and answer.results else answer


def _filtered(ctx: RunContext, plan: Plan) -> str:
    """A model chose the filters, so the reader is told of them. A personal value is left to the SQL."""

    def said(one: Filter) -> str:
        source = plan.figure.dimension(one.dimension).source
        is_open = source and not is_withheld(ctx, [source])
        values = listed([str(each) for each in one.values], "or") if is_open else "the one that you named"
        return f"{phrase(one.dimension)} is {'not ' * (one.operator != '=')}{values}"

    return f"Only where {listed([said(each) for each in plan.where])}."


def _totals(ctx: RunContext, plan: Plan) -> Draft:
    name, wanted = plan.figure.name, plan.slice
    if plan.show in RANKINGS:
        wanted = replace(wanted, order=(name if plan.show == "lowest" else f"-{name}",), limit=plan.limit or 1)
        # The rows that have no product are not the top product.
        wanted = replace(wanted, where=(*wanted.where, *(Filter(each, (None,), "!=") for each in wanted.by)))
    check_together(plan.figures, wanted, ctx.rights, ctx.calendar, ())
    draft = sliced(plan.figures, wanted, ctx.calendar).draft
    if not (keys := headings_of(wanted, [name])):
        return draft
    says = f"{plan.title}."
    if len(keys) == len(plan.figures) == 1 and (plan.show in RANKINGS or not wanted.grain):
        end = "lowest" if plan.show == "lowest" else "highest"
        span = f"the {wanted.grain} from " if wanted.grain not in (None, "day") else ""
        says = f"{plan.title}: the {end} is {span}{{{keys[0]}[1]}}, with {{{name}[1]}}."
    return draft.model_copy(update={"says": says})


def _forecast(ctx: RunContext, plan: Plan) -> Draft:
    history = ctx.calendar.read(f"last {LONGEST_HISTORY} months") if plan.figure.is_stepwise else None
    draft = sliced(plan.figures, Slice(grain="month", where=plan.where, during=history), ctx.calendar).draft
    outlook = Outlook(measure=measure_of(plan.figure), period=plan.during.words if plan.during else "")
    return draft.model_copy(update={"outlook": outlook})


def _why(ctx: RunContext, plan: Plan) -> Answer:
    figure, notes = plan.figure, []
    assert plan.during is not None
    if plan.where:
        checked = queries.check(ctx, sliced([figure], Slice(where=plan.where), ctx.calendar).draft)
        if not isinstance(checked, queries.PreparedQuery):
            return compose(ctx, [checked])
        time = f"{figure.time.alias}.{figure.time.column}" if figure.time else ""
        narrower = ctx.resources.metrics.figure(checked.query.sql, ctx.rights, time, figure.database.name)
        figure = replace(narrower, name=figure.name, format=figure.format, is_metric=figure.is_metric)
        notes = [_filtered(ctx, plan), *(f"Read “{each.mention}” as {each.value}." for each in checked.repairs)]
    told = why(ctx, figure, Periods(plan.during, plan.against))
    results = {f"r{at}": each for at, each in enumerate(told.evidence)}
    headline, *lines = told.text.split("\n")
    # The lines tell of each driver, then of the rest, and then of each large mover.
    drivers, slices = len(told.found.drivers), list(results)[1:]
    cited = (*slices[:drivers], *["r0"] * bool(drivers), *slices[drivers:])
    passages = [Passage("", headline, results=("r0",))]
    for at, (line, name) in enumerate(zip(lines, cited, strict=True)):
        passages.append(Passage("point", line.removeprefix(f"{at + 1}. "), results=(name,)))
    passages += [Passage("caveat", NO_PROOF)] * bool(slices)
    drawn = None
    if (over_time := trend(ctx, told)) and (chart := chart_for(over_time.table, "line")):
        if drivers:
            driver, rest = over_time.table.names[-2:]
            chart = chart.model_copy(update={"y": (driver, rest), "title": f"{plan.title} of {driver} and of {rest}"})
        results["trend"], drawn = over_time, ("trend", chart)
    ctx.seen += filter(None, [told.found.surveyed])
    return report_of(passages, results, notes=notes, drawn=drawn)
