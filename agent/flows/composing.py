"""What became of each query, as one answer."""

from collections.abc import Sequence

from agent.core.answer import Answer, Choice, Draft, Part, Status
from agent.core.errors import BadQuery, Refused
from agent.flows.context import RunContext
from agent.flows.conversation.hidden import hidden_subject
from agent.flows.parts import part_for
from agent.flows.queries import AmbiguousName, Outcome, PreparedQuery, QueryFailure
from agent.flows.retrieving import Context


def compose(
    ctx: RunContext, outcomes: Sequence[Outcome], found: Sequence[Part] = (), notes: Sequence[str] = ()
) -> Answer:
    """`found` are parts that needed no query. `notes` hold for the whole answer, and go under its first part."""
    told = [_tell(ctx, outcome) for outcome in outcomes]
    statuses = [status for status, _ in told] + ["answered" for _ in found]
    parts = [part for _, part in told] + list(found)
    parts[0] = parts[0].model_copy(update={"notes": tuple(dict.fromkeys((*parts[0].notes, *notes)))})
    choices = _choices(
        [outcome for outcome in outcomes if isinstance(outcome, AmbiguousName) and outcome.about.options]
    )
    status: Status = "clarify" if choices else "answered" if "answered" in statuses else told[0][0]
    return Answer(status=status, parts=tuple(parts), choices=choices)


def compose_for_model(
    ctx: RunContext, context: Context, outcomes: Sequence[Outcome], found: Sequence[Part] = ()
) -> Answer:
    """With what the model could not know: that names went unchecked, or that the question is about hidden data."""
    notes = list(context.linking.notes)
    if outcomes and (hidden := hidden_subject(ctx)):
        if not any(isinstance(outcome, PreparedQuery) for outcome in outcomes):
            return Answer.saying("refused", str(hidden))
        notes.append(str(hidden))
    return compose(ctx, outcomes, found, notes)


def _tell(ctx: RunContext, outcome: Outcome) -> tuple[Status, Part]:
    match outcome:
        case PreparedQuery(table=table):
            assert table is not None, "only queries that have run are composed"
            return "answered", part_for(ctx, outcome, table)
        case AmbiguousName(about=about):
            return "answered", Part(text=about.text)
        case QueryFailure(error=Refused() as error):
            return "refused", Part(text=str(error))
        case QueryFailure(error=BadQuery() as error) if not ctx.question.drafts:
            text = (
                f"The model kept writing SQL that does not work. Try other words, or name the table you mean. {error}"
            )
            return "failed", Part(text=text, query=outcome.draft)
    return "failed", Part(text=str(outcome.error), query=outcome.draft)


def _choices(doubts: Sequence[AmbiguousName]) -> tuple[Choice, ...]:
    """One doubt is settled at a time: the others come up again once it is."""
    if not doubts:
        return ()
    first, later = doubts[0], tuple(doubt.draft for doubt in doubts[1:])
    return tuple(
        Choice(label=option.label, drafts=(_picked(first.draft, option.sql), *later)) for option in first.about.options
    )


def _picked(draft: Draft, sql: str) -> Draft:
    # The model's words may hold the name as it was typed, which is not the one that was picked.
    return draft.model_copy(update={"sql": sql, "says": "", "if_empty": ""})
