"""Finding the slices of up to three dimensions that moved most unlike the rest."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, islice
from typing import Literal, TypeAlias

import numpy as np

from agent.analysis.drivers.contrasts import Test, deviations, divide, excess, level, rest_of
from agent.analysis.drivers.cube import Cube, Floats, Mask, Slice, Sum
from agent.analysis.drivers.noise import Dispersion, dispersion_of, strength, surprise
from agent.analysis.drivers.slices import MAX_DEPTH, Slices, narrower, split, together

Relation: TypeAlias = Literal["", "narrower", "wider", "rival"]

_MAX_DRIVERS = 4
_PAIRED = 10
"""Every pair of this many dimensions is tried. Other slices are reached by narrowing the best ones."""
_BEAM = 24
_LEAST_FIRST, _LEAST_FURTHER, _LEAST_MIX = 0.03, 0.1, 0.2
"""Of the whole change, what a slice must add to be worth telling."""
_CONTRARY = 0.25
"""What the evidence of a slice counts for if it pulls against the change."""
_SPREAD_DEVIATION, _SPREAD_SHARE, _SPREAD_DENSITY = 3.0, 0.01, 0.05
"""A condition is dropped if the rows that it shuts out moved too: this surely, and by this much of what the slice did,
in all and row for row."""
_MOST, _NEARLY_ALL = 0.5, 0.9
_RIVAL = 0.65
"""Of the first driver's evidence."""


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
        return dispersion_of(self.shallow.sums, self._deviations(self.shallow.sums), self.total, self.cube.shape)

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

    @cached_property
    def leading(self) -> list[Slice]:
        """The best first."""
        found, dispersion = self.shallow, self.dispersion
        for depth in (1, 2) if len(self.cube.values) > _PAIRED else (2,):
            promise = strength(self._deviations(found.sums) / np.sqrt(dispersion.overall)[:, None])
            ranked = np.argsort(self._costs(found) - promise, kind="stable")
            beam = dict.fromkeys(found[at] for at in ranked[found.depths[ranked] == depth][:_BEAM])
            found = together([found, *(part for each in beam for part in narrower(self.cube, each))])
        return list(
            dict.fromkeys(found[at] for at in np.argsort(-self.scores(found, dispersion), kind="stable")[:_BEAM])
        )

    def rivals(self, first: Candidate) -> Iterator[Candidate]:
        """Other descriptions of much the same change, which fit it nearly as well."""
        own, seen = self.cube.holds(first.slice), {self.cube.holds(first.slice).tobytes()}
        least = _RIVAL * self.candidate(first.slice, _CHANCE).evidence
        for slice_ in self.leading:
            cells, one = self.cube.holds(slice_), self.candidate(slice_, _CHANCE)
            if cells.tobytes() in seen or one.evidence < least or not (own & cells).any() or not (cells & ~own).any():
                continue
            seen.add(cells.tobytes())
            shared = float(self._material(self.cube.only(own & cells).total)[1][0])
            if min(shared / one.excess, shared / first.excess) >= _MOST:
                yield replace(one, dispersion=first.dispersion, relation="rival")

    def candidate(self, slice_: Slice, dispersion: Dispersion) -> Candidate:
        sums = self.sums(slice_)
        found, effect = self._material(sums)
        cost = math.log(math.comb(len(self.cube.values), len(slice_)))
        cost += sum(math.log(self.cube.breadths[each]) for each, _ in slice_)
        return Candidate(slice_, found[:, 0], dispersion.at(sums)[:, 0], cost, float(effect[0]))

    def _spread(self, core: Slice, wider: Slice) -> float:
        """What the rest of the wider slice adds to the change, over what its core adds. 0 if it hardly moved."""
        around = self.without(core)
        if around.candidate(wider, _CHANCE).evidence < _SPREAD_DEVIATION**2:
            return 0
        outside, parts = self.without(wider), (self.sums(core), around.sums(wider))
        if not outside.total.any():
            return 0
        effects = [float(np.sum(excess(each, outside.total, self.cube.shape))) for each in parts]
        if self.cube.shape.ratio:
            effects = [one * self.weight(part + outside.total)[0] for one, part in zip(effects, parts, strict=True)]
        share = effects[1] / effects[0] if effects[0] else 0
        if share * self.weight(parts[0])[0] < _SPREAD_DENSITY * self.weight(parts[1])[0]:
            return 0
        return share if around.candidate(wider, outside.dispersion).evidence >= _SPREAD_DEVIATION**2 else 0

    def widened(self, slice_: Slice) -> Slice:
        """The plainest slice that the change fills. Where it is densest is only a part of the story."""
        for depth in range(len(slice_) - 1, 0, -1):
            share, wider = max((self._spread(slice_, each), each) for each in combinations(slice_, depth))
            if share > _SPREAD_SHARE:
                return self.widened(wider)
        return slice_

    def densest(self, slice_: Slice, dispersion: Dispersion) -> Iterator[Candidate]:
        """Its parts that hold most of what it did, each as tested against the slice's other rows."""
        if len(slice_) >= min(MAX_DEPTH, len(self.cube.values)):
            return
        parts, within = together(narrower(self.cube, slice_)), self.only(self.cube.holds(slice_))
        whole = self.candidate(slice_, dispersion)
        for at in np.argsort(-self.scores(parts, dispersion), kind="stable")[:3]:
            overall, against = self.candidate(parts[at], dispersion), within.candidate(parts[at], dispersion)
            if overall.excess * whole.excess >= _MOST * whole.excess**2 and against.excess * whole.excess > 0:
                cost = math.log(len(parts)) + 1
                yield replace(against, excess=overall.excess, cost=cost, among=slice_, relation="narrower")

    def narrowed(self, slice_: Slice) -> Slice:
        """Without the part of it that did not move."""
        whole = self.candidate(slice_, _CHANCE).excess
        for part in self.densest(slice_, _CHANCE):
            holds_all = abs(part.excess) >= _NEARLY_ALL * abs(whole)
            if (
                holds_all
                and part.evidence >= _SPREAD_DEVIATION**2
                and self._spread(part.slice, slice_) <= _SPREAD_SHARE
            ):
                return self.narrowed(part.slice)
        return slice_


