"""Earlier turns, as far as they can be used again."""

from dataclasses import dataclass

from agent.core.answer import Part
from agent.core.errors import BadQuery, Refused
from agent.database.checked import CheckedQuery
from agent.flows.context import RunContext
from agent.flows.conversation.choices import picked

_MAX_TURNS = 6


@dataclass(frozen=True)
class Earlier:
    """Not yet masked."""

    text: str
    results: tuple[tuple[CheckedQuery, Part], ...]
    said: str
    """What a model wrote in place of a query, such as a clarifying question."""
    waiting: bool
    """It ended in a question to the asker."""


def earlier_turns(ctx: RunContext) -> list[Earlier]:
    """The asker's last turns, without any query that their rights or the schema no longer allow."""
    found: list[Earlier] = []
    history = ctx.history
    for position in range(max(0, len(history) - _MAX_TURNS), len(history)):
        turn, text = history[position], history[position].text
        if (choice := picked(text, history[:position])) and choice.drafts:
            # A choice's label holds stored values, so the answer goes with the question that led to it.
            text = found.pop().text if found and found[-1].waiting else "(picked one of the choices)"
        results = tuple((query, part) for part in turn.answer.parts if (query := _allowed(ctx, part)))
        said = " ".join(part.text for part in turn.answer.parts if part.from_model)
        if results or said or turn.answer.status in ("clarify", "answered"):
            found.append(Earlier(text, results, said, waiting=turn.answer.status == "clarify"))
    return found


def _allowed(ctx: RunContext, part: Part) -> CheckedQuery | None:
    if part.query is None or part.table is None:
        return None
    try:
        return ctx.resources.databases.check(part.query.sql, ctx.rights, part.query.parameters, part.query.database)
    except (BadQuery, Refused):
        return None
