"""A model's words, checked and filled in, as parts of an answer. What cannot be posted raises `Unfit`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from agent.answers.checks import check_figures, check_foresight
from agent.answers.labels import plain_label
from agent.answers.parts import Words, among_narrowed, holds_name, part_for, renamed, stored_words, words_of
from agent.answers.references import Resolver, Unfit, Unforeseen, factors_in
from agent.answers.sentences import Sentence, fill, has_slots, outside_slots, references_in
from agent.answers.typed_figures import Known
from agent.core.answer import Part
from agent.core.evidence import Evidence
from agent.core.table import ResultTable
from agent.flows.ask.known import known_for
from agent.flows.context import RunContext
from agent.flows.queries import AmbiguousName, Outcome, PreparedQuery
from agent.flows.retrieving import Context
from agent.flows.tools.base import GAP, TextReply

_OWN = "own"


def foreseen(ctx: RunContext, context: Context, evidence: Evidence, written: str, *, seen: bool = False) -> Part:
    """The part for one result and the sentence that came with its query. `seen` if the model has read the result."""
    if evidence.draft.approved:
        return part_for(evidence, stored_words(evidence))
    if evidence.is_empty and not seen:
        raise Unforeseen("Nothing was found.")
    results = {**ctx.results, _OWN: evidence}
    sentence = filled(ctx, context, written, results, [_OWN])
    if any(
        name not in ctx.earlier_results and results[name].draft.sql != evidence.draft.sql for name in sentence.results
    ):
        raise Unforeseen("It rests on a result that would not be posted with it. Reply in words.")
    if not seen:
        check_foresight(sentence, results)
    narrowed = (*evidence.narrowed, *(table for name in sorted(sentence.results) for table in results[name].narrowed))
    evidence = replace(evidence, narrowed=tuple(dict.fromkeys(narrowed)))
    # Only a sentence that holds for any result is kept for when the query runs again.
    says = evidence.draft.says if not seen and sentence.results == {_OWN} else ""
    return part_for(_kept(ctx, context, evidence, says), words_of(sentence, _OWN, evidence), written=written)


def plain(ctx: RunContext, context: Context, evidence: Evidence) -> Part:
    evidence = _kept(ctx, context, evidence)
    return part_for(evidence, stored_words(evidence))


def in_words(ctx: RunContext, context: Context, words: TextReply, posted: Sequence[Evidence]) -> list[Part]:
    """The reply, above each result that it rests on. `posted` are those that were meant to be posted."""
    names = [ctx.name_result(evidence) for evidence in posted]
    results = ctx.results
    newest = list(results)[-1:]
    sentence = filled(
        ctx, context, words.text, results, names or newest, about_sql=words.explains, asks=words.status != "answered"
    )
    if sentence.slots and not ctx.shows_rows:
        try:
            check_foresight(sentence, results)
        except Unforeseen:
            # The reason would tell the model something of the rows.
            raise Unforeseen("The words around a reference may not suit its value.") from None
    cited = [name for name in results if name in sentence.results]
    if words.status == "answered":
        # A claim that refers to no cell, such as "No invoice is unpaid", still has its query.
        explained = words.explains and not _follows_documents(context)
        cited = [*names, *cited] or [name for name in newest if explained or name not in ctx.earlier_results]
    shown = [name for name in dict.fromkeys(cited) if name not in ctx.earlier_results]
    narrowed = tuple(dict.fromkeys(table for name in cited for table in results[name].narrowed))
    if not shown:
        text = among_narrowed(narrowed if sentence.slots else (), sentence.text)
        return [Part(text=text, written=words.text, query=results[cited[-1]].draft if cited else None)]
    parts: list[Part] = []
    for name in shown:
        evidence, told = _kept(ctx, context, results[name]), words_of(sentence, name, results[name])
        if parts:
            label, whole = plain_label(evidence)
            parts.append(part_for(evidence, Words(label, told.told or whole)))
        else:
            parts.append(part_for(replace(evidence, narrowed=narrowed), told, written=words.text))
    return parts


def _follows_documents(context: Context) -> bool:
    """Whether the last answer that rests on anything rests on documents alone."""
    backed = [turn for turn in context.earlier if turn.results or any(part.sources for part in turn.turn.answer.parts)]
    return bool(backed) and not backed[-1].results


def asides(ctx: RunContext, context: Context, replies: Sequence[TextReply]) -> list[Part]:
    """Words that came beside queries, and so cannot be about their results."""
    parts = []
    for words in replies:
        try:
            parts.append(Part(text=filled(ctx, context, words.text, {}, ()).text, written=words.text))
        except Unfit:
            parts.append(Part(text=GAP))
    return parts


def vetted(ctx: RunContext, context: Context, outcome: Outcome) -> Outcome:
    """A query that has not run can be picked or tried again with no model, so its words must hold no typed figure."""
    if isinstance(outcome, PreparedQuery):
        doubt = outcome.doubt and vetted(ctx, context, outcome.doubt)
        return replace(outcome, doubt=doubt) if isinstance(doubt, AmbiguousName) else outcome
    draft = outcome.draft
    if draft.approved:
        return outcome
    unrun = Evidence(draft, ResultTable(headings=(), rows=()))
    known = known_for(ctx, context, [unrun])
    factors = {factor for reference in references_in(draft.says) for factor in factors_in(reference)}
    holds = references_in(draft.says) and factors <= {number.value for number in known.numbers}
    says = draft.says if holds and not known.unknown(outside_slots(draft.says)) else ""
    return replace(outcome, draft=_kept(ctx, context, unrun, says).draft)


def filled(
    ctx: RunContext,
    context: Context,
    written: str,
    results: Mapping[str, Evidence],
    current: Sequence[str],
    about_sql: bool = False,
    asks: bool = False,
) -> Sentence:
    """Words that only ask back or decline may repeat the asker's own numbers in any way."""
    known = known_for(ctx, context, results.values(), about_sql=about_sql)
    if asks:
        known = replace(known, free=known.free | {number.value for number in Known((context.text,)).numbers})
    factors = {number.value for number in known.numbers}
    sentence = fill(written.strip(), Resolver(results, current, ctx.gate.unmask, factors))
    check_figures(sentence, known, results)
    repairs = [
        repair for name in current for repair in results[name].repairs if not holds_name(sentence.text, repair.value)
    ]
    return Sentence(tuple(renamed(each, repairs) if isinstance(each, str) else each for each in sentence.pieces))


def _kept(ctx: RunContext, context: Context, evidence: Evidence, says: str = "") -> Evidence:
    """With only those of the model's words that have passed their checks, and the names as they are stored."""
    draft = evidence.draft
    if draft.approved:
        return evidence
    is_true = (
        draft.measures
        and not has_slots(draft.measures)
        and not known_for(ctx, context, [evidence], about_sql=True).unknown(draft.measures)
    )
    words = {"says": says, "measures": draft.measures if is_true else ""}
    return replace(
        evidence, draft=draft.model_copy(update={name: renamed(text, evidence.repairs) for name, text in words.items()})
    )
