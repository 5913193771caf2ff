"""The dispatcher's work: it claims jobs, hands them to answering processes, and keeps their leases.

The leases are kept here, where no question runs, so a process that hangs or dies loses none of them. Its jobs are
given back at once, each with the blame that it has earned.
"""

import logging
import math
import os
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from redis import RedisError

from workers.process.answering import Cancel, Ended, Signal
from workers.process.blame import MAX_DEATHS, Company, blamed, company_for, count_death
from workers.process.child import Child, Running
from workers.process.sizing import Size
from workers.process.supervisor import Fork
from workers.queue.claim import HEARTBEAT_SECONDS, Claim, LeaseLost
from workers.queue.inbox import Inbox
from workers.queue.state import JobState
from workers.settings import WorkerSettings

GRACE_SECONDS = 180.0
"""For posts and uploads. A job that runs this long past its budget, or past a "stop", is stuck."""
MAX_BYTES = 2**30
"""A process that has grown past this, as a huge result can make it, is replaced."""
MIN_LIFE_SECONDS = 60.0
"""Where every process is too large, as with a huge schema, replacing them must not become the main work."""
_START_SECONDS = 60
_LINGER_SECONDS = 3
"""How long an idle spare process waits for another suspect, and one that was told to quit has to do so."""
_TURN_SECONDS = 30
"""How long a job that has been blamed runs before the next such job may start."""

log = logging.getLogger("workers.worker")


