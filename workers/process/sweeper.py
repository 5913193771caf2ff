"""The thread in each worker that keeps things moving, so that recovery needs no other process."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from redis import Redis, RedisError

from workers.queue.inbox import Inbox
from workers.queue.wakeups import Wakeups
from workers.redis.errors import OUTAGE_ERRORS, explain
from workers.redis.keys import key
from workers.store import metrics

TICK_SECONDS = 0.2
_STUCK_SECONDS = 60

log = logging.getLogger("workers.sweeper")


class PeriodicTask(NamedTuple):
    """Something quick that every worker does now and then."""

    every_seconds: float
    run: Callable[[], object]


class Sweeper:
    def __init__(
        self,
        name: str,
        client: Redis,
        inbox: Inbox,
        wakeups: Wakeups,
        periodic_tasks: Sequence[PeriodicTask],
        busy_at: Callable[[], float],
    ) -> None:
        """`busy_at` gives the monotonic time at which this worker's processes last did anything."""
        self._name = name
        self._client = client
        self._inbox = inbox
        self._wakeups = wakeups
        self._busy_at = busy_at
        self._next = dict.fromkeys([PeriodicTask(5, self._report_alive), *periodic_tasks], 0.0)
        self._swept_at = self._unneeded_at = time.monotonic()
        self._redis_down = ""
        self._stopped = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._loop, name="sweeper", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def alive(self) -> bool:
        """False if a restart would help: sweeping has stopped, or work is due and this worker takes none."""
        latest = min(self._swept_at, max(self._unneeded_at, self._busy_at()))
        return self._stopped.is_set() or time.monotonic() - latest < _STUCK_SECONDS

    def sweep(self) -> None:
        """Wake a worker for each expired lease, finished wait and lost message, and run the tasks that are due."""
        now = self._swept_at = time.monotonic()
        try:
            self._inbox.report()
            backlog = self._inbox.backlog()
        except RedisError as error:
            self._unneeded_at = now
            if self._redis_down != (reason := explain(error)):
                log.error("redis_down", extra={"error": type(error).__name__, "reason": reason})
            self._redis_down = reason
            return
        if self._redis_down:
            log.info("redis_back")
        self._redis_down = ""
        if not backlog.due:
            self._unneeded_at = now
        self._wakeups.send(backlog)
        for task, due in self._next.items():
            if due <= now:
                self._next[task] = now + task.every_seconds
                task.run()

    def _loop(self) -> None:
        while not self._stopped.wait(TICK_SECONDS):
            try:
                with suppress(*OUTAGE_ERRORS):  # The next sweep reports it.
                    self.sweep()
            except Exception:
                log.exception("sweep_failed")

    def _report_alive(self) -> None:
        workers = key(self._client, metrics.WORKERS)
        self._client.zadd(workers, {self._name: time.time()})
        self._client.zremrangebyscore(workers, "-inf", time.time() - 3600)
