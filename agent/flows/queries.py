"""Taking one draft through the guard, name repair and review, and running it."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from sqlglot import exp

from agent.answers.parts import holds_name
from agent.answers.typed_figures import days_in
from agent.core.answer import Draft, NameMatch
from agent.core.errors import AskrowError, BadQuery, ForeignSyntax, QueryFailed, QueryTimeout, Refused
from agent.core.evidence import Evidence
from agent.database.checked import CheckedQuery
from agent.database.default_filters.applying import Filtered
from agent.entities.outcomes import Absent, Ambiguous, Repaired, Unmatched
from agent.entities.repair.corrections import corrections
from agent.entities.repair.whole_names import with_whole_names
from agent.flows import concealing, filtering, outlooks
from agent.flows.context import RunContext
from agent.flows.drafts import with_moving_dates
from agent.flows.evidence import examined
from agent.flows.freshness import with_freshness
from agent.lint.advice import advise
from agent.lint.findings import Fault
from agent.lint.sqlite import check_for_engine
from agent.llm.prompt import Masked
from agent.llm.router import Weight
from agent.masking.text import fixed
from agent.sql.dialects import respelled
from agent.text.figures import is_grounded
from agent.text.keys import twin

_RESPELLED = "The database cannot run the query as it was written, so I put it into that database's own SQL."
_TOO_SLOW = (
    "A query was stopped at its time limit. Columns may have no index, so give the same result more cheaply: "
    "join to a subquery that is grouped once, in place of one that runs for each row, and filter before joining."
)
_SECONDS_TO_RETRY = 20


@dataclass(frozen=True)
class AmbiguousName:
    """A name in the query is not there, or could be one of several."""

    draft: Draft
    query: CheckedQuery
    about: Ambiguous | Absent


@dataclass(frozen=True)
class PreparedQuery:
    """A query that may run, and once it has, its result."""

    draft: Draft
    query: CheckedQuery
    repairs: tuple[NameMatch, ...] = ()
    subjects: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    faults: tuple[Fault, ...] = ()
    unmatched: tuple[Unmatched, ...] = ()
    doubt: AmbiguousName | None = None
    """About the members of a list that it runs without."""
    evidence: Evidence | None = None
    filters: Filtered | None = None
    """`query` with the default filters, which is what runs."""


@dataclass(frozen=True)
class QueryFailure:
    draft: Draft
    error: AskrowError
    query: CheckedQuery | None = None


Outcome = PreparedQuery | AmbiguousName | QueryFailure


class Allowances(Protocol):
    """What is done for a model that can neither repair its SQL nor say what it means by a name."""

    def guard(self, draft: Draft) -> tuple[CheckedQuery, tuple[str, ...]]:
        """With a note for each change of its meaning."""

    def intent(self, query: CheckedQuery) -> Mapping[str, Any]:
        """The keyword arguments of `Names.repair`."""


def check(ctx: RunContext, draft: Draft, allowances: Allowances | None = None) -> Outcome:
    """SQL that a person wrote or approved passes the guard and rights unchanged. A model's is repaired and linted."""
    takes_filters, draft = filtering.takes_filters(draft), draft.without_filters()
    if not _is_a_persons(ctx, draft):
        return _check_and_repair(ctx, draft, allowances)
    try:
        query = ctx.resources.check(draft, ctx.rights)
        _check_headings(ctx, query)
        filters = filtering.filtered(ctx, draft, query) if takes_filters else None
    except ForeignSyntax as error:
        return _check_respelled(ctx, draft, error.dialect) or QueryFailure(draft, error)
    except (BadQuery, Refused) as error:
        return QueryFailure(draft, error)
    if not takes_filters and (draft.verified or draft.approved):
        filters = filtering.held_by(ctx, query)
    return PreparedQuery(draft, query, draft.repairs, filters=filters)


def _check_respelled(ctx: RunContext, draft: Draft, dialect: str) -> PreparedQuery | None:
    """No model is there to correct a person's query that is in another engine's SQL, so it gets one more try."""
    own = draft.model_copy(update={"sql": respelled(draft.sql, dialect)})
    try:
        query = ctx.resources.check(own, ctx.rights)
        _check_headings(ctx, query)
    except (BadQuery, Refused):
        return None
    return None if own.sql == draft.sql else PreparedQuery(own, query, own.repairs, notes=(_RESPELLED,))


