"""Decides when a database's schema is read again, by whom, and who waits for it."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext, suppress

from agent.core.backlog import ends_within
from agent.core.errors import AskrowError, SetupError, Unavailable
from agent.core.work import is_background
from agent.database.engines.engine import Engine
from agent.database.readings import SharedReading, Taken
from agent.database.rules.watch import Review
from agent.database.schema import Reading

# An unknown name may be a new one, so it makes the schema be read again: but not so often that reading takes more
# than a small share of the time.
_REREAD_SECONDS = 10
_REREAD_SHARE = 0.01
_NEW_NAME_SECONDS = 3
"""How long a query that names something unknown waits to see whether that is new."""
_MARKER_SECONDS = 1
_RECENT_SECONDS = 60

log = logging.getLogger(__name__)


class SchemaCache:
    """Reads in the thread that finds the schema too old."""

    def __init__(
        self,
        engine: Engine,
        review: Callable[[Reading, Review | None, bool], Review],
        shared: SharedReading | None,
    ) -> None:
        """`review` is given the last one, and whether this process took the reading."""
        self._engine, self._review, self._shared = engine, review, shared
        self._lifetime = engine.settings.refresh_seconds
        self.current: Review | None = None
        self._taken = Taken()
        self._tried_at = 0.0
        self._locks: dict[int, threading.Lock] = {}

    def review(self) -> Review:
        return self._within(self._lifetime)

    def after_unknown_name(self) -> Review | None:
        """None if a reading that may know the name is still under way."""
        return self._within(self._reread_seconds)

    def refresh(self) -> None:
        """Ends with a reading that began after this call."""
        with self._lock():
            self._read_now()

    def renew(self) -> None:
        self.refresh()

    def await_if_overdue(self) -> None:
        """Before a query that is safe only if the schema is as it was read."""

    def keep_up(self, *, unasked: bool) -> None:
        """Called all the time in a worker. With `unasked`, the schema is kept fresh even while nobody asks."""

    @property
    def _age(self) -> float:
        """A reading that failed counts too, so that the last good one stays in use."""
        return time.time() - max(self._taken.began + self._taken.seconds, self._tried_at)

    @property
    def _reread_seconds(self) -> float:
        return max(_REREAD_SECONDS, self._taken.seconds / _REREAD_SHARE)

    def _lock(self) -> threading.Lock:
        # A lock that was held during a fork is never released in the child.
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def _within(self, seconds: float) -> Review:
        review, lock = self.current, self._lock()
        if review is None:
            with lock:
                return self.current or self._read_now()
        # Other threads go on with the old schema while one reads the new.
        if self._age > seconds and lock.acquire(blocking=False):
            try:
                return self._read_now()
            except (Unavailable, SetupError) as error:
                self._failed(error)
            finally:
                lock.release()
        return review

    def _read_now(self) -> Review:
        """The turn is taken if it is free, so that workers wait for this reading and start none of their own."""
        with self._shared.turn() if self._shared else nullcontext():
            return self._read()

    def _read(self) -> Review:
        began, marker = time.time(), self._marker() if self._shared else ""
        reading = self._engine.read()
        self.current = review = self._review(reading, self.current, True)
        self._taken = Taken(began=began, seconds=time.time() - began, marker=marker)
        if self._shared:
            self._shared.publish(self._taken, reading)
        return review

    def _marker(self) -> str:
        try:
            return self._engine.schema_marker()
        except (Unavailable, SetupError):
            if self.current is None:
                raise  # The reading would fail too, after as long again.
            return ""

    def _failed(self, error: AskrowError) -> None:
        log.warning("The schema of %s stays as it was last read. %s", self._engine.name, error)
        self._tried_at = time.time()


class WorkerSchemaCache(SchemaCache):
    """In a worker: takes up the readings of others, and reads on a thread of its own if it is first to need one."""

    _shared: SharedReading

    def __init__(
        self,
        engine: Engine,
        review: Callable[[Reading, Review | None, bool], Review],
        shared: SharedReading,
        require_awake: Callable[[], None],
    ) -> None:
        super().__init__(engine, review, shared)
        self._require_awake = require_awake
        self._thread = ThreadPoolExecutor(1, "schema")
        self._renewal: Future[object] | None = None
        self._asked_at = self._next_marker = -math.inf

    def review(self) -> Review:
        if is_asked := not is_background():
            self._asked_at = time.time()
        if self.current is None:
            self._await(-math.inf)
        elif is_asked:
            self._renew_ahead()
        assert self.current
        return self.current

    def after_unknown_name(self) -> Review | None:
        if not is_background():
            marker = self._marker()
            if marker != self._taken.marker if marker else self._age > self._reread_seconds:
                with suppress(Unavailable, SetupError):
                    if not self._await(time.time(), _NEW_NAME_SECONDS):
                        return None
        return self.current

    def refresh(self) -> None:
        self._await(time.time())

    def renew(self) -> None:
        """Where a reading is billed, questions alone renew it. An hourly one could keep a warehouse awake for ever."""
        self._await(-math.inf if self._engine.billing else time.time() - min(_RECENT_SECONDS, self._lifetime))

    def await_if_overdue(self) -> None:
        if self._age > self._lifetime:
            with suppress(Unavailable, SetupError):
                self._await(time.time() - self._lifetime - self._taken.seconds)

    def keep_up(self, *, unasked: bool) -> None:
        ends_within(self._start(None))
        if self.current is None or self._engine.billing:
            return
        in_use = time.time() - self._asked_at < self._lifetime
        if unasked or in_use:
            self._renew_ahead()
        if in_use and self._taken.marker and time.time() >= self._next_marker and self._age > 3 * self._taken.seconds:
            began, marker = time.time(), self._marker()
            self._next_marker = began + max(_MARKER_SECONDS, (time.time() - began) / _REREAD_SHARE)
            if marker and marker != self._taken.marker and self._tried_at < began - _REREAD_SECONDS:
                ends_within(self._start(began))

    def _renew_ahead(self) -> None:
        """Early enough to be done before any query would have to wait for it."""
        early = self._lifetime - min(self._lifetime / 2, max(self._lifetime / 5, 2 * self._taken.seconds))
        if self._age > early:
            self._start(time.time() - early - self._taken.seconds)

    def _await(self, since: float, seconds: float = math.inf) -> bool:
        """Whether a reading that began after `since` is in hand within `seconds`."""
        deadline = time.monotonic() + seconds
        if is_background():
            ends_within(self._start(None))
        while not self._has(since):
            self._require_awake()
            if not ends_within(renewal := self._start(since), deadline - time.monotonic()):
                return False
            renewal.result()
        return True

    def _has(self, since: float) -> bool:
        return self.current is not None and self._taken.began >= since

    def _start(self, since: float | None) -> Future[object]:
        """One at a time. With no `since`, only what others have read is taken up."""
        with self._lock():
            if not self._renewal or self._renewal.done():
                self._renewal = self._thread.submit(self._renew, since)
            return self._renewal

    def _renew(self, since: float | None) -> None:
        try:
            self._take_up()
            while since is not None and not self._has(since):
                with self._shared.turn() as is_mine:
                    self._take_up()
                    if is_mine and not self._has(since):
                        self._read()
                        return
                time.sleep(0.05)
        except (Unavailable, SetupError) as error:
            if self.current:
                self._failed(error)
            raise

    def _take_up(self) -> None:
        if found := self._shared.newer(self._taken.began):
            try:
                self.current, self._taken = self._review(found[1], self.current, False), found[0]
            except (Unavailable, SetupError) as error:
                if isinstance(error, Unavailable) or not self.current:
                    self._shared.offer_again()
                raise
