"""From a plan to its answer. Code writes both the SQL and the words."""

from dataclasses import replace

from sqlglot import exp, parse_one

from agent.analysis.drivers.comparison import Periods
from agent.answers.charts import chart_for
from agent.core.answer import Answer, Draft, MetricUse, Outlook
from agent.flows import queries
from agent.flows.composing import compose
from agent.flows.context import RunContext
from agent.flows.hints import is_withheld
from agent.flows.metrics import naming
from agent.flows.no_tools.intents import chart_asked
from agent.flows.no_tools.plans.change import change_draft
from agent.flows.no_tools.plans.plan import COMPARISONS, Plan
from agent.flows.no_tools.plans.rows import rows_draft
from agent.flows.no_tools.plans.trees import first_label, first_of_each, period_label
from agent.flows.reports import Passage, report_of
from agent.flows.shortcuts import run_drafts
from agent.flows.watching.figures import measure_of
from agent.flows.why import NO_PROOF, narrowed, trend, why
from agent.metrics.companions import check_together
from agent.metrics.conditions import condition
from agent.metrics.drafting import headings_of, history_of, sliced
from agent.metrics.figure import Figure
from agent.metrics.request import Filter, Slice
from agent.metrics.results import around, column, named, percent
from agent.metrics.trees import sql_of
from agent.metrics.variants import Variant
from agent.text.lists import listed
from agent.text.words import words

_MAX_NAME_LENGTH = 60


def answer_plan(ctx: RunContext, plan: Plan) -> Answer:
    """Raises BadQuery if a metric cannot be computed in that way."""
    if plan.show == "why":
        return _why(ctx, plan)
    drafters = {"forecast": _forecast, "rows": rows_draft, "share": _share, **dict.fromkeys(COMPARISONS, change_draft)}
    draft = drafters.get(plan.show, _totals)(ctx, plan)
    use = (draft.metrics or MetricUse()).model_copy(update={"by_model": not plan.figure.is_metric})
    if use.names and (plan.having or plan.summary or plan.within or plan.show == "share"):
        # No slice of the metric gives this result, so a follow-up must not take it for one.
        use = use.model_copy(update={"names": (), "slicing": {}, "notes": (naming(use.names), *use.notes)})
    draft = _summarised(plan, draft) if plan.summary else draft
    answer = run_drafts(ctx, (draft.model_copy(update={"chart": chart_asked(ctx.question.text), "metrics": use}),))
    return answer.noting(note) if answer.results and (note := _filtered(ctx, plan)) else answer


def _filtered(ctx: RunContext, plan: Plan) -> str:
    """A model chose the filters, so the reader is told of them. A personal value is left to the SQL."""

    def said(figure: Figure | None, one: Filter) -> str:
        source = figure.dimension(one.dimension).source if figure else None
        is_named = one.operator in ("=", "!=") and one.values != (None,)
        return one.worded("the one that you named" if is_named and source and is_withheld(ctx, [source]) else "")

    told = [said(plan.figure, each) for each in plan.where] + [said(None, each) for each in plan.having]
    if (other := plan.lacking) and other.but_has and other.but_has != other.where:
        some, none = (listed([said(other.figure, each) for each in side]) for side in (other.but_has, other.where))
        told.append(f"there are some whose {some}, but none{f' whose {none}' * bool(none)}")
    elif other:
        told += [said(other.figure, each) for each in other.where]
    part = f"The part is where {told.pop()}." if plan.show == "share" and not plan.by else ""
    return f"{f'Only where {listed(list(dict.fromkeys(told)))}.' if told else ''} {part}".strip()


def _totals(ctx: RunContext, plan: Plan) -> Draft:
    figure, wanted, ranks = plan.figure, plan.slice, plan.show in ("highest", "lowest")
    if ranks:
        wanted = replace(wanted, order=(f"{'-' * (plan.show == 'highest')}{figure.name}",), limit=plan.limit)
        wanted = replace(wanted, limit=None) if plan.within else wanted
    if ranks or plan.summary or plan.having:
        # The rows that have no product are not the top product.
        wanted = replace(wanted, where=(*wanted.where, *(Filter(each, (None,), "!=") for each in wanted.by)))
    check_together(plan.figures, wanted, ctx.rights, ctx.calendar, ())
    draft = sliced(plan.figures, wanted, ctx.calendar)
    if not (keys := headings_of(wanted, [figure.name])):
        return draft
    says = f"{plan.title}."
    if plan.within and plan.limit:
        names = [*filter(None, [wanted.grain]), *wanted.by]
        groups = [key for key, name in zip(keys, names, strict=True) if name in plan.within]
        labelled = _with_period_labels(ctx, plan, draft.model_copy(update={"says": says}))
        return first_of_each(labelled, figure, groups, wanted.order[0], plan.limit)
    if len(plan.figures) == 1 and (ranks or (len(keys) == 1 and not wanted.grain)):
        end = "lowest" if plan.show == "lowest" else "highest"
        says = f"{plan.title}: the {end} is {'the week from ' * (wanted.grain == 'week')}{first_label(keys)}, "
        says += f"with {{{figure.name}[1]}}."
    if plan.having:
        value = column(figure, figure.name)
        query = around(draft, figure, *(column(figure, each) for each in keys), value.copy())
        query = query.where(*(condition(value, "decimal", each) for each in plan.having))
        order = column(figure, keys[0]) if wanted.grain else exp.Ordered(this=value, desc=True)
        draft = draft.model_copy(update={"sql": sql_of(query.order_by(order), figure.dialect)})
    return _with_period_labels(ctx, plan, draft.model_copy(update={"says": says}))


