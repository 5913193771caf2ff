"""What samples of tables' rows have shown about their columns. It holds kinds, and never a value."""

import json
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Literal, NamedTuple, TypeAlias

from pydantic import TypeAdapter

from agent.core.errors import Unavailable
from agent.core.records import Records, packed, parsed, unpacked
from agent.core.values import Value
from agent.database.database import Database
from agent.database.readings import account_of
from agent.database.rights import UNRESTRICTED
from agent.database.schema import Column, Table
from agent.pii.detection import kind_by_values

_ROWS = 200
_ENOUGH_CELLS = 50
"""A column with fewer values may be one that has yet to fill."""
_SOME_CELLS = 3
_SLOW_LASTS = 60
"""How long a small sample of some values is relied on, where the next would come too late for the question."""
_CHARACTERS = 2000


class Finding(NamedTuple):
    kind: str | None
    at: float
    """When the sample began."""
    lasts: float
    """For how long after that it shows that the column is not personal."""


Findings: TypeAlias = dict[str, Finding]
"""By column."""


def sample(
    database: Database, table: Table, columns: Sequence[Column], thorough: Collection[str], seconds: float, slow: bool
) -> Findings | None:
    """None if the rows cannot be read. A mostly empty column takes a query of its own, if it is in `thorough`."""
    began, changes = time.time(), database.changes
    probe = partial(database.probe, rights=UNRESTRICTED, rows=_ROWS, seconds=seconds)
    sql, is_head = changes.sample(table.id, (column.name for column in columns), _ROWS)
    rows = probe(sql)
    if rows is None or not (rows or is_head):
        return None
    findings = {}
    for place, column in enumerate(columns):
        cells = [row[place] for row in rows if row[place] is not None]
        if (len(rows) == _ROWS or not is_head) and len(cells) < _ENOUGH_CELLS:
            if column.name not in thorough:
                continue
            name = database.quote(column.name)
            filled = f"SELECT {name} FROM {database.table_sql(table.id)} WHERE {name} IS NOT NULL"
            cells = [row[0] for row in probe(changes.limited(filled, _ROWS)) or ()] or cells
        texts = (json.dumps(cell, default=str) if isinstance(cell, dict | list) else str(cell) for cell in cells)
        values = [value for text in texts if (value := text.strip()[:_CHARACTERS])]
        lasts = database.settings.refresh_seconds
        if len(values) < _ENOUGH_CELLS:
            lasts = min(lasts, _SLOW_LASTS) if slow and len(values) >= _SOME_CELLS else 0
        findings[column.name] = Finding(kind_by_values(column, list(set(values))), began, lasts)
    return findings


def merged(old: Findings, new: Findings) -> Findings:
    """No later sample clears what is personal already."""

    def weight(finding: Finding) -> tuple[bool, float]:
        return (True, -finding.at) if finding.kind else (False, finding.at)

    return old | {name: max(one, old.get(name, one), key=weight) for name, one in new.items()}


class _Stored(Value):
    version: Literal[1] = 1
    tables: str


class SharedFindings:
    """Those of one database, by a digest of each table's columns."""

    def __init__(self, records: Records, database: Database) -> None:
        self._records = records
        self._key = f"personal-{account_of(database.name, database.settings)}"
        self._revision: object = None

    def news(self) -> dict[str, Findings]:
        """Empty unless they have changed since the last call."""
        with suppress(Unavailable):
            if (revision := self._records.revision(self._key)) != self._revision:
                tables, self._revision = _tables(self._records.read(self._key)), revision
                return tables
        return {}

    def publish(self, tables: dict[str, Findings], existing: Collection[str]) -> None:
        def together(text: str | None) -> str:
            old = _tables(text)
            both = {key: found for key in existing if (found := merged(old.get(key, {}), tables.get(key, {})))}
            # Cut, since rounding up would make a sample younger than it is.
            brief = {key: {name: one._replace(at=one.at // 1) for name, one in both[key].items()} for key in both}
            return _Stored(tables=packed(_adapter().dump_json(brief))).model_dump_json()

        with suppress(Unavailable):
            self._records.change(self._key, together)


def _tables(text: str | None) -> dict[str, Findings]:
    with suppress(ValueError):
        if stored := parsed(_Stored, text):
            return _adapter().validate_json(unpacked(stored.tables))
    return {}


@cache
def _adapter() -> TypeAdapter[dict[str, Findings]]:
    return TypeAdapter(dict[str, Findings])
