"""The thread as the asker saw it, as far as their rights of today allow."""

from collections.abc import Iterator
from dataclasses import dataclass

from agent.core.answer import Part
from agent.core.errors import BadQuery, Refused
from agent.core.question import Turn
from agent.database.checked import CheckedQuery
from agent.database.rights import Rights
from agent.flows.context import RunContext
from agent.flows.conversation.choices import named

_MAX_TURNS = 6


@dataclass(frozen=True)
class Earlier:
    """Not yet masked."""

    turn: Turn
    text: str
    """What was asked. For a pick, the question that led to it, since a choice's label holds stored values."""
    results: tuple[tuple[CheckedQuery, Part], ...]
    own: bool = True
    whole: bool = True
    """The asker would be told the same. If not, only the question and its SQL may be used."""
    pick: int = 0
    """The number of the choice that the turn picked, if it did."""
    heard: bool = True
    """The model's words may be passed on. They can rest on a preview, which the turn does not keep."""

    @property
    def waiting(self) -> bool:
        """It ended in a question to the asker."""
        return self.turn.answer.status == "clarify"


def names_in(part: Part) -> list[str]:
    """The stored names that the part's query filters on."""
    return [*part.subjects, *(repair.value for repair in part.repairs)]


def earlier_turns(ctx: RunContext) -> list[Earlier]:
    return list(_visible(ctx))[-_MAX_TURNS:]


def _visible(ctx: RunContext) -> Iterator[Earlier]:
    history, in_channel = ctx.question.history, bool(ctx.question.audience.channel)
    unreadable: set[str] = set()
    for position, turn in list(enumerate(history))[-2 * _MAX_TURNS :]:
        own = turn.asker.id == ctx.question.asker.id
        if (turn not in ctx.history) if own else (turn.answer.private or turn.asker.id in unreadable):
            continue
        ran = turn.answer.results
        results = tuple((query, part) for part in ran if (query := _checked(ctx, part, ctx.rights)))
        allowed = len(results) == len(ran)
        whole = allowed and (own or _is_the_same_for_both(ctx, turn, results))
        if not own and not (whole or (allowed and (results or in_channel))):
            # Outside a channel nothing marks an answer as private, and their next question may build on this one.
            unreadable |= set() if in_channel else {turn.asker.id}
            continue
        text, pick = _asked(history[:position], turn)
        yield Earlier(
            turn, text, results, own, whole, pick, own or in_channel or turn.answer.rights == ctx.rights_digest
        )


def _asked(before: tuple[Turn, ...], turn: Turn) -> tuple[str, int]:
    own = [each for each in before if each.asker.id == turn.asker.id]
    # What went to a model was not taken for a pick, even if an older question had a choice of that name.
    for position in () if turn.answer.calls else reversed(range(len(own))):
        choices = own[position].answer.choices
        choice = named(turn.text, choices)
        if choice and choice.drafts:
            return _asked(tuple(own[:position]), own[position])[0], choices.index(choice) + 1
    return turn.text, 0


def _is_the_same_for_both(ctx: RunContext, turn: Turn, results: tuple[tuple[CheckedQuery, Part], ...]) -> bool:
    if turn.answer.rights == ctx.rights_digest:
        return True
    if any(part.restricted for part in turn.answer.parts) or turn.answer.choices:
        return False
    if not results:
        return bool(ctx.question.audience.channel)
    # Without the digest, their rights of today need not be those that gave these rows.
    unchanged = turn.answer.rights == ctx.resources.rights_digest(turn.asker)
    theirs = [_checked(ctx, part, ctx.resources.rights(turn.asker)) for _, part in results]
    return unchanged and all(
        other and other.statement == query.statement for other, (query, _) in zip(theirs, results, strict=True)
    )


def may_query(ctx: RunContext, part: Part) -> bool:
    return _checked(ctx, part, ctx.rights) is not None


def _checked(ctx: RunContext, part: Part, rights: Rights) -> CheckedQuery | None:
    assert part.query is not None
    try:
        return ctx.resources.check(part.query, rights)
    except (BadQuery, Refused):
        return None
