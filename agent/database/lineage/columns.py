"""Which stored columns one column of a query is made of, and by what expressions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema

from agent.database.schema import ColumnId, TableId
from agent.sql.tables import stored_tables


@dataclass(frozen=True)
class Derivation:
    sources: tuple[ColumnId, ...]
    steps: tuple[exp.Expr, ...]
    """Each named expression that does more than pass a column on, the last one first."""
    is_whole: bool
    """False if it also uses a column whose table could not be told."""


def derive(
    query: exp.Query,
    column: str,
    dialect: str,
    meant: Callable[[exp.Table], TableId],
    columns_of: Callable[[TableId], Sequence[str] | None],
) -> Derivation | None:
    """None if the query has no such column, or sqlglot cannot follow it. `columns_of` gives None where not known."""
    query, column = query.copy(), column.lower()
    tables: dict[str, TableId] = {}
    for written in stored_tables(query):
        tables[stand_in := f"table {len(tables)}"] = meant(written)
        written.set("alias", written.args.get("alias") or exp.TableAlias(this=written.this))
        for part, value in (("this", exp.to_identifier(stand_in)), ("db", None), ("catalog", None)):
            written.set(part, value)
    # dbt and the database need not agree on case.
    for identifier in query.find_all(exp.Identifier):
        identifier.set("this", identifier.name.lower())
        identifier.set("quoted", True)
    for named in query.find_all(exp.Column):
        named.set("db", None)
        named.set("catalog", None)
    known = {table: {name.lower(): name for name in columns_of(table) or ()} for table in tables.values()}
    guessed = _mentioned(query) | (
        {column} - _computed(query) if sum(not one for one in known.values()) == 1 else set()
    )
    schema = {key: dict.fromkeys(known[table] or sorted(guessed), "unknown") for key, table in tables.items()}
    try:
        found = MappingSchema({key: columns for key, columns in schema.items() if columns}, normalize=False)
        root = lineage(exp.column(column, quoted=True), query, found, dialect=dialect, trim_selects=False)
    except (SqlglotError, ValueError, LookupError, RecursionError):
        return None
    sources, steps, is_whole = [], [], True
    for node in root.walk():
        made = node.expression
        if isinstance(made, exp.Table) and (table := tables.get(made.name)) and node.name != "*":
            name = exp.to_column(node.name).name
            sources.append(ColumnId(table, known[table].get(name, name)))
        elif isinstance(made, exp.Table | exp.Placeholder | exp.Star):
            is_whole = False
        elif isinstance(made, exp.Alias) and not isinstance(made.this, exp.Column):
            steps.append(_readable(made, tables))
    return Derivation(tuple(sorted(set(sources))), tuple(dict.fromkeys(steps)), is_whole)


def _computed(query: exp.Query) -> set[str]:
    """The names that the query gives itself. `lower(name) AS name` also reads a column of that name."""
    aliases = query.find_all(exp.Alias)
    return {one.alias for one in aliases if all(column.name != one.alias for column in one.find_all(exp.Column))}


def _mentioned(query: exp.Query) -> set[str]:
    return {column.name for column in query.find_all(exp.Column) if not column.is_star} - _computed(query)


def _readable(step: exp.Expr, tables: dict[str, TableId]) -> exp.Expr:
    step = (step.this if step.alias.startswith("_col_") else step).copy()  # sqlglot's name for one that has none.
    has_subquery = step.find(exp.Query)
    for column in () if has_subquery else step.find_all(exp.Column):
        column.set("table", None)
    for identifier in step.find_all(exp.Identifier):
        if identifier.name in tables:
            identifier.set("this", tables[identifier.name].name)
        identifier.set("quoted", not identifier.name.isidentifier())
    return step
