"""One process's connections to one database.

SQLAlchemy's pool does not serve here: a wait for it cannot be stopped or ordered, it checks and resets a connection on
the caller's thread, and its size counts one process.
"""

import atexit
import math
import os
import threading
import time
from collections import Counter
from collections.abc import Hashable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from weakref import WeakSet

from agent.core.errors import Unavailable
from agent.core.work import current_budget
from agent.database.pool.lease import Lease
from agent.database.pool.link import Link
from agent.database.pool.patience import Patience
from agent.database.pool.session import Driver, Session
from agent.database.pool.slots import slots_of

IDLE_SECONDS = 60
FILE_IDLE_SECONDS = 2
"""Enough for a question's queries, which come in a row. Windows lets nobody replace a file that is open."""
LIFE_SECONDS = 600
"""So that a changed password, role or address takes effect under steady use too."""
PING_SECONDS = 2
GIVE_UP_SECONDS = 5
"""A connection that has not come back by then is cut off, and no longer counts."""
_TURN_SECONDS = 1
"""While other processes wait too, a busy one keeps a connection for this long."""
CLEANING_SECONDS = 0.5
"""The borrower waits this long at most for a cancel or a reset. They go on without it."""
_BACKGROUND = "background"


@dataclass(eq=False)
class _Turn:
    borrower: Hashable
    session: Session
    granted: Future[Lease] = field(default_factory=Future)


