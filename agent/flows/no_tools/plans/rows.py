"""The query that lists rows. It has the joins, filters and period that their count would have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from agent.calendar.calendar import Calendar
from agent.calendar.parameters import bounds
from agent.calendar.periods import NamedPeriod
from agent.core.answer import Draft, MetricUse
from agent.core.errors import BadQuery
from agent.flows.context import RunContext
from agent.flows.no_tools.plans.plan import Lacking, Plan
from agent.flows.no_tools.plans.trees import before_average, first_of_each
from agent.metrics.drafting import headings_of, sliced
from agent.metrics.figure import Figure
from agent.metrics.request import Filter, Slice
from agent.metrics.slicing import Sliced, period_name, slice_figure
from agent.metrics.variants import Variant


@dataclass(frozen=True)
class _Rows(Variant):
    figure: Figure
    lacking: Lacking | None

    def slice(self, wanted: Slice, headings: Sequence[str], calendar: Calendar) -> Sliced:
        own = replace(wanted, where=self.where, during=None if self.lacking else self.during)
        query, notes = _ungrouped(self.figure, own, headings, calendar)
        if lacking := self.lacking:
            query = query.where(exp.not_(self._has(lacking, lacking.where, self.during, calendar)))
            if lacking.but_has or lacking.had_during:
                query = query.where(self._has(lacking, lacking.but_has, lacking.had_during or self.during, calendar))
        return Sliced(query, notes)

    def _has(self, other: Lacking, where: Sequence[Filter], during: NamedPeriod | None, calendar: Calendar) -> exp.Expr:
        keys = Slice(by=(other.key,), where=(*where, Filter(other.key, (None,), "!=")), during=during)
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
    if plan.lacking and (had := plan.lacking.had_during):
        name = period_name(had)
        if not had.words or (plan.during and name == period_name(plan.during)):
            raise BadQuery("Give two periods that differ, each in a few words.")
        parameters, blanks = draft.parameters | bounds(name, had.dates), draft.blanks | {name: had.words}
        draft = draft.model_copy(update={"parameters": parameters, "blanks": blanks})
    if plan.within or plan.is_beyond_average:
        headings = dict(zip(plan.by, headings_of(wanted, []), strict=True))
        order = "-" * plan.order.startswith("-") + headings[plan.order.removeprefix("-")]
        groups = [headings[each] for each in plan.within]
        if plan.is_beyond_average:
            draft = before_average(draft, plan.figure, groups, order)
        elif plan.limit:
            draft = first_of_each(draft, plan.figure, groups, order, plan.limit)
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
