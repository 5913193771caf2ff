"""Runs one statement on a borrowed connection, within limits of time, rows and memory."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from datetime import time as time_of_day
from decimal import Decimal
from typing import Any, TypeVar, cast
from uuid import UUID

from agent.core import tracing
from agent.core.errors import AskrowError, BudgetSpent, QueryFailed, QueryTimeout
from agent.core.table import Cell, Row
from agent.database.checked import Statement
from agent.database.cost.meter import Metering, unmetered
from agent.database.engines.engine import Engine
from agent.database.pool.lease import Lease
from agent.database.pool.patience import Patience
from agent.database.pool.session import Session

T = TypeVar("T")

_BATCH_BYTES = 500_000
_AS_THEY_ARE = {type(None), bool, int, float, Decimal, str, bytes, datetime, date, time_of_day, timedelta, UUID}


@contextmanager
def executing(
    engine: Engine,
    statement: Statement,
    seconds: float,
    cancelled: threading.Event | None,
    limit: int | None,
    metering: Metering = unmetered,
) -> Iterator[tuple[list[str], Iterator[Row]]]:
    """The result's column names and rows. `limit` is how many rows may be read.

    `seconds` count from when there is a connection, so that a short look-up is not failed by a queue or a slow sign-in.
    With that wait, it still takes no longer than `timeout_seconds`, unless `seconds` is more.
    """
    patience = Patience(cancelled)
    with (
        tracing.calling(
            f"query {engine.name}", {"db.system.name": engine.dialect, "db.namespace": engine.name}
        ) as span,
        engine.pool.lease(Session(None, seconds, limit), patience, engine.wait_seconds) as lease,
    ):
        span.add_event("connected")
        deadline = min(lease.session.began + seconds, patience.began + max(seconds, engine.wait_seconds))
        run = _Run(engine, lease, patience, deadline)
        with metering(lambda: run.call(lambda: engine.estimate(lease.session, statement))) as scan:
            lease.session.scan_limit, scan.started = scan.limit, True
            try:
                names, first = run.call(lambda: run.start(statement))
                yield names, run.rows(first)
            finally:
                scan.bytes = engine.scanned(lease.session)
                span.set_attribute("db.response.returned_rows", run.read)


class _Run:
    """`start` and `_batch` run on the connection's thread, and the rest on the caller's."""

    def __init__(self, engine: Engine, lease: Lease, patience: Patience, deadline: float) -> None:
        self._engine, self._lease, self._patience, self._deadline = engine, lease, patience, deadline
        self._session = lease.session
        self._raw: Iterator[Any] = iter(())
        self.read = 0

    def start(self, statement: Statement) -> tuple[list[str], list[Row]]:
        self._session.exhausted = False
        names, raw = self._engine.execute(self._session, statement)
        self._raw = iter(raw)
        return names, self._batch()

    def rows(self, batch: list[Row]) -> Iterator[Row]:
        yield from batch
        while not self._session.exhausted and self.read != self._session.limit:
            yield from self.call(self._batch)

    def call(self, work: Callable[[], T]) -> T:
        def explained() -> T:
            try:
                return work()
            except AskrowError:
                raise
            except Exception as error:  # Drivers share no base class, and raise built-in errors for some values.
                raise self._engine.query_error(error, self._session) from None

        future = self._lease.submit(explained)
        try:
            in_time = self._patience.wait(future, lambda: self._deadline)
            self._patience.check()
        except BudgetSpent:
            # A query that was given all the rest of the budget has met its own limit.
            if time.monotonic() < self._patience.began + self._session.seconds - 0.1:
                raise
            in_time = False
        # Even if it is done: at its own limit, MySQL ends some queries as if they were complete.
        if not in_time or time.monotonic() >= self._deadline:
            raise QueryTimeout(
                f"The query was stopped after {self._session.seconds:.3g} seconds. Ask something narrower, "
                "or have the database's `timeout_seconds` raised."
            )
        return future.result()

    def _batch(self) -> list[Row]:
        batch: list[Row] = []
        size = 0
        for raw in self._raw:
            is_plain = _AS_THEY_ARE.issuperset(map(type, raw))
            batch.append(row := tuple(raw) if is_plain else tuple(map(_cell, raw)))
            size += sum(map(sys.getsizeof if is_plain else _size, row))
            self.read += 1
            if size > _BATCH_BYTES or self.read == self._session.limit or self._session.stopped.is_set():
                return batch
        self._session.exhausted = True
        return batch


def capped(rows: Iterator[Row], max_rows: int, max_bytes: int) -> tuple[list[Row], bool]:
    """The rows that fit, and whether there were more."""
    kept: list[Row] = []
    size = 0
    for row in rows:
        if len(kept) == max_rows:
            return kept, True
        size += sys.getsizeof(row) + sum(map(_size, row))
        if size > max_bytes:
            if not kept:
                raise QueryFailed(f"One row takes over {max_bytes:,} bytes. Select fewer or shorter values.")
            return kept, True
        kept.append(row)
    return kept, False


def _size(cell: Cell) -> int:
    if isinstance(cell, list):
        return sys.getsizeof(cell) + sum(map(_size, cell))
    if isinstance(cell, dict):
        return sys.getsizeof(cell) + sum(map(_size, (*cell, *cell.values())))
    return sys.getsizeof(cell)


def _cell(value: Any) -> Cell:
    """A value of a type that can be stored. Ranges, addresses and the like become their text."""
    if isinstance(value, tuple(_AS_THEY_ARE)):
        return cast(Cell, value)
    if isinstance(value, memoryview | bytearray):
        return bytes(value)
    if isinstance(value, list | tuple | set):
        return [_cell(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _cell(item) for key, item in value.items()}
    return str(value)
