"""Gets one reply from a line of models, through their hangs, outages and rate limits."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import Any, Generic, NoReturn, Protocol, TypeVar

from opentelemetry.trace import Span

from agent.core import tracing
from agent.core.budget import Budget
from agent.core.errors import AskrowError, BudgetSpent, NoReply, RateLimited, SetupError
from agent.llm.failures import Outage, TooManyRequests
from agent.llm.pacing import Pacer, Turn

T = TypeVar("T", covariant=True)

_POLL_SECONDS = 0.25
"""How soon "stop" is noticed. A reply is noticed at once."""
_PAUSES = (0.25, 1.0)
"""Seconds before the second and the third try, once every model has had an outage."""
_MAX_PAUSE_SECONDS = 15
_FAIR_SECONDS = 10
_FAIR_SHARE = 0.1
"""A model that had less than both of these is not to blame when the time runs out."""


class Request(Protocol[T]):
    """What is wanted of one model."""

    spec: str
    operation: str
    """As OpenTelemetry's conventions call it."""
    pacer: Pacer

    def send(self) -> Future[Any]: ...

    def receive(self, sent: Future[Any]) -> T | None:
        """None if it is to be sent again. Raises `Outage`, `TooManyRequests` or `SetupError`."""

    def failed(self, error: AskrowError) -> None:
        """The model is down, is wrongly set up or hangs."""


class Failover(Generic[T]):
    """A model that is silent for its share of the time is not cut off, since it may only be slow. The next one is
    asked as well, and the first reply ends both calls.

    Rate limits are waited for outside the budget, for `patience` seconds in all, and `on_wait` hears of each wait.
    `share` is how much of the budget's remaining time may be used.
    """

    def __init__(
        self,
        line: Sequence[Request[T]],
        budget: Budget,
        patience: float,
        on_wait: Callable[[float], None] = lambda seconds: None,
        share: float = 1,
    ) -> None:
        self._budget = budget
        self._patience = patience
        self._on_wait = on_wait
        self._began = budget.seconds
        self._allowed = budget.seconds_left() * share
        self._ready = list(line)
        self._running: dict[Future[Any], tuple[Request[T], Turn, float]] = {}
        """With when each was sent. Times are the budget's seconds."""
        self._spans: dict[Future[Any], Span] = {}
        self._limited: dict[Request[T], float] = {}
        """With when each will have a turn."""
        self._errors: dict[Request[T], AskrowError] = {}
        self._pauses = iter(_PAUSES)
        self._next_at = 0.0

    def reply(self) -> T:
        try:
            while True:
                self._check_time()
                if self._ready and (not self._running or self._budget.seconds >= self._next_at):
                    self._try(self._ready.pop(0))
                elif self._running:
                    if (reply := self._collect()) is not None:
                        return reply
                elif self._limited:
                    self._wait_for_turn()
                else:
                    self._try_again()
        finally:
            for sent in self._running:
                sent.cancel()
                self._spans[sent].set_attribute("askrow.abandoned", True)
                self._spans[sent].end()

    @property
    def _left(self) -> float:
        return self._allowed - (self._budget.seconds - self._began)

    def _check_time(self) -> None:
        with suppress(BudgetSpent):
            self._budget.seconds_left()
            if self._left > 0:
                return
        if self._running and self._allowed >= min(_FAIR_SECONDS, _FAIR_SHARE * self._budget.limits.seconds):
            raise self._blame_the_silent(self._budget.seconds)[0]
        if self._errors:
            self._give_up()
        self._budget.seconds_left()
        raise Outage("There was no time left to ask the model. Try again.")

    def _blame_the_silent(self, sent_before: float) -> list[NoReply]:
        errors = []
        for request, _, sent_at in self._running.values():
            if sent_at < sent_before:
                seconds = self._budget.seconds - sent_at
                message = (
                    f"The model {request.spec} did not answer in {seconds:.0f} seconds. "
                    "Try again. If it is always this slow, have `budget.seconds` raised."
                )
                errors.append(NoReply(message, seconds))
                request.failed(errors[-1])
        return errors

    def _try(self, request: Request[T]) -> None:
        turn = request.pacer.take(0)
        if turn.seconds:
            self._limited[request] = time.monotonic() + turn.seconds
        else:
            self._send(request, turn)

    def _send(self, request: Request[T], turn: Turn) -> None:
        try:
            sent = request.send()
        except SetupError as error:
            self._fail(request, error)
            return
        self._running[sent] = request, turn, self._budget.seconds
        attributes = {"gen_ai.operation.name": request.operation, "gen_ai.request.model": request.spec}
        self._spans[sent] = tracing.call(f"{request.operation} {request.spec}", attributes)
        self._next_at = self._budget.seconds + self._left / (1 + len(self._ready) + len(self._limited))

    def _collect(self) -> T | None:
        done = wait(self._running, min(_POLL_SECONDS, max(0, self._left)), FIRST_COMPLETED).done
        for sent in done:
            request, turn, sent_at = self._running.pop(sent)
            self._next_at = 0
            try:
                with tracing.current(self._spans.pop(sent)):
                    reply = request.receive(sent)
            except TooManyRequests as error:
                request.pacer.slow_down(turn, error.wait)
                self._limited[request] = time.monotonic() + (error.wait or 0)
            except (Outage, SetupError) as error:
                self._fail(request, error)
            else:
                if reply is not None:
                    self._blame_the_silent(sent_at)
                    return reply
                self._ready.insert(0, request)
        if self._running:  # It may hang, so a model whose limit has passed is back in line.
            for request in [request for request, due in self._limited.items() if due <= time.monotonic()]:
                del self._limited[request]
                self._ready.append(request)
        return None

    def _fail(self, request: Request[T], error: AskrowError) -> None:
        self._errors[request] = error
        request.failed(error)

    def _wait_for_turn(self) -> None:
        request = min(self._limited, key=self._limited.__getitem__)
        turn = request.pacer.take(self._patience)
        if turn.seconds > self._patience:
            message = f"The model {request.spec} is over its rate limit. Try again later, or have the limit raised."
            raise RateLimited(message, request.pacer.send_away())
        self._patience -= turn.seconds
        with self._budget.paused():
            until = time.monotonic() + turn.seconds
            self._on_wait(turn.seconds)
            self._budget.cancelled.wait(until - time.monotonic())
        self._budget.seconds_left()
        if request.pacer.holds(turn):
            del self._limited[request]
            self._send(request, turn)

    def _try_again(self) -> None:
        asked = {request: error.wait or 0 for request, error in self._errors.items() if isinstance(error, Outage)}
        pause = next(self._pauses, None)
        if pause is None or not asked:
            self._give_up()
        pause = max(pause, min(asked.values()))
        if pause > min(_MAX_PAUSE_SECONDS, self._left / 2):
            self._give_up()
        self._ready = [request for request, seconds in asked.items() if seconds <= pause]
        self._budget.cancelled.wait(pause)

    def _give_up(self) -> NoReturn:
        """With an outage, if there was one, since another try may cure that."""
        raise min(self._errors.values(), key=lambda error: not isinstance(error, Outage))
