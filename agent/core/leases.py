"""Lets one process among many do something, and another take over if that one dies."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from agent.core.errors import Unavailable
from agent.core.records import Records, parsed
from agent.core.values import Value

_SECONDS = 6


class _Lease(Value):
    version: Literal[1] = 1
    holder: str = ""
    until: float = 0


@contextmanager
def leased(records: Records, key: str) -> Iterator[bool]:
    """Whether this process holds it. It only saves work: while the records are down, all processes do."""
    me, done = uuid.uuid4().hex, threading.Event()

    def is_free(text: str | None) -> bool:
        lease = parsed(_Lease, text) or _Lease()
        # One that ends too far ahead is from a machine whose clock is wrong.
        return lease.holder == me or not 0 < lease.until - time.time() < 10 * _SECONDS

    def hold(seconds: float) -> bool:
        mine = _Lease(holder=me, until=time.time() + seconds).model_dump_json()
        with suppress(Unavailable):
            if is_free(records.read(key)):
                records.change(key, lambda old: mine if is_free(old) else old or "")
            return records.read(key) == mine
        return True

    def renew() -> None:
        while not done.wait(_SECONDS / 4):
            hold(_SECONDS)

    if not hold(_SECONDS):
        yield False
        return
    holder = threading.Thread(target=renew, name="lease", daemon=True)
    holder.start()
    try:
        yield True
    finally:
        done.set()
        holder.join()
        hold(0)
