"""Keeps one database's signals current, without ever holding up a question for long."""

import logging
import os
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from agent.core.errors import AskrowError
from agent.database.database import Database
from agent.database.freshness.artifacts import run_signals, source_signals
from agent.database.freshness.loads import load_signals
from agent.database.freshness.signals import Signal

PATIENCE_SECONDS = 1.5

log = logging.getLogger(__name__)


class Watch:
    """Safe to share between threads and to use after a fork."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.problems: list[str] = []
        """Why a check could not be made, the last time. What it found before stays in use."""
        self._found: dict[str, list[Signal]] = {}
        self._unknown: list[Signal] = []
        """Stands for each check that has never succeeded."""
        self._last: tuple[int, float, threading.Event] | None = None

    def checks(self) -> dict[str, Callable[[], list[Signal]]]:
        """Those that are set up, each by what it reads."""
        database, settings = self.database, self.database.settings.freshness
        found: dict[str, Callable[[], list[Signal]]] = {}
        if settings.query:
            found["the freshness query"] = lambda: load_signals(database)
        if sources := self._artifact(settings.dbt_sources, "sources.json"):
            limit = timedelta(hours=settings.late_after_hours)
            found[str(sources)] = lambda: source_signals(sources, database.dbt, limit)
        if results := self._artifact(settings.dbt_run_results, "run_results.json"):
            found[str(results)] = lambda: run_signals(results, database.dbt)
        return found

    def signals(self) -> list[Signal]:
        """A check that is slow goes on in the background, and serves a later question."""
        last, now = self._last, time.monotonic()
        if not last or last[0] != os.getpid() or now - last[1] > self.database.settings.freshness.refresh_seconds:
            if not (self._found or self.checks()):
                return []
            self._last = last = (os.getpid(), now, threading.Event())
            threading.Thread(target=self._refresh, args=(last[2],), name="freshness").start()
        last[2].wait(last[1] + PATIENCE_SECONDS - time.monotonic())
        return [signal for signals in self._found.values() for signal in signals]

    def _artifact(self, named: Path | None, name: str) -> Path | None:
        manifest = self.database.settings.dbt_manifest
        if named or not manifest:
            return named and named.expanduser()
        beside = manifest.expanduser().with_name(name)
        return beside if os.path.exists(beside) else None  # noqa: PTH110 - Path.exists raises in a closed folder.

    def _refresh(self, done: threading.Event) -> None:
        problems = []
        try:
            checks = self.checks()
            self._found = {name: found for name, found in self._found.items() if name in checks}
            # Files first, so that a slow query does not keep them back.
            for name, check in reversed(checks.items()):
                try:
                    self._found = self._found | {name: check()}
                except AskrowError as error:
                    problems.append(str(error))
                    if name not in self._found or self._found[name] is self._unknown:
                        self._unknown[:] = [Signal("unknown", "", None, datetime.now(UTC))]
                        self._found = self._found | {name: self._unknown}
                    if str(error) not in self.problems:
                        log.warning("freshness_unknown", extra={"database": self.database.name, "reason": str(error)})
        finally:
            self.problems = problems
            done.set()
