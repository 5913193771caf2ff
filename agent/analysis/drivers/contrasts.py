"""How differently a slice moved from all the rest, in standard deviations and in the figure's own unit.

A slice is always set against the rest, so season, trend and the periods' lengths cancel, and size alone is nothing.
Every function takes sums by side, `Sum` and slice.
"""

from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from agent.analysis.drivers.cube import Cube, Floats, Shape, Sum

_PRIOR_ROWS = 2
"""A slice's spread is taken as if it had this many more rows of the usual kind, since a few rows say little."""
_LEAST_SPREAD = 1e-6


class Test(IntEnum):
    VOLUME = 0
    """The number of rows, or a ratio's denominator."""
    SIZE = 1
    """The typical row, whatever the largest ones did."""
    FIGURE = 2


class Effects(NamedTuple):
    """What a slice adds to the change of a ratio. With the rest's own `rate`, they make up the whole of it."""

    mix: Floats
    rate: Floats


def divide(top: Floats, bottom: Floats, otherwise: Floats | float = 0.0) -> Floats:
    with np.errstate(all="ignore"):
        quotient = top / bottom
    return np.where(np.isfinite(quotient), quotient, otherwise)


def rest_of(inside: Floats, total: Floats) -> Floats:
    """Without the crumbs that subtraction leaves."""
    rest = total - inside
    return np.where(np.abs(rest) > 1e-11 * np.abs(total), rest, 0.0)


def level(sums: Floats, shape: Shape) -> Floats:
    """The figure, by side. NaN where a ratio has no rows."""
    return divide(sums[:, Sum.X], sums[:, Sum.W], np.nan) if shape.ratio else sums[:, Sum.X]


def adjusted(cube: Cube) -> Cube:
    """With each row's size taken from what is usual for its values, so that differences that last are no noise."""
    if not cube.shape.sizes:
        return cube
    rows, left = cube.sums[:, [Sum.N, Sum.U]].sum(axis=0)
    usual = np.zeros_like(rows)
    for codes in (*cube.codes, *cube.codes):
        usual += (np.bincount(codes, left - rows * usual) / (np.bincount(codes, rows) + _PRIOR_ROWS))[codes]
    sums = cube.sums.copy()
    sums[:, Sum.UU] += usual * (usual * sums[:, Sum.N] - 2 * sums[:, Sum.U])
    sums[:, Sum.U] -= usual * sums[:, Sum.N]
    return replace(cube, sums=sums)


def deviations(inside: Floats, rest: Floats, shape: Shape) -> Floats:
    """By `Test` and slice. Each is about standard normal if rows fall on either side by chance."""
    found = np.zeros((len(Test), inside.shape[2]))
    if shape.sizes:
        found[Test.SIZE] = _sizes(inside, rest)
    if not shape.ratio:
        found[Test.VOLUME] = _counts(inside[:, Sum.N], rest[:, Sum.N])
        if shape.sizes:
            found[Test.FIGURE] = _amounts(inside, rest, Sum.X, Sum.XX, Sum.GROSS)
    elif shape.events:
        found[Test.VOLUME] = _counts(inside[:, Sum.W], rest[:, Sum.W])
        found[Test.FIGURE] = _events(inside, rest)
    else:
        found[Test.VOLUME] = _amounts(inside, rest, Sum.W, Sum.WW, Sum.W)
        found[Test.FIGURE] = _means(inside, rest)
    return found


def effects(inside: Floats, rest: Floats) -> Effects:
    weights = divide(inside[:, Sum.W], inside[:, Sum.W] + rest[:, Sum.W])
    own, others = _rates(inside), _rates(rest)
    return Effects(
        mix=(weights[1] - weights[0]) * (own - others).mean(axis=0), rate=weights.mean(axis=0) * (own[1] - own[0])
    )


def excess(inside: Floats, rest: Floats, shape: Shape) -> Effects:
    """What the slice adds to the change beyond moving as the rest did. A sum's is all `rate`."""
    if not shape.ratio:
        growth = divide(rest[1, Sum.GROSS], rest[0, Sum.GROSS], 1.0)
        beyond = inside[1, Sum.X] - inside[0, Sum.X] * growth
        return Effects(np.zeros_like(beyond), beyond)
    weight = divide(inside[:, Sum.W], inside[:, Sum.W] + rest[:, Sum.W]).mean(axis=0)
    own, others = _rates(inside), _rates(rest)
    flipped = shape.events and _is_common(inside + rest)
    if flipped:
        own, others = 1 - own, 1 - others
    beyond = own[1] - _following(own[0], others)
    return Effects(effects(inside, rest).mix, weight * (-beyond if flipped else beyond))


def _rates(sums: Floats) -> Floats:
    """A side with no rows takes the other's rate, so that what appears or vanishes is all mix."""
    pooled = divide(sums[:, Sum.X].sum(axis=0), sums[:, Sum.W].sum(axis=0))
    return divide(sums[:, Sum.X], sums[:, Sum.W], pooled)


def _following(before: Floats, others: Floats) -> Floats:
    """Where a rate would be had it moved with the others: in proportion, unless they are near or across zero."""
    growth = divide(others[1], others[0])
    in_proportion = (growth > 0.1) & (growth < 10) & (before * others[0] > 0)
    return np.where(in_proportion, before * growth, before + others[1] - others[0])


def _is_common(total: Floats) -> bool:
    return bool(total[:, Sum.X].sum() > total[:, Sum.W].sum() / 2)


