"""A connection with a thread of its own, so that whoever uses it can stop waiting."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from agent.core.threads import settle

T = TypeVar("T")


class Link:
    def __init__(self, slot: int) -> None:
        self.slot = slot
        self.connection: Any = None
        self.made_at = self.idle_since = time.monotonic()
        self._calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        # Not an executor, whose threads a process waits for when it exits.
        threading.Thread(target=self._serve, name="database", daemon=True).start()

    def submit(self, work: Callable[[], T]) -> Future[T]:
        """Calls are made one at a time, in order."""
        future: Future[T] = Future()
        self._calls.put(partial(copy_context().run, settle, future, work))
        return future

    def end(self) -> None:
        self._calls.put(None)

    def _serve(self) -> None:
        while call := self._calls.get():
            call()
            del call  # It holds the last rows.
