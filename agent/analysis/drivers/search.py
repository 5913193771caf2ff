"""Finding the slices of up to three dimensions that moved most unlike the rest."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Literal, TypeAlias

import numpy as np

from agent.analysis.drivers.contrasts import Test, deviations, divide, excess, level, rest_of
from agent.analysis.drivers.cube import Cube, Floats, Mask, Slice, Sum
from agent.analysis.drivers.noise import Dispersion, dispersion_of, strength, surprise
from agent.analysis.drivers.slices import MAX_DEPTH, Slices, narrower, split, together

Relation: TypeAlias = Literal["", "narrower", "wider"]

_MAX_DRIVERS = 4
_PAIRED = 10
"""Every pair of this many dimensions is tried. Other slices are reached by narrowing the best ones."""
_BEAM = 24
_LEAST_FIRST, _LEAST_FURTHER, _LEAST_MIX = 0.03, 0.1, 0.2
"""Of the whole change, what a slice must add to be worth telling."""
_CONTRARY = 0.25
"""What the evidence of a slice counts for if it pulls against the change."""
_SPREAD_DEVIATION, _SPREAD_SHARE, _SPREAD_DENSITY = 3.5, 0.05, 0.1
"""A condition is dropped if the rows that it shuts out moved too: this surely, and by this much of what the slice did,
in all and row for row."""
_MOST = 0.5


@dataclass(frozen=True)
class Candidate:
    """A slice that may be a driver, with what is needed to test it again on other periods."""

    slice: Slice
    deviations: Floats
    """By `Test`. Zero for a test whose effect is too small to matter."""
    dispersion: Floats
    cost: float
    """The log of the number of slices like it that there were to choose from."""
    excess: float
    without: tuple[Slice, ...] = ()
    """Slices whose rows were left out of the test."""
    among: Slice = ()
    """The slice whose other rows it was set against. Empty for all rows."""
    relation: Relation = ""
    """To the first candidate, if it overlaps that."""

    @property
    def evidence(self) -> float:
        return float(strength(self.deviations / np.sqrt(self.dispersion)))

    @property
    def surprise(self) -> float:
        return surprise(self.evidence) - self.cost


@dataclass(frozen=True)
class _Field:
    """The cells that are being searched."""

    cube: Cube
    change: float
    """Of the whole figure."""
    expected: float
    least: float = 0

    @cached_property
    def total(self) -> Floats:
        return self.cube.total

    @cached_property
    def shallow(self) -> Slices:
        """Those of one or two conditions."""
        singles = together(narrower(self.cube))
        strongest = np.zeros(len(self.cube.values))
        np.maximum.at(strongest, singles.dimensions[0], strength(self._deviations(singles.sums)))
        paired = np.argsort(-strongest / np.log(np.array(self.cube.breadths) + 2), kind="stable")[:_PAIRED]
        return together([singles, *(split(self.cube, pair) for pair in combinations(paired.tolist(), 2))])

    @cached_property
    def dispersion(self) -> Dispersion:
        return dispersion_of(self.shallow.sums, self._deviations(self.shallow.sums), self.total)

    def only(self, cells: Mask, least: float = 0) -> "_Field":
        return replace(self, cube=self.cube.only(cells), least=least)

    def without(self, slice_: Slice, least: float = 0) -> "_Field":
        return self.only(~self.cube.holds(slice_), least)

    def weight(self, sums: Floats) -> Floats:
        """The part of all that each slice is."""
        by = Sum.W if self.cube.shape.ratio else Sum.GROSS
        return divide(sums[:, by].sum(axis=0), self.total[:, by].sum(axis=0))

    def sums(self, slice_: Slice) -> Floats:
        return np.asarray(self.cube.sums[:, :, self.cube.holds(slice_)].sum(axis=2, keepdims=True))

    def _deviations(self, sums: Floats) -> Floats:
        return deviations(sums, rest_of(sums, self.total), self.cube.shape)

    def _costs(self, slices: Slices) -> Floats:
        choices = np.log([max(math.comb(len(self.cube.values), depth), 1) for depth in range(MAX_DEPTH + 1)])
        return np.asarray(np.log([*self.cube.breadths, 1])[slices.dimensions].sum(axis=0) + choices[slices.depths])

    def _material(self, sums: Floats) -> tuple[Floats, Floats]:
        """The deviations that go with an effect worth telling, and that effect."""
        shape, rest = self.cube.shape, rest_of(sums, self.total)
        found, (mix, rate) = deviations(sums, rest, shape), excess(sums, rest, shape)
        matters = np.abs(rate) >= self.least
        agree = matters & (found * rate > 0)
        if shape.ratio:
            agree[Test.VOLUME] = np.abs(mix) >= max(self.least, _LEAST_MIX * abs(self.change))
        else:
            agree[Test.VOLUME] = matters & (found[Test.VOLUME] * sums[:, Sum.X].sum(axis=0) * rate > 0)
        return found * agree, mix + rate

    def _stood_still(self, sums: Floats) -> Mask:
        """It differs from the rest because they moved, more than because it did."""
        levels = (level(each, self.cube.shape) for each in (sums, rest_of(sums, self.total)))
        pairs = ((before * self.expected, after) for before, after in levels)
        own, others = (divide(np.abs(after - usual), np.abs(after) + np.abs(usual)) for usual, after in pairs)
        return np.asarray(own < others)

    def scores(self, slices: Slices, dispersion: Dispersion) -> Floats:
        found, effect = self._material(slices.sums)
        scaled = found / np.sqrt(dispersion.overall)[:, None]
        evidence, part = strength(scaled), self.weight(slices.sums)
        by_mix = self.cube.shape.ratio & (scaled[Test.VOLUME] ** 2 >= evidence)
        bystander = np.where(by_mix, part > _MOST, self._stood_still(slices.sums))
        evidence *= np.where(bystander, np.clip(1 - part, 0.3, 0.9), 1.0)
        evidence *= np.where(effect * self.change < 0, _CONTRARY, 1.0)
        evidence *= np.minimum(np.abs(effect) / max(abs(self.change), 1e-300), 1) ** 0.5
        return evidence - self._costs(slices)

    def best(self, dispersion: Dispersion) -> Slice:
        found = self.shallow
        for depth in (1, 2) if len(self.cube.values) > _PAIRED else (2,):
            promise = strength(self._deviations(found.sums) / np.sqrt(dispersion.overall)[:, None])
            ranked = np.argsort(self._costs(found) - promise, kind="stable")
            beam = dict.fromkeys(found[at] for at in ranked[found.depths[ranked] == depth][:_BEAM])
            found = together([found, *(part for each in beam for part in narrower(self.cube, each))])
        return found[np.argmax(self.scores(found, dispersion))] if len(found) else ()

    def candidate(self, slice_: Slice, dispersion: Dispersion) -> Candidate:
        sums = self.sums(slice_)
        found, effect = self._material(sums)
        cost = math.log(math.comb(len(self.cube.values), len(slice_)))
        cost += sum(math.log(self.cube.breadths[each]) for each, _ in slice_)
        return Candidate(slice_, found[:, 0], dispersion.at(sums)[:, 0], cost, float(effect[0]))

    def widened(self, slice_: Slice) -> Slice:
        """The plainest slice that the change fills. Where it is densest is only a part of the story."""
        around, options = self.without(slice_), []
        for wider in (each for depth in range(1, len(slice_)) for each in combinations(slice_, depth)):
            outside = self.without(wider)
            if not outside.total.any() or around.candidate(wider, _CHANCE).evidence < _SPREAD_DEVIATION**2:
                continue
            # Both are set against what lies outside the wider one.
            core, rim = self.sums(slice_), around.sums(wider)
            own, theirs = (float(np.sum(excess(each, outside.total, self.cube.shape))) for each in (core, rim))
            if self.cube.shape.ratio:
                own, theirs = (e * float(self.weight(s + outside.total)[0]) for e, s in ((own, core), (theirs, rim)))
            dense = theirs * self.weight(core)[0] / max(self.weight(rim)[0], 1e-300) / (own or 1e-300)
            if theirs / (own or 1e-300) >= _SPREAD_SHARE and dense >= _SPREAD_DENSITY:
                beside = around.candidate(wider, outside.dispersion)
                if beside.evidence >= _SPREAD_DEVIATION**2:
                    options.append((len(wider), theirs / own, wider))
        return self.widened(max(options)[2]) if options else slice_


_CHANCE = Dispersion(np.zeros(1), np.ones((len(Test), 1)))


def search(cube: Cube, expected: float = 1.0, check: Callable[[], object] = lambda: None) -> list[Candidate]:
    """The best slice, then the best of what it leaves, and so on, and last those that overlap the first.

    `expected` is after over before if nothing had happened. `check` raises to stop the search.
    """
    before, after = np.nan_to_num(level(cube.total, cube.shape)[:, 0])
    change = float(after - before)
    whole = field = _Field(cube, change, expected, _LEAST_FIRST * abs(change))
    found: list[Candidate] = []
    while cube.values and len(found) < _MAX_DRIVERS and (slice_ := field.best(field.dispersion)):
        check()
        slice_ = field.widened(slice_)
        # A driver disturbs every slice that it overlaps, so noise is judged on what it leaves.
        rest = field.without(slice_)
        if not rest.total.any():
            break
        candidate = field.candidate(slice_, rest.dispersion)
        if candidate.surprise <= 0:
            break
        found.append(replace(candidate, without=tuple(each.slice for each in found)))
        field = replace(rest, least=_LEAST_FURTHER * max(abs(change), abs(found[0].excess)))
    return found + _overlapping(whole, found[0], field.dispersion) if found else found


def _overlapping(whole: _Field, first: Candidate, dispersion: Dispersion) -> list[Candidate]:
    """Where within the first driver the change is densest, and what around it moved too."""
    cube, found = whole.cube, []
    if len(first.slice) < min(MAX_DEPTH, len(cube.values)):
        parts, within = together(narrower(cube, first.slice)), whole.only(cube.holds(first.slice))
        for at in np.argsort(-whole.scores(parts, dispersion), kind="stable")[:3]:
            overall, against = whole.candidate(parts[at], dispersion), within.candidate(parts[at], dispersion)
            if overall.excess / first.excess >= _MOST and against.excess * first.excess > 0:
                cost = against.cost - first.cost
                found.append(replace(against, excess=overall.excess, cost=cost, among=first.slice, relation="narrower"))
    around = whole.without(first.slice)
    for wider in combinations(first.slice, len(first.slice) - 1) if len(first.slice) > 1 else ():
        beside, overall = around.candidate(wider, dispersion), whole.candidate(wider, dispersion)
        if beside.excess * first.excess > 0:
            cost = math.log(len(first.slice))
            found.append(replace(beside, excess=overall.excess, cost=cost, without=(first.slice,), relation="wider"))
    return [each for each in found if each.surprise > 0]
