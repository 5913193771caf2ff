"""One borrower's hold on a connection, from making sure that it works to leaving it clean."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from agent.database.pool.link import Link
from agent.database.pool.session import Driver, Session

T = TypeVar("T")

_INTERRUPT_SECONDS = 600

current_lease: ContextVar["Lease | None"] = ContextVar("lease", default=None)
"""Set while the connection's thread makes a call for it."""


class Lease:
    def __init__(self, driver: Driver, link: Link, borrower: Hashable, session: Session) -> None:
        self.driver, self.link, self.borrower, self.session = driver, link, borrower, session
        self.is_given_up = False
        self._is_sound = False
        self._last: Future[Any] | None = None
        self._interrupter: threading.Thread | None = None

    def prepare(self, seconds: float) -> Future[None]:
        """Connects, or checks the connection that there is."""

        def work() -> None:
            if self.link.connection is None:
                self.link.connection = self.driver.open(seconds)
            else:
                self.driver.ping(self.link.connection)
            self._is_sound = True

        return self.link.submit(work)

    def submit(self, work: Callable[[], T]) -> Future[T]:
        def within() -> T:
            current_lease.set(self)
            return work()

        self._last = future = self.link.submit(within)
        return future

    def stop(self) -> bool:
        """Interrupts the call that is under way, and says whether there was one."""
        if self._last is None or self._last.done():
            return False
        self.session.stopped.set()
        self._interrupter = threading.Thread(
            target=copy_context().run, args=(self._interrupt, self._last), name="database-interrupt", daemon=True
        )
        self._interrupter.start()
        return True

    def clean(self) -> bool:
        """On the connection's thread. Whether the next borrower may have the connection."""
        if self._interrupter:
            # Some drivers crash if they are closed during a cancel.
            self._interrupter.join(2)
            # A cancel may still be on its way, and would end the next borrower's query.
            return False
        if not self._is_sound or self.is_given_up:
            return False
        with suppress(Exception):
            return self._last is None or self.driver.reset(self.session)
        return False

    def close(self) -> None:
        """On the connection's thread."""
        if self.link.connection is not None:
            self.session.connection = self.link.connection
            with suppress(Exception):
                self.driver.close(self.session)

    def _interrupt(self, call: Future[Any]) -> None:
        """Again and again, since an interrupt that lands between two round trips is lost."""
        pause, until = 0.05, time.monotonic() + _INTERRUPT_SECONDS
        while not call.done() and time.monotonic() < until:
            with suppress(Exception):
                self.driver.interrupt(self.session)
            wait([call], pause)
            pause = min(pause * 1.5, 5)
