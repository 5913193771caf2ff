"""Queues a program's call, and follows it to its result. Any bot can follow any call, since all is in Redis."""

import asyncio
import threading
import time
import uuid
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import Literal, TypeVar

from anyio import CapacityLimiter, to_thread

from agent.core.calls import Arguments
from agent.core.errors import AskrowError
from agent.core.files import digest
from bot.api.problems import Problem
from bot.server import STOPPING
from workers.callers import Caller
from workers.intake import Intake
from workers.settings import WorkerSettings
from workers.store.results import Standing

T = TypeVar("T")

MAX_WAITING = 100
"""Requests of one caller that wait at once, at one bot."""
_REDIS_THREADS = 16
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
        # Not the default pool, in which Slack's events are acknowledged.
        self._redis_threads = CapacityLimiter(_REDIS_THREADS)
        self._rendering = {"chart": CapacityLimiter(1), "rows": CapacityLimiter(1)}
        self._closed = threading.Event()
        threading.Thread(target=self._listen, name="news", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    async def submit(self, door: str, caller: Caller, arguments: Arguments, idempotency_key: str = "") -> Standing:
        event_id = digest(idempotency_key) if idempotency_key else uuid.uuid4().hex
        call_id, outcome = await self._in_redis(lambda: self._intake.call(door, caller, arguments, event_id))
        if outcome == "person":
            raise Problem(429, f"One user may make {self._per_minute} such calls a minute. Wait a little.", _after(10))
        if outcome == "queue":
            raise Problem(429, "Too many questions are waiting. Try again in a minute.", _after(60))
        if outcome == "queued":
            return Standing(call_id, caller, arguments.call)
        earlier = await self._in_redis(lambda: self._intake.standing(caller, call_id))
        if earlier is None:
            raise Problem(410, "The result for this Idempotency-Key is no longer kept. Send a new key.")
        if earlier.call != arguments.call:
            raise Problem(422, "This Idempotency-Key was used for another request. Send a new key.")
        return earlier

    async def find(self, caller: Caller, call_id: str) -> Standing:
        if found := await self._in_redis(lambda: self._intake.standing(caller, call_id)):
            return found
        raise Problem(404, _NOT_FOUND)

    async def cancel(self, standing: Standing) -> None:
        await self._in_redis(lambda: self._intake.cancel(standing))

    async def render(self, standing: Standing, kind: Literal["chart", "rows"], act: Callable[[Standing], T]) -> T:
        """`act` gets the result with all its rows. That takes time and memory, so one of each kind runs at a time."""
        with self._counted(standing.caller):
            return await to_thread.run_sync(lambda: act(self._whole(standing)), limiter=self._rendering[kind])

    def has_room(self, caller: Caller) -> bool:
        return self._waiting[caller.id] < MAX_WAITING

    def require_room(self, caller: Caller) -> None:
        if not self.has_room(caller):
            raise Problem(429, f"{MAX_WAITING} of your requests are waiting. Poll instead of waiting.", _after(10))

    async def outcome(self, standing: Standing, seconds: float) -> Standing:
        """As soon as it has a result, or else as it stands after so long, or when the bot stops."""
        if seconds and standing.result is None:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds), aclosing(self.follow(standing)) as standings:
                    async for latest in standings:
                        standing = latest
                        if STOPPING.is_set():
                            break
        return standing

    async def follow(self, standing: Standing) -> AsyncGenerator[Standing, None]:
        """At each change and each quiet second, and last with its result. An outage of Redis is waited out."""
        if standing.result is None:
            with self._counted(standing.caller), self._bell(standing) as bell:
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

    def _whole(self, standing: Standing) -> Standing:
        if not (standing.result and standing.result.abridged):
            return standing
        with _needing_redis():
            if result := self._intake.whole_result(standing):
                return standing._replace(result=result)
        raise Problem(404, _NOT_FOUND)

    async def _in_redis(self, act: Callable[[], T]) -> T:
        with _needing_redis():
            return await to_thread.run_sync(act, limiter=self._redis_threads)

    @contextmanager
    def _counted(self, caller: Caller) -> Iterator[None]:
        self._waiting[caller.id] += 1
        try:
            yield
        finally:
            self._waiting -= Counter([caller.id])

    @contextmanager
    def _bell(self, standing: Standing) -> Iterator[asyncio.Event]:
        loop, bell = asyncio.get_running_loop(), asyncio.Event()

        def ring() -> None:
            with suppress(RuntimeError):  # The bot has stopped.
                loop.call_soon_threadsafe(bell.set)

        bells = self._bells.setdefault(standing.id, [])
        bells.append(ring)
        try:
            yield bell
        finally:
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


@contextmanager
def _needing_redis() -> Iterator[None]:
    try:
        yield
    except AskrowError:
        raise Problem(503, "Askrow's queue is down. Try again in a minute.", _after(10)) from None


def _after(seconds: int) -> dict[str, str]:
    return {"Retry-After": str(seconds)}
