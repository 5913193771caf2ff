"""What a job's model calls cost, counted once against the day's budget."""

from collections.abc import Sequence

from agent.core.answer import Answer, ModelCall
from workers.handlers.progress import JobJournal
from workers.handlers.work import Work
from workers.store import metrics
from workers.store.stores import Stores

BUDGET_USED = (
    "Today's budget for the model is used up. It starts anew at midnight UTC, "
    "and whoever runs Askrow can raise `workers.daily_tokens`."
)


def charge(stores: Stores, calls: Sequence[ModelCall]) -> None:
    stores.tokens.spend(sum(call.input_tokens + call.output_tokens for call in calls))
    for call in calls:
        metrics.count_call(stores.client, call)


def charge_dropped(work: Work, calls: Sequence[ModelCall]) -> None:
    """For an answer that is not kept."""
    work.save(work.state.charged, work.claim.age, lambda stores: charge(stores, calls))


def charge_postponed(work: Work, answer: Answer) -> None:
    """The calls of stored evidence count with the answer that is built on it."""
    charge_dropped(work, answer.calls[len(_resumable_calls(work)) :])


def charge_stopped(work: Work) -> None:
    """Unless it is only the lease that is lost, and another worker goes on."""
    if work.state.cancelled:
        charge_dropped(work, _resumable_calls(work))


def _resumable_calls(work: Work) -> tuple[ModelCall, ...]:
    checkpoint = JobJournal(work).last()
    return checkpoint.calls if checkpoint else ()