def _check_headings(ctx: RunContext, query: CheckedQuery) -> None:
    """Only cells are masked, and any result may be shown to a model later in its thread."""
    concealing.check(ctx, query)
    if ctx.gate.masking and any(ctx.resources.personal.shows(lineage) for _, lineage in query.headings):
        raise BadQuery("PIVOT would make column names of personal values. Use GROUP BY, and leave them in rows.")


def _is_a_persons(ctx: RunContext, draft: Draft) -> bool:
    return bool(ctx.runs_stored or draft.verified or draft.approved)


def _check_and_repair(ctx: RunContext, draft: Draft, allowances: Allowances | None) -> Outcome:
    resources = ctx.resources
    try:
        query, changes = (
            allowances.guard(draft)
            if allowances
            else (check_for_engine(draft.sql, draft.database, resources.databases, ctx.rights, draft.parameters), ())
        )
        if not query.tables and not _works_from_the_question(query, ctx.question.text):
            raise BadQuery("The query must read a table, or work something out from dates or the asker's numbers.")
        _check_headings(ctx, query)
        draft = draft.model_copy(update={"database": query.database})
        if not draft.periods:
            draft = with_moving_dates(ctx, draft, query)
            if draft.sql != query.sql:
                query = resources.databases[query.database].check(draft.sql, ctx.rights, draft.parameters)
        query = _edited(ctx, query, with_whole_names(query, ctx.mentions))
        intent = allowances.intent(query) if allowances else {"exact": draft.exact, "everyone": draft.everyone}
        defined = draft.metrics.literals if draft.metrics else ()
        include = filtering.lifted(ctx, draft, query)
        names = resources.names.repair(
            query, ctx.question.text, ctx.gate.value_embedder, include=include, defined=defined, **intent
        )
        concealing.note_names(ctx, query, names.unmatched, _told_of(names))
        if not isinstance(names, Repaired):
            return AmbiguousName(draft, query, names)
        repaired = {repair.mention.casefold() for repair in names.repairs}
        # What a metric or a term stands for is its definition, and no respelling.
        terms = set(map(twin, ctx.glossary))
        mentions = [each for each in ctx.mentions if twin(each.text) not in terms]
        chosen = corrections(query, resources.databases[query.database], mentions, defined)
        repairs = (*names.repairs, *(each for each in chosen if each.mention.casefold() not in repaired))
        unmatched = tuple(name for name in names.unmatched if name.typed.casefold() not in repaired)
        query = _edited(ctx, query, names.sql)
        advice = advise(query, resources.databases[query.database])
        query = _edited(ctx, query, advice.sql)
        filters = filtering.filtered(ctx, draft, query)
    except (BadQuery, Refused, QueryTimeout) as error:
        return QueryFailure(draft, error)
    doubt = AmbiguousName(draft, query, names.question) if names.question else None
    notes = changes + names.notes + advice.mended
    return PreparedQuery(draft, query, repairs, names.subjects, notes, advice.faults, unmatched, doubt, filters=filters)


def _told_of(names: Repaired | Ambiguous | Absent) -> tuple[str, ...]:
    return (
        (*names.notes, names.question.text if names.question else "") if isinstance(names, Repaired) else (names.text,)
    )


def _works_from_the_question(query: CheckedQuery, question: str) -> bool:
    """A query that reads no table could otherwise pass off any number as a result."""
    if query.sql == question.strip().rstrip(";"):
        return True
    literals = list(query.tree.find_all(exp.Literal))
    if query.tree.find(exp.CurrentDate, exp.CurrentTimestamp, exp.Placeholder) or any(
        each.name == "now" or days_in([each.name]) for each in literals
    ):
        return True
    numbers = " ".join(each.name for each in literals if each.is_number)
    return query.tree.find(exp.Binary, exp.Func) is not None and is_grounded(numbers, [question, "1 100"])


def _edited(ctx: RunContext, query: CheckedQuery, sql: str) -> CheckedQuery:
    return (
        query if sql == query.sql else ctx.resources.databases[query.database].check(sql, ctx.rights, query.parameters)
    )


def run(ctx: RunContext, outcome: Outcome, rows: int | None = None) -> Outcome:
    return concealed(ctx, run_for_code(ctx, outcome, rows))


def concealed(ctx: RunContext, outcome: Outcome) -> Outcome:
    if ctx.masking and isinstance(outcome, PreparedQuery) and outcome.evidence:
        return replace(outcome, evidence=concealing.result(ctx, outcome.evidence))
    return outcome


