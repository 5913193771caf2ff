"""Taking one draft through the guard, name repair and review, and running it."""

import re
import time
from dataclasses import dataclass, replace

from sqlglot import exp

from agent.answer import Draft, NameMatch
from agent.compose.headings import with_headings
from agent.compose.slots import slot_formats
from agent.database.checked import CheckedQuery
from agent.database.rights import UNRESTRICTED
from agent.errors import AskrowError, BadQuery, QueryTimeout, Refused
from agent.inquiry import Inquiry
from agent.mending.mend import check_mended
from agent.mending.whole_names import with_whole_names
from agent.names.outcomes import Absent, Ambiguous, Repaired
from agent.review.advice import Fault, advise
from agent.table import ResultTable

_STAR = re.compile(r"(?i)(?:\bselect|\bdistinct|[,.])\s*\*\s*(?:,|from\b)")
_LEFT_OUT = "Columns that your role may not see are left out."


@dataclass(frozen=True)
class Ready:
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
class Doubt:
    """A name in the query is not there, or could be one of several."""

    draft: Draft
    about: Ambiguous | Absent


@dataclass(frozen=True)
class Setback:
    draft: Draft
    error: AskrowError
    query: CheckedQuery | None = None


Outcome = Ready | Doubt | Setback


def check(inquiry: Inquiry, draft: Draft) -> Outcome:
    """SQL that a person wrote or approved passes the guard and rights unchanged. A model's is mended and repaired."""
    if not (inquiry.question.drafts or draft.verified or draft.parameters):
        return _check_and_repair(inquiry, draft)
    try:
        query = inquiry.resources.databases.check(draft.sql, inquiry.rights, draft.parameters, draft.database)
    except (BadQuery, Refused) as error:
        return Setback(draft, error)
    return Ready(draft, query, draft.repairs)


def _check_and_repair(inquiry: Inquiry, draft: Draft) -> Outcome:
    resources = inquiry.resources
    try:
        query = check_mended(draft.sql, draft.database, resources.databases, inquiry.rights, resources.row_name)
        if not query.tables:
            raise BadQuery("The query must read a table.")
        draft = draft.model_copy(update={"database": query.database})
        query = _edited(inquiry, query, with_whole_names(query, inquiry.mentions))
        names = resources.names.repair(query, inquiry.question.text, inquiry.gate.embedder)
        if not isinstance(names, Repaired):
            return Doubt(draft, names)
        repairs = names.repairs + _taken_from_hints(inquiry, query, names.repairs)
        query = _edited(inquiry, query, names.sql)
        advice = advise(query, resources.databases[query.database])
        query = _edited(inquiry, query, advice.sql)
    except (BadQuery, Refused, QueryTimeout) as error:
        return Setback(draft, error)
    return Ready(draft, query, repairs, names.subjects, names.notes + advice.mended, advice.faults)


def _edited(inquiry: Inquiry, query: CheckedQuery, sql: str) -> CheckedQuery:
    return query if sql == query.sql else inquiry.resources.databases[query.database].check(sql, inquiry.rights)


def _taken_from_hints(inquiry: Inquiry, query: CheckedQuery, shown: tuple[NameMatch, ...]) -> tuple[NameMatch, ...]:
    """Names that the model corrected itself. They are shown like any other repair."""
    literals = {literal.name.strip("%").casefold() for literal in query.tree.find_all(exp.Literal) if literal.is_string}
    found = {repair.mention: repair for repair in shown}
    for mention in inquiry.mentions:
        typed = f"{inquiry.question.text} {mention.text}".casefold()
        for candidate in mention.candidates:
            used = literals & {value.casefold() for value in (candidate.value, *candidate.parts)}
            if any(value not in typed for value in used) and candidate.columns[0].table in query.tables:
                found.setdefault(mention.text, candidate.match(mention.text))
    return tuple(repair for repair in found.values() if repair not in shown)


def run(inquiry: Inquiry, outcome: Outcome, rows: int | None = None) -> Outcome:
    if not isinstance(outcome, Ready):
        return outcome
    resources, query = inquiry.resources, outcome.query
    database = resources.databases[query.database]
    started = time.perf_counter()
    try:
        table = database.run(
            query, rows=rows, seconds=inquiry.budget.seconds_left(), cancelled=inquiry.budget.cancelled
        )
    except (BadQuery, Refused, QueryTimeout) as error:
        return Setback(outcome.draft, error, query)
    seconds = time.perf_counter() - started
    formats = slot_formats(outcome.draft.says) | outcome.draft.formats
    table = with_headings(table, query, database, resources.personal, formats, resources.settings.answers.currency)
    notes = (*outcome.notes, _LEFT_OUT) if _star_leaves_out(inquiry, query) else outcome.notes
    return replace(outcome, table=table, seconds=seconds, notes=notes)


def _star_leaves_out(inquiry: Inquiry, query: CheckedQuery) -> bool:
    if not inquiry.rights.hide or not _STAR.search(query.sql):
        return False
    database = inquiry.resources.databases[query.database]
    seen, whole = database.schema(inquiry.rights).by_id, database.schema(UNRESTRICTED).by_id
    return any(len(seen[table].columns) < len(whole[table].columns) for table in query.tables if table in seen)
