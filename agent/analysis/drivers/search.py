"""Finding the slices of up to three dimensions that moved most unlike the rest."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Literal, TypeAlias

import numpy as np

from agent.analysis.drivers.contrasts import Test, adjusted, deviations, divide, excess, level, rest_of
from agent.analysis.drivers.cube import Cube, Floats, Mask, Slice, Sum
from agent.analysis.drivers.noise import Dispersion, dispersion_of, strength, surprise
from agent.analysis.drivers.slices import MAX_DEPTH, Slices, narrower, split, together
from agent.core.caching import cached_property

Relation: TypeAlias = Literal["", "narrower", "wider", "rival"]

_MAX_DRIVERS = 4
_PAIRED = 10
"""Every pair of this many dimensions is tried. Other slices are reached by narrowing the best ones."""
_BEAM = 24
_LEAST_FIRST, _LEAST_FURTHER, _LEAST_MIX = 0.03, 0.1, 0.2
"""Of the whole change, what a slice must add to be worth telling."""
_CONTRARY = 0.25
"""What the evidence of a slice counts for if it pulls against the change."""
_DWARFS = 3
"""Beside a slice that adds this many times as much, the whole has hardly changed, and its direction says nothing."""
_SPREAD_DEVIATION, _SPREAD_SHARE, _SPREAD_DENSITY = 3.0, 0.01, 0.05
"""A condition is dropped if the rows that it shuts out moved too: this surely, and by this much of what the slice did,
in all and row for row."""
_MOST, _BULK, _NEARLY_ALL = 0.5, 0.8, 0.9
_CLEAR = 2.0
"""The log of the likelihood ratio, less the cost of choosing, from which a slice is taken for more than noise."""
_AMPLE = 20.0
"""A surprise that needs no help from a denser part."""
_FAR_BETTER = 1.5
_LEANS = 2.0
"""A deviation or a surprise that is enough for another way to tell of a change that is itself sure."""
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
    core: Slice = ()
    """The rows that the deviations are of. A slice that was widened may be surest where the change is densest."""
    overlapping: Callable[[], list[tuple[Slice, Relation]]] = list
    """Finds other ways to tell of the same change."""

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
    by_size: bool = True
    """A slice ranks higher for holding more of the change."""

    @cached_property
    def total(self) -> Floats:
        return self.cube.total

    @cached_property
    def shallow(self) -> Slices:
        """Those of one or two conditions."""
        singles = together(narrower(self.cube))
        strongest = np.zeros(len(self.cube.values))
        np.maximum.at(strongest, singles.dimensions[0], strength(self._deviations(singles.sums)))
        paired = np.argsort(-strongest / np.log(np.array(self.cube.cardinalities) + 2), kind="stable")[:_PAIRED]
        return together([singles, *(split(self.cube, pair) for pair in combinations(paired.tolist(), 2))])

    @cached_property
    def dispersion(self) -> Dispersion:
        return dispersion_of(self.shallow.sums, self._deviations(self.shallow.sums), self.total, self.cube.shape)

    def only(self, cells: Mask) -> "_Field":
        return replace(self, cube=self.cube.only(cells), least=0)

    def without(self, slice_: Slice) -> "_Field":
        return self.only(~self.cube.holds(slice_))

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
        return np.asarray(np.log([*self.cube.cardinalities, 1])[slices.dimensions].sum(axis=0) + choices[slices.depths])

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
        counts = np.where(bystander, np.clip(1 - part, 0.3, 0.9), 1.0) * _agreement(effect, self.change)
        counts *= np.minimum(np.abs(effect) / max(abs(self.change), 1e-300), 1) ** (0.5 * self.by_size)
        costs = self._costs(slices)
        scores = evidence * counts - costs
        # Size and direction decide among the slices that are more than chance, and never lift chance above them.
        is_clear = strength(found / np.sqrt(np.minimum(dispersion.overall, 1))[:, None]) / 2 - costs > _CLEAR
        return np.asarray(scores + is_clear * (scores.max(initial=0) - scores.min(initial=0)))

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

    def candidate(self, slice_: Slice, dispersion: Dispersion) -> Candidate:
        sums = self.sums(slice_)
        found, effect = self._material(sums)
        cost = math.log(math.comb(len(self.cube.values), len(slice_)))
        cost += sum(math.log(self.cube.cardinalities[each]) for each, _ in slice_)
        return Candidate(slice_, found[:, 0], dispersion.at(sums)[:, 0], cost, float(effect[0]), core=slice_)

    def _spread(self, core: Slice, wider: Slice, others: Sequence[Slice] = ()) -> float:
        """What the rest of the wider slice adds to the change, over what its core adds. 0 if it hardly moved.

        It is set against rows in which nothing is known to have happened, so not against those of `others`.
        """
        calm = ~np.any([self.cube.holds(each) for each in (core, wider, *others)], axis=0)
        around, outside = self.only(calm | self.cube.holds(wider) & ~self.cube.holds(core)), self.only(calm)
        if not outside.total.any() or around.candidate(wider, _CHANCE).evidence < _SPREAD_DEVIATION**2:
            return 0
        parts = self.sums(core), around.sums(wider)
        effects = [self._beyond(each, outside.total) for each in parts]
        share = effects[1] / effects[0] if effects[0] else 0
        if share * self.weight(parts[0])[0] < _SPREAD_DENSITY * self.weight(parts[1])[0]:
            return 0
        return share if around.candidate(wider, outside.dispersion).evidence >= _SPREAD_DEVIATION**2 else 0

    def _beyond(self, sums: Floats, outside: Floats) -> float:
        """What some cells add to the change beyond moving as those outside did."""
        effect = float(np.sum(excess(sums, outside, self.cube.shape)))
        return effect * float(self.weight(sums + outside)[0]) if self.cube.shape.ratio else effect

    def _share(self, slice_: Slice, other: Slice) -> float:
        """Of what a slice did, the part that lies in another."""
        own, theirs = self.cube.holds(slice_), self.cube.holds(other)
        inside, left, outside = (self.cube.only(each).total for each in (own & theirs, own & ~theirs, ~own & ~theirs))
        shared = self._beyond(inside, outside)
        return shared / whole if (whole := shared + self._beyond(left, outside)) else 0

    def widened(self, slice_: Slice, others: Sequence[Slice] = ()) -> Slice:
        """The plainest slice that the change fills. Where it is densest is only a part of the story."""
        holders = [each for each in others if self._lies_in(slice_, each)]
        others = [each for each in others if each not in holders]
        for depth in range(len(slice_), 0, -1):
            plainer = {*combinations(slice_, depth), *(each for each in holders if len(each) == depth)} - {slice_}
            share, wider = max(((self._spread(slice_, each, others), each) for each in plainer), default=(0, ()))
            if share > _SPREAD_SHARE:
                return self.widened(wider, [each for each in others if each != wider])
        return slice_

    def _part(self, cells: Mask) -> float:
        return float(self.weight(self.cube.only(cells).total)[0])

    def _lies_in(self, slice_: Slice, other: Slice, part: float = _NEARLY_ALL) -> bool:
        return self._part(self.cube.holds(slice_ + other)) >= part * self._part(self.cube.holds(slice_))

    def _parts(self, slice_: Slice, dispersion: Dispersion) -> Iterator[tuple[Candidate, float, float]]:
        """Its best parts, as tested against its other rows, each with its share of what it did and of its weight."""
        if len(slice_) >= min(MAX_DEPTH, len(self.cube.values)):
            return
        parts, within = together(narrower(self.cube, slice_)), self.only(self.cube.holds(slice_))
        whole = self.candidate(slice_, dispersion).excess
        for at in np.argsort(-self.scores(parts, dispersion), kind="stable")[:4] if whole else ():
            against, weight = within.candidate(parts[at], dispersion), within._part(within.cube.holds(parts[at]))
            if against.excess * whole <= 0:
                against = replace(against, deviations=np.zeros(len(Test)))
            if weight < 1:
                yield replace(against, cost=math.log(len(parts))), self._share(slice_, parts[at]), weight

    def narrowed(self, slice_: Slice) -> Slice:
        """Without the part of it that did not move, or that is large and yet adds next to nothing."""
        for part, share, weight in self._parts(slice_, _CHANCE):
            differs = part.evidence >= _SPREAD_DEVIATION**2 or (weight <= _BULK and 1 - share <= (1 - weight) / 10)
            if share >= _NEARLY_ALL and differs and self._spread(part.slice, slice_) <= _SPREAD_SHARE:
                return self.narrowed(part.slice)
        return slice_

    @cached_property
    def first(self) -> Slice:
        return self.narrowed(self.widened(self.leading[0]))

    def tested(self, slice_: Slice, dispersion: Dispersion) -> Candidate:
        """By its own rows, or by those of the leading slice if it holds them and they are surer."""
        own, core = (self.candidate(each, dispersion) for each in (slice_, self.leading[0]))
        if own.surprise >= min(core.surprise, _AMPLE) or not self._lies_in(core.slice, slice_):
            return own
        return replace(core, slice=slice_, excess=own.excess)

    def overlapping(self, first: Slice, dispersion: Dispersion) -> list[tuple[Slice, Relation]]:
        """The rows seldom settle where a change ends. At most one slice of each relation, the best fit first."""
        own, main, around = self.cube.holds(first), self.candidate(first, _CHANCE), self.without(first)

        def fit(slice_: Slice) -> float:
            return self.candidate(slice_, _CHANCE).evidence / main.evidence if main.evidence else 0

        def moved_too(slice_: Slice) -> bool:
            beside = around.candidate(slice_, _CHANCE)
            return beside.excess * main.excess > 0 and beside.evidence >= (1 if fit(slice_) >= _MOST else _LEANS**2)

        def is_rival(slice_: Slice) -> bool:
            cells = self.cube.holds(slice_)
            if not ((cells & ~own).any() and (own & ~cells).any() and self._lies_in(slice_, first, _MOST)):
                return False
            return fit(slice_) >= _RIVAL and self._share(first, slice_) >= _MOST and self._share(slice_, first) >= _BULK

        plainer = (each for depth in range(1, len(first)) for each in combinations(first, depth))
        parts = self._parts(first, dispersion)
        kinds: dict[Relation, Iterator[Slice]] = {
            "wider": filter(moved_too, sorted(plainer, key=fit, reverse=True)),
            "narrower": (
                part.slice
                for part, share, weight in parts
                if weight < _NEARLY_ALL and share >= max((1 + weight) / 2, _MOST if part.surprise > _LEANS else _BULK)
            ),
            "rival": filter(is_rival, self.leading),
        }
        found = [(slice_, relation) for relation, slices in kinds.items() if (slice_ := next(slices, ()))]
        return sorted(found, key=lambda each: (each[1] != "wider", -fit(each[0])))


_CHANCE = Dispersion(np.zeros(1), np.ones((len(Test), 1)))


def search(cube: Cube, expected: float = 1.0, check: Callable[[], object] = lambda: None) -> list[Candidate]:
    """The best slice, then the best of what it leaves, and so on.

    `expected` is after over before if nothing had happened. `check` raises to stop the search.
    """
    whole = _whole(cube, expected)
    change = whole.change
    if not cube.values or not whole.leading:
        return []
    slices, fields = _in_turn(whole, whole.first, check)
    # One large slice can stand in for several smaller ones that tell the change far better together.
    if slices and (plain := replace(whole, by_size=False)).first not in slices:
        others, theirs = _in_turn(plain, plain.first, check)
        (fit, held), (better, holds) = _fit(slices, fields), _fit(others, theirs)
        if better > _FAR_BETTER * fit and holds * held >= _BULK * held**2:
            slices, fields = others, theirs
    # A second driver hides how far the first one reaches, since the rows around that are set against it too.
    if slices[1:] and (wider := whole.widened(slices[0], slices[1:])) != slices[0]:
        slices, fields = _in_turn(whole, wider, check)
    found = []
    for at, slice_ in enumerate(slices):
        # A driver disturbs every slice that it overlaps, so noise is judged on what it and the next one leave.
        dispersion = fields[at + 1].dispersion.at_most(fields[min(at + 2, len(slices))].dispersion)
        if (one := fields[at].tested(slice_, dispersion)).surprise > _CLEAR:
            overlapping = partial(fields[at].overlapping, slice_, fields[-1].dispersion)
            found.append(replace(one, without=tuple(slices[:at]), overlapping=overlapping))

    def importance(one: Candidate) -> float:
        """The best of many slices looks larger than it is, by about as much as chance could have given it."""
        sure = 1 - math.sqrt(2 * (one.cost + _CLEAR) / one.evidence)
        return abs(one.excess) * max(sure, 1e-3) * float(_agreement(np.array(one.excess), change))

    return sorted(found, key=importance, reverse=True)


def likeliest(cube: Cube, expected: float) -> Candidate | None:
    """The leading slice if it holds most of the change, as judged by chance alone and not by the other slices."""
    whole = _whole(cube, expected)
    if not (cube.values and whole.leading and whole.change):
        return None
    found = whole.candidate(whole.first, _CHANCE)
    return found if found.excess / whole.change >= _MOST else None


def _whole(cube: Cube, expected: float) -> _Field:
    before, after = np.nan_to_num(level(cube.total, cube.shape)[:, 0])
    change = float(after - before)
    return _Field(adjusted(cube), change, expected, _LEAST_FIRST * abs(change))


def _in_turn(whole: _Field, slice_: Slice, check: Callable[[], object]) -> tuple[list[Slice], list[_Field]]:
    """That slice and those that follow it, with the cells that each is found in, and last those that they all leave."""
    slices: list[Slice] = []
    fields = [whole]
    while True:
        check()
        field = fields[-1]
        rest, best = field.without(slice_), field.tested(slice_, field.dispersion.at_most(_CHANCE))
        if not rest.total.any() or best.surprise <= _CLEAR:
            return slices, fields
        rest = replace(rest, least=field.least if slices else _LEAST_FURTHER * max(abs(whole.change), abs(best.excess)))
        slices.append(slice_)
        fields.append(rest)
        if len(slices) == _MAX_DRIVERS or not rest.leading:
            return slices, fields
        slice_ = rest.first


def _fit(slices: list[Slice], fields: list[_Field]) -> tuple[float, float]:
    """The surprise of some slices together, and what they add to the change."""
    found = [field.candidate(each, _CHANCE) for each, field in zip(slices, fields, strict=False)]
    return sum(each.surprise for each in found), sum(each.excess for each in found)


def _agreement(effect: Floats, change: float) -> Floats:
    return np.where((effect * change < 0) & (np.abs(effect) < _DWARFS * abs(change)), _CONTRARY, 1.0)
