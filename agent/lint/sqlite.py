"""SQL that parses, but that an engine, mostly SQLite, would reject obscurely or misread."""

import logging
import re
from collections.abc import Mapping
from functools import partial
from itertools import pairwise

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from agent.core.errors import BadQuery
from agent.core.table import Cell
from agent.database.checked import CheckedQuery
from agent.database.database import NO_PARAMETERS
from agent.database.databases import Databases
from agent.database.rights import Rights
from agent.database.schema import Schema
from agent.sql.splice import Edit, replacing, splice

# sqlglot logs what it cannot translate, with the query's text. Such a query fails its check in the usual way.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

_PARTS = "year|month|day|hour|quarter"
_LACKS = {
    "sqlite": f"{_PARTS}|extract|date_?trunc|now|getdate|sysdate|curdate|to_char|date_format|date_?(?:diff|add|sub)",
    "postgres": f"{_PARTS}|strftime|date_format|ifnull",
    "mysql": "strftime",
}
"""The functions that sqlglot parses in a dialect although its database does not have them."""


def check_for_engine(
    sql: str, database: str, databases: Databases, rights: Rights, parameters: Mapping[str, Cell] = NO_PARAMETERS
) -> CheckedQuery:
    query = databases.check(sql, rights, parameters, database)
    if foreign := foreign_form(query):
        raise BadQuery(f"The query uses {foreign}, which {query.dialect} does not have.")
    engine = databases[query.database]
    for repair in (partial(with_day_counts, schema=engine.schema(rights)), with_sorted_outputs):
        if (repaired := repair(query)) != query.sql:
            query = engine.check(repaired, rights, parameters)
    return query


def foreign_form(query: CheckedQuery) -> str:
    """The first thing in the query that parses in its dialect but that the database does not have, if any."""
    lacks = _LACKS.get(query.dialect)
    for token, following in pairwise(sqlglot.tokenize(query.sql, read=query.dialect) if lacks else ()):
        if following.token_type == TokenType.L_PAREN and re.fullmatch(f"(?i){lacks}", token.text):
            return f"{token.text.upper()}()"
        typed_date = token.token_type == TokenType.DATE and following.token_type == TokenType.STRING
        if query.dialect == "sqlite" and (typed_date or token.token_type == TokenType.DCOLON):
            return "DATE '…'" if typed_date else "::"
    return "INTERVAL" if query.dialect == "sqlite" and query.tree.find(exp.Interval) else ""


def with_day_counts(query: CheckedQuery, schema: Schema) -> str:
    """SQLite subtracts two dates as the numbers that they start with, which gives years where days were meant."""

    def is_date(node: exp.Expr) -> bool:
        source = query.source(node) if isinstance(node, exp.Column) else None
        column = source and source.table in schema.by_id and schema.by_id[source.table].column(source.name)
        return bool(column and column.kind in ("date", "timestamp"))

    differences = query.tree.find_all(exp.Sub) if query.dialect == "sqlite" else ()
    dates = (
        side for each in differences if is_date(each.left) and is_date(each.right) for side in (each.left, each.right)
    )
    places = filter(None, (replacing(date, "") for date in dates))
    return splice(query.sql, (Edit(start, end, f"julianday({query.sql[start:end]})") for start, end, _ in places))


def with_sorted_outputs(query: CheckedQuery) -> str:
    """Other engines read `ORDER BY id` as the result's `orders.id`. SQLite may find it ambiguous."""
    edits = []
    for select in query.tree.find_all(exp.Select) if query.dialect == "sqlite" else ():
        outputs = [item for item in select.expressions if isinstance(item, exp.Column) and item.table]
        keys = select.args["order"].expressions if select.args.get("order") and select.args.get("joins") else ()
        for key in (each.this for each in keys if isinstance(each.this, exp.Column) and not each.this.table):
            same = [item for item in outputs if item.name.casefold() == key.name.casefold()]
            if len(same) == 1 and key.name.casefold() not in {each.alias.casefold() for each in select.expressions}:
                edits.append(replacing(key, same[0].sql("sqlite")))
    return splice(query.sql, filter(None, edits))
