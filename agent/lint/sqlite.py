"""SQL that parses, but that an engine, mostly SQLite, would reject obscurely or misread."""

import logging
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from agent.core.errors import BadQuery
from agent.core.table import Cell
from agent.database.checked import CheckedQuery
from agent.database.database import NO_PARAMETERS
from agent.database.databases import Databases
from agent.database.rights import Rights
from agent.lint.findings import Repair
from agent.lint.linter import Linter
from agent.sql.dates import is_whole_day
from agent.sql.splice import replacing, splice

# sqlglot logs what it cannot translate, with the query's text. Such a query fails its check in the usual way.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

_PARTS = "year|month|day|hour|quarter"
_LACKS = {
    "sqlite": f"{_PARTS}|extract|date_?trunc|now|getdate|sysdate|curdate|to_char|date_format|date_?(?:diff|add|sub)",
    "postgres": f"{_PARTS}|strftime|date_format|ifnull",
    "mysql": "strftime|date_trunc",
}
"""The functions that sqlglot parses in a dialect although its database does not have them."""


def check_for_engine(
    sql: str, database: str, databases: Databases, rights: Rights, parameters: Mapping[str, Cell] = NO_PARAMETERS
) -> CheckedQuery:
    query = databases.check(sql, rights, parameters, database)
    if foreign := foreign_form(query):
        raise BadQuery(f"The query uses {foreign}, which {query.dialect} does not have.")
    repaired = with_sorted_outputs(query)
    return query if repaired == query.sql else databases[query.database].check(repaired, rights, query.parameters)


def foreign_form(query: CheckedQuery) -> str:
    """The first thing in the query that parses in its dialect but that the database does not have, if any."""
    lacks = _LACKS.get(query.dialect)
    for token, following in pairwise(query.tokens if lacks else ()):
        if following.token_type == TokenType.L_PAREN and re.fullmatch(f"(?i){lacks}", token.text):
            return f"{token.text.upper()}()"
        typed_date = token.token_type == TokenType.DATE and following.token_type == TokenType.STRING
        if query.dialect == "sqlite" and (typed_date or token.token_type == TokenType.DCOLON):
            return "DATE '…'" if typed_date else "::"
        if query.dialect == "mysql" and token.token_type in (TokenType.DCOLON, TokenType.ILIKE):
            return token.text.upper()
        if (query.dialect, token.token_type, following.token_type) == (
            "postgres",
            TokenType.INTERVAL,
            TokenType.NUMBER,
        ):
            return "INTERVAL without quotes"
    return "INTERVAL" if query.dialect == "sqlite" and any(query.find_all(exp.Interval)) else ""


def subtracted_dates(linter: Linter) -> Iterator[Repair]:
    """SQLite subtracts two dates as the numbers that they start with, which gives years where days were meant."""

    def is_date(node: exp.Expr) -> bool:
        source, stored = linter.query.source(node) if isinstance(node, exp.Column) else None, linter.stored(node)
        if not source or not stored or stored.kind not in ("date", "timestamp"):
            return False
        values = linter.sample(source)
        return bool(values) and all(is_whole_day(exp.Literal.string(value[:10])) for value in values)

    for difference in linter.query.find_all(exp.Sub) if linter.query.dialect == "sqlite" else ():
        places = [replacing(side, "") for side in (difference.left, difference.right)]
        if all(places) and is_date(difference.left) and is_date(difference.right):
            sql = linter.query.sql
            edits = (one._replace(text=f"julianday({sql[one.start : one.end]})") for one in places if one)
            yield Repair(tuple(edits), "The difference between two dates is counted in days.")


def with_sorted_outputs(query: CheckedQuery) -> str:
    """Other engines read `ORDER BY id` as the result's `orders.id`. SQLite may find it ambiguous."""
    edits = []
    for select in query.find_all(exp.Select) if query.dialect == "sqlite" else ():
        outputs = [item for item in select.expressions if isinstance(item, exp.Column) and item.table]
        keys = select.args["order"].expressions if select.args.get("order") and select.args.get("joins") else ()
        for key in (each.this for each in keys if isinstance(each.this, exp.Column) and not each.this.table):
            same = [item for item in outputs if item.name.casefold() == key.name.casefold()]
            if len(same) == 1 and key.name.casefold() not in {each.alias.casefold() for each in select.expressions}:
                edits.append(replacing(key, same[0].sql("sqlite")))
    return splice(query.sql, filter(None, edits))
