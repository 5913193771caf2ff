"""The scheduled refresh of the schema and the search index."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from contextlib import suppress
from multiprocessing.process import BaseProcess

from redis import Redis, RedisError

from workers.answerer import Answerer
from workers.redis.keys import key

_LOCK_SECONDS = 30
_RETRY_SECONDS = 300
_MAX_SECONDS = 6 * 3600
"""A refresh that hangs must not put off all later ones."""

log = logging.getLogger("workers.refresh")


class Refresher:
    """Of all the workers with one `scope`, one refreshes in each interval.

    A single key says "not now". It is renewed while a refresh runs and then lasts until the next is due, so one
    that dies is soon taken up again. The refresh has a process of its own: it holds up no question, and its memory
    goes back to the system.
    """

    def __init__(self, client: Redis, scope: str, minutes: float, answerer: Answerer) -> None:
        self._client = client
        self._key = key(client, f"refresh:{scope}")
        self._seconds = max(1, round(minutes * 60))
        self._answerer = answerer
        self._process: BaseProcess | None = None

    def start_if_due(self) -> bool:
        if self._process and self._process.is_alive():
            return False
        if not self._client.set(self._key, "running", nx=True, ex=_LOCK_SECONDS):
            return False
        self._process = multiprocessing.get_context("fork").Process(target=self._refresh, args=(os.getpid(),))
        self._process.start()
        return True

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()

    def _refresh(self, worker: int) -> None:
        for inherited in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
            signal.signal(inherited, signal.SIG_DFL)
        os.nice(10)
        done = threading.Event()
        holder = threading.Thread(target=self._renew_lock, args=(worker, done), daemon=True)
        holder.start()
        started, rest = time.monotonic(), self._seconds
        try:
            self._answerer.refresh()
            log.info("refreshed", extra={"seconds": round(time.monotonic() - started, 1)})
        except Exception:
            log.exception("refresh_failed")
            rest = min(rest, _RETRY_SECONDS)
        done.set()
        holder.join()
        with suppress(RedisError):
            self._client.set(self._key, "resting", ex=rest)

    def _renew_lock(self, worker: int, done: threading.Event) -> None:
        deadline = time.monotonic() + _MAX_SECONDS
        while not done.wait(1):
            if os.getppid() != worker or time.monotonic() > deadline:
                os._exit(1)
            with suppress(RedisError):
                self._client.set(self._key, "running", ex=_LOCK_SECONDS)
