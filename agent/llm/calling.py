"""Runs calls to models on one event loop, where they can be ended in flight."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
MAX_CALLS = 1000
"""At once, in one process. The SDKs of OpenAI and Anthropic allow as many connections."""
_starting = threading.Lock()
_call: contextvars.ContextVar[asyncio.Task[Any]] = contextvars.ContextVar("call")


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One for each process, since a fork keeps no thread. It lasts, so that connections are reused."""
    loop = asyncio.new_event_loop()
    # An SDK that blocks holds one of these for each call, and the default is a handful. They start only when needed.
    loop.set_default_executor(ThreadPoolExecutor(MAX_CALLS, "model-call"))
    threading.Thread(target=loop.run_forever, name="model-calls", daemon=True).start()
    return loop


def start(call: Coroutine[Any, Any, T]) -> Future[T]:
    """Cancelling the future closes the call's connection, which stops the model too."""

    async def run() -> T:
        task = asyncio.current_task()
        assert task is not None
        _call.set(task)
        return await call

    with _starting:
        loop = _loop(os.getpid())
    # An empty context, so that the call is no part of a trace or stream of the graph around it.
    return contextvars.Context().run(asyncio.run_coroutine_threadsafe, run(), loop)


def as_part_of_call(work: Coroutine[Any, Any, T]) -> T:
    """From the thread of an SDK that blocks: run `work` on the loop, and end it if the call is ended."""
    call = _call.get()
    loop = call.get_loop()
    future = asyncio.run_coroutine_threadsafe(work, loop)
    loop.call_soon_threadsafe(call.add_done_callback, lambda _: future.cancel())
    return future.result()
