"""Runs a model call so that it can be ended in flight."""

import asyncio
import contextvars
import os
import threading
import time
from collections.abc import Coroutine
from concurrent.futures import wait
from functools import cache
from typing import Any, TypeVar

from agent.core.budget import Budget

T = TypeVar("T")
_POLL_SECONDS = 0.05
_starting = threading.Lock()


class TooSlow(Exception):
    """The call had not finished when its own time was up."""


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One for each process, since a fork keeps no thread. It lasts, so that connections are reused."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="model-calls", daemon=True).start()
    return loop


def finish(call: Coroutine[Any, Any, T], budget: Budget, seconds: float | None = None) -> T:
    """Wait for `call`. If the budget or `seconds` ends first, its connection is closed, which stops the model too."""
    with _starting:
        loop = _loop(os.getpid())
    # An empty context, so that the call is no part of a trace or stream of the graph around it.
    future = contextvars.Context().run(asyncio.run_coroutine_threadsafe, call, loop)
    started = time.monotonic()
    try:
        while not wait([future], min(_POLL_SECONDS, budget.seconds_left())).done:
            if seconds is not None and time.monotonic() - started > seconds:
                raise TooSlow
        return future.result()
    finally:
        future.cancel()
