"""What questions find missing. In a terminal it is made on the spot, and in a worker it is left to the background."""

import math
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, Literal, TypeAlias
from weakref import WeakKeyDictionary

from cachetools import TTLCache

from agent.core.budget import Budget
from agent.core.errors import Unavailable
from agent.core.records import Records, parsed
from agent.core.values import Value
from agent.core.work import current_budget

Chore: TypeAlias = Literal["names", "documents", "catalogues", "vectors", "profiles"]

_REPEAT_SECONDS = 5
_MAX_FIRST = 20
_THREADS = 3

_thread = threading.local()


class _Wanted(Value):
    version: Literal[1] = 1
    first: tuple[str, ...] = ()


class Backlog:
    def __init__(self, records: Records | None = None) -> None:
        self._records = records
        self._defers = False
        self._told: TTLCache[Hashable, bool] = TTLCache(256, _REPEAT_SECONDS)
        self._lock = threading.Lock()

    def defer(self) -> None:
        """From now on, for a process that answers in a worker."""
        self._defers = True

    @property
    def defers(self) -> bool:
        """Whether the caller must go on with what is ready."""
        return self._defers and not hasattr(_thread, "runs_errands")

    def want(self, chore: Chore, first: str = "") -> None:
        """Have some worker do what is missing of the chore, starting with this item."""
        with self._lock:
            if not self._records or (chore, first) in self._told:
                return
            self._told[chore, first] = True

        def added(text: str | None) -> str:
            items = filter(None, (first, *(parsed(_Wanted, text) or _Wanted()).first))
            return _Wanted(first=tuple(dict.fromkeys(items))[:_MAX_FIRST]).model_dump_json()

        with suppress(Unavailable):  # The next question says it again.
            self._records.change(f"wanted-{chore}", added)

    def revision(self, chore: Chore) -> str:
        """Another whenever the chore is wanted. Empty if it never was."""
        return str((self._records and self._records.revision(f"wanted-{chore}")) or "")

    def first(self, chore: Chore) -> Sequence[str]:
        """The items that questions wanted last."""
        with suppress(Unavailable):
            if self._records and (wanted := parsed(_Wanted, self._records.read(f"wanted-{chore}"))):
                return wanted.first
        return ()


class Errands:
    """Small reads that questions set off, on threads of their own. A question gives them `patience` seconds in all."""

    def __init__(self, name: str, patience: float) -> None:
        self._patience = patience
        self._threads = ThreadPoolExecutor(_THREADS, name, lambda: setattr(_thread, "runs_errands", True))
        self._queued: dict[Hashable, Future[object]] = {}
        self._waited: WeakKeyDictionary[Budget, float] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def start(self, key: Hashable, work: Callable[[], object]) -> Future[object]:
        """Only an errand that has yet to begin is shared, so none gives what was read before it was asked for."""

        def run() -> object:
            with self._lock:
                del self._queued[key]
            return work()

        with self._lock:
            if key not in self._queued:
                self._queued[key] = self._threads.submit(run)
            return self._queued[key]

    def wait(self, errand: Future[object]) -> None:
        """Until it ends or patience does. What it found, or that it failed, is for the work itself to record."""
        budget, began = current_budget(), time.monotonic()
        waited = self._waited.get(budget, 0) if budget else 0
        ends_within(errand, self._patience - waited)
        if budget:
            self._waited[budget] = waited + time.monotonic() - began


def ends_within(future: Future[Any], seconds: float = math.inf) -> bool:
    """Raises if the question is stopped or runs out of time first."""
    budget, deadline = current_budget(), time.monotonic() + seconds
    while not future.done() and (left := deadline - time.monotonic()) > 0:
        wait([future], min(left, 0.2, budget.seconds_left() if budget else left))
    return future.done()
