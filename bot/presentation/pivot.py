"""A figure by two dimensions as a cross table. Only what is shown changes: files and JSON keep the query's rows."""

from dataclasses import dataclass

from agent.answers.shapes import Column, Cross, cross_of, in_order, is_sorted
from agent.core.table import Cell, ResultTable
from agent.text.formats import NOTHING, phrase, show, title

_FEWEST_ROWS = 6
_MOST_ROWS = 5000


@dataclass(frozen=True)
class Pivot:
    headings: list[str]
    rows: list[list[str]]
    right: list[bool]
    caption: str
    """What the figures are, which no heading says."""


def pivot_of(table: ResultTable, columns: int) -> Pivot | None:
    """None if the rows read better as they are. It may be wider than `columns`, if it is so either way round."""
    # In a result that was cut, a gap could be a row that is missing.
    suits = not table.truncated and _FEWEST_ROWS <= len(table.rows) <= _MOST_ROWS and 3 <= len(table.headings) <= 5
    cross = cross_of(table) if suits else None
    if cross is None or len(cross.figures) > 1 or cross.filled <= 0.5 or _is_ranking(cross):
        return None
    down, across = _turned_to_fit(cross, columns)
    [figure], sides = cross.figures, [down, *cross.beside]
    if figure.heading.format == "plain" and across.measure and not (down.time or across.time):
        return None  # Two columns of whole numbers, such as a rank and a count, need not be a dimension and a figure.
    cells: dict[tuple[str, str], Cell] = dict(zip(zip(down.keys, across.keys, strict=True), figure.cells, strict=True))
    row_of, tops = {key: at for at, key in enumerate(down.keys)}, in_order(across)
    rows = [
        [
            *(_label(side.cells[row_of[key]], side) for side in sides),
            *(show(cells.get((key, str(top))), figure.heading) for top in tops),
        ]
        for key in map(str, in_order(down))
    ]
    named = [f"No {phrase(across.name)}" if (text := _label(top, across)) == NOTHING else text for top in tops]
    return Pivot(
        headings=[*(title(side.name) for side in sides), *named],
        rows=rows,
        right=[*(side.measure for side in sides), *[True] * len(tops)],
        caption=f"{title(figure.name)} by {phrase(down.name)} (down) and {phrase(across.name)} (across)",
    )


def _label(cell: Cell, column: Column) -> str:
    return show(cell, column.heading.model_copy(update={"format": "date"}) if column.time else column.heading)


def _is_ranking(cross: Cross) -> bool:
    """Its order is its point, and a cross table would lose it."""
    in_groups = any(_runs(side) == side.distinct for side in (cross.down, cross.across))
    return is_sorted(cross.figures[0].numbers) and not in_groups


def _runs(column: Column) -> int:
    return sum(key != before for before, key in zip([None, *column.keys], column.keys, strict=False))


def _turned_to_fit(cross: Cross, columns: int) -> tuple[Column, Column]:
    """The dimension with fewer values goes across, but a few periods do so too. Cohorts stay as they are read."""
    pair = (cross.down, cross.across)
    if cross.beside or cross.of_cohorts or cross.across.measure:
        return pair
    across = min(pair, key=lambda side: (not side.time or side.distinct >= min(columns, 7), side.distinct))
    return pair[::-1] if across is cross.down else pair
