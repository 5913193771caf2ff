"""Copies one grid into a table."""

import csv
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from itertools import product
from pathlib import Path
from typing import Any

from agent.core.errors import SetupError
from agent.database.tabular.columns import MISSING, Column, Hints, plain_number, typed
from agent.database.tabular.grids import MAX_TEXT_BYTES, Grid
from agent.database.tabular.layout import Layout, laid_out

MAX_COLUMNS = 2000
_TOTAL = re.compile(
    r"(?i)\W*(grand )?(tota(l|le|al|is)s?|sum|summ[ae]|somme|gesamt\w*|razem|итого|合計|合计|总计)\b.{0,20}"
)
_NO_COINCIDENCE = 4
"""A sum of fewer figures may be an ordinary record's value by chance."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def distinct(names: Iterable[str]) -> list[str]:
    """DuckDB takes two names that differ only in case for the same."""
    taken: dict[str, str] = {}
    for name in names:
        numbered = (f"{name}_{number}" if number > 1 else name for number in range(1, len(taken) + 2))
        free = next(one for one in numbered if one.casefold() not in taken)
        taken[free.casefold()] = free
    return list(taken.values())


def load(connection: Any, grid: Grid, table: str, hints: Hints, scratch: Path) -> bool:
    """False if the grid is empty."""
    if not (layout := laid_out(grid, hints.header_row)):
        return False
    if len(layout.names) > MAX_COLUMNS:
        raise SetupError(f"{grid.source} has over {MAX_COLUMNS:,} columns. Delete stray cells, or split it.")
    _stage(connection, layout, scratch / "rows.csv")
    counts = connection.execute("SELECT count(COLUMNS(*)) FROM temp.raw").fetchone()
    kept = [at for at, name in enumerate(layout.names) if name or counts[at]]
    names = distinct(_heading(layout.names[at]) or f"column_{number}" for number, at in enumerate(kept, 1))
    if _drop_total(connection, kept):
        layout.left_out.append("a last row of totals")
    columns = [
        Column(connection, f"c{at}", f"{grid.source} column {name},") for at, name in zip(kept, names, strict=True)
    ]
    kinds = list(typed(columns, hints, grid.delimiter))
    selected = (
        f"{_of(kind.sql, f'c{at}')} AS {quoted(name)}" for at, name, kind in zip(kept, names, kinds, strict=True)
    )
    connection.execute(f"CREATE TABLE main.{quoted(table)} AS SELECT {', '.join(selected)} FROM temp.raw")
    comments = {
        f"COLUMN main.{quoted(table)}.{quoted(name)}": kind.comment for name, kind in zip(names, kinds, strict=True)
    }
    if layout.left_out:
        comments[f"TABLE main.{quoted(table)}"] = f"Left out of the file: {', and '.join(layout.left_out)}."
    for target, comment in comments.items():
        if comment:
            connection.execute(f"COMMENT ON {target} IS '{comment}'")
    return True


def _of(sql: str, column: str) -> str:
    """A type's SQL, for this column. Inside a pattern, `v` is never a word."""
    if sql == "v":
        return column
    return f"CASE WHEN NOT regexp_full_match({column}, '{MISSING}') THEN " + re.sub(r"\bv\b", column, sql) + " END"


def _heading(text: str) -> str:
    visible = "".join(char for char in unicodedata.normalize("NFC", text) if unicodedata.category(char) != "Cf")
    return " ".join(visible.split())


def _stage(connection: Any, layout: Layout, file: Path) -> None:
    """As the table `raw`, all text."""
    with file.open("w", encoding="utf-8", newline="") as output:
        csv.writer(output, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(layout.records)
    connection.execute(
        "CREATE OR REPLACE TEMP TABLE raw AS FROM read_csv(?, columns = ?, auto_detect = false, header = false, "
        f"""delim = ',', quote = '"', escape = '"', new_line = '\\n', max_line_size = {MAX_TEXT_BYTES // 20})""",
        [str(file), {f"c{at}": "VARCHAR" for at in range(len(layout.names))}],
    )


def _drop_total(connection: Any, kept: list[int]) -> bool:
    """It would double every figure. It must add up, and be called a total or lack a cell that all others have."""
    is_last = "rowid = (SELECT max(rowid) FROM temp.raw)"
    if not (last := connection.execute(f"FROM temp.raw WHERE {is_last}").fetchone()):
        return False
    [(rows, *counts)] = connection.execute("SELECT count(*), count(COLUMNS(*)) FROM temp.raw").fetchall()
    is_named = any(_TOTAL.fullmatch(cell or "") for cell in last)
    if not is_named and not any(last[at] is None and counts[at] == rows - 1 for at in kept):
        return False
    for at, mark in product(kept, ".,"):
        number = _of(f"TRY_CAST({plain_number(mark)} AS DECIMAL(38, 6))", f"c{at}")
        [(stated, total, terms)] = connection.execute(
            "SELECT sum(n) FILTER (is_last), sum(n) FILTER (NOT is_last), count(nullif(n, 0)) - 1 "
            f"FROM (SELECT {number} AS n, {is_last} AS is_last FROM temp.raw)"
        ).fetchall()
        rounding = Decimal("0.005") * terms * is_named
        if stated and total and (is_named or terms >= _NO_COINCIDENCE) and abs(total - stated) <= rounding:
            connection.execute(f"DELETE FROM temp.raw WHERE {is_last}")
            return True
    return False
