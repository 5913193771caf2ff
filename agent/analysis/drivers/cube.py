"""Sums for each combination of values, on the two sides of a comparison. The search sees nothing else of the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from agent.core.table import Cell

Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Slice: TypeAlias = tuple[tuple[int, int], ...]
"""Dimensions by their position, each with the code of one value."""

POOLED = 0
"""The code for all the values of a dimension that were not read one by one."""


class Sum(IntEnum):
    """Each row adds `x` to the figure's numerator, and `w` to its denominator if it has one."""

    N = 0
    """The rows that add anything."""
    X = 1
    XX = 2
    W = 3
    WW = 4
    XW = 5
    U = 6
    """Of `x` squeezed into -1 to 1, so that no one row weighs much."""
    UU = 7
    GROSS = 8
    """Of `x` without its sign."""


@dataclass(frozen=True)
class Shape:
    """What kind of figure the sums make, which decides the tests."""

    ratio: bool = False
    sizes: bool = False
    """Each row is one thing, and they differ in size."""
    events: bool = False
    """A ratio of counts, such as failures out of attempts."""

    @property
    def sums(self) -> tuple[Sum, ...]:
        """Those that its tests read."""
        if self.events:
            return Sum.N, Sum.X, Sum.W
        own = (Sum.XX, Sum.W, Sum.WW, Sum.XW) if self.ratio else (Sum.GROSS, Sum.XX) if self.sizes else (Sum.GROSS,)
        return Sum.N, Sum.X, *own, *((Sum.U, Sum.UU) if self.sizes else ())


@dataclass(frozen=True)
class Cube:
    shape: Shape
    values: Sequence[Sequence[Cell]]
    """By dimension, the value that each code stands for. The first is a filler for `POOLED`."""
    cardinalities: Sequence[int]
    """By dimension, how many values it has, the pooled ones included."""
    codes: NDArray[np.intp]
    """By dimension and cell."""
    sums: Floats
    """By side, `Sum` and cell."""

    @property
    def total(self) -> Floats:
        """As a single cell."""
        return np.asarray(self.sums.sum(axis=2, keepdims=True))

    def holds(self, slice_: Slice) -> Mask:
        inside = np.ones(self.sums.shape[2], dtype=bool)
        for dimension, code in slice_:
            inside &= self.codes[dimension] == code
        return inside

    def only(self, cells: Mask) -> "Cube":
        return replace(self, codes=self.codes.compress(cells, axis=1), sums=self.sums.compress(cells, axis=2))

    def by(self, *dimensions: int) -> tuple[NDArray[np.intp], Floats]:
        """The combinations that occur, by dimension and combination, and the sums of each."""
        sizes = [len(self.values[each]) for each in dimensions]
        keys = np.ravel_multi_index(tuple(self.codes[each] for each in dimensions), sizes)
        if np.prod(sizes) > 4 * len(keys):
            found, keys = np.unique(keys, return_inverse=True)
        else:
            occurs = np.bincount(keys) > 0
            found, keys = np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[keys]
        sums = np.zeros((2, len(Sum), len(found)))
        for side, each in product((0, 1), self.shape.sums):
            sums[side, each] = np.bincount(keys, self.sums[side, each], len(found))
        codes = np.array(np.unravel_index(found, sizes))
        named = (codes != POOLED).all(axis=0)
        return codes[:, named], sums[:, :, named]


def cube_of(shape: Shape, keys: Sequence[Sequence[Cell]], sides: Sequence[int], sums: Floats) -> Cube:
    """From a grouped result: `keys` by dimension and row, and `sums` by `Sum` and row."""
    values, codes = [], np.zeros((len(keys), len(sides)), dtype=np.intp)
    for at, column in enumerate(keys):
        known = {value: code for code, value in enumerate(sorted(set(column), key=repr), start=1)}
        codes[at] = [known[value] for value in column]
        values.append([None, *known])
    both = np.array([sums * (np.array(sides) == side) for side in (0, 1)], dtype=float)
    return Cube(shape, values, [len(each) - 1 for each in values], codes, both)
