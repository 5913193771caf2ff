"""Columns that change as a row gets older, such as a ticket's status. Their newest values look like drivers."""

import numpy as np
from sqlglot import exp

from agent.analysis.drivers.axes import Axis
from agent.analysis.drivers.comparison import Timing, length
from agent.analysis.drivers.contrasts import divide
from agent.analysis.drivers.cube import Floats, Sum
from agent.analysis.drivers.gathering import Gathered
from agent.analysis.drivers.history import read_history
from agent.analysis.drivers.sums import Aggregator
from agent.core.table import Cell

_RARER = 3
"""A value is young if it was this many times rarer in the earlier period."""
_LEAST_PART = 0.005
"""Of the later period's rows. The longer it is, the smaller a part of it is young."""
_MAX_TESTED = 6
_STEPS = 7
_SURE = 3.0


def ageing(aggregator: Aggregator, gathered: Gathered, timing: Timing) -> list[Axis]:
    """Those with values that are found in the newest rows only, where they displace the others and add nothing.

    Only for a sum or a count of a period that has just ended. At most one query.
    """
    source, cube = aggregator.source, gathered.cube
    is_recent = (
        timing.in_days and timing.before < timing.after and source.today - timing.after.end < length(timing.after)
    )
    if aggregator.shape.ratio or not source.is_dated or not is_recent:
        return []
    found: list[tuple[float, Axis, list[Cell]]] = []
    for at, axis in enumerate(gathered.axes):
        [codes], sums = cube.by(at)
        before, after = divide(sums[:, Sum.N], cube.total[:, Sum.N])
        is_young = after > _RARER * before
        if not axis.is_wide and (part := after[is_young].sum()) >= _LEAST_PART:
            found.append((part, axis, [cube.values[at][code] for code in codes[is_young]]))
    young = {axis: values for _, axis, values in sorted(found, key=lambda each: -each[0])[:_MAX_TESTED]}
    if not young:
        return []
    conditions = [exp.or_(*(axis.equals(source.figure, each) for each in values)) for axis, values in young.items()]
    history = read_history(aggregator, timing, [axis.dimension for axis in young], conditions)
    buckets = [each for period in timing.pair for each in history.buckets(period)]
    return [
        axis
        for axis, flags in zip(young, history.flags, strict=True)
        if buckets and _displaces(history.over(buckets, flags), history.over(buckets, ~flags))
    ]


def _displaces(own: Floats, others: Floats) -> bool:
    """Whether the others lost most of what it gained when it set in, in rows and in the figure. By `Sum` and step."""
    part = divide(own[Sum.N], own[Sum.N] + others[Sum.N])
    start = int(np.argmin(np.cumsum(part - part.mean()))) + 1
    steps = min(_STEPS, start, len(part) - start)
    # With days for steps, the same days of the week are compared.
    back = _STEPS if start >= _STEPS else steps
    earlier, later = slice(start - back, start - back + steps), slice(start, start + steps)
    gain = own[:, later].sum(axis=1) - own[:, earlier].sum(axis=1)
    was, now = others[:, earlier].sum(axis=1), others[:, later].sum(axis=1)
    is_sure = (was - now)[Sum.N] > _SURE * np.sqrt((was + now)[Sum.N])
    return bool(is_sure and (divide(was - now, gain)[[Sum.N, Sum.X]] > 0.5).all())
