"""Whether the reply that came with the queries stands, or the model must look at their outcome."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from agent.answers.references import Unfit, Unforeseen
from agent.core.answer import Draft, Part
from agent.database.checked import CheckedQuery
from agent.entities.outcomes import Unmatched
from agent.flows import metrics
from agent.flows.ask import writing
from agent.flows.ask.dialogue import Dialogue
from agent.flows.context import RunContext
from agent.flows.hints import is_withheld
from agent.flows.queries import AmbiguousName, Outcome, PreparedQuery
from agent.flows.retrieving import Context
from agent.flows.tools.base import Plan
from agent.flows.tools.responses import report
from agent.llm.prompt import Masked
from agent.masking.text import clipped, fixed, joined

_NOTHING = "If the query may have missed what was meant, query again. Else say plainly that there is none."
_NAMES = "If a stored value is clearly the one meant, query again with it. Else reply; the nearest become buttons."
_MAX_MEANINGS = 6
_MAX_MEANING_LENGTH = 300


@dataclass
class Verdict:
    parts: list[Part] = field(default_factory=list)
    """For each result, the best that can be posted as things stand."""
    needs_look: bool = False
    needs_schema: bool = False
    """Another query is as likely as a reply."""
    doubted: bool = False
    """A sentence was turned down for its figures."""
    remarks: list[Masked] = field(default_factory=list)
    settled: list[tuple[Draft, str]] = field(default_factory=list)
    """The queries that need no look, each with its sentence."""


def judge(ctx: RunContext, context: Context, plan: Plan, outcomes: Sequence[Outcome]) -> Verdict:
    verdict = Verdict()
    for outcome, sentence in zip_longest(outcomes, plan.sentences, fillvalue=None):
        if isinstance(outcome, AmbiguousName):
            # Only the asker can tell apart names that the model may not see.
            names = outcome.about.unmatched
            if not all(is_withheld(ctx, name.columns) for name in names):
                verdict.needs_look = True
                _ask_about_names(verdict, names)
        elif isinstance(outcome, PreparedQuery):
            if _judge_result(ctx, context, verdict, outcome, sentence or "", plan.bare):
                verdict.needs_look = True
            else:
                verdict.settled.append((outcome.draft, sentence or ""))
    return verdict


def _judge_result(
    ctx: RunContext, context: Context, verdict: Verdict, outcome: PreparedQuery, sentence: str, bare: bool
) -> bool:
    """Adds the result's part and remarks to the verdict, and tells whether it needs a look."""
    evidence = outcome.evidence
    assert evidence is not None
    approved, needs_look = evidence.draft.approved, False
    if outcome.unmatched and (outcome.doubt or ctx.shows_rows) and not evidence.draft.exact:
        needs_look = True
        _ask_about_names(verdict, outcome.unmatched, has_rows=not evidence.found_nothing)
    if evidence.is_empty or (evidence.found_nothing and ctx.shows_rows and not approved):
        needs_look = True
        if not evidence.draft.exact:
            verdict.needs_schema = True
            verdict.remarks.append(fixed(_NOTHING))
    if ctx.shows_rows and not approved:
        needs_look |= bool(evidence.warnings or outcome.unmatched) or not (sentence or bare)
    try:
        if sentence or approved:
            verdict.parts.append(writing.foreseen(ctx, context, evidence, sentence))
            return needs_look
    except Unfit as unfit:
        needs_look |= ctx.shows_rows
        verdict.doubted |= not isinstance(unfit, Unforeseen)
        if ctx.shows_rows and not evidence.is_empty:
            verdict.remarks.append(fixed("Your sentence was not posted. {}", ctx.gate.remask(str(unfit))))
    verdict.parts.append(writing.plain(ctx, context, evidence))
    return needs_look


def _ask_about_names(verdict: Verdict, names: Sequence[Unmatched], *, has_rows: bool = False) -> None:
    if any(name.nearest for name in names):
        verdict.remarks.append(fixed(_NAMES))
    elif not has_rows:
        verdict.needs_schema = True
        verdict.remarks.append(fixed(_NOTHING))


def show(
    ctx: RunContext, dialogue: Dialogue, responses: Sequence[Masked], outcomes: Sequence[Outcome], verdict: Verdict
) -> None:
    reports = [report(ctx, outcome) for outcome in outcomes]
    remarks = list(dict.fromkeys(verdict.remarks))
    results = joined("\n", (*reports, *remarks))
    if verdict.needs_schema:
        dialogue.tell(responses, results)
        return
    queries = [
        fixed("SQL: {}\n{}", _query(ctx, outcome, outcome.query), told) if outcome.query else told
        for outcome, told in zip(outcomes, reports, strict=True)
    ]
    meanings = dict.fromkeys(line for outcome in outcomes for line in _meanings(ctx, outcome))
    dialogue.look(responses, results, joined("\n", (*meanings, *queries, *remarks)))


def _meanings(ctx: RunContext, outcome: Outcome) -> Iterator[Masked]:
    """What the company says of a result's metrics and columns, such as a target or what a code stands for."""
    if not isinstance(outcome, PreparedQuery):
        return
    query, defined = outcome.query, ctx.resources.metrics.defined()
    names = outcome.draft.metrics.names if outcome.draft.metrics else ()
    said: dict[str, str] = {name: ctx.gate.mask(defined[name].description) for name in names if name in defined}
    schema = ctx.resources.databases[query.database].schema(ctx.rights)
    for source in sorted({each for lineage in query.lineage for each in lineage or ()}):
        if (column := schema.column(source)) and column.kind in ("text", "integer"):
            said[source.label] = column.comment
    described = [(name, text) for name, text in said.items() if text][:_MAX_MEANINGS]
    for name, text in described:
        yield fixed("{} -- {}", ctx.gate.scrub(name), clipped(ctx.gate.scrub(text), _MAX_MEANING_LENGTH))


def _query(ctx: RunContext, outcome: Outcome, query: CheckedQuery) -> Masked:
    repairs = outcome.repairs if isinstance(outcome, PreparedQuery) else ()
    return metrics.recounted(ctx, outcome.draft, query, [repair.value for repair in repairs], repairs)
