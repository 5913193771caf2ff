"""A worker's first process, which forks all the others and does nothing else.

It starts no thread and opens no client, so a child inherits no held lock, no connection and no driver's state,
however late it is forked. What children do share with it is the memory of the imports.
"""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from multiprocessing.reduction import recv_handle, send_handle

from celery.platforms import set_pdeathsig  # type: ignore[attr-defined]

from agent.core.errors import AskrowError, SetupError

CHECK_SECONDS = 2
"""How long start-up waits for the check. One that takes longer goes on beside the first questions."""
_RESTART_SECONDS = 1
_TICK_SECONDS = 0.2
_DISPATCHER, _ANSWERING, _BACKGROUND, _CHECK = "dispatcher", "answering", "background", "check"
_STOPS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)

Fork = Callable[[], Connection]
"""Asks for a new answering process, and gives the line to it."""

log = logging.getLogger("workers.worker")


class Supervisor:
    def __init__(
        self,
        check: Callable[[], object],
        dispatch: Callable[[Fork], object],
        answer: Callable[[Connection], object],
        background: Callable[[], object] | None,
    ) -> None:
        """Each runs in a child. `dispatch` and `background` are started again whenever they end."""
        self._check = check
        self._answer = answer
        self._requests, self._requester = multiprocessing.Pipe()
        self._complaints, self._complainer = multiprocessing.Pipe(duplex=False)
        lasting = {_DISPATCHER: partial(dispatch, self._request_fork), _BACKGROUND: background}
        self._lasting: Mapping[str, Callable[[], object]] = {role: run for role, run in lasting.items() if run}
        self._start_at = dict.fromkeys(self._lasting, 0.0)
        self._children: list[BaseProcess] = []
        self._stopping = False
        self._complaint = ""

    def run(self) -> None:
        """Until a signal or a failed check, and then until the dispatcher has seen its questions out."""
        for number in _STOPS:
            signal.signal(number, self._on_signal)
        try:
            self._fork(_CHECK, self._run_check).join(CHECK_SECONDS)
            self._reap()
            while not self._stopping or self._running(_DISPATCHER):
                self._start_lasting()
                if self._requests in wait([self._requests, *(one.sentinel for one in self._children)], _TICK_SECONDS):
                    with Connection(recv_handle(self._requests)) as line:
                        self._fork(_ANSWERING, partial(self._answer, line))
                self._reap()
        finally:
            for child in self._children:
                child.kill()
                child.join()
        if self._complaint:
            raise SetupError(self._complaint)

    def _on_signal(self, number: int, frame: object) -> None:
        if number == signal.SIGQUIT or (number == signal.SIGINT and self._stopping):
            sys.exit(1)
        self._stop()

    def _stop(self) -> None:
        self._stopping = True
        for child in self._running(_DISPATCHER):
            child.terminate()
        for child in self._running(_BACKGROUND, _CHECK):
            child.kill()

    def _running(self, *roles: str) -> list[BaseProcess]:
        return [child for child in self._children if child.name in roles]

    def _start_lasting(self) -> None:
        for role, run in self._lasting.items():
            if not self._stopping and not self._running(role) and time.monotonic() >= self._start_at[role]:
                self._fork(role, run)
                if self._stopping:  # The signal came during the fork.
                    self._stop()

    def _reap(self) -> None:
        for child in [child for child in self._children if child.exitcode is not None]:
            self._children.remove(child)
            code = child.exitcode or 0
            self._start_at[child.name] = time.monotonic() + _RESTART_SECONDS
            if child.name == _CHECK and code > 0:
                told = self._complaints.poll()
                self._complaint = self._complaints.recv() if told else "The start-up check failed. See the log."
                self._stop()
            elif code and (child.name == _ANSWERING or not self._stopping):
                log.error("process_died", extra={"role": child.name, "child": child.pid, "code": code})
            if child.name == _DISPATCHER:
                for orphan in self._running(_ANSWERING):  # Nobody renews their leases now.
                    orphan.kill()

    def _fork(self, role: str, run: Callable[[], object]) -> BaseProcess:
        # Otherwise the collector writes to every inherited object, and each child ends up with a copy of them all.
        gc.freeze()
        child = multiprocessing.get_context("fork").Process(target=_live, args=(role, run, os.getpid()), name=role)
        # Until the child has its own handlers, a signal would run the supervisor's there.
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
        try:
            child.start()
            self._children.append(child)
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
        return child

    def _request_fork(self) -> Connection:
        """Runs in the dispatcher."""
        ours, theirs = multiprocessing.Pipe()
        with theirs:
            send_handle(self._requester, theirs.fileno(), os.getppid())
        return ours

    def _run_check(self) -> None:
        try:
            self._check()
        except AskrowError as error:
            self._complainer.send(str(error)[:8000])  # More might not fit in the pipe, which is read afterwards.
            sys.exit(1)


def _live(role: str, run: Callable[[], object], supervisor: int) -> None:
    # Ctrl-C and some service managers signal every process. The supervisor stops them in order.
    for number in _STOPS:
        signal.signal(number, signal.SIG_DFL if (role, number) == (_DISPATCHER, signal.SIGTERM) else signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
    set_pdeathsig("SIGKILL")
    threading.Thread(target=_die_with, args=(supervisor,), name="orphan", daemon=True).start()
    try:
        run()
    except Exception:
        log.exception("process_failed", extra={"role": role})
        sys.exit(1)


def _die_with(parent: int) -> None:
    """Only Linux ends a child whose parent was killed."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)
