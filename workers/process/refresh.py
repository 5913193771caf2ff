"""The scheduled refresh of the schema and the search index."""

import logging
import os
import threading
import time
from contextlib import suppress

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

    def run_when_due(self) -> None:
        """Returns after one refresh."""
        while True:
            with suppress(RedisError):
                if self.run_if_due():
                    return
            time.sleep(5)

    def run_if_due(self) -> bool:
        if not self._client.set(self._key, "running", nx=True, ex=_LOCK_SECONDS):
            return False
        done = threading.Event()
        holder = threading.Thread(target=self._renew_lock, args=(done,), daemon=True)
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
        return True

    def _renew_lock(self, done: threading.Event) -> None:
        deadline = time.monotonic() + _MAX_SECONDS
        while not done.wait(1):
            if time.monotonic() > deadline:
                os._exit(1)
            with suppress(RedisError):
                self._client.set(self._key, "running", ex=_LOCK_SECONDS)
