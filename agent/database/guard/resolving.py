"""The guard's first two layers in one call, for a query or for a row filter."""

from collections.abc import Collection, Sequence

from sqlglot import exp

from agent.core.errors import BadQuery
from agent.database.catalog import Catalog
from agent.database.guard.binder import bind
from agent.database.guard.lookup import Hidden
from agent.database.guard.scope import Binding
from agent.database.guard.syntax import Parsed, parse, read_query
from agent.database.schema import Table
from agent.database.spelling import Spelling
from agent.sql.splice import splice

ASKER_EMAIL = "asker_email"


def resolve(sql: str, catalog: Catalog, hidden: Hidden, functions: Collection[str]) -> tuple[Parsed, Binding]:
    """Check a query and resolve its names, spelling them as the server needs."""
    parsed = read_query(sql, catalog.spelling, functions)
    binding = bind(parsed, catalog, hidden)
    if binding.respellings:
        parsed = read_query(splice(parsed.sql, binding.respellings), catalog.spelling, functions)
        binding = bind(parsed, catalog, hidden)
    return parsed, binding


def resolve_filter(
    table: Table, conditions: Sequence[str], catalog: Catalog, functions: Collection[str], *, star: bool = False
) -> tuple[Parsed, Binding]:
    """The query for the rows of the table that meet the conditions."""
    for condition in conditions:
        check_condition(condition, catalog.spelling)
    where = " AND ".join(f"({condition}\n)" for condition in conditions)
    columns = "*" if star else ", ".join(catalog.spelling.quote(one.name) for one in table.columns if one.readable)
    parsed, binding = resolve(f"SELECT {columns} FROM {catalog.sql(table.id)} WHERE {where}", catalog, {}, functions)
    if unknown := placeholders(parsed) - {ASKER_EMAIL}:
        raise BadQuery(f"It uses :{min(unknown)}, but only :{ASKER_EMAIL} has a value.")
    return parsed, binding


def placeholders(parsed: Parsed) -> set[str]:
    return {node.name for node in parsed.tree.find_all(exp.Placeholder)} if ":" in parsed.sql else set()


def check_condition(condition: str, spelling: Spelling) -> None:
    """By itself, since brackets that it closes and opens again would change how it joins the other filters."""
    if not condition.strip() or condition.split()[0].upper() in ("WHERE", "SELECT"):
        raise BadQuery("Write a condition alone, such as region = 'EU'.")
    tokens = parse(f"SELECT {condition}", spelling).tokens
    if any(token.text == f":{ASKER_EMAIL}" for token in tokens):
        raise BadQuery(f"Write :{ASKER_EMAIL} without quotes.")
