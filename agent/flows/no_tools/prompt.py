"""The prompt for a model that cannot call tools. Such a model reads slowly and copies what it sees, so less is more."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from agent.database.checked import CheckedQuery
from agent.database.schema import ForeignKey, Table, TableId
from agent.flows import lessons, metrics
from agent.flows.context import RunContext
from agent.flows.conversation.earlier import names_in
from agent.flows.filtering import as_written
from agent.flows.hints import mask_query
from agent.flows.no_tools.intents import without_chart
from agent.flows.no_tools.plans.vocabulary import stems_of
from agent.flows.no_tools.pointers import date_column, pointers, qualified
from agent.flows.no_tools.references import resolved
from agent.flows.no_tools.repair.virtual import virtual_columns
from agent.flows.no_tools.worked_examples import example_for
from agent.flows.retrieving import Context, gather
from agent.llm.prompt import Masked, Message, Prompt, assistant, system, user
from agent.masking.text import fixed, joined
from agent.saved.templates import with_dates
from agent.text.terms import alike, question_terms, terms

_DIALECT_NAMES = {"sqlite": "SQLite", "postgres": "PostgreSQL", "mysql": "MySQL", "duckdb": "DuckDB", "tsql": "T-SQL"}
_LEANS_ON_EARLIER = re.compile(
    r"(?i)^\W*(?:and|but|only|just|now|also|what about|how about|by|per|for|in|without|excluding|sort|order|same)\b"
    r"|\b(?:that|those|these|them|they|their|it|its|there|he|she|him|his|her|instead|ones?)\b"
    r"(?<!are there)(?<!is there)"
)
_ASKED = "{}\nQuestion: {}\nSQL:"
_MAX_EXAMPLES = 2
_MAX_TOKENS = 200


def short_prompt(ctx: RunContext, context: Context, mistake: tuple[Masked, Masked] | None) -> Prompt:
    """`mistake` is the model's last query and what was wrong with it."""
    tables = context.grounding.focus
    dialect = ctx.resources.databases[tables[0].id.database].dialect if tables else "SQL"
    gate = ctx.gate
    name = gate.scrub(_DIALECT_NAMES.get(dialect, dialect))
    messages: list[Message] = [
        system(fixed("You write {} queries. Reply with one SQL query only, no explanation.", name))
    ]
    schema = list(_schema(ctx, tables, context.text))
    lines = [*map(gate.scrub, schema), *lessons.rules(ctx), *lessons.definitions(ctx, context.text)]
    lines.append(lessons.of_thread(ctx))
    lines += islice(_definitions(ctx, context.text), _MAX_EXAMPLES)
    approved = lessons.examples(ctx)[:_MAX_EXAMPLES]
    for example in reversed(approved):
        lines.append(fixed("Example question: {}\nExample SQL: {};", example.question, example.sql))
    pointed, question = pointers(ctx, context)
    known, question = joined("\n", (*lines, *pointed)), gate.scrub(without_chart(question))
    if context.earlier:
        last = context.earlier[-1]
        query, part = last.results[0]
        query = as_written(ctx, part.query, query) if part.query else query
        messages += (
            user(fixed(_ASKED, known, gate.mask(last.text))),
            assistant(fixed("{};", mask_query(ctx, _with_dates(ctx, query), names_in(part)))),
            user(fixed("Change that query for this follow-up: {}\nSQL:", question)),
        )
    else:
        dated = date_column(tables, context.text)
        date = ctx.resources.databases[dated.table.database].quote(dated.name) if dated else ""
        if not approved and (worked := example_for(question, dialect, "Joins:" in schema, date)):
            shown, asked, sql = map(gate.scrub, worked)
            messages += user(fixed(_ASKED, shown, asked)), assistant(fixed("{};", sql))
        messages.append(user(fixed(_ASKED, known, question)))
    if mistake:
        messages += assistant(mistake[0]), user(fixed("{}\nCorrected SQL:", mistake[1]))
    return Prompt(messages, stop=[";"], max_tokens=_MAX_TOKENS)


def _definitions(ctx: RunContext, text: str) -> Iterator[Masked]:
    """Of the metrics that the text names. The model would copy the conditions of any other."""
    said = stems_of(text)
    for metric, outline in metrics.relevant(ctx, text):
        if any((stems := stems_of(name)) and stems <= said for name in metric.names):
            yield metrics.definition(ctx, metric, outline)


def _with_dates(ctx: RunContext, query: CheckedQuery) -> CheckedQuery:
    """A small model is given dates to copy, and so its last query must have them too."""
    sql = with_dates(query)
    return (
        query if sql == query.sql else ctx.resources.databases[query.database].check(sql, ctx.rights, query.parameters)
    )


def standing_alone(ctx: RunContext, context: Context) -> Context:
    """The context with at most one earlier turn, and with none if the question can be put without it."""
    usable = [turn for turn in context.earlier if turn.results or (turn.waiting and turn.own)]
    # A report has no one query to build on.
    if not usable or usable[-1].turn.answer.evidence:
        return replace(context, earlier=[])
    last = usable[-1]
    if (
        last.waiting
        and any(part.from_model or part.written for part in last.turn.answer.parts)
        and not last.results
        and not any(each.drafts for each in last.turn.answer.choices)
    ):
        return gather(ctx, f"{last.text} ({context.text})", [])
    if ctx.shows_rows and last.whole and (whole := resolved(context.text, last, ctx.resources)):
        # The question now holds a stored cell, which is sure to be masked only once it has a placeholder.
        for _, part in last.results:
            if part.table:
                ctx.gate.mask_table(part.table)
        return gather(ctx, whole, [])
    leans = _LEANS_ON_EARLIER.search(context.text) or len(context.text.split()) < 4
    answered = [turn for turn in context.earlier if turn.results]
    return gather(ctx, context.text, answered[-1:] if leans else [])


def _schema(ctx: RunContext, tables: Sequence[Table], text: str) -> Iterator[str]:
    databases = ctx.resources.databases
    yield "Tables:"
    for table in tables:
        database = databases[table.id.database]
        virtual = virtual_columns(table, ctx.resources.row_name)
        columns = [database.quote(column.name) for column in table.columns] + [column.name for column in virtual]
        yield f"{database.table_sql(table.id)}({', '.join(columns)})"
    joins = []
    for table, key in _keys(tables, text):
        database, pairs = databases[table.id.database], zip(key.columns, key.target_columns, strict=True)
        sides = (f"{qualified(database, table.id, a)} = {qualified(database, key.target, b)}" for a, b in pairs)
        joins.append(" AND ".join(sides))
    if joins:
        yield from ("Joins:", *joins)


def _keys(tables: Sequence[Table], text: str) -> Iterator[tuple[Table, ForeignKey]]:
    """Of two keys between the same tables a model takes either, so one with a role is shown only if it is named."""
    shown = {table.id for table in tables}
    asked = {each for term in question_terms(text) for each in (term, *alike(term))}
    between: dict[frozenset[TableId], list[tuple[Table, ForeignKey]]] = defaultdict(list)
    for table in tables:
        for key in table.foreign_keys:
            if key.target in shown and key.target != table.id:
                between[frozenset((table.id, key.target))].append((table, key))

    def role(key: ForeignKey) -> set[str]:
        return set(terms(" ".join(key.columns))) - set(terms(" ".join((key.target.name, *key.target_columns))))

    for rivals in between.values():
        named = [(table, key) for table, key in rivals if asked & role(key)]
        plain = [(table, key) for table, key in rivals if not role(key)]
        yield from named + plain if plain else rivals
