"""Where the table is in a grid: its header among titles, and its records among blank rows and notes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise, zip_longest

from agent.core.errors import SetupError
from agent.database.tabular.columns import MISSING
from agent.database.tabular.grids import Grid, Line

_LOOKED_AT = 60
_MOST_NOTES = 10
_NUMBER = re.compile(r"[-+−(]?[€$£¥]?\s?\d[\d.,'’\s]*[€$£¥%)]?")
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}([ T].*)?")
_RULE = re.compile(r":?[-=_─]{3,}:?")
_YEAR = re.compile(r"(19|20)\d\d")


@dataclass
class Layout:
    names: list[str]
    """Empty for a column without a heading."""
    records: Iterator[list[str]]
    left_out: list[str] = field(default_factory=list)
    """In words. It is whole once the records have been read."""


def laid_out(grid: Grid, header_row: int | None) -> Layout | None:
    """None if it is empty. A `header_row` of 0 says that there is no header."""
    filled = (line for line in grid.lines if _is_filled(line[1]) and line[0] >= (header_row or 0))
    if not (top := list(islice(filled, _LOOKED_AT))):
        return None
    at = _first_row(top) if header_row is None else 0
    has_header = bool(header_row) if header_row is not None else not _is_record([cells for _, cells in top[at:]])
    width = len(top[at][1])
    layout = Layout(top[at][1] if has_header else [""] * width, iter(()))
    rest = top[at + has_header :]
    if has_header and header_row is None and _is_units([cells for _, cells in rest[:4]]):
        units = zip_longest(layout.names, rest.pop(0)[1][:width], fillvalue="")
        layout.names = [
            name if unit == name or re.fullmatch(MISSING, unit) else f"{name} {unit}".strip() for name, unit in units
        ]
    layout.records = _records(grid, chain(rest, filled), layout, rest[0][0] if rest else 0)
    if at:
        layout.left_out.append(f"what is above row {top[at][0]}")
    return layout


def _is_filled(cells: list[str]) -> bool:
    """A drawn line is as good as empty."""
    return any(cell and not _RULE.fullmatch(cell) for cell in cells)


def _is_units(rows: list[list[str]]) -> bool:
    """Whether the first is a second row of headings: it has words where all the others have numbers or dates."""
    above = [first for first, *others in zip(*rows, strict=False) if len(others) > 1 and all(map(_shape, others))]
    return (
        len(above) > 1 and not any(map(_shape, above)) and any(one and not re.fullmatch(MISSING, one) for one in above)
    )


def _count(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _shape(cell: str) -> str:
    return "date" if _DATE.fullmatch(cell) else "number" if _NUMBER.fullmatch(cell) else ""


def _has_values(cells: list[str]) -> bool:
    return any(_shape(cell) and not _YEAR.fullmatch(cell) for cell in cells)


def _first_row(top: list[Line]) -> int:
    widest = max(_count(cells) for _, cells in top)
    found = (at for at in range(len(top) - 1) if not _is_preamble(top[at:], widest))
    return next(found, len(top) - 1 if _count(top[-1][1]) == widest > _count(top[0][1]) else 0)


def _is_preamble(lines: list[Line], widest: int) -> bool:
    """Whether the first is a title, a comment, or a line such as `Exported:, 5 March`."""
    (number, cells), (next_number, following) = lines[:2]
    words = [cell for cell in cells if cell]
    if len(words) == 1 < widest or (len(words) <= widest / 2 and (len(cells) < widest or _count(following) < widest)):
        return True
    if len(words) == 2 and words[0].endswith(":") and not words[1].endswith(":"):
        return True
    # Or else the next row must look more like the header.
    is_apart, values_follow = next_number > number + 1, any(_has_values(row) for _, row in lines[2:5])
    is_lesser = len(words) < _count(following) or words[0].startswith("#") or (is_apart and _has_values(cells))
    return is_lesser and not _has_values(following) and (is_apart or values_follow)


def _is_record(rows: list[list[str]]) -> bool:
    """Whether the first row has a number or a date wherever the next has. Years and months may head columns, though."""
    pairs = [(ours, theirs) for ours, theirs in zip(*rows[:2], strict=False) if _shape(theirs)] if rows[1:] else []
    if not pairs or any(_shape(ours) != _shape(theirs) for ours, theirs in pairs):
        return False
    numbers = [int(ours) for ours, _ in pairs if ours.isdecimal()]
    is_series = len(numbers) == len(pairs) > 2 and all(b - a == 1 for a, b in pairwise(numbers))
    return not is_series and not all(_YEAR.fullmatch(ours) and not _YEAR.fullmatch(theirs) for ours, theirs in pairs)


def _records(grid: Grid, lines: Iterator[Line], layout: Layout, previous: int) -> Iterator[list[str]]:
    names, width = layout.names, len(layout.names)
    is_wide = _count(names) > 1
    # Rows of one cell, after a gap or with no delimiter. They are notes if no record follows them.
    held: list[Line] = []
    for number, cells in lines:
        if any(cells[width:]):
            raise SetupError(
                f"{grid.source} has {len(cells)} values on line {number}, and {width} columns. "
                f"Put quotation marks around a value that holds {grid.delimiter!r}, or set the option `header_row`."
            )
        padded = cells if len(cells) == width else (cells + [""] * width)[:width]
        if (
            is_wide
            and _count(cells) == 1
            and (held or number > previous + 1 or len(cells) == 1)
            and len(held) < _MOST_NOTES
        ):
            held.append((number, padded))
        elif padded != names or not is_wide:  # Joining two exports repeats the header.
            yield from (row for _, row in held)
            held.clear()
            yield padded
        previous = number + sum(cell.count("\n") for cell in cells) if grid.delimiter else number
    if held:
        layout.left_out.append(f"the notes from row {held[0][0]} on")
