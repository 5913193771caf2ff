"""Checking a model's SQL, and repairing it first where the check fails for a reason with one cure."""

from collections.abc import Iterator, Mapping

import sqlglot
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


def check_repaired(
    sql: str,
    database: str,
    databases: Databases,
    rights: Rights,
    name_columns: NameColumns,
    parameters: Mapping[str, Cell] = NO_PARAMETERS,
) -> CheckedQuery:
    """A query that passes is changed only where SQLite would misread it. If no form passes, the first error stands."""
    try:
        return check_for_engine(sql, database, databases, rights, parameters)
    except Restricted:
        raise
    except (BadQuery, Refused):
        for name in [database] if database in databases else databases:
            for repaired in _repaired_forms(sql, name, databases, rights, name_columns):
                try:
                    return check_for_engine(repaired, name, databases, rights, parameters)
                except Restricted:
                    raise
                except (BadQuery, Refused):
                    continue
        raise


def _repaired_forms(
    sql: str, name: str, databases: Databases, rights: Rights, name_columns: NameColumns
) -> Iterator[str]:
    database = databases[name]
    for form in (sql, *translations(sql, database.dialect)):
        try:
            [tree] = sqlglot.parse(form, read=database.dialect)
        except (SqlglotError, ValueError):
            continue
        if tree is not None and repair_columns(tree, database, database.schema(rights), name_columns):
            yield tree.sql(database.dialect)
        elif form != sql:
            yield form
