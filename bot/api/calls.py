"""Queues a program's call, and follows it to its result. Any bot can follow any call, since all is in Redis."""

import asyncio
import threading
import time
import uuid
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from anyio import to_thread

from agent.core.calls import Arguments
from agent.core.errors import AskrowError
from agent.core.files import digest
from bot.api.problems import Problem
from workers.callers import Caller
from workers.intake import Intake
from workers.settings import WorkerSettings
from workers.store.results import Standing

T = TypeVar("T")

MAX_WAITING = 100
"""Requests of one caller that wait at once, at one bot."""
_POLL_SECONDS = 1
"""In case news is lost, or Redis's account may not subscribe."""
_NOT_FOUND = "There is no such question of yours. A result is kept for a day, and a large one for an hour."


class Calls:
    """Its methods raise `Problem`."""

    def __init__(self, intake: Intake, workers: WorkerSettings) -> None:
        self._intake = intake
        self._per_minute = workers.questions_per_minute
        self._bells: dict[str, list[Callable[[], object]]] = {}
        self._waiting = Counter[str]()
        self._closed = threading.Event()
        threading.Thread(target=self._listen, name="news", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    async def submit(self, door: str, caller: Caller, arguments: Arguments, idempotency_key: str = "") -> Standing:
        self.require_room(caller)
        event_id = digest(idempotency_key) if idempotency_key else uuid.uuid4().hex
        call_id, outcome = await _in_redis(lambda: self._intake.call(door, caller, arguments, event_id))
        if outcome == "person":
            raise Problem(429, f"One user may make {self._per_minute} such calls a minute. Wait a little.", _after(10))
        if outcome == "queue":
            raise Problem(429, "Too many questions are waiting. Try again in a minute.", _after(60))
        if outcome == "queued":
            return Standing(call_id, caller, arguments.call)
        earlier = await _in_redis(lambda: self._intake.standing(caller, call_id))
        if earlier is None:
            raise Problem(410, "The result for this Idempotency-Key is no longer kept. Send a new key.")
        if earlier.call != arguments.call:
            raise Problem(422, "This Idempotency-Key was used for another request. Send a new key.")
        return earlier

    async def find(self, caller: Caller, call_id: str) -> Standing:
        if found := await _in_redis(lambda: self._intake.standing(caller, call_id)):
            return found
        raise Problem(404, _NOT_FOUND)

    async def cancel(self, standing: Standing) -> None:
        await _in_redis(lambda: self._intake.cancel(standing))

    def require_room(self, caller: Caller) -> None:
        if self._waiting[caller.id] >= MAX_WAITING:
            raise Problem(429, f"{MAX_WAITING} of your requests are waiting. Poll instead of waiting.", _after(10))

    async def outcome(self, standing: Standing, seconds: float) -> Standing:
        """As soon as it has a result, or else as it stands after so long."""
        if seconds and standing.result is None:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    async for latest in self.follow(standing):
                        standing = latest
        return standing

    async def follow(self, standing: Standing) -> AsyncGenerator[Standing, None]:
        """At each change and each quiet second, and last with its result. An outage of Redis is waited out."""
        if standing.result is None:
            with self._bell(standing) as bell:
                while (standing := await self._again(standing)).result is None:
                    yield standing
                    with suppress(TimeoutError):
                        await asyncio.wait_for(bell.wait(), _POLL_SECONDS)
                    bell.clear()
        yield standing

    async def _again(self, standing: Standing) -> Standing:
        try:
            return await self.find(standing.caller, standing.id)
        except Problem as problem:
            if problem.status == 404:
                raise
            return standing

    @contextmanager
    def _bell(self, standing: Standing) -> Iterator[asyncio.Event]:
        loop, bell = asyncio.get_running_loop(), asyncio.Event()

        def ring() -> None:
            with suppress(RuntimeError):  # The bot has stopped.
                loop.call_soon_threadsafe(bell.set)

        bells = self._bells.setdefault(standing.id, [])
        bells.append(ring)
        self._waiting[standing.caller.id] += 1
        try:
            yield bell
        finally:
            self._waiting -= Counter([standing.caller.id])
            bells.remove(ring)
            if not bells:
                del self._bells[standing.id]

    def _listen(self) -> None:
        while not self._closed.is_set():
            for call_id in self._intake.news_of_calls():
                if self._closed.is_set():
                    return
                for ring in tuple(self._bells.get(call_id, ())):
                    ring()
            time.sleep(_POLL_SECONDS)


async def _in_redis(act: Callable[[], T]) -> T:
    try:
        return await to_thread.run_sync(act)
    except AskrowError:
        raise Problem(503, "Askrow's queue is down. Try again in a minute.", _after(10)) from None


def _after(seconds: int) -> dict[str, str]:
    return {"Retry-After": str(seconds)}
