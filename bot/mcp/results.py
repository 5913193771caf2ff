"""A tool's result as a client's model gets it: structured, with its warnings, and small."""

import json
from decimal import Decimal
from typing import Any

from pydantic import Field

from agent.core import calls, findings
from agent.core.answer import Part, Status
from agent.core.table import Cell
from agent.core.values import Value
from agent.text.formats import plain
from bot.presentation.answer_json import parameters_of
from bot.presentation.report import as_line
from workers.store.results import Standing

MAX_ROWS = 100
_ROW_CHARACTERS = 16_000
"""For all the rows of one result: about 4,000 tokens."""
_CELL_CHARACTERS = 500
_SQL_CHARACTERS = 2000
_EXACT_BELOW = 10**12


class Told(Value):
    status: Status
    text: str
    notes: list[str] = Field([], description="What must be known to trust it. Pass them on")


class Rows(Value):
    columns: list[str] = []
    rows: list[list[Any]] = []
    truncated: bool = False


class Result(Rows):
    sql: str = ""
    parameters: dict[str, Any] = {}


class Queried(Rows, Told):
    choices: list[str] = Field([], description="The stored values that a doubtful name may mean")


class Asked(Told):
    thread: str
    results: list[Result] = []
    choices: list[str] = []
    sources: list[str] = []


_FINDINGS: dict[type[calls.Arguments], type[findings.Finding]] = {
    calls.FindTables: findings.Tables,
    calls.DescribeTables: findings.Tables,
    calls.SearchProperNouns: findings.Names,
    calls.FindMetrics: findings.Metrics,
    calls.Why: findings.Change,
    calls.SearchDocuments: findings.Passages,
}


def schema_of(kind: type[calls.Arguments]) -> dict[str, Any]:
    if kind not in _FINDINGS:
        return (Asked if kind is calls.Ask else Queried).model_json_schema()
    told, found = Told.model_json_schema(), _FINDINGS[kind].model_json_schema()
    return found | told | {"properties": told["properties"] | found["properties"]}


def structured(standing: Standing) -> dict[str, Any]:
    assert standing.result is not None
    answer, kind = standing.result.answer, calls.ARGUMENTS[standing.call.tool]
    notes = [f"Read “{one.mention}” as {one.value}." for part in answer.parts for one in part.repairs]
    notes += (note for part in answer.parts for note in part.notes)
    more = dict(standing.result.found)
    cited = sorted({at for part in answer.parts for at in part.cites})
    tables = [answer.evidence[at] for at in cited] or [part for part in answer.parts if part.table]
    if kind not in _FINDINGS:
        room = _ROW_CHARACTERS // max(1, len(tables))
        results = [_rows(part, room, notes, with_sql=kind is calls.Ask) for part in tables]
        if kind is calls.Ask:
            sources = [f"{one.source} {one.location}".strip() for part in answer.parts for one in part.sources]
            more |= {"thread": standing.thread} | _filled(results=results, sources=sources)
        elif results:
            more |= results[0]
        more |= _filled(choices=[choice.label for choice in answer.choices])
    text = "\n".join(map(as_line, answer.parts))
    return {"status": answer.status, "text": text, "notes": list(dict.fromkeys(notes)), **more}


def _rows(part: Part, room: int, notes: list[str], *, with_sql: bool) -> dict[str, Any]:
    """Adds to `notes` what it leaves out."""
    assert part.table is not None
    table, rows = part.table, list[list[Any]]()
    for row in table.rows[:MAX_ROWS]:
        cells = [_short(_plain(cell), notes) for cell in row]
        if (room := room - len(json.dumps(cells, ensure_ascii=False))) < 0:
            break
        rows.append(cells)
    if is_cut := len(rows) < len(table.rows):
        notes.append(f"Only the first {len(rows)} rows are given. Aggregate, filter, or select fewer columns.")
    result = {"columns": table.names, "rows": rows, "truncated": table.truncated or is_cut}
    if with_sql and part.query and len(part.query.sql) <= _SQL_CHARACTERS:
        result |= _filled(sql=part.query.sql, parameters=parameters_of(part))
    return result


def _plain(cell: Cell) -> Any:
    """Some engines divide to twenty places, which only cost tokens. A decimal that would lose cents stays text."""
    if isinstance(cell, Decimal) and cell.is_finite() and abs(cell) < _EXACT_BELOW:
        return int(cell) if cell == int(cell) else plain(float(cell))
    return plain(cell)


def _short(cell: Any, notes: list[str]) -> Any:
    text = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
    if len(text) <= _CELL_CHARACTERS:
        return cell
    notes.append(f"Cells are cut after {_CELL_CHARACTERS} characters.")
    return f"{text[:_CELL_CHARACTERS]}…"


def _filled(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