def _with_period_labels(ctx: RunContext, plan: Plan, draft: Draft) -> Draft:
    query, figure = parse_one(draft.sql, dialect=plan.figure.dialect), plan.figure
    assert isinstance(query, exp.Select)
    start, grain = query.selects[0].unalias(), plan.slice.grain
    if not grain or isinstance(start, exp.Column):
        return draft
    label = period_label(
        start, grain, ctx.calendar.as_in(plan.during.words if plan.during else "").first_month(plan.basis)
    )
    for node in (start, query.args["group"].expressions[0]):
        node.replace(label.copy())
    return draft.model_copy(update={"sql": sql_of(query, figure.dialect)})


def _summarised(plan: Plan, draft: Draft) -> Draft:
    """The count of a result's rows, or the average of its figures."""
    figure, whole = plan.figure, "_".join(words(plan.label))
    name = whole[:_MAX_NAME_LENGTH]
    says = f"{plan.title}: {{{name}}}." if name != whole else ""
    value = exp.Count(this=exp.Star()) if plan.summary == "count" else exp.Avg(this=column(figure, figure.name))
    formats = {name: figure.format} if plan.summary == "average" and figure.format != "plain" else {}
    query = around(draft, figure, named(figure, value, name))
    return draft.model_copy(update={"sql": sql_of(query, figure.dialect), "says": says, "formats": formats})


def _share(ctx: RunContext, plan: Plan) -> Draft:
    """Of each group in all of them, or else of the last filter's rows in those that meet the others."""
    figure, wanted = plan.figure, plan.slice
    if keys := headings_of(wanted, [figure.name]):
        draft, part = sliced([figure], wanted, ctx.calendar), column(figure, figure.name)
        whole: exp.Expr = exp.Window(this=exp.Sum(this=part.copy()))
        shown, says = [*keys, figure.name], f"{plan.title}, each with its share."
    else:
        sides = [
            Variant("part", figure, plan.during, plan.where),
            Variant("whole", figure, plan.during, plan.where[:-1]),
        ]
        draft, part, whole = sliced(sides, wanted, ctx.calendar), column(figure, "part"), column(figure, "whole")
        use = (draft.metrics or MetricUse()).model_copy(update={"names": (figure.name,) * figure.is_metric})
        draft = draft.model_copy(update={"metrics": use})
        shown, says = ["part", "whole"], f"{plan.title}: {{part}} of {{whole}}, which is {{share}}."
    query = around(
        draft, figure, *(column(figure, each) for each in shown), named(figure, percent(part, whole), "share")
    )
    query = query.order_by(exp.Ordered(this=part.copy(), desc=True)) if keys else query
    changes = {"sql": sql_of(query, figure.dialect), "says": says, "formats": draft.formats | {"share": "percent"}}
    return draft.model_copy(update=changes)


def _forecast(ctx: RunContext, plan: Plan) -> Draft:
    history = replace(history_of(plan.figure, "month", ctx.calendar), where=plan.where)
    outlook = Outlook(measure=measure_of(plan.figure), period=plan.during.words if plan.during else "")
    return sliced(plan.figures, history, ctx.calendar).model_copy(update={"outlook": outlook})


def _why(ctx: RunContext, plan: Plan) -> Answer:
    figure, notes = plan.figure, []
    assert plan.during is not None
    if plan.where:
        checked = queries.check(ctx, sliced([figure], Slice(where=plan.where), ctx.calendar))
        if not isinstance(checked, queries.PreparedQuery):
            return compose(ctx, [checked])
        figure = narrowed(ctx, figure, checked.query)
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
    if (over_time := trend(ctx, told)) and (chart := chart_for(over_time.table, over_time.draft.chart or "line")):
        results["trend"], drawn = over_time, ("trend", chart)
    ctx.seen += filter(None, [told.found.surveyed])
    return report_of(passages, results, notes=notes, drawn=drawn)
