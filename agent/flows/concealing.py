"""Keeps personal values from an asker who is a program. For a person, nothing here changes anything.

A result is masked as soon as it is read, so no sentence, chart or file can be made of its real cells. What is left for
the end are the names that code or a model put into words, and the SQL.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

from agent.core.answer import Answer, Choice, Draft, NameMatch, Part, Source
from agent.core.errors import AskrowError, BadQuery, Refused
from agent.core.evidence import Evidence
from agent.core.table import Cell, ResultTable
from agent.database.checked import CheckedQuery
from agent.database.schema import ColumnId
from agent.entities.literals.filters import filters
from agent.entities.outcomes import Unmatched
from agent.flows.context import RunContext
from agent.flows.conversation.earlier import names_in
from agent.flows.hints import is_withheld, mask_query

_QUOTED = re.compile("“([^“”]+)”")
_DAY = re.compile(r"'(\d{4}-\d\d-\d\d[^']*)'")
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


def has_masked_day(ctx: RunContext, draft: Draft) -> bool:
    """Then its periods cannot be told: "the time up to 1 January 1962" would give away a birthday."""
    if ctx.masking is None:
        return False
    bound = (each for each in draft.parameters.values() if isinstance(each, date))
    return any(map(ctx.gate.placeholder_of, (*_DAY.findall(draft.sql), *bound)))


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


def words(ctx: RunContext, text: str, shown: str = "") -> str:
    return ctx.gate.mask_reply(text, shown) if ctx.masking else text


def readable_sql(ctx: RunContext, draft: Draft) -> str:
    return _query(ctx, draft, ()).sql if ctx.masking else draft.readable_sql


def for_the_thread(ctx: RunContext, answer: Answer) -> Answer:
    """With its words masked. Its queries keep their real values, to be run again."""
    if ctx.masking is None:
        return answer
    answer = answer.model_copy(update={"parts": _rows(ctx, answer.parts), "evidence": _rows(ctx, answer.evidence)})
    # Once a model has read the question, each name in it has a placeholder.
    open_texts = {ctx.question.text} if ctx.budget.calls else set()
    for part in (*answer.parts, *answer.evidence):
        if part.table:
            open_texts.update(cell for row in part.table.rows for cell in row if isinstance(cell, str))
        for repair in part.repairs:
            if _is_open(ctx, repair):
                open_texts.update((repair.mention, repair.value))
            else:
                ctx.gate.withhold(repair.value, _kind(ctx, _columns(ctx, repair)))
    for choice in answer.choices:
        for value in (choice.label,) if choice.personal is None and choice.drafts else choice.personal or ():
            ctx.gate.withhold(value, "name")
        open_texts.update([choice.label] * (choice.personal == ()))
    said = partial(words, ctx, shown="\n".join(open_texts))

    def masked(part: Part) -> Part:
        return part.model_copy(update={"text": said(part.text), "notes": tuple(map(said, part.notes))})

    return answer.model_copy(
        update={
            "parts": tuple(map(masked, answer.parts)),
            "evidence": tuple(map(masked, answer.evidence)),
            "choices": tuple(each.model_copy(update={"label": said(each.label)}) for each in answer.choices),
            "next_questions": tuple(map(said, answer.next_questions)),
        }
    )


def for_the_caller(ctx: RunContext, answer: Answer) -> Answer:
    """Of what `for_the_thread` gave. It is built anew, so that a field which is not named here cannot get through."""

    def shown(part: Part) -> Part:
        return Part(
            **{name: getattr(part, name) for name in ("text", "notes", "table", "chart", "tables", "role", "cites")},
            query=part.query and _query(ctx, part.query, names_in(part)),
            repairs=tuple(_repair(ctx, each) for each in part.repairs),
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
    if ctx.masking is None:
        return Draft(sql=draft.sql, parameters=draft.parameters, verified=draft.verified)
    try:
        query = ctx.resources.check(draft, ctx.rights)
        sql = mask_query(ctx, query, names, own=True)
    except AskrowError:
        sql = ctx.gate.mask_reply(draft.sql)
    hides_days = has_masked_day(ctx, draft)

    def bound(value: Cell) -> Cell:
        if hides_days and isinstance(value, date):  # A period ends on the day after.
            return ctx.gate.mask_value(value)
        return ctx.gate.placeholder_of(value) or (words(ctx, value) if isinstance(value, str) else value)

    parameters = {name: bound(value) for name, value in draft.parameters.items()}
    return Draft(sql=ctx.gate.mask_restored(sql), parameters=parameters, verified=draft.verified)


def _repair(ctx: RunContext, match: NameMatch) -> NameMatch:
    shown = f"{match.mention}\n{match.value}" if ctx.masking and _is_open(ctx, match) else ""
    return match.model_copy(update={name: words(ctx, getattr(match, name), shown) for name in ("mention", "value")})


def _rows(ctx: RunContext, parts: Sequence[Part]) -> tuple[Part, ...]:
    """In case some flow has not masked its result."""
    return tuple(
        part.model_copy(update={"table": table(ctx, part.table)})
        if part.table and any(each.personal for each in part.table.headings)
        else part
        for part in parts
    )


def _is_open(ctx: RunContext, match: NameMatch) -> bool:
    return bool(columns := _columns(ctx, match)) and not is_withheld(ctx, columns)


def _columns(ctx: RunContext, match: NameMatch) -> list[ColumnId]:
    databases = (each for name, each in ctx.resources.databases.items() if match.database in ("", name))
    tables = (one.id for each in databases for one in each.schema(ctx.rights).tables if one.id.label == match.table)
    return [ColumnId(one, name) for one in tables for name in match.columns]


def _kind(ctx: RunContext, columns: Sequence[ColumnId]) -> str:
    return next(filter(None, map(ctx.resources.personal.kind, columns)), "value")
