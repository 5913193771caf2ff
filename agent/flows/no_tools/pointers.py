"""What a question's words point to, written as pieces of SQL that a small model can copy."""

import re
from collections.abc import Iterator, Sequence

from agent.calendar.mentions import periods_in
from agent.database.database import Database
from agent.database.schema import ColumnId, Table, TableId
from agent.entities.outcomes import Mention
from agent.flows.context import RunContext
from agent.flows.hints import is_withheld
from agent.flows.no_tools.guesses import needs_asker
from agent.flows.no_tools.repair.virtual import virtual_columns
from agent.flows.retrieving import Context, is_likely
from agent.llm.prompt import Masked
from agent.text.terms import question_terms, terms
from agent.text.words import words

_SURE_ENOUGH = 0.75
_YES = ("t", "true", "y", "yes")
_BOOKKEEPING = frozenset(terms("update updated modified modification loaded synced"))
_IN_PERIOD = re.compile(r"(?i)\b(?:in|during|for) ((?:[a-z]{2,9} |Q[1-4] )?(?:19|20)\d\d)\b(?! ?(?:and|or|to|,|-))")
_PER = re.compile(r"(?i)\b(?:per|each|(?<!ed )(?<!order )(?<!sort )by) (\w+(?: \w+)?)")
_SUMMARY = re.compile(r"(?i)\b(?:how many|number of|count|total|sum|revenue|sales|average|mean|maximum|minimum)\b")
UNDER = re.compile(r"(?i)\b(?:report(?:s|ing)? to|works? under)\s+$")
_ABOVE = re.compile(r"(?i)\b(?:boss|supervisor|manages)\b|\breports? to\W*$")


def qualified(database: Database, table: TableId, column: str) -> str:
    return f"{database.table_sql(table)}.{database.quote(column)}"


def pointers(ctx: RunContext, context: Context) -> tuple[list[Masked], Masked]:
    """The lines that go before the question, and the question with each name as those lines have it."""
    tables = context.grounding.focus
    shown = {table.id for table in tables}
    question = context.text
    conditions: list[str] = []
    for mention in sorted(context.linking.mentions, key=lambda each: -each.start):
        if mention.candidates[0].columns[0].table in shown and (written := as_typed_or_stored(ctx, mention)):
            before, after = question[: mention.start], question[mention.end :]
            if (under := UNDER.search(before)) and _has_manager(ctx, tables, mention):
                question = f"{before[: under.start()]}has manager_name = '{written}'{after}"
                continue
            conditions.insert(0, _condition(ctx, mention, written))
            # Quotation marks keep the words of one value together.
            bare = len(mention.candidates[0].columns) > 1 or before.endswith(tuple("'\"‘“")) or after[:1] in ("'", "’")
            question = before + (written if bare else f"'{written}'") + after
    if context.own_row and needs_asker(ctx):
        conditions.append(f"{context.own_row[0].label} = '{ctx.gate.mask_value(context.own_row[1])}'")
    lines = [f"Values: {', '.join(conditions)}"] if conditions else []
    if virtual := list(_virtual(ctx, tables, context.text)):
        lines.append(f"Select: {', '.join(virtual)}")
    lines += _grouping(ctx, tables, context.text)
    lines += _flags(ctx, tables, context.text) if ctx.shows_rows else ()
    lines += _periods(ctx, tables, context.text)
    return list(map(ctx.gate.scrub, lines)), ctx.gate.mask(question)


def _has_manager(ctx: RunContext, tables: Sequence[Table], mention: Mention) -> bool:
    table = next(each for each in tables if each.id == mention.candidates[0].columns[0].table)
    return any(column.role == "manager" for column in virtual_columns(table, ctx.resources.row_name))


def as_typed_or_stored(ctx: RunContext, mention: Mention) -> str:
    """A doubtful or personal name goes in as typed, so that repair decides about it and shows what it did."""
    best = mention.candidates[0]
    # "Nations" is near Africa in meaning, but it names a table.
    meant = best.by_meaning and not ctx.resources.retriever.concerns_data(mention.text, ctx.rights)
    if not (best.sure or meant or (best.score >= _SURE_ENOUGH and is_likely(mention))):
        return ""
    stored = (best.sure or meant) and len(best.columns) == 1 and not is_withheld(ctx, best.columns)
    return best.value if stored else ctx.gate.remask(mention.text)


