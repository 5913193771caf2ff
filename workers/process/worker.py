"""The Celery worker: a pool of forked processes that take jobs from the inbox, and a sweeper beside them."""

import functools
import gc
import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Sequence
from multiprocessing.sharedctypes import RawValue

from celery import signals
from celery.worker import state
from redis import RedisError

from workers.handlers.work import Services
from workers.process.health import serve_health
from workers.process.runner import run_next
from workers.process.sweeper import PeriodicTask, Sweeper
from workers.queue.inbox import Inbox
from workers.queue.wakeups import TASK, Wakeups, celery_app
from workers.redis.connection import connect
from workers.settings import RedisSettings, WorkerSettings

_BATCH_SECONDS = 10
"""A woken process goes on taking jobs for this long, which spares a trip through the broker for each."""
_GRACE_SECONDS = 300
"""Added to a question's budget, for a first index and for uploads. A process that takes longer is killed."""
_MAX_CHILD_KILOBYTES = 1024 * 1024
"""A process that has grown past this, as a huge result can make it, is replaced between jobs."""

log = logging.getLogger("workers.worker")


def run_worker(
    redis: RedisSettings,
    settings: WorkerSettings,
    open_services: Callable[[], Services],
    *,
    question_seconds: float,
    periodic_tasks: Sequence[PeriodicTask] = (),
    probe: tuple[str, int] | None = None,
) -> int:
    """Work until SIGTERM, finish what is running, and return the exit code. `open_services` runs in each child."""
    name = f"{socket.gethostname()}-{os.getpid()}"
    client = connect(redis)
    stopping, busy_at = RawValue("b", 0), RawValue("d", time.monotonic())
    services = functools.cache(open_services)

    def busy() -> float:
        return time.monotonic() if state.active_requests else float(busy_at.value)

    sweeper = Sweeper(name, client, Inbox(client, settings), Wakeups(redis), periodic_tasks, busy)
    app = celery_app(redis)
    app.conf.update(
        # A message stays unacknowledged while it is worked on, so a busy worker fetches none that an idle one could.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
        worker_max_memory_per_child=_MAX_CHILD_KILOBYTES,
        worker_proc_alive_timeout=60,
        task_time_limit=question_seconds + _BATCH_SECONDS + _GRACE_SECONDS,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
    )

    @app.task(name=TASK, shared=False)
    def work() -> None:
        until = time.monotonic() + _BATCH_SECONDS
        try:
            while not stopping.value and time.monotonic() < until and run_next(services()):
                busy_at.value = time.monotonic()
        except RedisError as error:
            log.warning("claim_failed", extra={"error": type(error).__name__})

    def begin(**_: object) -> None:
        sweeper.start()
        log.info("worker_ready", extra={"worker": name, "concurrency": settings.concurrency})

    def shut_down(**_: object) -> None:
        stopping.value = 1
        sweeper.stop()
        log.info("worker_stopping", extra={"worker": name})

    def begin_child(**_: object) -> None:
        threading.Thread(target=_die_with_parent, args=(os.getppid(),), name="orphan", daemon=True).start()
        services()

    # With a receiver for this signal, Celery leaves the logging set-up alone.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # Otherwise the collector writes to every inherited object, and each child ends up with its own copy of them all.
    signals.worker_before_create_process.connect(lambda **_: gc.freeze(), weak=False)
    signals.worker_process_init.connect(begin_child)
    signals.worker_ready.connect(begin)
    signals.worker_shutting_down.connect(shut_down)
    if probe:
        serve_health(*probe, sweeper.alive)

    # The check that this lifts guards against pickle, which is not accepted here.
    os.environ.setdefault("C_FORCE_ROOT", "1")
    # Celery warns about settings that are chosen on purpose above, and that an operator cannot change.
    logging.getLogger("py.warnings").addFilter(lambda record: "/celery/" not in record.getMessage())
    worker = app.Worker(
        hostname=f"askrow@{name}",
        pool_cls="prefork",
        concurrency=settings.concurrency,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    log.info("worker_stopped", extra={"worker": name})
    return int(worker.exitcode or 0)


def _die_with_parent(parent: int) -> None:
    """Only Linux ends a child whose parent was killed."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)
