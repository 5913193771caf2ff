"""A worker: a supervisor, a dispatcher that Celery wakes, and a few processes that each answer many questions."""

import logging
import os
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from multiprocessing.connection import Connection

from celery import signals
from redis import Redis

from workers.handlers.work import Services
from workers.process.answering import answer
from workers.process.health import Probe
from workers.process.pool import Pool
from workers.process.sizing import Machine, Size
from workers.process.supervisor import Fork, Supervisor
from workers.process.sweeper import PeriodicTask, Sweeper
from workers.queue.inbox import Inbox
from workers.queue.wakeups import TASK, Wakeups, celery_app
from workers.redis.connection import connect
from workers.settings import RedisSettings, WorkerSettings

log = logging.getLogger("workers.worker")


@dataclass(frozen=True)
class Duties:
    """What a worker's processes do. Each runs after a fork, and opens its own clients."""

    check: Callable[[], object]
    """Runs once, in a process that is thrown away. An `AskrowError` stops the worker with its message."""
    open_services: Callable[[], Services]
    warm_up: Callable[[Services], object]
    """Runs beside the first questions of each answering process."""
    tracing: Callable[[], AbstractContextManager[object]]
    """Lasts as long as an answering process."""
    periodic_tasks: Callable[[Redis], Sequence[PeriodicTask]]
    background: Callable[[], object] | None = None
    """Has a process of its own. When it returns or dies, a new process runs it again."""


def run_worker(
    redis: RedisSettings,
    settings: WorkerSettings,
    duties: Duties,
    *,
    question_seconds: float,
    probe: tuple[str, int] | None = None,
) -> None:
    """Work until SIGTERM, and finish what is running."""
    name = f"{socket.gethostname()}-{os.getpid()}"
    size = Size.of(settings.concurrency, Machine.here())
    listening = Probe(*probe) if probe else None

    def dispatch(fork: Fork) -> None:
        client = connect(redis)
        inbox = Inbox(client, settings)
        pool = Pool(inbox, settings, size, fork, question_seconds)
        sweeper = Sweeper(name, client, inbox, Wakeups(redis), duties.periodic_tasks(client), pool.busy_at)

        def begin(**_: object) -> None:
            sweeper.start()
            log.info(
                "worker_ready", extra={"worker": name, "concurrency": settings.concurrency, "processes": size.processes}
            )

        def shut_down(**_: object) -> None:
            pool.stop()
            sweeper.stop()
            log.info("worker_stopping", extra={"worker": name})

        signals.worker_ready.connect(begin)
        signals.worker_shutting_down.connect(shut_down)
        pool.start()
        if listening:
            listening.serve(sweeper.alive)
        _consume(redis, name, pool.wake)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        pool.drain()

    def answering(line: Connection) -> None:
        with duties.tracing():
            answer(duties.open_services, duties.warm_up, line)

    Supervisor(duties.check, dispatch, answering, duties.background).run()
    log.info("worker_stopped", extra={"worker": name})


def _consume(redis: RedisSettings, name: str, wake: Callable[[], None]) -> None:
    """Run Celery's worker until SIGTERM."""
    app = celery_app(redis)
    app.conf.update(
        # A message stays unacknowledged while it is worked on, so a busy worker fetches none that an idle one could.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
    )

    @app.task(name=TASK, shared=False)
    def work() -> None:
        wake()

    # With a receiver for this signal, Celery leaves the logging set-up alone.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # The check that this lifts guards against pickle, which is not accepted here.
    os.environ.setdefault("C_FORCE_ROOT", "1")
    # Celery warns about settings that are chosen on purpose above, and that an operator cannot change.
    logging.getLogger("py.warnings").addFilter(lambda record: "/celery/" not in record.getMessage())
    app.Worker(
        hostname=f"askrow@{name}",
        pool_cls="solo",
        concurrency=1,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
