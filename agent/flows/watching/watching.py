"""One check of an alert, or one digest."""

from collections.abc import Sequence

from agent.core.answer import Answer, Draft
from agent.core.schedules import Watch
from agent.flows.context import RunContext
from agent.flows.watching.figures import figures_answer
from agent.flows.watching.limit_drivers import drivers_answer
from agent.flows.watching.new_rows import new_rows_answer


def watched(ctx: RunContext, watch: Watch, drafts: Sequence[Draft], last_state: str | None) -> Answer:
    """With its `reading`. `last_state` is None for a trial, which sets the state to start from."""
    if watch.kind == "new rows":
        return new_rows_answer(ctx, watch, drafts, last_state)
    if watch.kind == "drivers":
        return drivers_answer(ctx, drafts)
    return figures_answer(ctx, watch, last_state)
