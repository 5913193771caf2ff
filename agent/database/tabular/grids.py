"""A text file or a workbook as rows of text, before anything is known about them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from agent.core.errors import SetupError
from agent.text.files import decode_prose, decode_text, read_file

MAX_TEXT_BYTES = 200_000_000
MAX_WORKBOOK_BYTES = 50_000_000
_MAX_CELLS = 30_000_000
_LINE_BY_LINE_BYTES = 200_000
"""Telling each line's encoding takes too long for more."""
_DELIMITERS = "\t;|,"
_NAMED_DELIMITER = re.compile(r'(?i)"?sep=(.)"?[;,]*\n')
_DECIMAL_COMMA = re.compile(r"\s*(-?[\d.]+(,\d+)?)?\s*")

Line = tuple[int, list[str]]
"""A row's number, and its cells."""


@dataclass(frozen=True)
class Grid:
    source: str
    """For messages."""
    lines: Iterator[Line]
    delimiter: str = ""
    """Empty for a sheet."""
    sheet: str = ""


def text_grid(path: Path, delimiter: str = "") -> Grid:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise SetupError(f"{path} is over {MAX_TEXT_BYTES // 10**6} MB. Convert it to Parquet, which has no limit.")
    content = read_file(path, MAX_TEXT_BYTES)
    text = (decode_text if len(content) < _LINE_BY_LINE_BYTES else decode_prose)(content, str(path))
    text = unicodedata.normalize("NFC", text)
    if named := _NAMED_DELIMITER.match(text):
        text, delimiter = "\n" + text[named.end() :], delimiter or named[1]
    csv.field_size_limit(MAX_TEXT_BYTES)
    delimiter = delimiter or _delimiter(text[:200_000])
    return Grid(str(path), _lines(text, delimiter, path), delimiter)


def _reader(text: str, delimiter: str, *, strict: bool) -> Any:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _delimiter(start: str) -> str:
    """The one that gives the largest share of rows the same number of cells."""

    def agreement(delimiter: str) -> float:
        widths = Counter(len(row) for row in islice(_reader(start, delimiter, strict=False), 200) if row)
        most = max((count for width, count in widths.items() if width > 1), default=0)
        return most and most / widths.total()

    first, *rest = start.strip().split("\n")[:200]
    if "," not in first and all(map(_DECIMAL_COMMA.fullmatch, rest)) and ";" not in first and "\t" not in first:
        return ";"  # One column of numbers.
    best = max(_DELIMITERS, key=agreement)
    # In one column of text, a mark here and there parts nothing.
    return best if best in first or agreement(best) > 0.3 else "\t"


def _lines(text: str, delimiter: str, path: Path) -> Iterator[Line]:
    # A space between a closing quote and the delimiter is harmless.
    reader, number = _reader(re.sub(rf'(?m)" +(?={re.escape(delimiter)}|$)', '"', text), delimiter, strict=True), 1
    try:
        for row in reader:
            yield number, [cell.strip() for cell in row]
            number = reader.line_num + 1
    except csv.Error:
        raise SetupError(
            f"{path} has a quotation mark out of place in the row that starts on line {number}. "
            'A quoted value must end with ", and one inside it is written "".'
        ) from None


def sheet_grids(path: Path) -> Iterator[Grid]:
    """Of the visible sheets. A formula gives the value that was last saved for it."""
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(read_file(path, MAX_WORKBOOK_BYTES)))
        for about in workbook.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
                sheet, source = workbook.get_sheet_by_name(about.name), f"{path}, sheet {about.name},"
                if sheet.total_height * sheet.total_width > _MAX_CELLS:
                    raise SetupError(f"{source} spans over {_MAX_CELLS:,} cells. Delete stray cells, or use Parquet.")
                rows = enumerate(_filled_down(sheet.to_python(skip_empty_area=False), sheet.merged_cell_ranges), 1)
                yield Grid(source, ((number, [_text(cell) for cell in row]) for number, row in rows), sheet=about.name)
    except PasswordError:
        raise SetupError(f"{path} is protected by a password. Save a copy without one.") from None
    except CalamineError:
        raise SetupError(
            f"{path} is no workbook, or is damaged or protected by a password. Open it in Excel, and save it as .xlsx."
        ) from None


def _filled_down(
    rows: list[list[Any]], merged: Iterable[tuple[tuple[int, int], tuple[int, int]]] | None
) -> list[list[Any]]:
    """A label that is merged over several rows belongs to each. A number would be counted several times."""
    for (top, left), (bottom, right) in merged or ():
        if left == right and top < len(rows) and left < len(rows[top]) and not isinstance(rows[top][left], int | float):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def _text(cell: object) -> str:
    if isinstance(cell, float):
        # Excel keeps 15 digits, so 0.1 + 0.2 is 0.3.
        return f"{cell:.15g}"
    return cell.isoformat(" ") if isinstance(cell, datetime) else unicodedata.normalize("NFC", str(cell)).strip()
