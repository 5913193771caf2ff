"""One try at one job in the caller's own thread, where a worker would use its processes."""

import threading
from contextlib import suppress

from redis import RedisError

from workers.process.runner import run
from workers.queue.claim import HEARTBEAT_SECONDS


def run_next(services):
    """False if no job is due."""
    claim, done = services.inbox.claim(), threading.Event()
    if claim is None:
        return False

    def keep_lease():
        while not done.wait(HEARTBEAT_SECONDS):
            with suppress(RedisError):
                if (reason := services.inbox.renew([claim])[0]) != "":
                    claim.cancel(reason)

    threading.Thread(target=keep_lease, daemon=True).start()
    try:
        run(services, claim)
    finally:
        done.set()
    return True
