"""Telling a model where a typed name is stored, without showing it a personal value."""

from collections.abc import Sequence

from agent.entities.outcomes import Candidate
from agent.flows.context import RunContext
from agent.llm.prompt import Masked
from agent.masking.text import fixed


def is_personal(ctx: RunContext, candidate: Candidate) -> bool:
    return ctx.gate.masking and ctx.resources.personal.shows(frozenset(candidate.columns))


def hint(ctx: RunContext, typed: str, candidates: Sequence[Candidate], doubtful_too: bool = False) -> Masked:
    """One line. A doubtful value is left out unless asked for, since a model would take it for the answer."""
    places = []
    for candidate in candidates:
        columns = f"{candidate.columns[0].table.label}.{' + '.join(column.name for column in candidate.columns)}"
        shown = candidate.sure or candidate.by_meaning or doubtful_too
        if is_personal(ctx, candidate) or not shown:
            places.append(f"in {columns} (write it as typed)")
        else:
            doubt = "" if candidate.sure else " (similar in meaning)" if candidate.by_meaning else " (only a near miss)"
            places.append(f"{columns} = {candidate.value!r}{doubt}")
    told = "; ".join(dict.fromkeys(places)) or "no stored value is like it"
    return fixed("{}: {}", ctx.gate.remask(typed), ctx.gate.scrub(told))
