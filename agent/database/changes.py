"""Which tables are worth reading again, and how to read a little of one."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from agent.core.errors import Postponed, SetupError, Unavailable
from agent.core.files import digest
from agent.core.records import Records, parsed
from agent.core.values import Value
from agent.core.work import is_background
from agent.database.engines.engine import Engine
from agent.database.engines.states import UNKNOWN, TableState
from agent.database.guard.guard import Guard
from agent.database.rules.memory import address_of
from agent.database.schema import TableId

_STATES_SECONDS = 300
_AWAKE_SECONDS = 5
_WEEK = 7 * 86_400
_BYTES_A_ROW = 100
_IN_USE_SECONDS = 60
"""A warehouse that served a question so recently is awake, whatever its engine can tell."""

log = logging.getLogger(__name__)


class Look(NamedTuple):
    """What is kept of a read of a table's rows, to tell when another is due."""

    marker: str = ""
    at: float = 0
    failures: int = 0


class _Used(Value):
    version: Literal[1] = 1
    at: float


class Changes:
    def __init__(
        self, engine: Engine, guard: Callable[[], Guard], count: Callable[[TableId], float], shared: Records | None
    ) -> None:
        self._engine, self._guard, self._count, self._shared = engine, guard, count, shared
        self._counts: dict[TableId, tuple[float, float]] = {}
        self._key = f"used-{address_of(engine.name, engine.settings)}"
        self._states: tuple[Guard, float, Mapping[TableId, TableState]] | None = None
        self._awake_at = self._used_at = -math.inf
        self._lock = threading.Lock()

    def note_use(self) -> None:
        """Tell all workers that a question has woken the warehouse."""
        if self._shared and self._engine.billing and (now := time.time()) - self._used_at > _IN_USE_SECONDS / 4:
            self._used_at = now
            with suppress(Unavailable):
                self._shared.change(self._key, lambda _: _Used(at=now).model_dump_json())

    def is_in_use(self) -> bool:
        with suppress(Unavailable):
            used = parsed(_Used, self._shared.read(self._key)) if self._shared else None
            return bool(used and abs(time.time() - used.at) < _IN_USE_SECONDS)
        return False

    def require_awake(self) -> None:
        """Raises Postponed in background work that would wake a warehouse."""
        if is_background() and time.monotonic() - self._awake_at > _AWAKE_SECONDS:
            if self._engine.asleep() and not self.is_in_use():
                raise Postponed(f"The warehouse of {self._engine.name} is asleep.")
            self._awake_at = time.monotonic()

    def forget(self) -> None:
        """So that a refresh goes by the tables as they are now."""
        self._states = None

    def state(self, table: TableId) -> TableState:
        """A view changes with the tables under it, and costs as much to read as they do together."""
        guard, states = self._current()
        if table not in guard.catalog.tables or not guard.catalog.tables[table].is_view:
            return states.get(table, UNKNOWN)
        parts, seen, pending = [], set[TableId](), {table}
        while pending:
            seen.add(one := pending.pop())
            if not guard.catalog.tables[one].is_view:
                parts.append(states.get(one, UNKNOWN))
            elif view := guard.views.trace(one):
                pending |= set(view.tables) - seen
            else:
                parts.append(UNKNOWN)
        markers = sorted(part.marker for part in parts)
        definitions = [guard.catalog.tables[one].definition for one in sorted(seen)]
        rows = sum(map(_rows, parts))
        is_known = all(map(_has_size, parts)) or rows > self._engine.settings.index_max_rows
        return TableState(digest(markers, definitions) if all(markers) else "", rows if is_known else None)

    def look(self, table: TableId) -> Look:
        """Take it before reading, so that a change meanwhile is not missed."""
        return Look(self.state(table).marker, round(time.time()))

    def is_due(self, table: TableId, last: Look) -> bool:
        marker, age = self.state(table).marker, time.time() - last.at
        if last.failures:
            return age >= min(3600 * (2 ** min(last.failures - 1, 10) - 1), _WEEK) - 1
        if marker and last.marker:
            # Where reading is free, a marker that has missed a change does so for a week at most.
            return marker != last.marker or (age > _WEEK and not self._engine.billing)
        return bool(marker) or age > _WEEK or not self._engine.billing

    def is_large(self, table: TableId) -> bool:
        """Too large to scan for anything but a question, as far as the catalog tells."""
        return _rows(self.state(table)) > self._engine.settings.index_max_rows

    def proves_large(self, table: TableId) -> bool:
        """Before a scan. Where time is billed and the catalog has no size, rows are counted, which reads no column."""
        if self._engine.billing != "time" or _has_size(self.state(table)):
            return self.is_large(table)
        if table not in self._counts or time.monotonic() - self._counts[table][0] > _STATES_SECONDS:
            self._counts[table] = time.monotonic(), self._count(table)
        return self._counts[table][1] > self._engine.settings.index_max_rows

    def sample(self, table: TableId, columns: Iterable[str], rows: int) -> tuple[str, bool]:
        """SQL for some rows, and whether they are the first: so that fewer than `rows` are all that there are."""
        catalog = self._guard().catalog
        # Only an engine that samples needs the table's size for it.
        samples = type(self._engine).sample_clause is not Engine.sample_clause and not catalog.tables[table].is_view
        clause = self._engine.sample_clause(self.state(table), rows) if samples else ""
        sql = f"SELECT {', '.join(map(catalog.spelling.quote, columns))} FROM {catalog.sql(table)} {clause}"
        return self.limited(sql, rows), not clause

    def limited(self, sql: str, rows: int) -> str:
        dialect = self._engine.dialect
        try:
            return parse_one(sql, dialect=dialect, into=exp.Select).limit(rows, copy=False).sql(dialect, copy=False)
        except SqlglotError:
            return sql  # The guard cannot read it either, and will say so.

    def _current(self) -> tuple[Guard, Mapping[TableId, TableState]]:
        guard = self._guard()
        with self._lock:
            known = self._states
            if not known or known[0] is not guard or time.monotonic() - known[1] > _STATES_SECONDS:
                self.require_awake()
                try:
                    states = self._engine.states()
                except Postponed:
                    raise
                except (Unavailable, SetupError) as error:
                    log.warning("Which tables of %s have changed is not known. %s", self._engine.name, error)
                    states = {}
                known = self._states = guard, time.monotonic(), states
        return guard, known[2]


def failed(look: Look, last: Look | None) -> Look:
    """It is tried again at the next refresh, and then after ever longer."""
    return look._replace(failures=1 + (last.failures if last else 0))


def _has_size(state: TableState) -> bool:
    return state.rows is not None or state.bytes is not None


def _rows(state: TableState) -> int:
    return state.rows if state.rows is not None else (state.bytes or 0) // _BYTES_A_ROW
