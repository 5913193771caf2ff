"""An answering process, as the dispatcher sees it."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

import psutil

from workers.process.answering import Born, Heard, Order, Report, Signal
from workers.process.blame import Company
from workers.queue.claim import Claim

_MOST_UNHEARD = 3
"""A process that is this many orders behind is short of processor time, and new jobs are better off elsewhere."""


@dataclass
class Running:
    claim: Claim
    deadline: float
    began: float = field(default_factory=time.monotonic)


class Child:
    """The pool's lock guards it. Only `reports` waits."""

    def __init__(self, line: Connection, company: Company) -> None:
        self.company = company
        self.jobs: dict[str, Running] = {}
        """By their leases' tokens."""
        self.born = time.monotonic()
        self.pid: int | None = None
        self.ready = False
        self.draining = False
        """It gets no more jobs, and ends after its last."""
        self.has_stuck_thread = False
        self.silent_beats = 0
        """Beats and not seconds, so that a pause of the whole machine is not taken for a hang."""
        self.idle_beats = 0
        self._unheard = 0
        self._line = line
        self._process: psutil.Process | None = None
        # A process that hangs reads nothing, so a write to it can block.
        self._sender = ThreadPoolExecutor(1, "orders")

    @property
    def keeps_up(self) -> bool:
        return self.ready and self._unheard < _MOST_UNHEARD

    def send(self, order: Order) -> None:
        self._unheard += 1
        self._sender.submit(self._line.send, order)

    def reports(self) -> Iterator[Report]:
        """Until the process has ended."""
        with suppress(EOFError, OSError):
            while True:
                yield self._line.recv()

    def note(self, report: Report) -> None:
        self.silent_beats = 0
        if isinstance(report, Born):
            self.pid = report.pid
            with suppress(psutil.Error):
                self._process = psutil.Process(report.pid)
        elif isinstance(report, Heard):
            self.ready = True
            self._unheard -= 1

    def beat(self) -> None:
        is_needed = self.jobs or (self.company is Company.ANY and not self.draining)
        self.idle_beats = 0 if is_needed else self.idle_beats + 1
        if self._unheard:
            self.silent_beats += 1
        else:
            self.send(Signal.PING)

    def resident_bytes(self) -> int:
        with suppress(psutil.Error):
            return int(self._process.memory_info().rss) if self._process else 0
        return 0

    def kill(self) -> None:
        self.draining = True
        if self._process:
            with suppress(psutil.Error):
                self._process.kill()

    def close(self) -> None:
        self._sender.shutdown()
        self._line.close()
