"""Runs the agent's background work: on a schedule, and whenever a question finds something missing."""

import logging
import os
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from redis import Redis, RedisError

from agent.core.backlog import Chore
from agent.core.errors import AskrowError, Postponed
from workers.answerer import Chores
from workers.redis.keys import key

_POLL_SECONDS = 0.5
_LOCK_SECONDS = 10
_RETRY_SECONDS = 300
_PAUSE_SECONDS = 30
"""Between tries at postponed work while people ask."""
_MAX_SECONDS = 6 * 3600
"""A refresh that hangs must not put off all later ones."""
_POSTPONED = "postponed"

log = logging.getLogger("workers.refresh")


class _Keys(NamedTuple):
    lock: str
    """Renewed while the chore runs, so that one that dies is soon taken up again."""
    rest: str
    """Lasts until the next refresh is due."""
    served: str
    """What the agent's `wanted` gave when the chore last began."""


class Refresher:
    """Each chore is done by one worker of its scope at a time, on a thread of its own, and holds up no other."""

    def __init__(self, client: Redis, agent: Chores, minutes: float, *, machine: str, shares_index: bool) -> None:
        """With no `minutes`, only what a question finds missing is made."""
        self._client, self._agent = client, agent
        self._seconds = max(1, round(minutes * 60)) if minutes else 0
        self._keys = {}
        for chore in agent.chores:
            scope = "shared" if shares_index and chore not in ("vectors", "profiles") else machine
            # The first release has one refresh for everything, under the key that names have.
            rest = key(client, f"refresh:{scope}" + ("" if chore == "names" else f":{chore}"))
            self._keys[chore] = _Keys(f"{rest}:lock", rest, f"{rest}:served")
        self._running: dict[Chore, threading.Thread] = {}

    def run_when_due(self) -> None:
        """Returns once some work is done and no more is due, so that the process can give its memory back."""
        has_worked = False
        while (is_working := self.start_due()) or not has_worked:
            has_worked |= is_working
            time.sleep(_POLL_SECONDS)
            if is_working:
                with suppress(AskrowError):
                    self._agent.take_up()

    def start_due(self) -> bool:
        """Whether anything is running."""
        self._running = {chore: one for chore, one in self._running.items() if one.is_alive()}
        for chore, keys in self._keys.items():
            with suppress(RedisError, AskrowError):
                if chore not in self._running and self._is_due(chore) is not None:
                    self._start(chore, keys)
        return bool(self._running)

    def _is_due(self, chore: Chore) -> bool | None:
        """True for a refresh, and False for only what is missing."""
        keys = self._keys[chore]
        rest, served = self._client.mget(keys.rest, keys.served)
        if self._seconds and (rest is None or (rest == _POSTPONED and self._may_go_on(keys))):
            return True
        return False if self._agent.wanted(chore) not in ("", served) else None

    def _may_go_on(self, keys: _Keys) -> bool:
        return self._client.ttl(keys.rest) < _RETRY_SECONDS - _PAUSE_SECONDS and self._agent.is_in_use()

    def _start(self, chore: Chore, keys: _Keys) -> None:
        if self._client.set(keys.lock, 1, nx=True, ex=_LOCK_SECONDS):
            thread = threading.Thread(target=self._holding_lock, args=(chore, keys), name=chore, daemon=True)
            self._running[chore] = thread
            thread.start()

    def _holding_lock(self, chore: Chore, keys: _Keys) -> None:
        work = threading.Thread(target=self._do, args=(chore, keys), daemon=True)
        deadline = time.monotonic() + _MAX_SECONDS
        work.start()
        while work.is_alive():
            if time.monotonic() > deadline:
                os._exit(1)
            with suppress(RedisError):
                self._client.set(keys.lock, 1, ex=_LOCK_SECONDS)
            work.join(1)
        with suppress(RedisError):
            self._client.delete(keys.lock)

    def _do(self, chore: Chore, keys: _Keys) -> None:
        with suppress(RedisError, AskrowError):
            # Again, since another worker may have finished just before the lock was taken.
            if (changed := self._is_due(chore)) is None:
                return
            wanted, started, rest = self._agent.wanted(chore), time.monotonic(), ("resting", self._seconds)
            try:
                self._agent.do(chore, changed=changed)
                seconds = round(time.monotonic() - started, 1)
                if changed:
                    log.info("refreshed", extra={"work": chore, "seconds": seconds})
                else:
                    log.info("caught_up", extra={"work": chore, "seconds": seconds})
            except Postponed as reason:
                log.info("refresh_postponed", extra={"work": chore, "reason": str(reason)})
                rest = _POSTPONED, _RETRY_SECONDS
            except Exception:
                log.exception("refresh_failed", extra={"work": chore})
                rest = "resting", min(self._seconds, _RETRY_SECONDS)
            self._client.set(keys.served, wanted, ex=86_400)
            if changed:
                self._client.set(keys.rest, rest[0], ex=rest[1])
