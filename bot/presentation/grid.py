"""The corner of a result that a message has room for."""

from dataclasses import dataclass, replace

from agent.answers.outlooks import findings
from agent.answers.shapes import drawable
from agent.core.answer import Part
from agent.core.question import SHOWN_ROWS
from agent.core.table import ResultTable
from agent.text.formats import NOTHING, is_number, show_rows, title
from agent.text.inflection import counted
from bot.presentation.charts.axes import moment_of
from bot.presentation.pivot import Pivot, pivot_of
from bot.presentation.text import line, width

_WIDEST_SINGLE_ROW = 4
_HEADING_CHARACTERS = 40
_FEWEST_TO_SORT = 6


@dataclass(frozen=True)
class Grid:
    """No heading or cell is empty."""

    headings: list[str]
    rows: list[list[str]]
    right: list[bool]
    """Which columns hold numbers, and so are aligned to the right."""
    shown_rows: int
    shown_columns: int
    pivot: Pivot | None = None
    """The whole cross table, if this is a corner of one."""
    order: list[list[float] | None] | None = None
    """If readers may sort it: for each column, the numbers to sort its cells by, or None to sort them as text."""

    def fixed_width(self) -> str:
        """For where a native table cannot be had."""
        widths = [max(map(width, column)) for column in zip(self.headings, *self.rows, strict=True)]

        def aligned(cells: list[str]) -> str:
            gaps = [" " * (room - width(cell)) for cell, room in zip(cells, widths, strict=True)]
            padded = (g + c if right else c + g for c, g, right in zip(cells, gaps, self.right, strict=True))
            return "  ".join(padded).rstrip()

        return "\n".join(map(aligned, [self.headings, ["-" * room for room in widths], *self.rows]))


def for_reading(part: Part) -> ResultTable | None:
    table, outlook = part.table, part.query and part.query.outlook
    return findings(table, outlook) if table and outlook else table


def grid_of(table: ResultTable, rows: int, columns: int, cell_characters: int) -> Grid | None:
    if not (table.rows and table.headings and rows):
        return None
    if pivot := pivot_of(table, columns):
        top, *body = (
            [line(cell, cell_characters) or NOTHING for cell in row[:columns]]
            for row in (pivot.headings, *pivot.rows[:rows])
        )
        top = [line(heading, _HEADING_CHARACTERS) for heading in top]
        return Grid(top, body, pivot.right[:columns], len(body), len(top), pivot)
    # One record with many fields reads better downwards.
    downwards = len(table.rows) == 1 and len(table.headings) > _WIDEST_SINGLE_ROW
    headings = table.headings[: 2 * rows if downwards else columns]
    titles = [line(title(heading.name), min(cell_characters, _HEADING_CHARACTERS)) or NOTHING for heading in headings]
    shown = table.rows[:rows]
    cells = [[line(cell, cell_characters) or NOTHING for cell in row] for row in show_rows(shown, headings)]
    if downwards:
        fields = [list(field) for field in zip(titles, cells[0], strict=True)]
        return Grid(["Field", "Value"], fields, [False, False], 1, len(headings))
    right = [
        any(is_number(row[at]) for row in shown) and heading.format not in ("identifier", "date")
        for at, heading in enumerate(headings)
    ]
    return Grid(titles, cells, right, len(shown), len(headings))


def sortable_grid(table: ResultTable, rows: int, columns: int, cell_characters: int) -> Grid | None:
    """All of a result, or None. Sorting a part of it would put a row first that is not the first."""
    if table.truncated or not _FEWEST_TO_SORT <= len(table.rows) <= rows:
        return None
    grid = grid_of(table, rows, columns, cell_characters)
    if grid is None or grid.pivot:
        return None
    order: list[list[float] | None] = []
    for at, figures in enumerate(grid.right):
        found = [drawable(row[at]) if is_number(row[at]) else moment_of(row[at]) for row in table.rows]
        numbers = [number for number in found if number is not None]
        if figures and len(numbers) < len(found):
            return None  # With a gap among them, figures would be sorted as text.
        order.append(numbers if len(numbers) == len(found) else None)
    return replace(grid, order=order)


def extent(table: ResultTable, grid: Grid | None) -> str:
    """How large the result is, and how much of it is shown."""
    pivot = grid.pivot if grid else None
    length, breadth = (len(pivot.rows), len(pivot.headings)) if pivot else (len(table.rows), len(table.headings))
    rows = ("more than " if table.truncated else "") + counted(length, "row")
    if grid and (table.truncated or grid.shown_rows < length):
        rows = f"first {grid.shown_rows} of {rows}"
    if grid and grid.shown_columns < breadth:
        rows += f", first {grid.shown_columns} of {breadth} columns"
    cut = grid and (grid.shown_rows, grid.shown_columns) != (length, breadth)
    if cut and len(table.rows) <= SHOWN_ROWS:  # A longer result has its file attached unasked.
        rows += " (press CSV for all)"
    if pivot:
        return line(pivot.caption, 160) + (f", {rows}" if cut else "")
    return rows[0].upper() + rows[1:]