class Pool:
    def __init__(self, inbox: Inbox, settings: WorkerSettings, size: Size, fork: Fork, question_seconds: float) -> None:
        self._inbox = inbox
        self._settings = settings
        self._size = size
        self._fork = fork
        self._question_seconds = question_seconds
        self._children: list[Child] = []
        self._changed = threading.Condition()
        self._looks = 0
        """How many more times to look in the inbox."""
        self._stopping = False
        self._claimed_at = time.monotonic()
        self._dispatching: threading.Thread | None = None
        # Giving a job back waits for Redis if need be, which nothing else here may.
        self._returns = ThreadPoolExecutor(4, "returns")

    def start(self) -> None:
        with self._changed:
            self._replenish()
        self._dispatching = _vital(self._dispatch)
        _vital(self._keep_watch)

    def wake(self) -> None:
        """Take one job, and return when there is room for another. So a full worker fetches no more wake-ups."""
        with self._changed:
            self._looks += 1
            self._changed.notify_all()
            while not self._changed.wait_for(lambda: self._stopping or (not self._looks and self._has_room()), 1):
                pass

    def stop(self) -> None:
        """Take no more jobs. Safe in a signal handler."""
        self._stopping = True

    def drain(self) -> None:
        """Returns when every job has ended or been given back."""
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        if self._dispatching:
            self._dispatching.join()
        with self._changed:
            for child in self._children:
                child.draining = True
                self._end_if_drained(child)
            self._changed.wait_for(lambda: not self._children)
        self._returns.shutdown()

    def busy_at(self) -> float:
        """When this worker was last at work. A job that hangs is taken off it, and so cannot keep it looking busy."""
        with self._changed:
            return time.monotonic() if any(one.jobs and one.ready for one in self._children) else self._claimed_at

    def _of(self, company: Company) -> list[Child]:
        return [child for child in self._children if child.company is company and not child.draining]

    def _has_room(self) -> bool:
        running = sum(len(child.jobs) for child in self._children)
        return running < self._settings.concurrency and any(child.keeps_up for child in self._of(Company.ANY))

    def _dispatch(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stopping or (self._looks and self._has_room()))
                if self._stopping:
                    return
                looks = self._looks
            try:
                claim = self._inbox.claim()
            except RedisError as error:
                log.warning("claim_failed", extra={"error": type(error).__name__})
                claim = None
            with self._changed:
                self._looks -= 1 if claim else looks
                if claim:
                    self._hand_over(claim)
                self._changed.notify_all()

    def _hand_over(self, claim: Claim) -> None:
        self._claimed_at = time.monotonic()
        if child := self._place_for(claim.state):
            lease = claim.lease
            child.jobs[lease.token] = Running(claim, time.monotonic() + self._question_seconds + GRACE_SECONDS)
            child.send(lease)
        else:
            self._returns.submit(_give_back, claim, wait=random.uniform(0.5, 1.5))

    def _place_for(self, job: JobState) -> Child | None:
        company = company_for(job)
        if company is Company.ANY:
            return min(self._of(company), key=lambda child: (not child.keeps_up, len(child.jobs)), default=None)
        if 0 < blamed(job) < MAX_DEATHS and self._is_trying_one_blamed():
            return None
        peers = self._of(company)
        emptiest = min(peers, key=lambda child: len(child.jobs), default=None)
        if emptiest and not emptiest.jobs:
            return emptiest
        if company is Company.NONE:
            return self._spawn(company) if len(peers) < self._size.spare else None
        return self._spawn(company) if len(peers) < math.ceil(self._size.spare / 2) else emptiest

    def _is_trying_one_blamed(self) -> bool:
        """Running out of memory can end a whole container, so being alone in a process does not clear a job."""
        jobs = (job for child in self._of(Company.NONE) for job in child.jobs.values())
        return any(blamed(job.claim.state) and time.monotonic() - job.began < _TURN_SECONDS for job in jobs)

    def _replenish(self) -> None:
        while not self._stopping and len(self._of(Company.ANY)) < self._size.processes:
            self._spawn(Company.ANY).send(Signal.WARM_UP)

    def _spawn(self, company: Company) -> Child:
        child = Child(self._fork(), company)
        self._children.append(child)
        _vital(lambda: self._listen_to(child))
        return child

    def _listen_to(self, child: Child) -> None:
        for report in child.reports():
            with self._changed:
                child.note(report)
                if isinstance(report, Ended) and report.token in child.jobs:
                    del child.jobs[report.token]
                    self._looks += 1  # The next in its thread may be due now, and no wake-up says so.
                    self._end_if_drained(child)
                self._changed.notify_all()
        with self._changed:
            self._children.remove(child)
            own = len(child.jobs) == 1 and not child.has_stuck_thread
            for job in child.jobs.values():
                log.warning("interrupted", extra={"question": job.claim.id, "alone": own})
                self._returns.submit(_give_back, job.claim, died=child.ready, own=own)
            child.jobs.clear()
            self._changed.notify_all()
        child.close()

    def _end_if_drained(self, child: Child) -> None:
        if child.draining and not child.jobs:
            child.send(Signal.QUIT)

    def _keep_watch(self) -> None:
        while True:
            time.sleep(HEARTBEAT_SECONDS)
            with self._changed:
                for child in self._children:
                    self._inspect(child)
                self._replenish()
                held = [(child, job) for child in self._children for job in child.jobs.values()]
                self._changed.notify_all()
            try:
                reasons = self._inbox.renew([job.claim for _, job in held])
            except RedisError:
                for _, job in held:  # A job that waits for Redis is not stuck.
                    job.deadline = max(job.deadline, time.monotonic() + GRACE_SECONDS)
                continue
            with self._changed:
                for (child, job), reason in zip(held, reasons, strict=True):
                    self._pass_on(child, job, reason)

    def _pass_on(self, child: Child, job: Running, reason: str | None) -> None:
        claim, token = job.claim, job.claim.lease.token
        is_news = reason != "" and (not claim.cancelled.is_set() or reason not in (None, claim.state.cancelled))
        if is_news and token in child.jobs:
            claim.cancel(reason)
            child.send(Cancel(token, reason))
            job.deadline = min(job.deadline, time.monotonic() + GRACE_SECONDS)

    def _inspect(self, child: Child) -> None:
        now = time.monotonic()
        child.beat()
        if child.silent_beats * HEARTBEAT_SECONDS > (self._settings.lease_seconds if child.ready else _START_SECONDS):
            self._retire(child, "frozen")
            child.kill()
            return
        for token in [token for token, job in child.jobs.items() if now > job.deadline]:
            claim = child.jobs.pop(token).claim
            log.error("stuck", extra={"question": claim.id})
            child.has_stuck_thread = True
            child.send(Cancel(token, None))
            self._returns.submit(_give_back, claim, died=True, own=True)
            self._retire(child, "stuck")
        # Each replacement runs beside the process that it replaces, so few are replaced at a time.
        may_replace = sum(one.draining for one in self._children) < self._size.processes
        if may_replace and now - child.born > MIN_LIFE_SECONDS and child.resident_bytes() > MAX_BYTES:
            self._retire(child, "memory")
        idle = child.idle_beats * HEARTBEAT_SECONDS
        if idle > 2 * _LINGER_SECONDS:
            child.kill()
        elif idle > _LINGER_SECONDS:
            child.draining = True
        self._end_if_drained(child)

    def _retire(self, child: Child, cause: str) -> None:
        if not child.draining:
            log.warning("process_replaced", extra={"child": child.pid, "cause": cause})
        child.draining = True


def _give_back(claim: Claim, *, died: bool = False, own: bool = False, wait: float = 0) -> None:
    """If this fails, the job had ended after all, or its lease runs out."""
    with suppress(LeaseLost, RedisError):
        if died:
            count_death(claim, own=own)
        claim.park(wait)


def _vital(run: Callable[[], object]) -> threading.Thread:
    """Start a thread without which the dispatcher must not go on. The supervisor starts another dispatcher."""

    def guarded() -> None:
        try:
            run()
        except Exception:
            log.exception("process_failed", extra={"role": "dispatcher"})
            os._exit(1)

    thread = threading.Thread(target=guarded, name="pool", daemon=True)
    thread.start()
    return thread
