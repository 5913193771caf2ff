"""Why a figure changed, or differs between two groups: the search under the asker's rights, and its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlglot import exp

from agent.analysis.drivers import verdicts
from agent.analysis.drivers.axes import Naming
from agent.analysis.drivers.comparison import Groups, Periods, length
from agent.analysis.drivers.explaining import explain, sides_of
from agent.analysis.drivers.explanation import Driver, Explanation
from agent.analysis.drivers.source import Read
from agent.analysis.drivers.story import Story
from agent.analysis.drivers.tables import FRACTIONS, IN_ITS_UNIT
from agent.answers.charts import chart_for
from agent.answers.headings import with_headings
from agent.calendar.periods import Period
from agent.core.evidence import Evidence
from agent.core.table import Format, Heading, ResultTable
from agent.database.checked import CheckedQuery
from agent.database.default_filters.asked import asked_for
from agent.flows import concealing
from agent.flows.context import RunContext
from agent.flows.evidence import evidence_of
from agent.flows.filtering import disclosed
from agent.flows.freshness import with_freshness
from agent.metrics.figure import Figure
from agent.metrics.grains import Grain
from agent.metrics.request import Filter
from agent.metrics.trees import END, START, sql_of
from agent.text.formats import phrase
from agent.text.lists import listed

NO_PROOF = "A slice shows where it happened, and does not prove why."
_GRAINS: tuple[tuple[int, Grain], ...] = ((70, "day"), (400, "week"), (2000, "month"))
"""For a trend of at most so many days."""
_LARGE = "This one alone holds much of the change. That is worth telling, though it is not sure to be more than chance."


class Point(NamedTuple):
    evidence: Evidence
    """One row. Its columns are `before`, `after`, `change`, `share` and so on, after those that name a slice."""
    verdict: str
    """What code concludes of it. It holds no stored value, so a model may be shown it."""


@dataclass(frozen=True)
class Why:
    found: Explanation
    points: tuple[Point, ...]
    """The whole figure, then each of `found.drivers`, then each of `found.large`."""
    notes: tuple[str, ...]
    """What the reader must know. They hold no stored value."""
    text: str
    """All of it in sentences, with figures and stored values. Not for a model."""
    reason: str
    """The main driver alone, or that there is none. Not for a model either."""

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        return tuple(each.evidence for each in self.points)


def why(
    ctx: RunContext, figure: Figure, comparison: Periods | Groups, by: Sequence[str] = (), include: Sequence[str] = ()
) -> Why:
    """Calls no model. `include` names default filters to lift. Raises AskrowError."""
    resources = ctx.resources
    concealing.require_open(ctx)
    defined = _defined(ctx, figure, comparison)
    lifted = (*include, *asked_for(defined, figure.database, resources.row_name))
    naming = Naming(resources.row_name, resources.personal.kind)
    found = explain(figure, comparison, by, budget=ctx.budget, calendar=ctx.calendar, naming=naming, include=lifted)
    unit = _unit(ctx, figure, defined, found)
    whole = with_freshness(ctx, found.overall.query, _evidence(ctx, found, found.overall, unit.format))
    told = " ".join(filter(None, (verdicts.on_reality(found), verdicts.on_search(found), *found.method)))
    points = [Point(replace(whole, warnings=(*found.notes, *whole.warnings)), told)]
    for one in (*found.drivers, *found.large):
        told = " ".join((*[_LARGE] * (one in found.large), *verdicts.on_driver(one, found)))
        evidence = _evidence(ctx, found, one.read, unit.format)
        points.append(Point(replace(evidence, days=evidence.days.union(filter(None, [one.since]))), told))
    partly = dict.fromkeys(table for each in points for table in each.evidence.narrowed)
    notes = (
        *points[0].evidence.warnings,
        *found.method,
        *whole.notes,
        *whole.filters,
        *[f"Your role sees only some rows of {listed(list(partly))}."] * bool(partly),
    )
    groups = (_worded(comparison.against), _worded(comparison.group)) if isinstance(comparison, Groups) else ("", "")
    story = Story(found, _name(figure), unit, groups)
    return Why(found, tuple(points), tuple(dict.fromkeys(notes)), "\n".join(story.lines()), story.reason())


def narrowed(ctx: RunContext, figure: Figure, query: CheckedQuery) -> Figure:
    """The same figure, of only the rows that `query` keeps. That is the figure sliced by filters alone."""
    time = f"{figure.time.alias}.{figure.time.column}" if figure.time else ""
    read = ctx.resources.metrics.figure(query.sql, ctx.rights, time, figure.database.name)
    return replace(
        read, name=figure.name, format=figure.format, states_format=figure.states_format, is_metric=figure.is_metric
    )


def trend(ctx: RunContext, told: Why) -> Evidence | None:
    """For a chart: the figure through both periods, and what moved in its first driver.

    That is the driver's own figure beside that of all other rows, or for mix its weight beside the whole figure.
    """
    found = told.found
    if not found.timing or not found.timing.in_days or not found.tables.source.is_dated or not found.has_rows:
        return None
    if found.tables.source.ticks:
        return None
    before, after = found.timing.pair
    period = Period(min(before.start, after.start), max(before.end, after.end))
    grain: Grain = next((each for most, each in _GRAINS if length(period).days <= most), _GRAINS[-1][1])
    if grain == "day" and length(period).days < 7:
        period = period._replace(start=period.end - 14 * (length(period) / length(period).days))
    driver = found.drivers[0] if found.drivers else None
    is_mix = driver is not None and driver.mainly == "mix"
    read = found.tables.series(period, grain, ctx.calendar, driver.slice if driver else (), by_weight=is_mix)
    evidence = _evidence(ctx, found, read, told.points[0].evidence.table.headings[0].format)
    names = {"total": _name(found.tables.source.figure), "rest": "all others"}
    if driver:
        name = _slice_name(ctx, driver, told.points[1].evidence.table)
        names |= {"slice": f"{names['total']} of {name}", "weight": f"share of {name}"}
    headings = (each.model_copy(update={"name": names.get(each.name, each.name)}) for each in evidence.table.headings)
    table = evidence.table.model_copy(update={"headings": tuple(headings)})
    # On one axis, a share would lie flat beside a figure of another unit or size.
    lines = chart_for(table, "line")
    draft = evidence.draft.model_copy(update={"chart": "two_axes"} if is_mix and lines and not lines.y[1:] else {})
    return replace(evidence, draft=draft, table=table, periods=(ctx.calendar.name(period),))


def _slice_name(ctx: RunContext, driver: Driver, figures: ResultTable) -> str:
    """By its values if those are texts that a model may see, since only cells are masked and never headings."""
    values = [each for each in driver.where.values() if isinstance(each, str) and each.strip()]
    labels = figures.headings[: figures.names.index("before")]
    is_plain = len(values) == len(driver.where) and not any(each.personal for each in labels)
    if is_plain and ctx.is_open(name := ", ".join(values)):
        return f"“{name}”"
    return f"that {listed([phrase(axis.name) for axis, _ in driver.slice])}"


def _defined(ctx: RunContext, figure: Figure, comparison: Periods | Groups) -> CheckedQuery:
    """The figure with the conditions of its groups, which may ask for rows that are usually left out."""
    select = figure.select
    if isinstance(comparison, Groups) and not figure.whole:
        sides = sides_of(figure, comparison)[not comparison.against :]
        select = figure.rows([each for side in sides for each in side.needs]).select(figure.select.selects[0].copy())
        select = select.where(*(side.condition for side in sides))
    days = dict.fromkeys((START, END, "today"), ctx.today)
    return figure.database.check(sql_of(select, figure.dialect), ctx.rights, days)


def _unit(ctx: RunContext, figure: Figure, defined: CheckedQuery, found: Explanation) -> Heading:
    sample = ResultTable(headings=(Heading(name=figure.name),), rows=((found.before,), (found.after,)))
    stated = {figure.name: figure.format} if figure.states_format or figure.format != "plain" else {}
    currency = ctx.resources.settings.answers.currency
    return with_headings(sample, defined, figure.database, ctx.resources.personal, stated, currency).headings[0]


def _evidence(ctx: RunContext, found: Explanation, read: Read, unit: Format) -> Evidence:
    resources = ctx.resources
    formats: dict[str, Format] = dict.fromkeys(IN_ITS_UNIT, unit) | dict.fromkeys(FRACTIONS, "fraction")
    formats |= {"rows_before": "plain", "rows_after": "plain"}
    formats = {name: formats[name] for name in read.table.names if name in formats}
    currency = resources.settings.answers.currency
    table = with_headings(read.table, read.query, resources.databases[read.query.database], resources.personal, {})
    headings = (
        each.model_copy(update={"format": form, "currency": currency * (form == "money")})
        if (form := formats.get(each.name))
        else each
        for each in table.headings
    )
    table = table.model_copy(update={"headings": tuple(headings)})
    periods = list(dict.fromkeys(side.period for side in found.tables.sides if side.period))
    evidence = replace(
        evidence_of(read.draft.model_copy(update={"formats": formats}), read.query, table),
        metrics=(found.tables.source.figure.name,) * found.tables.source.figure.is_metric,
        periods=tuple(map(ctx.calendar.name, periods)),
        days=frozenset(day for period in periods for day in (period.start, period.last)),
        totals=frozenset(at for at, name in enumerate(table.names) if name in formats),
    )
    return concealing.result(ctx, disclosed(ctx, read.query, read.filters, evidence))


def _name(figure: Figure) -> str:
    if figure.name != "value" and not figure.name.startswith("_col"):
        return phrase(figure.name)
    formula = figure.value().transform(lambda node: exp.var(node.name) if isinstance(node, exp.Column) else node).sql()
    return "the figure" if phrase(formula) == formula else " ".join(dict.fromkeys(phrase(formula).split()))


def _worded(filters: Sequence[Filter]) -> str:
    def told(one: Filter) -> str:
        return f"{one.dimension} {one.operator} {listed([str(each) for each in one.values], 'or')}"

    return listed([told(each) for each in filters]) if filters else "all others"
