"""The query that lists rows. It has the joins, filters and period that their count would have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from agent.calendar.calendar import Calendar
from agent.core.answer import Draft, MetricUse
from agent.flows.context import RunContext
from agent.flows.no_tools.plans.plan import Lacking, Plan
from agent.flows.no_tools.plans.trees import first_of_each
from agent.metrics.drafting import headings_of, sliced
from agent.metrics.figure import Figure
from agent.metrics.request import Filter, Slice
from agent.metrics.slicing import Sliced, slice_figure
from agent.metrics.variants import Variant


@dataclass(frozen=True)
class _Rows(Variant):
    figure: Figure
    lacking: Lacking | None

    def slice(self, wanted: Slice, headings: Sequence[str], calendar: Calendar) -> Sliced:
        own = replace(wanted, where=self.where, during=None if self.lacking else self.during)
        query, notes = _ungrouped(self.figure, own, headings, calendar)
        if lacking := self.lacking:
            query = query.where(exp.not_(self._has(lacking, lacking.where, calendar)))
            query = query.where(self._has(lacking, lacking.but_has, calendar)) if lacking.but_has else query
        return Sliced(query, notes)

    def _has(self, other: Lacking, where: Sequence[Filter], calendar: Calendar) -> exp.Expr:
        keys = Slice(by=(other.key,), where=(*where, Filter(other.key, (None,), "!=")), during=self.during)
        taken, _ = _ungrouped(other.figure, keys, ("taken", self.name), calendar)
        return self.figure.column(self.figure.dimension(other.target)).isin(query=taken)


def rows_draft(ctx: RunContext, plan: Plan) -> Draft:
    where = plan.where
    if plan.order and plan.limit:
        where += (Filter(plan.order.removeprefix("-"), (None,), "!="),)
    every = (*where, *(plan.lacking.where + plan.lacking.but_has if plan.lacking else ()))
    wanted = Slice(by=plan.by, where=every, during=plan.during, order=(plan.order or plan.by[0],), limit=plan.limit)
    wanted = replace(wanted, limit=None) if plan.within else wanted
    draft = sliced([_Rows("listed_rows", plan.figure, plan.during, where, plan.lacking)], wanted, ctx.calendar)
    if plan.within and plan.limit:
        headings = dict(zip(plan.by, headings_of(wanted, []), strict=True))
        order = "-" * plan.order.startswith("-") + headings[plan.order.removeprefix("-")]
        draft = first_of_each(draft, plan.figure, [headings[each] for each in plan.within], order, plan.limit)
    use = MetricUse(notes=draft.metrics.notes if draft.metrics else ())
    cells = " ".join(f"{{{each}}}" for each in headings_of(wanted, []))
    told = {"measures": f"{plan.title}."} if plan.order or plan.lacking else {"says": f"{plan.title}: {cells}."}
    return draft.model_copy(update={"metrics": use, **(told if plan.label else {})})


def _ungrouped(
    figure: Figure, wanted: Slice, headings: Sequence[str], calendar: Calendar
) -> tuple[exp.Select, tuple[str, ...]]:
    query, notes, _ = slice_figure(figure, wanted, headings, calendar)
    assert isinstance(query, exp.Select)
    query.set("group", None)
    query.set("expressions", query.expressions[:-1])
    return query, notes
