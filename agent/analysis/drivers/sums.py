"""Having the database add up a figure's rows by side and by some columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from agent.analysis.drivers.cube import Floats, Shape, Sum
from agent.analysis.drivers.source import Side, Source
from agent.core.table import Cell
from agent.metrics.dimensions import Dimension


class Grouped(NamedTuple):
    sides: list[int]
    keys: list[tuple[Cell, ...]]
    """By column and row."""
    sums: Floats
    """By `Sum` and row."""
    truncated: bool


@dataclass(frozen=True)
class Aggregator:
    source: Source
    shape: Shape
    size: float = 1
    """Of a typical row."""

    def grouped(
        self,
        sides: Sequence[Side],
        dimensions: Iterable[Dimension] = (),
        columns: Sequence[exp.Expr] = (),
        rows: int | None = None,
    ) -> Grouped:
        keys = ["side", *(f"c{at}" for at in range(len(columns)))]
        formulas = self._formulas()
        distinct = list(dict.fromkeys(formulas.values()))
        facts = self.source.facts(sides, dimensions, columns).subquery("facts", copy=False)
        query = exp.select(*keys, *(f"{each} AS s{at}" for at, each in enumerate(distinct)))
        table = self.source.read(query.from_(facts, copy=False).group_by(*keys, copy=False), rows).table
        cells = list(zip(*table.rows, strict=True)) or [()] * len(table.headings)
        sums = np.zeros((len(Sum), len(table.rows)))
        for each, formula in formulas.items():
            sums[each] = np.array(cells[len(keys) + distinct.index(formula)], dtype=float)
        sides_read = [int(str(each)) for each in cells[0]]
        return Grouped(sides_read, cells[1 : len(keys)], np.nan_to_num(sums, posinf=0, neginf=0), table.truncated)

    def _formulas(self) -> dict[Sum, str]:
        kind = self.source.measure.kind
        squeezed = f"(x / (ABS(x) + {self.size:.6e}))"
        formulas = {
            Sum.N: {"count": "SUM(x)", "sum": "SUM(ABS(SIGN(x)))", "ratio": "COUNT(*)"}.get(kind, "SUM(w)"),
            Sum.X: "SUM(x)",
            Sum.XX: "SUM(x * x)",
            Sum.W: "SUM(w)",
            Sum.WW: "SUM(w * w)",
            Sum.XW: "SUM(x * w)",
            Sum.U: f"SUM({squeezed})",
            Sum.UU: f"SUM({squeezed} * {squeezed})",
            Sum.GROSS: "SUM(x)" if kind == "count" else "SUM(ABS(x))",
        }
        return {each: formulas[each] for each in self.shape.sums}