def _events(inside: Floats, rest: Floats) -> Floats:
    """By the odds of the rarer outcome, so that a rate of success and its rate of failure have the same drivers."""
    flipped = _is_common(inside + rest)
    own, others = (
        np.clip(each[:, Sum.W] - each[:, Sum.X] if flipped else each[:, Sum.X], 0, each[:, Sum.W])
        for each in (inside, rest)
    )
    misses, theirs = inside[:, Sum.W] - own + 0.5, rest[:, Sum.W] - others + 0.5
    found = _counts(own, others, misses[1] / misses[0], theirs[1] / theirs[0])
    # The other outcome varies too, which `_counts` does not know of.
    found *= np.sqrt(misses.sum(axis=0) / (misses + own).sum(axis=0))
    has_rows = (inside[:, Sum.W] > 0).all(axis=0) & (rest[:, Sum.W] > 0).all(axis=0)
    return np.where(has_rows, -found if flipped else found, 0.0)


def _counts(own: Floats, others: Floats, exposure: Floats | float = 1.0, theirs: Floats | float = 1.0) -> Floats:
    """The signed root of the likelihood ratio against one growth for both. An exposure is after over before."""
    mine, rest, after = own.sum(axis=0), others.sum(axis=0), own[1] + others[1]
    a = exposure * theirs * (mine + rest - after)
    b = exposure * (mine - after) + theirs * (rest - after)
    growth = divide(2 * after, b + np.sqrt(np.maximum(b * b + 4 * a * after, 0)))
    deviance = np.zeros_like(mine)
    for counts, odds in ((own, growth * exposure), (others, growth * theirs)):
        expected = counts.sum(axis=0) * np.array([np.ones_like(odds), odds]) / (1 + odds)
        deviance += 2 * (counts * np.log(np.maximum(divide(counts, expected, 1.0), 1e-300))).sum(axis=0)
    sign = np.sign(own[1] - growth * exposure * own[0])
    return np.where((growth > 0) & (a > 0), sign * np.sqrt(np.maximum(deviance, 0)), 0.0)


def _amounts(inside: Floats, rest: Floats, amount: Sum, squares: Sum, gross: Sum) -> Floats:
    """Scaled by the slice's own squares, so that one huge row counts as one row, however heavy the tail."""
    total = inside + rest
    later = divide(total[1, gross], total[:, gross].sum(axis=0))
    part = divide(inside[:, gross].sum(axis=0), total[:, gross].sum(axis=0))
    beyond = (1 - later) * inside[1, amount] - later * inside[0, amount]

    def variance(sums: Floats) -> Floats:
        pooled = later * (1 - later) * sums[:, squares].sum(axis=0)
        return np.asarray(np.maximum(pooled, (1 - later) ** 2 * sums[1, squares] + later**2 * sums[0, squares]))

    return divide(beyond, np.sqrt(np.maximum((1 - part) ** 2 * variance(inside) + part**2 * variance(rest), 0)))


def _sizes(inside: Floats, rest: Floats) -> Floats:
    """A difference in differences of the typical row, by Student's t."""
    rows, others = inside[:, Sum.N], rest[:, Sum.N]
    own, theirs = divide(inside[:, Sum.U], rows), divide(rest[:, Sum.U], others)
    spread = np.maximum(inside[:, Sum.UU] - own**2 * rows, 0).sum(axis=0)
    usual = divide(np.maximum(rest[:, Sum.UU] - theirs**2 * others, 0).sum(axis=0), others.sum(axis=0))
    usual = np.maximum(usual, _LEAST_SPREAD)
    freedom = np.maximum(rows.sum(axis=0) - 2, 0) + _PRIOR_ROWS
    variance = divide((spread + _PRIOR_ROWS * usual) / freedom, rows, np.inf) + divide(usual, others, np.inf)
    return as_normal((own[1] - own[0] - theirs[1] + theirs[0]) / np.sqrt(variance.sum(axis=0)), freedom)


def as_normal(t: Floats, freedom: Floats) -> Floats:
    """The standard normal deviation that is about as rare as Student's t."""
    return np.asarray(np.sign(t) * np.sqrt((freedom - 0.5) * np.log1p(t**2 / freedom)))


def _means(inside: Floats, rest: Floats) -> Floats:
    """A difference in differences of x over w."""
    x, w = Sum.X, Sum.W

    def spread(sums: Floats) -> Floats:
        mean = divide(sums[:, x].sum(axis=0), sums[:, w].sum(axis=0))
        return np.maximum(
            sums[:, Sum.XX] - 2 * mean * sums[:, Sum.XW] + mean**2 * sums[:, Sum.WW], 1e-12 * sums[:, Sum.XX]
        )

    total = inside + rest
    usual = divide(spread(total).sum(axis=0), total[:, Sum.N].sum(axis=0))

    def variance(sums: Floats) -> Floats:
        rows, own = sums[:, Sum.N], spread(sums)
        pooled = (own.sum(axis=0) + _PRIOR_ROWS * usual) / (rows.sum(axis=0) + _PRIOR_ROWS)
        return np.asarray(divide(np.maximum(own, pooled * rows), sums[:, w] ** 2, np.inf).sum(axis=0))

    own, others = divide(inside[:, x], inside[:, w]), divide(rest[:, x], rest[:, w])
    expected = _following(own[0], others)
    leverage = np.where(expected == own[0] + others[1] - others[0], 1.0, divide(own[0], others[0], 1.0) ** 2)
    return divide(own[1] - expected, np.sqrt(variance(inside) + np.maximum(leverage, 1e-6) * variance(rest)))
