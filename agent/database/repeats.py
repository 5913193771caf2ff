"""Whether several rows share a key. Warehouses enforce none, so only the rows can tell."""

from collections.abc import Sequence

from agent.database.database import Database
from agent.database.rights import UNRESTRICTED
from agent.database.schema import Table, TableId

PROBE_SECONDS = 3
ENFORCES_KEYS = ("sqlite", "duckdb", "postgres", "mysql", "oracle", "tsql")


def is_stated_key(table: Table, columns: Sequence[str]) -> bool:
    return any(key and set(key) <= set(columns) for key in (table.primary_key, *table.unique))


def has_repeats(database: Database, table: TableId, columns: Sequence[str]) -> bool | None:
    """None if the database does not say in time."""
    names = list(map(database.quote, columns))
    filled = " AND ".join(f"{name} IS NOT NULL" for name in names)
    sql = f"SELECT 1 FROM {database.table_sql(table)} WHERE {filled} GROUP BY {', '.join(names)} HAVING COUNT(*) > 1"
    rows = database.probe(sql, UNRESTRICTED, seconds=PROBE_SECONDS)
    return None if rows is None else bool(rows)
