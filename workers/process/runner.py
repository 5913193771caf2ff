"""Runs one job to its end, or to its next wait, whatever goes wrong."""

import logging
import random
from contextlib import suppress

from opentelemetry.trace import SpanKind, StatusCode
from redis import RedisError

from agent.core import tracing
from agent.core.errors import AskrowError, Cancelled, Refused, Unavailable
from agent.core.work import question_id
from workers.chat import ChatError, MessageGone, Misconfigured, Reply, TryLater, Unreachable
from workers.handlers.calls import CallWork
from workers.handlers.notices import notify
from workers.handlers.routes import route
from workers.handlers.work import AwaitsTurn, Postponed, Services, Work
from workers.process.blame import MAX_DEATHS, blamed
from workers.queue.claim import Claim, LeaseLost
from workers.redis.errors import explain
from workers.store import metrics

DELIVERY_SECONDS = 6 * 3600
"""How long a reply waits for a chat platform that is down or rejects the token."""
_MAX_WAIT_SECONDS = 15

log = logging.getLogger("workers.runner")


def run(services: Services, claim: Claim) -> None:
    """The caller keeps the lease renewed."""
    traced = question_id.set(claim.id)
    try:
        wait = _attempt(services, claim)
        if wait is None:
            claim.finish()
            outcome = claim.state.outcome.get() or "done"
            log.info("finished", extra={"outcome": outcome, "seconds": round(claim.age, 3)})
        else:
            claim.park(wait)
    except LeaseLost:
        log.warning("lease_lost")
    finally:
        question_id.reset(traced)


def _attempt(services: Services, claim: Claim) -> float | None:
    """Returns the seconds until the next try, or None if there is to be none."""
    try:
        job = claim.state.job.value
    except ValueError:
        job = None
    if job is None or not (job.call or job.event.place.platform in services.chats):
        # During an upgrade, another worker may know the format or the platform.
        log.error("job_not_understood", extra={"platform": job.event.place.platform if job else "unknown"})
        return _MAX_WAIT_SECONDS if claim.age < DELIVERY_SECONDS else None
    attributes: tracing.Attributes = {
        "askrow.question": job.id,
        "askrow.platform": job.event.place.platform,
        "askrow.age_seconds": claim.age,
        "askrow.try": 1 + claim.state.waits + claim.state.deaths,
    }
    with tracing.current(tracing.begin("answer", SpanKind.CONSUMER, attributes, job.trace)) as span:
        wait = _work_on((CallWork if job.call else Work)(services, claim, job))
        outcome = "postponed" if wait is not None else claim.state.outcome.get() or "done"
        span.set_attribute("askrow.outcome", outcome)
        if outcome == "failed":
            span.set_status(StatusCode.ERROR)
        return wait


def _work_on(work: Work) -> float | None:
    claim = work.claim
    try:
        if not work.state.tidying_outage.done:  # Else the person has had their reply, and only the tidying is left.
            _handle(work)
        _tidy_up(work)
    except (Unreachable, MessageGone) as error:
        _give_up(work, f"The reply cannot be posted: {error}")
    except (ChatError, Postponed, RedisError) as error:
        if claim.age < DELIVERY_SECONDS:
            return _wait_after(work, error)
        _give_up(work, f"The reply could not be posted in {DELIVERY_SECONDS // 3600} hours: {error}")
    except LeaseLost:
        raise
    except Exception as error:
        log.exception("apology_failed")
        _give_up(work, f"Not even an apology could be posted ({type(error).__name__}).")
    return None


def _handle(work: Work) -> None:
    """Ends with the person told something, unless the platform or Redis is in the way."""
    state = work.state
    if fatal := blamed(state) >= MAX_DEATHS:
        work.list_as_failed(f"{MAX_DEATHS} workers died or ran out of time while working on it.")
    if fatal or state.apologising.done:
        _apologise(work)
        return
    try:
        work.serve() if isinstance(work, CallWork) else route(work)
    except Cancelled:
        _cancelled(work)
    except AskrowError as error:
        if isinstance(error, Unavailable) and work.can_wait_out(state.answer_outage):
            raise Postponed(str(error)) from error
        refused = isinstance(error, Refused)
        notify(work, str(error) if refused else f"{error} Reference: {work.job.id}")
        work.record("refused" if refused else "failed", note=str(error))
    except (ChatError, Postponed, RedisError, LeaseLost):
        raise
    except Exception as error:
        log.exception("crashed")
        work.list_as_failed(f"Unexpected {type(error).__name__}. The logs have the stack.")
        state.apologising.save(None)
        _apologise(work)


def _apologise(work: Work) -> None:
    work.record("failed", note=work.state.failure.value)
    if blamed(work.state) < 2 * MAX_DEATHS:
        notify(
            work,
            "Sorry, something went wrong on my side and I couldn't finish this. "
            f"Whoever runs Askrow can look it up and try it again. Reference: {work.job.id}",
        )


def _cancelled(work: Work) -> None:
    if not work.state.cancelled:
        raise LeaseLost
    work.record("cancelled")
    if not work.state.withdrawn:
        if not work.overheard:
            work.tell("Stopped.")
    elif work.state.reply.placeholder.message_id.done and not work.chat.reads_back:
        with suppress(Unreachable):
            work.outbox.send(work.state.reply, work.place, Reply(text="The question was withdrawn."))


def _tidy_up(work: Work) -> None:
    """The thread's next question does not wait long for this."""
    try:
        work.end_waiting()
    except ChatError as error:
        if work.can_wait_out(work.state.tidying_outage):
            raise
        log.warning("not_tidied", extra={"reason": str(error)})


def _wait_after(work: Work, error: Exception) -> float:
    cause = "redis" if isinstance(error, RedisError) else "outage" if isinstance(error, Postponed) else "chat"
    backoff = min(_MAX_WAIT_SECONDS, (1 if cause == "outage" else 0.2) * 2 ** min(work.state.waits, 10))
    # Jitter keeps the jobs that one outage parked from all coming back at once.
    seconds = float(max(error.seconds if isinstance(error, TryLater) else 0, backoff * random.uniform(0.5, 1)))
    if isinstance(error, AwaitsTurn):
        cause, seconds = "rate_limit", error.seconds
    reason = str(error) if cause == "chat" else type(error).__name__
    if isinstance(error, RedisError):
        reason = explain(error)
    level = logging.ERROR if isinstance(error, Misconfigured) else logging.INFO
    log.log(level, "postponed", extra={"cause": cause, "reason": reason, "seconds": round(seconds, 2)})
    with suppress(RedisError):
        metrics.count(work.services.stores.client, "waits", cause)
    return seconds


def _give_up(work: Work, reason: str) -> None:
    log.error("undelivered", extra={"reason": reason})
    work.list_as_failed(reason)
    work.record("failed", note=reason)
    with suppress(ChatError):
        work.end_waiting()