def _condition(ctx: RunContext, mention: Mention, written: str) -> str:
    columns = mention.candidates[0].columns
    database = ctx.resources.databases[columns[0].table.database]
    parts = written.split() if len(written.split()) == len(columns) > 1 else [written]
    return " AND ".join(
        f"{qualified(database, *column)} = {database.literal(part)}"
        for column, part in zip(columns[-len(parts) :], parts, strict=True)
    )


def _virtual(ctx: RunContext, tables: Sequence[Table], text: str) -> Iterator[str]:
    """The virtual columns that the text asks for, where no other table's key could be meant."""
    asked = {*question_terms(text), *terms("manager" if _ABOVE.search(text) else "")}
    for table in tables if len(tables) == 1 and re.match(r"(?i)\W*(?:who|what)\b", text) else ():
        for column in virtual_columns(table, ctx.resources.row_name):
            if asked.issuperset(terms(column.role)) and not re.search(r"(?i)\bmanager['’]s\b", text):
                yield qualified(ctx.resources.databases[table.id.database], table.id, column.name)


def _grouping(ctx: RunContext, tables: Sequence[Table], text: str) -> Iterator[str]:
    """The column that "per department" stands for. Left to itself, a model often gives one figure for all."""
    per = _PER.search(text) if _SUMMARY.search(text) else None
    for wanted in (terms(per[1]), terms(per[1])[:1]) if per else ():
        named = [(table, column.name) for table in tables for column in table.columns if terms(column.name) == wanted]
        whole = [table for table in tables if terms(table.id.name) == wanted and "id" not in question_terms(text)]
        named = [(table, name) for table in whole[:1] for name in ctx.resources.row_name(table.id)] or named[:1]
        if wanted and named:
            database = ctx.resources.databases[named[0][0].id.database]
            columns = ", ".join(qualified(database, table.id, name) for table, name in named)
            yield f"Select and group by: {columns}"
            return


def _flags(ctx: RunContext, tables: Sequence[Table], text: str) -> Iterator[str]:
    """How yes is spelled in a column that the text names: a model would guess 1, or 'Yes', for 'T'."""
    asked = set(question_terms(text))
    for table in tables:
        database = ctx.resources.databases[table.id.database]
        for column in table.columns:
            if column.kind == "text" and (named := terms(column.name)) and asked.issuperset(named):
                values = ctx.resources.retriever.values(ColumnId(table.id, column.name), ctx.rights)
                yes = [value for value in values if value.lower() in _YES]
                if len(values) == 2 and len(yes) == 1:
                    yield f"{' '.join(words(column.name))}: {database.quote(column.name)} = {database.literal(yes[0])}"


def _periods(ctx: RunContext, tables: Sequence[Table], text: str) -> Iterator[str]:
    date = date_column(tables, text)
    column = qualified(ctx.resources.databases[date.table.database], *date) if date else "date"
    periods = ctx.periods_in(text)
    # For a month without its year, the model would make a year up.
    periods |= {typed: each.dates for typed, each in periods_in(text, ctx.calendar).items() if date and typed.isalpha()}
    has_years = any("year" in terms(each.name) for table in tables for each in table.columns)
    if date and not has_years and (fixed := _IN_PERIOD.search(text)):
        named = ctx.calendar.read(fixed[1])
        periods |= {fixed[0]: named.dates} if named and named.dates not in periods.values() else {}
    for typed, period in periods.items():
        yield f"{typed}: {column} >= '{period.start}' AND {column} < '{period.end}'"


def date_column(tables: Sequence[Table], text: str) -> ColumnId | None:
    """The one that shares most words with the text, the tables' own names aside. Of equals, the first."""
    asked = set(question_terms(text)) - {term for table in tables for term in terms(table.id.name)}
    dates = [
        ColumnId(table.id, column.name)
        for table in tables
        for column in table.columns
        if column.kind in ("date", "timestamp") and _BOOKKEEPING.isdisjoint(terms(column.name))
    ]
    return max(dates, key=lambda column: len(asked.intersection(terms(column.name))), default=None)
