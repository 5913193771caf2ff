"""What became of each query, as one answer."""

from collections.abc import Sequence

from agent.answers.parts import part_for, replaced, stored_words
from agent.core.answer import Answer, Choice, Draft, Part, Status
from agent.core.errors import BadQuery, OverLimit, Refused
from agent.entities.outcomes import Option
from agent.flows.context import RunContext
from agent.flows.hints import unmatched_names
from agent.flows.queries import AmbiguousName, Outcome, PreparedQuery, QueryFailure, results


def compose(
    ctx: RunContext,
    outcomes: Sequence[Outcome],
    found: Sequence[Part] = (),
    notes: Sequence[str] = (),
    told: Sequence[Part] | None = None,
) -> Answer:
    """`found` are parts that needed no query. `notes` hold for the whole answer, and go under its first part.

    `told` are the parts for the queries that ran, where a model has written their words.
    """
    if told is None:
        told = [part_for(evidence, stored_words(evidence)) for evidence in results(outcomes)]
    doubts = doubts_in(outcomes)
    asked = [Part(text=each.about.text, written=unmatched_names(ctx, each.about.unmatched)) for each in doubts]
    failures = [each for each in outcomes if isinstance(each, QueryFailure)]
    parts = [*told, *(_failure(ctx, each) for each in failures), *found, *asked]
    parts[0] = parts[0].model_copy(update={"notes": tuple(dict.fromkeys((*parts[0].notes, *notes, *ctx.notes)))})
    choices = choices_for(doubts)
    status: Status = "clarify" if choices else "answered"
    if not (told or found or doubts):
        status = "refused" if isinstance(failures[0].error, Refused) else "failed"
    return Answer(status=status, parts=tuple(parts), choices=choices)


def doubts_in(outcomes: Sequence[Outcome]) -> list[AmbiguousName]:
    """Also of a query that ran with the names that did match."""
    doubts = (each.doubt if isinstance(each, PreparedQuery) else each for each in outcomes)
    return [each for each in doubts if isinstance(each, AmbiguousName)]


def choices_for(doubts: Sequence[AmbiguousName]) -> tuple[Choice, ...]:
    """One doubt is settled at a time: the others come up again once it is."""
    open_doubts = [each for each in doubts if each.about.options]
    later = tuple(doubt.draft for doubt in open_doubts[1:])
    return tuple(
        Choice(label=option.label, drafts=(_picked(first, option), *later), personal=option.personal)
        for first in open_doubts[:1]
        for option in first.about.options
    )


def _picked(doubt: AmbiguousName, option: Option) -> Draft:
    """The model's words may hold the name as it was typed. They are kept if not, or if one name replaces it."""
    typed = [word for name in doubt.about.unmatched for word in name.typed.casefold().split()]
    words = {
        field: text if typed and not any(word in text.casefold() for word in typed) else ""
        for field, text in (("says", doubt.draft.says), ("measures", doubt.draft.measures))
    }
    for name in doubt.about.unmatched if len(doubt.about.unmatched) == 1 else ():
        if meant := max(
            (value.strip() for value in name.nearest if value.strip() in option.label), key=len, default=""
        ):
            words = {field: replaced(getattr(doubt.draft, field), name.typed, meant) for field in words}
    return doubt.draft.model_copy(update={"sql": option.sql, **words})


def _failure(ctx: RunContext, failure: QueryFailure) -> Part:
    written = ctx.gate.mask_error(failure.error, failure.query)
    text = written if ctx.masking else str(failure.error)
    if isinstance(failure.error, Refused):
        return Part(text=text, written=written)
    if isinstance(failure.error, OverLimit):
        saved = f"The saved query {failure.draft.verified} would cost too much. " * bool(failure.draft.verified)
        text = saved + text
    elif isinstance(failure.error, BadQuery) and failure.draft.verified:
        text = f"The saved query {failure.draft.verified} does not work. Ask whoever keeps it to correct it. {text}"
    elif isinstance(failure.error, BadQuery) and ctx.budget.calls:
        text = f"The model kept writing SQL that does not work. Try other words, or name the table you mean. {text}"
    return Part(text=text, written=written, query=failure.draft)