_CHANCE = Dispersion(np.zeros(1), np.ones((len(Test), 1)))


def search(cube: Cube, expected: float = 1.0, check: Callable[[], object] = lambda: None) -> list[Candidate]:
    """The best slice, then the best of what it leaves, and so on, and last those that overlap the first.

    `expected` is after over before if nothing had happened. `check` raises to stop the search.
    """
    before, after = np.nan_to_num(level(cube.total, cube.shape)[:, 0])
    change = float(after - before)
    fields = [_Field(cube, change, expected, _LEAST_FIRST * abs(change))]
    slices: list[Slice] = []
    while cube.values and len(slices) < _MAX_DRIVERS and (field := fields[-1]).leading:
        check()
        slice_ = field.narrowed(field.widened(field.leading[0]))
        rest, best = field.without(slice_), field.candidate(slice_, field.dispersion.at_most(_CHANCE))
        if not rest.total.any() or best.surprise <= 0:
            break
        least = field.least if slices else _LEAST_FURTHER * max(abs(change), abs(best.excess))
        slices.append(slice_)
        fields.append(replace(rest, least=least))
    found = []
    for at, slice_ in enumerate(slices):
        # A driver disturbs every slice that it overlaps, so noise is judged on what it and the next one leave.
        dispersion = fields[at + 1].dispersion.at_most(fields[min(at + 2, len(slices))].dispersion)
        if (one := fields[at].candidate(slice_, dispersion)).surprise > 0:
            found.append((replace(one, without=tuple(slices[:at])), at))
    if not found:
        return []
    found.sort(key=lambda each: -importance(each[0], change))
    first, at = found[0]
    overlapping = _overlapping(fields[at], first, fields[-1].dispersion)
    return [*(one for one, _ in found), *(replace(one, without=(*first.without, *one.without)) for one in overlapping)]


def importance(one: Candidate, change: float) -> float:
    return abs(one.excess) * (_CONTRARY if one.excess * change < 0 else 1)


def _overlapping(whole: _Field, first: Candidate, dispersion: Dispersion) -> list[Candidate]:
    """Where within the first driver the change is densest, and what around it moved too."""
    found = list(whole.densest(first.slice, dispersion))
    around = whole.without(first.slice)
    for wider in combinations(first.slice, len(first.slice) - 1) if len(first.slice) > 1 else ():
        beside, overall = around.candidate(wider, dispersion), whole.candidate(wider, dispersion)
        if beside.excess * first.excess > 0:
            cost = math.log(len(first.slice))
            found.append(replace(beside, excess=overall.excess, cost=cost, without=(first.slice,), relation="wider"))
    found += islice(whole.rivals(first), 2)
    return [each for each in found if each.surprise > 0]
