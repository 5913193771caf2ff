"""An answering process: it runs each job that the dispatcher sends it in a thread of its own."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from multiprocessing.connection import Connection
from typing import NamedTuple

from workers.handlers.work import Services
from workers.process.runner import run
from workers.queue.claim import Claim, Lease

log = logging.getLogger("workers.worker")


class Signal(Enum):
    PING = auto()
    WARM_UP = auto()
    QUIT = auto()


class Cancel(NamedTuple):
    token: str
    reason: str | None
    """None if the lease is lost."""


class Born(NamedTuple):
    pid: int


class Heard(NamedTuple):
    """The reply to every order. It takes the interpreter's lock, so it shows that the process can still work."""


class Ended(NamedTuple):
    token: str


Order = Lease | Cancel | Signal
Report = Born | Heard | Ended


def answer(open_services: Callable[[], Services], warm_up: Callable[[Services], object], line: Connection) -> None:
    """Until the dispatcher says to quit, or is gone."""
    claims: dict[str, Claim] = {}
    sending = threading.Lock()

    def report(news: Report) -> None:
        with sending, suppress(OSError):
            line.send(news)

    def work(token: str) -> None:
        try:
            run(services, claims[token])
        except Exception:
            log.exception("job_dropped", extra={"question": claims[token].id})  # Until its lease runs out.
        finally:
            del claims[token]
            report(Ended(token))

    report(Born(os.getpid()))
    services = open_services()
    with suppress(EOFError, ConnectionError):
        while (order := line.recv()) is not Signal.QUIT:
            if isinstance(order, Lease):
                claims[order.token] = services.inbox.resume(order)
                threading.Thread(target=work, args=(order.token,), name="question", daemon=True).start()
            elif isinstance(order, Cancel) and (claim := claims.get(order.token)):
                claim.cancel(order.reason)
            elif order is Signal.WARM_UP:
                threading.Thread(target=warm_up, args=(services,), name="warm-up", daemon=True).start()
            report(Heard())
