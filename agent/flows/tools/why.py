"""The tool by which a model has code search for what drove a change, or a gap between two groups."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from pydantic import Field
from sqlglot import exp

from agent.analysis.drivers.comparison import Groups, Periods
from agent.calendar.periods import NamedPeriod
from agent.core.answer import Draft
from agent.core.errors import BadQuery, QueryTimeout
from agent.flows import queries
from agent.flows.context import RunContext
from agent.flows.drafts import draft_of, sql_in
from agent.flows.tools.base import Tool, period_of
from agent.flows.tools.responses import report, show_result
from agent.flows.why import NO_PROOF, Why, narrowed, trend, why
from agent.llm.prompt import Masked
from agent.masking.text import fixed, joined
from agent.metrics.drafting import sliced
from agent.metrics.figure import Figure
from agent.metrics.metrics import is_query
from agent.metrics.request import Filter, Slice
from agent.text.keys import twin
from agent.text.lists import listed

_TREND_ROWS = 70
_COLUMNS = (
    "`rest` is all outside the drivers. `share` is a driver's part of the whole change, and `unexplained` the part "
    "that lies outside the drivers, negative if the rest moved the other way."
)


class Doubted(Exception):
    """Its figure or its groups did not pass their check."""

    def __init__(self, told: Masked) -> None:
        self.told = told


class ExplainChange(Tool, coerce_numbers_to_str=True):
    """Start an investigation by searching all slices for why a figure changed, or differs between groups."""

    name = "why"
    hands_over = True
    figure: str = Field(description="A metric, or a SELECT of one aggregate with no date filter")
    during: str = Field("", description='"last month", "Q2 2026", or START..END without its end')
    against: str = Field("", description="Default: the period before")
    where: dict[str, str | list[str]] = Field({}, description="To look only within these values, by column")
    group: dict[str, str | list[str]] = Field({}, description="To compare groups: values by column")
    versus: dict[str, str | list[str]] = Field({}, description="Default: all other rows")
    time: str = Field("", description="The date column, if in doubt")
    by: list[str] = Field([], description="Default: all dimensions")
    include: list[str] = []

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return bool(ctx.resources.databases) and ctx.shows_rows

    def use(self, ctx: RunContext) -> Masked:
        try:
            return report_why(ctx, self.run(ctx))
        except Doubted as doubt:
            return doubt.told
        except QueryTimeout as error:
            return fixed("{} Fewer dimensions in `by` are quicker.", ctx.gate.mask_error(error, None))

    def run(self, ctx: RunContext) -> Why:
        during, against = period_of(ctx, self.during), period_of(ctx, self.against)
        text, checks = self.figure.strip(), []
        if is_query(sql_in(text) or text):
            checks.append(_checked(ctx, draft_of(ctx, text)))
            text = checks[0].query.sql
        figure = ctx.resources.metrics.figure(text, ctx.rights, self.time)
        within = []
        if self.where:
            if figure.takes_period or figure.over_time != "within":
                raise BadQuery(f"{figure.name} takes no `where` here. Give a SELECT with that filter as the figure.")
            filters = _filters(ctx, figure, self.where, None, checks)
            within = [f"Only where {listed([each.worded() for each in filters])}."]
            figure = narrowed(ctx, figure, checks[-1].query)
        comparison: Periods | Groups
        if self.group:
            if against:
                raise BadQuery("Compare two groups or two periods, not both. For one group, use `where`.")
            groups = (tuple(_filters(ctx, figure, each, during, checks)) for each in (self.group, self.versus))
            comparison = Groups(next(groups), next(groups), during)
        elif during:
            comparison = Periods(during, against)
        else:
            raise BadQuery("Give `during`, or a `group`.")
        # A database's error can quote a stored value.
        ctx.seen.append(sliced([figure], Slice(during=during if figure.takes_period else None), ctx.calendar))
        found = why(ctx, figure, comparison, self.by, [ctx.gate.unmask(each) for each in self.include])
        whole, *others = found.points
        notes = (note for each in checks for note in (*(fault.for_reader for fault in each.faults), *each.notes))
        repairs = tuple(repair for each in checks for repair in each.repairs)
        evidence = replace(whole.evidence, repairs=repairs, notes=(*whole.evidence.notes, *notes, *within))
        faults = " ".join(fault.for_model for each in checks for fault in each.faults)
        whole = whole._replace(evidence=evidence, verdict=f"{whole.verdict} {faults}".strip())
        # A report may cite a slice alone, of which a partial period or a late source is just as true.
        others = [each._replace(evidence=replace(each.evidence, warnings=evidence.warnings)) for each in others]
        return replace(found, points=(whole, *others))


def report_why(ctx: RunContext, found: Why) -> Masked:
    """From here on, all of its evidence counts when it is decided who may read the reply."""
    explanation = found.found
    ctx.seen += [*filter(None, [explanation.surveyed]), *(each.draft for each in found.evidence)]
    whole, *slices = found.points
    if explanation.timing:
        before, after = (ctx.gate.scrub(ctx.calendar.name(each)) for each in explanation.timing.pair)
        lines = [fixed("`before` is {}, and `after` is {}.", before, after)]
    else:
        lines = [fixed("`after` is the group, and `before` what it is set against.")]
    lines += [fixed(_COLUMNS)] * bool(slices)
    lines += (show_result(ctx, whole.evidence), ctx.gate.scrub(whole.verdict))
    lines += (fixed("The reader must be told: {}", ctx.gate.mask(note)) for note in found.notes)
    for number, point in enumerate(slices, start=1):
        title = fixed("Driver {}:", number) if number <= len(explanation.drivers) else fixed("No driver, but large:")
        lines += (title, show_result(ctx, point.evidence), ctx.gate.scrub(point.verdict))
    if over_time := trend(ctx, found):
        ctx.seen.append(over_time.draft)
        lines += (fixed("Over time, which makes a good chart:"), show_result(ctx, over_time, _TREND_ROWS))
    lines += [fixed(NO_PROOF)] * bool(slices)
    return joined("\n", lines)


def _checked(ctx: RunContext, draft: Draft) -> queries.PreparedQuery:
    """With its names repaired, as any query of a model's."""
    outcome = queries.check(ctx, draft)
    if not isinstance(outcome, queries.PreparedQuery):
        raise Doubted(report(ctx, outcome))
    return outcome


def _filters(
    ctx: RunContext,
    figure: Figure,
    group: Mapping[str, str | list[str]],
    during: NamedPeriod | None,
    checks: list[queries.PreparedQuery],
) -> Iterator[Filter]:
    typed = [
        Filter(name, tuple(map(ctx.gate.unmask, [values] if isinstance(values, str) else values)))
        for name, values in group.items()
    ]
    if typed:
        checks.append(_checked(ctx, sliced([figure], Slice(where=tuple(typed), during=during), ctx.calendar)))
    # A repair of only case or accents is made without a word.
    written = [each.name for check in checks for each in check.query.find_all(exp.Literal) if each.is_string]
    stored = {str(v): each for one in typed for v in one.values for each in written if twin(each) == twin(str(v))}
    stored |= {each.mention: each.value for check in checks for each in check.repairs}
    return (replace(each, values=tuple(stored.get(str(value), value) for value in each.values)) for each in typed)
