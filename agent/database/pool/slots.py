"""The right to have a connection open, of which a worker's processes share a fixed number.

A slot is a lock on one byte of a file. The system takes it back from a process that dies, and a fork inherits none.
"""

import tempfile
import time
import zlib
from typing import IO

_BACK_OFF_SECONDS = 0.1

_file: IO[bytes] | None = None


def share_with_forks() -> None:
    """From now on, `max_connections` counts this process and all that are forked from it."""
    global _file
    _file = _file or tempfile.TemporaryFile(prefix="askrow-connections-")  # noqa: SIM115 (it lasts as the process does)


def slots_of(database: str, count: int) -> "Slots":
    return SharedSlots(count, _file, zlib.crc32(database.encode()) << 16) if _file else Slots(count)


class Slots:
    """Of one process. The caller serialises its calls."""

    tick_seconds = 0.5
    """How often to look for a change."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._held: set[int] = set()

    def take(self) -> int | None:
        slot = next((slot for slot in range(self._count) if slot not in self._held and self._claim(slot)), None)
        if slot is not None:
            self._held.add(slot)
        return slot

    def give(self, slot: int) -> None:
        self._held.remove(slot)

    def want(self, wanting: bool) -> None:
        """Tell the other processes whether this one waits for a slot."""

    def are_wanted(self) -> bool:
        """Whether another process waits for one."""
        return False

    def _claim(self, slot: int) -> bool:
        return True


class SharedSlots(Slots):
    """The byte after the last slot has a shared lock from each process that waits."""

    tick_seconds = 0.025

    def __init__(self, count: int, file: IO[bytes], start: int) -> None:
        super().__init__(count)
        self._file, self._start = file, start
        self._wanting = False
        self._passed: dict[int, float] = {}

    def give(self, slot: int) -> None:
        super().give(slot)
        if self.are_wanted():
            # Or this process would take it again before the other has looked.
            self._passed[slot] = time.monotonic() + _BACK_OFF_SECONDS
        self._lock(slot, "LOCK_UN")

    def want(self, wanting: bool) -> None:
        if wanting != self._wanting and self._lock(self._count, "LOCK_SH" if wanting else "LOCK_UN"):
            self._wanting = wanting

    def are_wanted(self) -> bool:
        alone = self._lock(self._count, "LOCK_EX")
        if alone:
            self._lock(self._count, "LOCK_SH" if self._wanting else "LOCK_UN")
        return not alone

    def _claim(self, slot: int) -> bool:
        return self._passed.get(slot, 0) < time.monotonic() and self._lock(slot, "LOCK_EX")

    def _lock(self, byte: int, how: str) -> bool:
        import fcntl  # Windows has none, and no forks either.

        try:
            fcntl.lockf(self._file, getattr(fcntl, how) | fcntl.LOCK_NB * (how != "LOCK_UN"), 1, self._start + byte)
        except (BlockingIOError, PermissionError):
            return False
        return True
