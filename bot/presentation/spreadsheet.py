"""A result as a CSV file that opens rightly in Excel."""

import csv
import io
import json
import re
from datetime import datetime, timedelta

from agent.core.table import Cell, ResultTable
from agent.text.durations import as_clock
from agent.text.formats import is_number, plain

MAX_ROWS = 100_000

# Where Excel is set to split on semicolons, what follows one starts a cell too.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠])|^(?=[\t\r])")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def to_csv(table: ResultTable) -> bytes:
    """Exact values, in UTF-8 with the byte order mark without which Excel guesses another encoding."""
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(map(_field, table.names))
    writer.writerows(map(_field, row) for row in table.rows[:MAX_ROWS])
    return file.getvalue().encode("utf-8-sig", "replace")


def _field(cell: Cell) -> str:
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, datetime):
        return cell.isoformat(" ")
    if isinstance(cell, timedelta):
        return as_clock(cell)
    value = plain(cell)
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else str(value)
    if (is_number(cell) and text[-1].isdigit()) or _NUMBER.fullmatch(text):
        return text
    return _FORMULA.sub(r"\1'", text.replace("\0", ""))
