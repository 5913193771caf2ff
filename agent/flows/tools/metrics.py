"""The tools by which a model uses the company's metrics. It chooses, and code writes the SQL."""

from collections.abc import Iterator

from pydantic import BaseModel, Field

from agent.core.answer import ChartKind
from agent.core.errors import BadQuery
from agent.flows import metrics
from agent.flows.comparing import Comparison
from agent.flows.context import RunContext
from agent.flows.drafts import restored
from agent.flows.tools.base import Effect, Plan, Tool, period_of
from agent.llm.prompt import Masked
from agent.masking.text import fixed, joined
from agent.metrics.grains import Grain
from agent.metrics.request import Filter, Operator, Slice

_BRIEFING = """\
The company has defined metrics. If one is what is asked, call `query_metrics` rather than write SQL, once for each \
thing asked. Its columns are named as the grain, `by` (after the last dot) and the metrics. If none fits as it is \
defined, or a dimension is lacking, write SQL that keeps to these definitions."""
_STATED_GRAINS = "`by` also takes fiscal_quarter, fiscal_year, calendar_quarter and calendar_year."
_MORE = "`find_metrics` gives other metrics, and all of a metric's dimensions."


class Where(BaseModel, coerce_numbers_to_str=True):
    dimension: str
    op: Operator = "="
    values: list[str | bool] = Field([], description="Any of them. None: it is blank")

    def filter(self, ctx: RunContext) -> Filter:
        values = tuple(ctx.gate.unmask(each) if isinstance(each, str) else each for each in self.values)
        return Filter(self.dimension, values or (None,), self.op)


class QueryMetrics(Tool):
    """Compute defined metrics."""

    name = "query_metrics"
    metrics: list[str] = Field(min_length=1)
    by: list[str] = Field([], description="Dimensions. Another date with its grain: due_date__month")
    headings: dict[str, str] = Field(
        {}, description='Column names for those of `by` that read badly: {"site.nm": "site"}'
    )
    grain: Grain | None = Field(None, description="For a figure per day, week, …")
    where: list[Where] = []
    during: str = Field(
        "", description='In English: "last quarter", "last 30 days", "June 2026", or 2026-01-01..2026-02-01 for January'
    )
    against: str = Field(
        "",
        description='A period to compare one metric with, like for like, such as "last month a year ago". The columns '
        "are then before and after (name them in `headings`), and change and percent_change, or for a share "
        "change_in_points",
    )
    order: list[str] = Field([], description='"-column" descends. By default time, then largest first')
    limit: int | None = None
    says: str = ""
    chart: ChartKind | None = Field(None, description="If asked for")
    exact: list[str] = Field([], description="Values not to be respelled")
    everyone: bool = Field(False, description="All people with that name are meant")
    include: list[str] = Field([], description="Rows left out by default that are asked for")

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return metrics.are_defined(ctx)

    @classmethod
    def briefing(cls, ctx: RunContext) -> Iterator[Masked]:
        shown = metrics.shortlist(ctx)
        yield fixed(_BRIEFING)
        if ctx.calendar.fiscal_year_start != 1:
            yield fixed(_STATED_GRAINS)
        yield from metrics.described(ctx, shown.metrics)
        if shown.leaves_out:
            yield fixed(_MORE)

    def use(self, ctx: RunContext) -> Effect:
        period = period_of(ctx, self.during)
        filters = tuple(each.filter(ctx) for each in self.where)
        wanted = Slice(
            tuple(self.by), self.grain, filters, period, tuple(self.order), self.limit, headings=self.headings
        )
        include = tuple(map(ctx.gate.unmask, self.include))
        chosen = {
            "says": restored(ctx, self.says),
            "chart": self.chart,
            "exact": tuple(map(ctx.gate.unmask, self.exact)),
            "everyone": self.everyone,
            "include": include,
        }
        if against := period_of(ctx, self.against):
            if len(self.metrics) > 1:
                raise BadQuery("`against` takes one metric. Call once for each.")
            figure = ctx.resources.metrics.named(self.metrics[0], ctx.rights).sliceable(ctx.rights)
            draft = Comparison(figure, wanted, against, ctx.calendar).as_wanted()
        else:
            draft = ctx.resources.metrics.draft(self.metrics, wanted, ctx.rights, ctx.calendar, include)
        return Plan((draft.model_copy(update=chosen),), (self.says.strip(),))


class FindMetrics(Tool):
    """Look up defined metrics, with their dimensions."""

    name = "find_metrics"
    about: str = Field(description="A metric's name, or a topic")

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return metrics.shortlist(ctx).leaves_out

    def use(self, ctx: RunContext) -> Effect:
        defined = ctx.resources.metrics
        named = list(defined.usable(ctx.rights, filter(None, [defined.defined().get(self.about.strip())])))
        found = named or metrics.relevant(ctx, ctx.gate.unmask(self.about))
        return joined("\n", metrics.described(ctx, found, in_full=bool(named))) or fixed("No metric is about that.")
