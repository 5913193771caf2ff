"""Many slices at once, with their sums."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from agent.analysis.drivers.cube import Cube, Floats, Slice

MAX_DEPTH = 3


@dataclass(frozen=True)
class Slices:
    dimensions: NDArray[np.intp]
    """By condition and slice, filled up with -1."""
    codes: NDArray[np.intp]
    sums: Floats

    def __len__(self) -> int:
        return int(self.sums.shape[2])

    def __getitem__(self, at: int | np.intp) -> Slice:
        pairs = zip(self.dimensions[:, at].tolist(), self.codes[:, at].tolist(), strict=True)
        return tuple(sorted(pair for pair in pairs if pair[0] >= 0))

    @property
    def depths(self) -> NDArray[np.intp]:
        depths: NDArray[np.intp] = (self.dimensions >= 0).sum(axis=0)
        return depths


def together(parts: Iterable[Slices]) -> Slices:
    dimensions, codes, sums = zip(*((each.dimensions, each.codes, each.sums) for each in parts), strict=True)
    return Slices(np.concatenate(dimensions, axis=1), np.concatenate(codes, axis=1), np.concatenate(sums, axis=2))


def split(cube: Cube, by: Sequence[int], within: Slice = ()) -> Slices:
    """`cube` holds only the cells `within`."""
    found, sums = cube.by(*by)
    dimensions, codes = np.full((2, MAX_DEPTH, found.shape[1]), -1, dtype=np.intp)
    for at, (dimension, code) in enumerate((*within, *zip(by, found, strict=True))):
        dimensions[at], codes[at] = dimension, code
    return Slices(dimensions, codes, sums)


def narrower(cube: Cube, slice_: Slice = ()) -> list[Slices]:
    """Those with one more condition."""
    inside, used = cube.only(cube.holds(slice_)), dict(slice_)
    return [split(inside, [each], slice_) for each in range(len(cube.values)) if each not in used]
