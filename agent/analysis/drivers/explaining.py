"""From a figure and a comparison to an explanation, in a bounded number of queries."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sqlglot import exp

from agent.analysis.drivers.ageing import ageing
from agent.analysis.drivers.axes import Axis, Naming
from agent.analysis.drivers.comparison import Groups, Periods, Timing
from agent.analysis.drivers.cube import Floats, Sum
from agent.analysis.drivers.explanation import Driver, Explanation
from agent.analysis.drivers.gathering import Gathered, gather
from agent.analysis.drivers.history import read_history
from agent.analysis.drivers.reality import Reality, judge, length_matters, like_for_like, unlike
from agent.analysis.drivers.search import search
from agent.analysis.drivers.sifting import Finding, sift
from agent.analysis.drivers.source import Side, Source
from agent.analysis.drivers.stored_times import with_stored_times
from agent.analysis.drivers.survey import Survey, survey
from agent.analysis.drivers.tables import Tables
from agent.calendar.calendar import Calendar
from agent.calendar.wording import period_name
from agent.core.budget import Budget
from agent.core.errors import BadQuery
from agent.metrics.conditions import condition
from agent.metrics.figure import Figure
from agent.metrics.request import Filter
from agent.text.lists import listed

_MOST = 0.5
"""A change of which one account holds this much is no season."""
_AGEING = "I did not count {} as a cause: recent rows seem to differ there only because they are new."
_DISTINCT = "One thing can be counted in several slices, so their shares need not add up to the whole change."
_QUANTILE = (
    "A median or percentile is no sum of parts, so a share is how much of the change goes when the slice is left out."
)


def explain(
    figure: Figure,
    comparison: Periods | Groups,
    by: Sequence[str] = (),
    *,
    budget: Budget,
    calendar: Calendar,
    naming: Naming,
    include: Sequence[str] = (),
) -> Explanation:
    """Raises BadQuery, Refused, QueryTimeout, BudgetSpent or Cancelled."""
    if figure.whole:
        raise BadQuery(f"There is no telling what drove {figure.name}: {figure.whole}.")
    source = Source(figure, budget, calendar.today, calendar.zone, tuple(include))
    if comparison.during:
        source = with_stored_times(source)
        figure = source.figure
    chosen = list(dict.fromkeys(map(figure.dimension, by)))
    timing, reality, per_day = None, Reality(), False
    if isinstance(comparison, Periods):
        timing = Timing.of(comparison.during, comparison.against)
        if timing.before == timing.after:
            raise BadQuery(f"Both periods are {period_name(timing.after)}. Give two that differ.")
        sides = Side(timing.before), Side(timing.after)
    else:
        sides = sides_of(figure, comparison)
    found = survey(source, sides, chosen, naming)
    notes = list(figure.notes if sides[1].period else ())
    if timing:
        history = read_history(found.aggregator, timing)
        timing, cut = like_for_like(source, history)
        if timing != history.timing:
            history, sides = read_history(found.aggregator, timing), (Side(timing.before), Side(timing.after))
        total, reality = history.of([timing.pair]), judge(source, history)
        notes += [*cut, *unlike(source, history)]
        per_day = length_matters(source, history)
    else:
        total = _total(found, sides)
    tables = Tables(source, sides)
    if empty := _empty(total, timing):
        return Explanation(tables, timing, tables.overall(()), Reality(), notes=(*notes, empty), has_rows=False)
    stretch = timing.stretch if timing and source.is_dated else 1.0
    if not timing and not found.aggregator.shape.ratio:
        reality = replace(reality, expected=float(total[1, Sum.N, 0] / total[0, Sum.N, 0]))
    gathered = gather(found, sides, total, stretch)
    method = []
    if not timing and not chosen:
        gathered = gathered.without(_describing(gathered, sides[1]))
    if timing and not chosen and (aged := ageing(found.aggregator, gathered, timing)):
        gathered = gathered.without(aged)
        method.append(_AGEING.format(listed([each.name for each in aged])))
    candidates = search(gathered.cube, reality.expected, budget.seconds_left)
    drivers, large = sift(found.aggregator, gathered, candidates, timing, reality)

    def measured(one: Finding) -> Driver:
        return Driver(one.where, tables.driver(one.where), one.relation, one.since, one.seasonal)

    told = tuple(map(measured, (*drivers, *large)))
    if reality.verdict == "seasonal" and any(each.is_entity and (each.share or 0) >= _MOST for each in told):
        reality = replace(reality, verdict="unusual")
    notes += figure.join_notes([axis.dimension for each in drivers for axis, _ in each.where])
    notes += [_DISTINCT] * (source.measure.distinct and bool(drivers))
    notes += [_QUANTILE] * (source.measure.kind == "quantile" and bool(drivers))
    if found.left_out:
        method.append(f"There was no room to search {listed(found.left_out)}. Name a dimension to have it searched.")
    return Explanation(
        tables,
        timing,
        tables.overall([each.where for each in drivers if not each.relation], per_day=per_day),
        reality,
        told[: len(drivers)],
        told[len(drivers) :],
        tuple(dict.fromkeys(each.name for each in gathered.searched)),
        tuple(notes),
        surveyed=found.draft,
        method=tuple(method),
    )


def sides_of(figure: Figure, groups: Groups) -> tuple[Side, Side]:
    if not groups.group:
        raise BadQuery("Say which rows are the group.")
    if groups.during is None and (figure.takes_period or figure.over_time == "last"):
        raise BadQuery(f"{figure.name} is a figure for a period, so give one, such as “last month”.")

    def side(filters: Sequence[Filter]) -> Side:
        needs = tuple(figure.dimension(each.dimension) for each in filters)
        tests = (condition(figure.column(one), one.kind, each) for one, each in zip(needs, filters, strict=True))
        return Side(groups.during.dates if groups.during else None, exp.and_(*tests), needs)

    group = side(groups.group)
    assert group.condition is not None
    others = group._replace(condition=exp.case().when(group.condition, "1").else_("0").eq(0))
    return side(groups.against) if groups.against else others, group


def _describing(gathered: Gathered, group: Side) -> list[Axis]:
    """Those that only describe the group, as a branch's region does: of its table, with one value in it."""
    tables = {each.alias for each in group.needs}
    return [
        axis
        for at, axis in enumerate(gathered.axes)
        if axis.dimension.alias in tables and np.count_nonzero(gathered.cube.by(at)[1][1, Sum.N]) == 1
    ]


def _total(found: Survey, sides: Sequence[Side]) -> Floats:
    grouped = found.aggregator.grouped(sides)
    total = np.zeros((2, len(Sum), 1))
    total[grouped.sides, :, 0] = grouped.sums.T
    return total


def _empty(total: Floats, timing: Timing | None) -> str:
    names = map(period_name, timing.pair) if timing else ("the rows that it is set against", "the group")
    empty = [name for name, rows in zip(names, total[:, Sum.N, 0], strict=True) if not rows]
    cause = " The data may not reach that far, or the figure's own SQL may leave those dates out." * bool(timing)
    return f"There is nothing to count for {' or for '.join(empty)}, so no slices can be compared.{cause}" * bool(empty)
