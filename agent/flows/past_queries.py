"""What past queries add to a question's prompt, as far as they bear on it and the asker may see them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from agent.core.answer import Draft
from agent.core.errors import BadQuery, Refused
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED
from agent.database.schema import TableId
from agent.flows.audience import may_be_shown
from agent.flows.context import RunContext
from agent.flows.retrieving import Context
from agent.history.learned import Example, Join, name_of
from agent.history.statements import BLANK, statements
from agent.llm.prompt import Masked
from agent.masking.text import fixed

_MAX_EXAMPLES = 2
_MAX_TRIED = 8
_MAX_LENGTH = 1200
_MAX_JOINS = 4


def past_queries(ctx: RunContext, context: Context) -> Iterator[Masked]:
    """Nothing, unless something fits."""
    focus = [table.id for table in context.grounding.focus]
    joins: list[Masked] = []
    examples = []
    for name in dict.fromkeys(table.database for table in focus):
        database, tables = ctx.resources.databases[name], {name_of(one) for one in focus if one.database == name}
        learned = ctx.resources.learned
        others = (one for one in learned.of(name).joins if one.kind == "other" and {one.table, one.target} <= tables)
        joins += filter(None, (_join(ctx, database, one) for one in islice(others, _MAX_JOINS)))
        examples += [(database, one) for one in islice(learned.examples(name).search(context.text, tables), _MAX_TRIED)]
    for join in joins:
        yield fixed("Past queries join on {}, which may match several rows.", join)
    shown = list(islice(filter(None, (_example(ctx, *one) for one in examples)), _MAX_EXAMPLES))
    if shown:
        yield fixed("Past queries by colleagues, unverified and perhaps wrong. '?' is a value left out:")
        yield from shown if sum(map(len, shown)) <= _MAX_LENGTH else shown[:1]


def _join(ctx: RunContext, database: Database, join: Join) -> Masked | None:
    one, other = (database.table_sql(TableId(database.name, *name)) for name in (join.table, join.target))
    pairs = [tuple(map(database.quote, pair)) for pair in zip(join.columns, join.target_columns, strict=True)]
    on = " AND ".join(f"a.{ours} = b.{theirs}" for ours, theirs in pairs)
    if _usable(ctx, database, f"SELECT 1 FROM {one} a JOIN {other} b ON {on}") is None:
        return None
    return ctx.gate.scrub(" AND ".join(f"{one}.{ours} = {other}.{theirs}" for ours, theirs in pairs))


def _example(ctx: RunContext, database: Database, example: Example) -> Masked | None:
    query, title = _usable(ctx, database, example.sql), example.title
    if query and (query.narrowed or not ctx.shows_rows):
        # Its values, and its title, may be of rows that the asker or the model is not to see.
        query, title = _usable(ctx, database, _without_values(query)), ""
    if query is None:
        return None
    sql = ctx.gate.mask_sql(query)
    return fixed("{}: {}", ctx.gate.mask(title), sql) if title else sql


def _usable(ctx: RunContext, database: Database, sql: str) -> CheckedQuery | None:
    with suppress(BadQuery, Refused):
        query, tables = database.guard.check(sql, ctx.rights, {}), database.schema(UNRESTRICTED).by_id
        is_current = all(table in tables and not tables[table].deprecated for table in query.tables)
        if is_current and may_be_shown(ctx, Draft(sql=sql, database=database.name)):
            return query
    return None


def _without_values(query: CheckedQuery) -> str:
    """Small and round numbers stay, as in `GROUP BY 1` and `/ 100.0`."""
    [(_, statement)] = statements(query.sql, query.dialect)
    assert statement is not None
    values = (value if re.fullmatch(r"\d\d?0*(?:\.0+)?", value) else BLANK for value in statement.values)
    return statement._replace(values=tuple(values)).sql
