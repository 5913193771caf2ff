"""Runs one statement on a connection of its own, within limits of time, rows and memory."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, timedelta
from datetime import time as time_of_day
from decimal import Decimal
from typing import Any, cast
from uuid import UUID

from agent.core.errors import AskrowError, Cancelled, QueryFailed, QueryTimeout
from agent.core.table import Cell, Row
from agent.database.checked import Statement
from agent.database.engines.engine import Engine, Session

_POLL_SECONDS = 0.05
_AS_THEY_ARE = {type(None), bool, int, float, Decimal, str, bytes, datetime, date, time_of_day, timedelta, UUID}


@contextmanager
def executing(
    engine: Engine, statement: Statement, seconds: float, cancelled: threading.Event | None, limit: int | None
) -> Iterator[tuple[list[str], Iterator[Row]]]:
    """The result's column names and rows. `limit` is how many rows may be read.

    A connection is never reused, so no session state outlives a query, a restarted server fails no later query, and
    threads and forks share nothing.
    """
    cancelled = cancelled or threading.Event()
    if cancelled.is_set():
        raise Cancelled("Stopped.")
    session = Session(engine.open(seconds), seconds, limit)
    deadline = time.monotonic() + seconds
    finished = threading.Event()

    def raise_if_stopped() -> None:
        if cancelled.is_set():
            raise Cancelled("Stopped.") from None
        if time.monotonic() >= deadline:
            raise QueryTimeout(
                f"The query was stopped after {seconds:.3g} seconds. Ask something narrower, "
                "or have the database's `timeout_seconds` raised."
            ) from None

    def watch() -> None:
        # It keeps interrupting, since an interrupt that lands between two round trips is lost.
        while not finished.wait(_POLL_SECONDS):
            if cancelled.is_set() or time.monotonic() >= deadline:
                with suppress(Exception):
                    engine.interrupt(session)

    def rows(raw: Iterator[Any]) -> Iterator[Row]:
        for row in raw:
            raise_if_stopped()
            yield tuple(row) if _AS_THEY_ARE.issuperset(map(type, row)) else tuple(map(_cell, row))
        # MySQL ends some interrupted queries as if they were complete.
        raise_if_stopped()

    def explained(raw: Iterator[Row]) -> Iterator[Row]:
        with explaining():
            yield from raw

    @contextmanager
    def explaining() -> Iterator[None]:
        try:
            yield
        except AskrowError:
            raise
        except Exception as error:  # Drivers share no base class, and raise built-in errors for some values.
            raise_if_stopped()
            raise engine.failure(error, session) from None

    watchdog = threading.Thread(target=watch, name="query-watchdog", daemon=True)
    watchdog.start()
    try:
        with explaining():
            raw = engine.execute(session, statement)
            names = [str(column[0]) for column in session.cursor.description]
        yield names, explained(rows(raw))
    finally:
        finished.set()
        watchdog.join()
        with suppress(Exception):
            engine.release(session)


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
