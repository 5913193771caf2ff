"""The prompt for a model that cannot call tools. Such a model reads slowly and copies what it sees, so less is more."""

import re
from collections.abc import Iterator, Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from agent.conversation.asker import needs_asker
from agent.conversation.intents import without_chart
from agent.conversation.references import resolved
from agent.database.database import Database
from agent.database.schema import Table, TableId
from agent.inquiry import Inquiry
from agent.mending.virtual import virtual_columns
from agent.models.prompt import Prompt
from agent.names.outcomes import Mention
from agent.writing import lessons
from agent.writing.context import Context, gather
from agent.writing.dates import relative_periods
from agent.writing.hints import is_personal

_DIALECT_NAMES = {"sqlite": "SQLite", "postgres": "PostgreSQL", "mysql": "MySQL", "duckdb": "DuckDB", "tsql": "T-SQL"}
_LEANS_ON_EARLIER = re.compile(
    r"(?i)^\W*(?:and|but|only|just|now|also|what about|how about|by|per|for|in|without|excluding|sort|order|same)\b"
    r"|\b(?:that|those|these|them|they|their|it|its|there|he|she|him|his|her|instead|ones?)\b"
    r"(?<!are there)(?<!is there)"
)
_FORMS = (
    (
        "Tables:\nbooks(book_id, title, pages, genre)\nQuestion: What are the three longest books?\nSQL:",
        "SELECT title, pages FROM books ORDER BY pages DESC LIMIT 3;",
    ),
    (
        "Tables:\nloans(loan_id, branch_id, fee)\nbranches(branch_id, town)\n"
        "Joins:\nloans.branch_id = branches.branch_id\n"
        "Question: Which town has the most loans?\nSQL:",
        "SELECT branches.town FROM loans JOIN branches ON loans.branch_id = branches.branch_id "
        "GROUP BY branches.town ORDER BY COUNT(*) DESC LIMIT 1;",
    ),
    (
        "Tables:\nbooks(book_id, title, pages, genre)\nValues: books.genre = 'Poetry'\n"
        "Question: How many poetry books are there?\nSQL:",
        "SELECT COUNT(*) FROM books WHERE genre = 'Poetry';",
    ),
)
"""Worked examples of the commonest shapes. They never change, so the model's server reads them only once."""
_SURE_ENOUGH = 0.75
_MOST_EXAMPLES = 2
_MOST_TOKENS = 200


def short_prompt(inquiry: Inquiry, context: Context, mistake: tuple[str, str] | None) -> Prompt:
    """`mistake` is the model's last query and what was wrong with it, both already masked."""
    context = _standing_alone(inquiry, context)
    tables = context.grounding.focus
    dialect = inquiry.resources.databases[tables[0].id.database].dialect if tables else "SQL"
    system = f"You write {_DIALECT_NAMES.get(dialect, dialect)} queries. Reply with one SQL query only, no explanation."
    asked = [*_schema(inquiry, tables), *lessons.rules(inquiry), *lessons.definitions(inquiry, context.text)]
    for example in reversed(lessons.examples(inquiry)[:_MOST_EXAMPLES]):
        asked += f"Example question: {example.question}", f"Example SQL: {example.sql};"
    asked += _values(inquiry, context)
    for typed, period in relative_periods(inquiry, context.text).items():
        asked.append(f"{typed}: >= '{period.start}' AND < '{period.end}'")
    question = inquiry.gate.mask(without_chart(context.text))
    messages: list[BaseMessage] = [SystemMessage(system)]
    for shown, sql in _FORMS:
        messages += HumanMessage(shown), AIMessage(sql)
    if context.earlier:
        last = context.earlier[-1]
        messages += (
            HumanMessage("\n".join((*asked, f"Question: {inquiry.gate.mask(last.text)}", "SQL:"))),
            AIMessage(inquiry.gate.mask_sql(last.results[0][0]) + ";"),
            HumanMessage(f"Change that query for this follow-up: {question}\nSQL:"),
        )
    else:
        messages.append(HumanMessage("\n".join((*asked, f"Question: {question}", "SQL:"))))
    if mistake:
        messages += AIMessage(mistake[0]), HumanMessage(f"{mistake[1]}\nCorrected SQL:")
    return Prompt(messages, stop=[";"], max_tokens=_MOST_TOKENS)


def _standing_alone(inquiry: Inquiry, context: Context) -> Context:
    """The context with at most one earlier turn, and with none if the question can be put without it."""
    if not context.earlier:
        return context
    last = context.earlier[-1]
    if last.waiting and last.said:
        return gather(inquiry, f"{last.text} ({context.text})", [])
    if whole := resolved(context.text, last, inquiry.resources):
        # The question now holds a stored cell, which is sure to be masked only once it has a stand-in.
        for _, part in last.results:
            if part.table:
                inquiry.gate.mask_table(part.table)
        return gather(inquiry, whole, [])
    leans = _LEANS_ON_EARLIER.search(context.text) or len(context.text.split()) < 4
    answered = [turn for turn in context.earlier if turn.results]
    return gather(inquiry, context.text, answered[-1:] if leans else [])


def _schema(inquiry: Inquiry, tables: Sequence[Table]) -> Iterator[str]:
    shown, joins = {table.id for table in tables}, []
    yield "Tables:"
    for table in tables:
        database = inquiry.resources.databases[table.id.database]
        virtual = virtual_columns(table, inquiry.resources.row_name)
        columns = [database.quote(column.name) for column in table.columns] + [column.name for column in virtual]
        yield f"{database.table_sql(table.id)}({', '.join(columns)})"
        joins += [
            " AND ".join(
                f"{_qualified(database, table.id, own)} = {_qualified(database, key.target, theirs)}"
                for own, theirs in zip(key.columns, key.target_columns, strict=True)
            )
            for key in table.foreign_keys
            if key.target in shown and key.target != table.id
        ]
    if joins:
        yield from ("Joins:", *joins)


def _qualified(database: Database, table: TableId, column: str) -> str:
    return f"{database.table_sql(table)}.{database.quote(column)}"


def _values(inquiry: Inquiry, context: Context) -> Iterator[str]:
    shown = {table.id for table in context.grounding.focus}
    conditions = [
        condition
        for mention in context.linking.mentions
        if mention.candidates[0].columns[0].table in shown and (condition := _condition(inquiry, mention))
    ]
    if context.own_row and needs_asker(inquiry):
        conditions.append(f"{context.own_row[0].label} = '{inquiry.gate.mask_value(context.own_row[1])}'")
    if conditions:
        yield f"Values: {', '.join(conditions)}"


def _condition(inquiry: Inquiry, mention: Mention) -> str:
    """The name goes in as typed, so that repair decides about it and shows what it did."""
    best = mention.candidates[0]
    if best.score < _SURE_ENOUGH and not best.sure and not best.by_meaning:
        return ""
    database = inquiry.resources.databases[best.columns[0].table.database]
    stored = (best.sure or best.by_meaning) and len(best.columns) == 1 and not is_personal(inquiry, best)
    text = best.value if stored else inquiry.gate.remask(mention.text)
    parts = text.split() if len(text.split()) == len(best.columns) > 1 else [text]
    return " AND ".join(
        f"{_qualified(database, *column)} = {database.literal(part)}"
        for column, part in zip(best.columns[-len(parts) :], parts, strict=True)
    )
