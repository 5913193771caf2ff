"""Taking one draft through the guard, name repair and review, and running it."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from agent.answers.headings import with_headings
from agent.answers.slots import slot_formats
from agent.core.answer import Draft, NameMatch
from agent.core.errors import AskrowError, BadQuery, QueryTimeout, Refused
from agent.core.table import ResultTable
from agent.database.checked import CheckedQuery
from agent.database.rights import UNRESTRICTED
from agent.entities.outcomes import Absent, Ambiguous, Repaired
from agent.entities.whole_names import with_whole_names
from agent.flows.context import RunContext
from agent.lint.advice import Fault, advise
from agent.lint.sqlite import check_for_engine
from agent.llm.prompt import Masked

_STAR = re.compile(r"(?i)(?:\bselect|\bdistinct|[,.])\s*\*\s*(?:,|from\b)")
_LEFT_OUT = "Columns that your role may not see are left out."


@dataclass(frozen=True)
class PreparedQuery:
    """A query that may run, and once it has, its result."""

    draft: Draft
    query: CheckedQuery
    repairs: tuple[NameMatch, ...] = ()
    subjects: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    faults: tuple[Fault, ...] = ()
    table: ResultTable | None = None
    seconds: float = 0


@dataclass(frozen=True)
class AmbiguousName:
    """A name in the query is not there, or could be one of several."""

    draft: Draft
    about: Ambiguous | Absent


@dataclass(frozen=True)
class QueryFailure:
    draft: Draft
    error: AskrowError
    query: CheckedQuery | None = None


Outcome = PreparedQuery | AmbiguousName | QueryFailure


Guard = Callable[[Draft], CheckedQuery]


def check(ctx: RunContext, draft: Draft, guard: Guard | None = None) -> Outcome:
    """SQL that a person wrote or approved passes the guard and rights unchanged. A model's is repaired and linted.

    `guard` may take the place of the plain way through the guard.
    """
    if not (ctx.question.drafts or draft.verified or draft.parameters):
        return _check_and_repair(ctx, draft, guard)
    try:
        query = ctx.resources.databases.check(draft.sql, ctx.rights, draft.parameters, draft.database)
    except (BadQuery, Refused) as error:
        return QueryFailure(draft, error)
    return PreparedQuery(draft, query, draft.repairs)


def _check_and_repair(ctx: RunContext, draft: Draft, guard: Guard | None) -> Outcome:
    resources = ctx.resources
    try:
        query = guard(draft) if guard else check_for_engine(draft.sql, draft.database, resources.databases, ctx.rights)
        if not query.tables:
            raise BadQuery("The query must read a table.")
        draft = draft.model_copy(update={"database": query.database})
        query = _edited(ctx, query, with_whole_names(query, ctx.mentions))
        names = resources.names.repair(query, ctx.question.text, ctx.gate.embedder)
        if not isinstance(names, Repaired):
            return AmbiguousName(draft, names)
        repairs = names.repairs + _taken_from_hints(ctx, query, names.repairs)
        query = _edited(ctx, query, names.sql)
        advice = advise(query, resources.databases[query.database])
        query = _edited(ctx, query, advice.sql)
    except (BadQuery, Refused, QueryTimeout) as error:
        return QueryFailure(draft, error)
    return PreparedQuery(draft, query, repairs, names.subjects, names.notes + advice.mended, advice.faults)


def _edited(ctx: RunContext, query: CheckedQuery, sql: str) -> CheckedQuery:
    return query if sql == query.sql else ctx.resources.databases[query.database].check(sql, ctx.rights)


def _taken_from_hints(ctx: RunContext, query: CheckedQuery, shown: tuple[NameMatch, ...]) -> tuple[NameMatch, ...]:
    """Names that the model corrected itself. They are shown like any other repair."""
    literals = {literal.name.strip("%").casefold() for literal in query.tree.find_all(exp.Literal) if literal.is_string}
    found = {repair.mention: repair for repair in shown}
    for mention in ctx.mentions:
        typed = f"{ctx.question.text} {mention.text}".casefold()
        for candidate in mention.candidates:
            used = literals & {value.casefold() for value in (candidate.value, *candidate.parts)}
            if any(value not in typed for value in used) and candidate.columns[0].table in query.tables:
                found.setdefault(mention.text, candidate.match(mention.text))
    return tuple(repair for repair in found.values() if repair not in shown)


def run(ctx: RunContext, outcome: Outcome, rows: int | None = None) -> Outcome:
    if not isinstance(outcome, PreparedQuery):
        return outcome
    resources, query = ctx.resources, outcome.query
    database = resources.databases[query.database]
    started = time.perf_counter()
    try:
        query, table = database.run_or_check_again(
            query, rows=rows, seconds=ctx.budget.seconds_left(), cancelled=ctx.budget.cancelled
        )
    except (BadQuery, Refused, QueryTimeout) as error:
        return QueryFailure(outcome.draft, error, query)
    seconds = time.perf_counter() - started
    formats = slot_formats(outcome.draft.says) | outcome.draft.formats
    table = with_headings(table, query, database, resources.personal, formats, resources.settings.answers.currency)
    notes = (*outcome.notes, _LEFT_OUT) if _star_leaves_out(ctx, query) else outcome.notes
    return replace(outcome, query=query, table=table, seconds=seconds, notes=notes)


def _star_leaves_out(ctx: RunContext, query: CheckedQuery) -> bool:
    if not ctx.rights.hide or not _STAR.search(query.sql):
        return False
    database = ctx.resources.databases[query.database]
    seen, whole = database.schema(ctx.rights).by_id, database.schema(UNRESTRICTED).by_id
    return any(len(seen[table].columns) < len(whole[table].columns) for table in query.tables if table in seen)


def errors(ctx: RunContext, outcomes: Sequence[Outcome]) -> list[Masked]:
    """Those that the queries' writer can put right."""
    failures = [outcome for outcome in outcomes if isinstance(outcome, QueryFailure)]
    return [ctx.gate.mask_error(each.error, each.query) for each in failures if isinstance(each.error, BadQuery)]


def faults(ctx: RunContext, outcomes: Sequence[Outcome]) -> list[Masked]:
    prepared = [outcome for outcome in outcomes if isinstance(outcome, PreparedQuery)]
    return [ctx.gate.scrub(fault.for_model) for each in prepared for fault in each.faults]


def record(ctx: RunContext, success: bool) -> None:
    """Tell the router how the model's last SQL fared."""
    wrote = next(call for call in reversed(ctx.budget.calls) if call.step in ("write_sql", "repair"))
    ctx.resources.models.record(wrote, success)
