"""Reading a cube of a bounded size, however many rows there are.

If all combinations of values fit, one query reads them. If not, the dimensions are first read in blocks that fit, and
then the most promising values of all blocks are read together, with the other values pooled.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from agent.analysis.drivers.axes import Axis
from agent.analysis.drivers.contrasts import deviations, divide, rest_of
from agent.analysis.drivers.cube import POOLED, Cube, Floats, Sum, cube_of
from agent.analysis.drivers.noise import strength
from agent.analysis.drivers.source import Side
from agent.analysis.drivers.sums import Aggregator
from agent.analysis.drivers.survey import Survey
from agent.core.errors import BadQuery
from agent.core.table import Cell

_MAX_CELLS = 20_000
_BLOCK_CELLS = 2_000
_FOCUS_CELLS = 4_000
_MAX_BLOCKS = 8
_MOVERS = 10
_KEPT_ENTITIES = 4
_CELL_BYTES = 80
_LEAST_OVERLAP = 0.03


class Mover(NamedTuple):
    value: Cell
    effect: float
    """What it adds to the change, in the unit of the sums."""


class Gathered(NamedTuple):
    cube: Cube
    axes: list[Axis]
    """One for each dimension of the cube."""
    movers: dict[Axis, list[Mover]]
    """For each wide axis, the values that moved the figure most."""
    searched: list[Axis]

    def without(self, dropped: Sequence[Axis]) -> "Gathered":
        cube, kept = self.cube, [at for at, each in enumerate(self.axes) if each not in dropped]
        values, cardinalities = [cube.values[at] for at in kept], [cube.cardinalities[at] for at in kept]
        cube = replace(cube, values=values, cardinalities=cardinalities, codes=cube.codes[kept])
        searched = [each for each in self.searched if each not in dropped]
        return Gathered(cube, [self.axes[at] for at in kept], self.movers, searched)


def gather(found: Survey, sides: Sequence[Side], total: Floats, stretch: float) -> Gathered:
    """`stretch` is how many times as long the later side is."""
    aggregator, settings = found.aggregator, found.aggregator.source.figure.database.settings
    row_bytes = _CELL_BYTES * (len(found.axes) + len(aggregator.shape.sums) + 1)
    room = min(2 * _MAX_CELLS, settings.max_rows, settings.max_bytes // row_bytes)
    movers = {each: _movers(aggregator, sides, each, total, stretch) for each in found.axes if each.is_wide}
    kept = {
        each: [one.value for one in moved][: _KEPT_ENTITIES if each.is_entity else None]
        for each, moved in movers.items()
    }
    kept = {each: values for each, values in kept.items() if values}
    narrow = [each for each in found.axes if not each.is_wide]
    most = min(found.rows or math.inf, 2 * math.prod(each.cardinality for each in narrow))
    axes = [*narrow, *kept]
    cube = _read(aggregator, sides, axes, kept, room) if most <= room else None
    if cube is None:
        narrow, focus = _screen(aggregator, sides, narrow, room)
        axes = [*focus, *kept]
        cube = _read(aggregator, sides, axes, focus | kept, room)
    if cube is None:
        raise BadQuery("The slices do not fit in the database's `max_rows` and `max_bytes`. Name fewer dimensions.")
    useful = _useful(cube, axes)
    cube = replace(
        cube, cardinalities=[max(own, axis.cardinality) for own, axis in zip(cube.cardinalities, axes, strict=True)]
    )
    dropped = [each for at, each in enumerate(axes) if at not in useful]
    return Gathered(cube, axes, movers, [*narrow, *movers]).without(dropped)


def _read(
    aggregator: Aggregator, sides: Sequence[Side], axes: Sequence[Axis], kept: Mapping[Axis, Sequence[Cell]], room: int
) -> Cube | None:
    """Of an axis in `kept`, the other values are pooled. None if it does not fit."""
    figure = aggregator.source.figure

    def coded(axis: Axis) -> exp.Expr:
        tests = (axis.equals(figure, value) for value in kept[axis])
        ifs = [exp.If(this=test, true=exp.Literal.number(code)) for code, test in enumerate(tests, start=1)]
        return exp.Case(ifs=ifs, default=exp.Literal.number(POOLED))

    columns = [coded(each) if each in kept else figure.column(each.dimension) for each in axes]
    grouped = aggregator.grouped(sides, [each.dimension for each in axes], columns, room)
    if grouped.truncated:
        return None
    keys = [_one_spelling(each) for each in grouped.keys] if figure.dialect in ("mysql", "tsql") else grouped.keys
    cube = cube_of(aggregator.shape, keys, grouped.sides, grouped.sums)
    values = list(cube.values)
    for at, axis in enumerate(axes):
        if axis in kept:
            cube.codes[at], values[at] = np.array(keys[at], dtype=np.intp), [None, *kept[axis]]
    return replace(cube, values=values)


def _one_spelling(values: Sequence[Cell]) -> tuple[Cell, ...]:
    """These engines take texts that differ in case for one, and give any of their spellings."""
    first: dict[str, str] = {}
    return tuple(first.setdefault(each.casefold(), each) if isinstance(each, str) else each for each in values)


def _screen(
    aggregator: Aggregator, sides: Sequence[Side], axes: Sequence[Axis], room: int
) -> tuple[list[Axis], dict[Axis, list[Cell]]]:
    """The axes that could be read, and the values of each that are worth reading together."""
    ranked: list[tuple[float, Axis, Cell]] = []
    blocks, read = _blocks(axes, min(_BLOCK_CELLS, room // 2)), []
    for _ in range(_MAX_BLOCKS + 2):
        if not blocks:
            break
        block = blocks.pop(0)
        cube = _read(aggregator, sides, block, {}, room)
        if cube is None:  # Its first rows had fewer values than the others.
            blocks += [block[: len(block) // 2], block[len(block) // 2 :]] if block[1:] else []
            continue
        for at in _useful(cube, block):
            read.append(block[at])
            [codes], sums = cube.by(at)
            evidence = strength(deviations(sums, rest_of(sums, cube.total), cube.shape))
            # One value that moves makes the others of its dimension seem to move the other way.
            for rank, place in enumerate(np.argsort(-evidence, kind="stable")[: min(len(codes) - 1, _MOVERS) + 1]):
                ranked.append((math.log1p(evidence[place]) / (1 + rank), block[at], cube.values[at][codes[place]]))
    focus: dict[Axis, list[Cell]] = {}
    for _, axis, value in sorted(ranked, key=lambda each: -each[0]):
        wider = focus | {axis: [*focus.get(axis, ()), value]}
        if math.prod(min(len(values) + 1, each.cardinality) for each, values in wider.items()) <= min(
            _FOCUS_CELLS, room // 8
        ):
            focus = wider
    return [each for each in axes if each in read], {each: focus[each] for each in axes if each in focus}


def _blocks(axes: Sequence[Axis], cells: int) -> list[list[Axis]]:
    blocks: list[list[Axis]] = []
    for axis in sorted(axes, key=lambda each: -each.cardinality):
        block = next((b for b in blocks if math.prod(each.cardinality for each in b) * axis.cardinality <= cells), None)
        if block is None:
            blocks.append([axis])
        else:
            block.append(axis)
    return blocks


def _useful(cube: Cube, axes: Sequence[Axis]) -> list[int]:
    """Not those that repeat another under other names, nor those whose values only tell the two sides apart."""
    useful: list[int] = []
    for at in sorted(range(len(axes)), key=lambda at: (not axes[at].labels, axes[at].dimension.kind != "text")):
        codes = cube.codes[at]
        rows = np.array([np.bincount(codes, side[Sum.N], 1) for side in cube.sums], dtype=float)
        overlap = divide(rows, rows.sum(axis=1, keepdims=True)).min(axis=0).sum()
        if axes[at].is_wide or (
            overlap >= _LEAST_OVERLAP and not any(_same(codes, cube.codes[each]) for each in useful)
        ):
            useful.append(at)
    return sorted(useful)


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    counts = {np.count_nonzero(np.bincount(each)) for each in (one, other)}
    return len(counts) == 1 and len(np.unique(one * (other.max() + 1) + other)) in counts


def _movers(aggregator: Aggregator, sides: Sequence[Side], axis: Axis, total: Floats, stretch: float) -> list[Mover]:
    source, x, w = aggregator.source, total[:, Sum.X, 0], total[:, Sum.W, 0]
    if aggregator.shape.ratio:
        terms = [
            f"(x - {rate:.15e} * w) * {scale:.15e}"
            for rate, scale in zip(divide(x, w), divide(np.ones(2), w), strict=True)
        ]
    else:
        terms = [f"x * {stretch:.15e}", "x"]
    effect = f"SUM(CASE WHEN side = 1 THEN {terms[1]} ELSE -({terms[0]}) END)"
    facts = source.facts(sides, [axis.dimension], [source.figure.column(axis.dimension)]).subquery("facts", copy=False)
    query = exp.select("c0", f"{effect} AS effect").from_(facts, copy=False).where("c0 IS NOT NULL").group_by("c0")
    rows = source.read(query.order_by(f"ABS({effect}) DESC", "c0").limit(_MOVERS)).table.rows
    return [Mover(value, float(str(moved))) for value, moved in rows if moved]