class Pool:
    def __init__(self, driver: Driver, size: int) -> None:
        self._driver, self._size = driver, size
        self._slots = slots_of(driver.name, size)
        self._lock = threading.Lock()
        self._links: set[Link] = set()
        self._idle: list[Link] = []
        self._waiting: list[_Turn] = []
        self._held: Counter[Hashable] = Counter()
        self._returning: dict[Lease, float] = {}
        self._is_tended = False
        _pools.add(self)

    @contextmanager
    def lease(self, session: Session, patience: Patience, seconds: float) -> Iterator[Lease]:
        """With a working connection in a session like this one, within `seconds`. Raises SetupError or Unavailable."""
        deadline = patience.began + seconds
        borrower = _BACKGROUND if session.tag.background else session.tag.question or current_budget() or object()
        patience.check()
        while True:
            # A copy, as a connection that is given up is closed later, through its session.
            lease = self._take(_Turn(borrower, replace(session)), patience, deadline)
            try:
                if self._prepare(lease, patience, deadline):
                    lease.session.began = time.monotonic()
                    yield lease
                    return
            finally:
                self._give_back(lease)

    def close_idle(self) -> list[Future[None]]:
        with self._lock:
            return [self._retire(link) for link in self._idle[:]]

    def _take(self, turn: _Turn, patience: Patience, deadline: float) -> Lease:
        with self._lock:
            self._waiting.append(turn)
            self._grant()
            if not self._is_tended:
                threading.Thread(target=self._tend, name="database-pool", daemon=True).start()
                self._is_tended = True
        try:
            if not patience.wait(turn.granted, lambda: deadline):
                raise Unavailable(
                    f"The database {self._driver.name} is busy: no connection came free in "
                    f"{deadline - patience.began:.3g} seconds. Try again, or have its `max_connections` raised."
                )
        except BaseException:
            with self._lock:
                if turn in self._waiting:
                    self._waiting.remove(turn)
            if turn.granted.done():
                self._give_back(turn.granted.result())
            raise
        return turn.granted.result()

    def _prepare(self, lease: Lease, patience: Patience, deadline: float) -> bool:
        """False if it is an old connection that no longer works."""
        is_new, now = lease.link.connection is None, time.monotonic()
        ready = lease.prepare(deadline - patience.began)
        in_time = patience.wait(ready, lambda: deadline if is_new else now + min(PING_SECONDS, (deadline - now) / 2))
        if in_time and (is_new or not ready.exception()):
            ready.result()
            lease.session.connection = lease.link.connection
            return True
        if is_new:
            raise Unavailable(
                f"Cannot reach the database {self._driver.name}: it did not answer in {deadline - patience.began:.3g} "
                "seconds. Check that it runs, and the host and port in its URL."
            )
        # The server has restarted or moved, so the others are no better.
        self.close_idle()
        with self._lock:
            self._give_up(lease)
        return False

    def _grant(self) -> None:
        """First to whoever holds the fewest, with background work last. Nobody gets over half."""
        share = math.ceil(self._size / 2)
        while turns := [turn for turn in self._waiting if self._held[turn.borrower] < share]:
            if self._idle:
                link = self._idle.pop()
            elif (slot := self._slots.take()) is not None:
                link = Link(slot)
                self._links.add(link)
            else:
                break
            turn = min(turns, key=lambda turn: (turn.borrower is _BACKGROUND, self._held[turn.borrower]))
            self._waiting.remove(turn)
            self._held[turn.borrower] += 1
            turn.granted.set_result(Lease(self._driver, link, turn.borrower, turn.session))
        self._slots.want(bool(turns))

    def _give_back(self, lease: Lease) -> None:
        was_running = lease.stop()
        with self._lock:
            returned = self._return(lease)
        if not lease.is_given_up:
            # A writer may want the file next.
            wait([returned], GIVE_UP_SECONDS if self._driver.embedded and not was_running else CLEANING_SECONDS)

    def _return(self, lease: Lease) -> Future[None]:
        if not lease.is_given_up:
            self._returning[lease] = time.monotonic() + GIVE_UP_SECONDS
        return lease.link.submit(lambda: self._settle(lease))

    def _settle(self, lease: Lease) -> None:
        """On the connection's thread, after whatever it was doing."""
        link = lease.link
        is_clean = lease.clean()
        with self._lock:
            age = time.monotonic() - link.made_at
            is_due = age > LIFE_SECONDS or (age > _TURN_SECONDS and self._slots.are_wanted())
            if is_clean and not is_due and not lease.is_given_up:
                link.idle_since = time.monotonic()
                self._idle.append(link)
                self._release(lease)
                return
        lease.close()
        link.end()
        with self._lock:
            if not lease.is_given_up:
                self._forget(lease)

    def _release(self, lease: Lease) -> None:
        self._returning.pop(lease, None)
        self._held -= Counter([lease.borrower])
        self._grant()

    def _forget(self, lease: Lease) -> None:
        self._links.remove(lease.link)
        self._slots.give(lease.link.slot)
        self._release(lease)

    def _give_up(self, lease: Lease) -> None:
        lease.is_given_up = True
        if lease.link.connection is not None:
            with suppress(Exception):
                self._driver.sever(lease.link.connection)
        self._forget(lease)

    def _retire(self, link: Link) -> Future[None]:
        self._idle.remove(link)
        return self._return(Lease(self._driver, link, None, Session(link.connection, GIVE_UP_SECONDS, None)))

    def _tend(self) -> None:
        """Runs while there is any connection."""
        while True:
            time.sleep(self._slots.tick_seconds)
            now, idle = time.monotonic(), FILE_IDLE_SECONDS if self._driver.embedded else IDLE_SECONDS
            with self._lock:
                for link in [link for link in self._idle if now - link.idle_since > idle]:
                    self._retire(link)
                if self._idle and self._slots.are_wanted():
                    self._retire(self._idle[0])
                for lease in [lease for lease, due in self._returning.items() if now > due]:
                    self._give_up(lease)
                self._grant()
                if not self._links and not self._waiting:
                    self._is_tended = False
                    return


_pools: WeakSet[Pool] = WeakSet()
_inherited: list[Pool] = []
"""A parent's connections are kept from the collector, since closing them would end them for the parent too."""


@atexit.register
def close_idle() -> None:
    """In every pool of this process."""
    wait([closed for pool in list(_pools) for closed in pool.close_idle()], CLEANING_SECONDS)


def _after_fork() -> None:
    _inherited.extend(_pools)
    _pools.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