def run_for_code(ctx: RunContext, outcome: Outcome, rows: int | None = None) -> Outcome:
    """With the real cells, whoever asks. It must be `concealed` before it is shown."""
    if not isinstance(outcome, PreparedQuery):
        return outcome
    resources, query, filters = ctx.resources, outcome.query, outcome.filters
    sent = filters.query if filters else query
    database = resources.databases[query.database]
    rows = None if outcome.draft.outlook else rows
    started = time.perf_counter()
    try:
        ran, table = database.run_or_check_again(
            sent, rows=rows, seconds=ctx.budget.seconds_left(), cancelled=ctx.budget.cancelled
        )
        if ran is not sent:
            query = ran if sent is query else database.check(query.sql, query.rights, query.parameters)
    except (BadQuery, Refused, QueryTimeout) as error:
        if isinstance(error, QueryFailed):
            # A database's error can quote a stored value.
            ctx.seen.append(outcome.draft.model_copy(update={"sql": sent.sql}))
            if (
                _is_a_persons(ctx, outcome.draft)
                and sent is query
                and (translated := _run_respelled(ctx, outcome, rows))
            ):
                return translated
        return QueryFailure(outcome.draft, error, query)
    seconds = time.perf_counter() - started
    evidence = with_freshness(ctx, query, examined(ctx, outcome.draft, query, table, filters))
    notes = (*(fault.for_reader for fault in outcome.faults), *outcome.notes, *evidence.notes)
    evidence = replace(evidence, notes=notes, repairs=outcome.repairs, subjects=outcome.subjects, seconds=seconds)
    if outlook := outcome.draft.outlook:
        try:
            evidence = outlooks.worked_out(ctx, query, evidence, outlook)
        except (BadQuery, Refused) as error:
            return QueryFailure(outcome.draft, error, query)
    return replace(outcome, query=query, evidence=evidence)


def _run_respelled(ctx: RunContext, rejected: PreparedQuery, rows: int | None) -> Outcome | None:
    if _RESPELLED in rejected.notes:
        return None
    checked = _check_respelled(
        ctx, rejected.draft.model_copy(update={"sql": rejected.query.sql}), rejected.query.dialect
    )
    outcome = checked and run_for_code(ctx, checked, rows)
    return outcome if isinstance(outcome, PreparedQuery) else None


def results(outcomes: Sequence[Outcome]) -> list[Evidence]:
    return [each.evidence for each in outcomes if isinstance(each, PreparedQuery) and each.evidence]


def errors(ctx: RunContext, outcomes: Sequence[Outcome]) -> list[Masked]:
    """Those that the queries' writer can put right."""
    failures = [outcome for outcome in outcomes if isinstance(outcome, QueryFailure)]
    return [ctx.gate.mask_error(each.error, each.query) for each in failures if isinstance(each.error, BadQuery)]


def timeouts(ctx: RunContext, outcomes: Sequence[Outcome]) -> list[Masked]:
    """Of the model's own SQL, if there is time to try it in another form."""
    failures = (each for each in outcomes if isinstance(each, QueryFailure) and not each.draft.is_of_metrics)
    timed_out = any(isinstance(each.error, QueryTimeout) for each in failures)
    may_retry = timed_out and ctx.budget.calls_left and ctx.budget.seconds_left() > _SECONDS_TO_RETRY
    return [fixed(_TOO_SLOW)] if may_retry else []


def faults(ctx: RunContext, outcomes: Sequence[Outcome]) -> list[Masked]:
    return [told for each in outcomes if isinstance(each, PreparedQuery) for told in to_mend(ctx, each)]


def to_mend(ctx: RunContext, outcome: PreparedQuery) -> list[Masked]:
    """A model cannot edit a metric's SQL, so only the reader is told of the faults that no other slice cures."""
    asked = ctx.question.text.casefold()
    wanted = (
        each for each in outcome.faults if not (each.unless_named and holds_name(asked, each.unless_named.casefold()))
    )
    cures = (each.for_metrics if outcome.draft.is_of_metrics else each.for_model for each in wanted)
    return [ctx.gate.scrub(cure) for cure in cures if cure]


def record(ctx: RunContext, success: bool) -> None:
    """Tell the router how the model's last SQL fared."""
    wrote = next(call for call in reversed(ctx.budget.calls) if call.step in ("write_sql", "repair"))
    ctx.resources.models.record(wrote, success, Weight.RAN if success else Weight.PLAIN)
