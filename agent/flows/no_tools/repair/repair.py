"""Checking a model's SQL, and repairing it first where the check fails for a reason with one cure."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sqlglot.errors import SqlglotError

from agent.core.errors import BadQuery, Refused, Restricted
from agent.core.table import Cell
from agent.database.checked import CheckedQuery
from agent.database.database import NO_PARAMETERS
from agent.database.databases import Databases
from agent.database.rights import Rights
from agent.flows.no_tools.repair.columns import repair_columns
from agent.flows.no_tools.repair.dialect import translations
from agent.flows.no_tools.repair.virtual import NameColumns
from agent.lint.sqlite import check_for_engine

_TRANSLATED = "The model wrote the query for another kind of database, and I translated it."


class RepairedQuery(NamedTuple):
    query: CheckedQuery
    notes: tuple[str, ...] = ()
    """What was changed, for the reader."""


def check_repaired(
    sql: str,
    database: str,
    databases: Databases,
    rights: Rights,
    name_columns: NameColumns,
    parameters: Mapping[str, Cell] = NO_PARAMETERS,
) -> RepairedQuery:
    """A query that passes is changed only where SQLite would misread it. If no form passes, the first error stands."""
    try:
        return RepairedQuery(check_for_engine(sql, database, databases, rights, parameters))
    except Restricted:
        raise
    except (BadQuery, Refused):
        for name in [database] if database in databases else databases:
            for repaired, notes in _repaired_forms(sql, name, databases, rights, name_columns):
                try:
                    return RepairedQuery(check_for_engine(repaired, name, databases, rights, parameters), notes)
                except Restricted:
                    raise
                except (BadQuery, Refused):
                    continue
        raise


def _repaired_forms(
    sql: str, name: str, databases: Databases, rights: Rights, name_columns: NameColumns
) -> Iterator[tuple[str, tuple[str, ...]]]:
    database = databases[name]
    for form in (sql, *translations(sql, database.dialect)):
        try:
            repaired, notes = repair_columns(form, database, database.schema(rights), name_columns)
        except (SqlglotError, ValueError):
            continue
        if repaired != sql:
            yield repaired, tuple(dict.fromkeys([_TRANSLATED] * (form != sql) + notes))
