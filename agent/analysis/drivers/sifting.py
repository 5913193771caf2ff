"""From candidates to drivers: each is set against its own past, and an account against the other accounts."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from agent.analysis.drivers.axes import Axis
from agent.analysis.drivers.comparison import Timing
from agent.analysis.drivers.contrasts import level
from agent.analysis.drivers.cube import Mask, Slice
from agent.analysis.drivers.gathering import Gathered
from agent.analysis.drivers.history import History, read_history
from agent.analysis.drivers.noise import against_history
from agent.analysis.drivers.reality import Reality
from agent.analysis.drivers.search import Candidate, Relation, likeliest
from agent.analysis.drivers.sums import Aggregator
from agent.analysis.drivers.tables import Where, condition_of
from agent.core.table import Cell

MAX_DRIVERS = 5
_SURE, _SURER = 3.7, 4.4
"""The surprise that a slice needs, beyond the cost of choosing it. The second is for an ordinary change."""
_APART, _FAR_APART, _ALONE = 2.0, 3.5, 12.0
"""How many times the next account's effect one must have: with other evidence, in a notable change, and in any."""
_NOTABLE = 2.0
"""A deviation of the whole figure from its usual change."""
_LARGE, _MOST = 0.25, 0.5


@dataclass(frozen=True)
class Finding:
    where: Where
    relation: Relation = ""
    since: date | None = None
    seasonal: bool = False


def sift(
    aggregator: Aggregator, gathered: Gathered, candidates: list[Candidate], timing: Timing | None, reality: Reality
) -> tuple[list[Finding], list[Finding]]:
    """The drivers, best first, and a large account or slice that is not among them."""
    cube = gathered.cube
    before, after = np.nan_to_num(level(cube.total, cube.shape)[:, 0])
    change = float(after - before)

    def where(slice_: Slice) -> Where:
        return tuple((gathered.axes[dimension], cube.values[dimension][code]) for dimension, code in slice_)

    def is_apart(slice_: Slice) -> bool:
        return all(_stands_apart(gathered, pair) for pair in where(slice_))

    bar = _SURER if reality.verdict in ("usual", "seasonal") else _SURE
    sure = [(each, Finding(where(each.slice))) for each in candidates if is_apart(each.slice)]
    if timing and sure:
        slices = list(dict.fromkeys(one for each, _ in sure for one in (each.core, *each.without)))
        dimensions = [axis.dimension for each in slices for axis, _ in where(each)]
        history = read_history(
            aggregator, timing, dimensions, [condition_of(aggregator.source, where(each)) for each in slices]
        )
        flags = dict(zip(slices, history.flags, strict=True))
        sure = [_over_time(*each, history, flags) for each in sure]
    sure = [pair for pair in sure if pair[0].surprise >= bar]
    drivers = [found for _, found in sure]
    if sure:
        first, taken = sure[0][0], {each.slice for each, _ in sure}
        # Other ways to tell of the first come after the drivers that are of its order, and before the small ones.
        at = sum(each.excess / first.excess >= _MOST for each, _ in sure)
        drivers[at:at] = [
            Finding(where(one), how) for one, how in first.overlapping() if one not in taken and is_apart(one)
        ]
    drivers, large = _with_accounts(gathered, drivers[:MAX_DRIVERS], change, max(abs(before), abs(after)), reality)
    # Beside a slice that holds most rows, the rest are too few to make it sure. It is still where to look first.
    if not (drivers or large) and reality.verdict == "unusual" and (lead := likeliest(cube, reality.expected)):
        large = [Finding(where(lead.slice))] * (lead.surprise >= _SURER and is_apart(lead.slice))
    return drivers, large


def _over_time(one: Candidate, found: Finding, history: History, flags: dict[Slice, Mask]) -> tuple[Candidate, Finding]:
    field = np.ones_like(flags[one.core])
    for each in one.without:
        field &= ~flags[each]
    inside, rest = field & flags[one.core], field & ~flags[one.core]
    best = int(np.argmax(one.deviations**2 / one.dispersion))
    then = history.year_ago(inside, rest)
    seasonal = then is not None and then[best] / one.deviations[best] >= _MOST
    found = replace(found, since=history.since(inside, rest, one.deviations != 0), seasonal=bool(seasonal))
    # Either period may be the odd one. If it is the later, a longer baseline tells more, and if not, less.
    if (longer := history.at_length(inside, rest)) is not None:
        one = replace(one, deviations=(one.deviations + longer) / 2 * (one.deviations != 0))
    if (past := history.past(inside, rest)) is None:
        return one, found
    deviations = against_history(one.deviations, one.dispersion, past)
    return replace(one, deviations=deviations, dispersion=np.ones_like(deviations)), found


def _stands_apart(gathered: Gathered, pair: tuple[Axis, Cell]) -> bool:
    """Accounts come and go in bursts, so one counts only if it moved far more than those near the top usually do."""
    axis, value = pair
    effects = {each.value: abs(each.effect) for each in gathered.movers.get(axis, ())}
    usual = sorted(effects.values())[len(effects) // 2] if effects else 0
    return not axis.is_entity or effects.get(value, 0) >= _APART * usual


def _with_accounts(
    gathered: Gathered, drivers: list[Finding], change: float, size: float, reality: Reality
) -> tuple[list[Finding], list[Finding]]:
    """One huge row passes no test of chance, since it is one row. It is a driver if it dwarfs all others."""
    named = {pair for each in drivers for pair in each.where}
    tops = [
        (movers[0].effect / change, abs(movers[0].effect / movers[1].effect), ((axis, movers[0].value),))
        for axis, movers in gathered.movers.items()
        if axis.is_entity and len(movers) > 1 and change
    ]
    # Of an order and the account that placed it, the account is the one to name.
    top = max(tops, key=lambda each: round(each[0], 1) + bool(each[2][0][0].labels) / 5, default=None)
    if top is None or top[0] < _LARGE or top[1] < 1.5 or any(axis.is_entity for axis, _ in named):
        return drivers, []
    share, lead, where = top
    is_notable = abs(reality.deviation) >= _NOTABLE or abs(share * change) >= size / 3
    if not drivers and share >= _MOST and lead >= (_FAR_APART if is_notable else _ALONE):
        return [Finding(where)], []
    return drivers, [Finding(where)]
