"""Running a query that no model is there to correct."""

from agent.core.answer import Draft
from agent.core.evidence import Evidence
from agent.flows import queries
from agent.flows.context import RunContext


def evidence_for(ctx: RunContext, draft: Draft, rows: int | None = None) -> Evidence:
    """Raises what made it fail."""
    outcome = queries.run(ctx, queries.check(ctx, draft), rows)
    if isinstance(outcome, queries.QueryFailure):
        raise outcome.error
    [evidence] = queries.results([outcome])
    ctx.seen.append(evidence.draft)
    return evidence
