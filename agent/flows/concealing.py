"""Keeps personal values from an asker who is a program. For a person, nothing here changes anything.

A result is masked as soon as it is read, so no sentence, chart or file can be made of its real cells. What is left for
the end are the names that code or a model put into words, and the SQL.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from agent.core.answer import Answer, Choice, Draft, NameMatch, Part, Source
from agent.core.errors import AskrowError, BadQuery, Refused
from agent.core.evidence import Evidence
from agent.core.table import ResultTable
from agent.database.checked import CheckedQuery
from agent.database.schema import ColumnId
from agent.entities.literals.filters import filters
from agent.entities.outcomes import Unmatched
from agent.flows.context import RunContext
from agent.flows.conversation.earlier import names_in
from agent.flows.hints import is_withheld, mask_query

_QUOTED = re.compile("“([^“”]+)”")
_ALL_MASKED = (
    "Every cell is masked, because `privacy.show_rows = false` keeps rows from models and this caller is masked."
)


def result(ctx: RunContext, evidence: Evidence) -> Evidence:
    if ctx.masking is None:
        return evidence
    every = range(len(evidence.table.headings))
    concealed = table(ctx, evidence.table, every if evidence.metrics else evidence.totals)
    notes = tuple(dict.fromkeys((*evidence.notes, *[_ALL_MASKED] * (not ctx.shows_rows))))
    return replace(evidence, table=concealed, notes=notes)


def table(ctx: RunContext, rows: ResultTable, totals: Iterable[int] = ()) -> ResultTable:
    if ctx.masking is None:
        return rows
    if not ctx.shows_rows:
        headings = tuple(each.model_copy(update={"personal": True, "prose": False}) for each in rows.headings)
        rows = rows.model_copy(update={"headings": headings})
    return ctx.gate.without_personal(rows, frozenset(totals))


def require_open(ctx: RunContext, rows: ResultTable | None = None) -> None:
    """For what code works out from real cells, and tells in words of its own."""
    if ctx.masking and not (ctx.shows_rows and not (rows and any(each.personal for each in rows.headings))):
        raise Refused("That would be worked out from values that are masked for this caller.")


def check(ctx: RunContext, query: CheckedQuery) -> None:
    if ctx.masking and ctx.gate.could_unmask(query):
        raise BadQuery("A placeholder can only be compared with a column. To label a result, select that column.")


def note_names(ctx: RunContext, query: CheckedQuery, unmatched: Sequence[Unmatched], told: Iterable[str]) -> None:
    """Name repair quotes stored values in what it tells. Those of personal columns are to be masked there."""
    if ctx.masking is None:
        return
    public: set[str] = set()
    for name in unmatched:
        if not is_withheld(ctx, name.columns):
            public.update((name.typed, *name.nearest))
            continue
        for value in name.nearest:
            ctx.gate.withhold(value, _kind(ctx, name.columns))
    quoted = [value for text in told for value in _QUOTED.findall(text) if value not in public]
    compared = filters(query, ctx.resources.databases[query.database]) if quoted else ()
    if personal := [column for each in compared if is_withheld(ctx, each.origins) for column in each.origins]:
        for value in quoted:
            ctx.gate.withhold(value, _kind(ctx, personal))


def words(ctx: RunContext, text: str) -> str:
    return ctx.gate.mask_reply(text) if ctx.masking else text


def for_the_thread(ctx: RunContext, answer: Answer) -> Answer:
    """With its words masked. Its queries keep their real values, to be run again."""
    if ctx.masking is None:
        return answer
    for part in (*answer.parts, *answer.evidence):
        for repair in part.repairs:
            if is_withheld(ctx, columns := _columns(ctx, repair)) or not columns:
                ctx.gate.withhold(repair.value, _kind(ctx, columns))
    for choice in answer.choices:
        for value in (choice.label,) if choice.personal is None and choice.drafts else choice.personal or ():
            ctx.gate.withhold(value, "name")

    def masked(part: Part) -> Part:
        rows = part.table and table(ctx, part.table) if _is_unmasked(part.table) else part.table
        notes = tuple(words(ctx, note) for note in part.notes)
        return part.model_copy(update={"text": words(ctx, part.text), "notes": notes, "table": rows})

    return answer.model_copy(
        update={
            "parts": tuple(map(masked, answer.parts)),
            "evidence": tuple(map(masked, answer.evidence)),
            "choices": tuple(each.model_copy(update={"label": words(ctx, each.label)}) for each in answer.choices),
            "next_questions": tuple(words(ctx, each) for each in answer.next_questions),
        }
    )


def for_the_caller(ctx: RunContext, answer: Answer) -> Answer:
    """Of what `for_the_thread` gave. It is built anew, so that a field which is not named here cannot get through."""

    def shown(part: Part) -> Part:
        return Part(
            **{name: getattr(part, name) for name in ("text", "notes", "table", "chart", "tables", "role", "cites")},
            query=part.query and _query(ctx, part.query, names_in(part)),
            repairs=tuple(
                each.model_copy(update={"mention": words(ctx, each.mention), "value": words(ctx, each.value)})
                for each in part.repairs
            ),
            sources=tuple(
                Source(source=words(ctx, each.source), location=words(ctx, each.location)) for each in part.sources
            ),
        )

    return Answer(
        status=answer.status,
        parts=tuple(map(shown, answer.parts)),
        evidence=tuple(map(shown, answer.evidence)),
        choices=tuple(Choice(label=each.label) for each in answer.choices),
        next_questions=answer.next_questions,
        calls=answer.calls,
        retryable=answer.retryable,
    )


def _query(ctx: RunContext, draft: Draft, names: Sequence[str]) -> Draft:
    def masked(sql: str) -> str:
        if ctx.masking is None or not sql:
            return sql
        try:
            return mask_query(
                ctx, ctx.resources.databases.check(sql, ctx.rights, draft.parameters, draft.database), names
            )
        except AskrowError:
            return ctx.gate.remask(sql)

    parameters = {
        name: ctx.gate.remask(value) if ctx.masking and isinstance(value, str) else value
        for name, value in draft.parameters.items()
    }
    return Draft(sql=masked(draft.sql), parameters=parameters, verified=draft.verified)


def _is_unmasked(rows: ResultTable | None) -> bool:
    return rows is not None and any(each.personal for each in rows.headings)


def _columns(ctx: RunContext, match: NameMatch) -> list[ColumnId]:
    databases = (each for name, each in ctx.resources.databases.items() if match.database in ("", name))
    tables = (one.id for each in databases for one in each.schema(ctx.rights).tables if one.id.label == match.table)
    return [ColumnId(one, name) for one in tables for name in match.columns]


def _kind(ctx: RunContext, columns: Sequence[ColumnId]) -> str:
    return next(filter(None, map(ctx.resources.personal.kind, columns)), "value")
