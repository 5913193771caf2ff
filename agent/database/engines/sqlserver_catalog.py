"""What SQL Server's catalog views say. They list only what the account has some right to."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from agent.core.errors import SetupError
from agent.database.engines.catalogs import chosen_schemas, with_what_views_read
from agent.database.engines.engine import Engine
from agent.database.engines.history import PastQuery
from agent.database.engines.listing import Listing
from agent.database.engines.states import TableState
from agent.database.schema import Reading, Table, TableId

_OBJECTS = "sys.objects o JOIN sys.schemas s ON s.schema_id = o.schema_id"
_OURS = "o.type IN ('U', 'V') AND o.is_ms_shipped = 0"
# `SELECT *` leaves out the hidden columns of temporal, ledger and graph tables.
_SHOWN = "COALESCE(COLUMNPROPERTY(c.object_id, c.name, 'IsHidden'), 0) = 0"
_DESCRIPTION = (
    "LEFT JOIN sys.extended_properties p ON p.class = 1 AND p.major_id = o.object_id AND p.name = 'MS_Description'"
)
_TABLES = f"""
SELECT s.name, o.name, CAST(p.value AS nvarchar(4000)), CASE WHEN o.type = 'V' THEN COALESCE(m.definition, N'') END
FROM {_OBJECTS} LEFT JOIN sys.sql_modules m ON m.object_id = o.object_id {_DESCRIPTION} AND p.minor_id = 0
WHERE {_OURS}
"""
_COLUMNS = f"""
SELECT s.name, o.name, c.name, COALESCE(TYPE_NAME(c.system_type_id), TYPE_NAME(c.user_type_id), N''), c.max_length,
    c.precision, c.scale, c.is_nullable, CAST(p.value AS nvarchar(4000)),
    HAS_PERMS_BY_NAME(QUOTENAME(s.name) + N'.' + QUOTENAME(o.name), 'OBJECT', 'SELECT', c.name, 'COLUMN')
FROM {_OBJECTS} JOIN sys.columns c ON c.object_id = o.object_id {_DESCRIPTION} AND p.minor_id = c.column_id
WHERE {_OURS} AND {_SHOWN} ORDER BY c.object_id, c.column_id
"""
_UNIQUE = f"""
SELECT s.name, o.name, i.index_id, i.is_primary_key, COL_NAME(k.object_id, k.column_id)
FROM {_OBJECTS} JOIN sys.indexes i ON i.object_id = o.object_id
JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
WHERE {_OURS} AND i.is_unique = 1 AND i.has_filter = 0 AND i.is_disabled = 0 AND k.key_ordinal > 0
ORDER BY i.object_id, i.index_id, k.key_ordinal
"""
_FOREIGN = f"""
SELECT s.name, o.name, k.constraint_object_id, OBJECT_SCHEMA_NAME(k.referenced_object_id),
    OBJECT_NAME(k.referenced_object_id), COL_NAME(k.parent_object_id, k.parent_column_id),
    COL_NAME(k.referenced_object_id, k.referenced_column_id)
FROM {_OBJECTS} JOIN sys.foreign_key_columns k ON k.parent_object_id = o.object_id
ORDER BY k.constraint_object_id, k.constraint_column_id
"""
_OUTLINES = f"""
SELECT SCHEMA_NAME(), s.name, o.name, c.name, COALESCE(m.definition, N'')
FROM {_OBJECTS} JOIN sys.columns c ON c.object_id = o.object_id
LEFT JOIN sys.sql_modules m ON m.object_id = o.object_id
WHERE {_OURS} AND {_SHOWN} AND o.name IN ({{marks}}) ORDER BY c.object_id, c.column_id
"""
_SIZES = f"""
SELECT SCHEMA_NAME(), s.name, o.name, o.object_id, o.modify_date, SUM(p.rows),
    OBJECTPROPERTY(o.object_id, 'TableIsMemoryOptimized')
FROM {_OBJECTS} JOIN sys.partitions p ON p.object_id = o.object_id AND p.index_id < 2
WHERE o.type = 'U' AND o.is_ms_shipped = 0 GROUP BY s.name, o.name, o.object_id, o.modify_date
"""
# The counts begin anew with the server, and a secondary does not see its primary's.
_WRITES = """
SELECT i.sqlserver_start_time, u.object_id, SUM(u.user_updates), MAX(u.last_user_update)
FROM sys.dm_os_sys_info i LEFT JOIN sys.dm_db_index_usage_stats u ON u.database_id = DB_ID()
WHERE CAST(DATABASEPROPERTYEX(DB_NAME(), 'Updateability') AS nvarchar(20)) = N'READ_WRITE'
GROUP BY i.sqlserver_start_time, u.object_id
"""
_MAY_READ_HISTORY = """
SELECT QUOTENAME(DB_NAME()), QUOTENAME(USER_NAME()),
    HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'VIEW DATABASE STATE'),
    HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'VIEW DATABASE PERFORMANCE STATE')
"""
_HISTORY = """
SELECT TOP 50000 t.query_sql_text, r.runs FROM sys.query_store_query_text t JOIN (
    SELECT q.query_text_id, SUM(x.count_executions) AS runs FROM sys.query_store_query q
    JOIN sys.query_store_plan p ON p.query_id = q.query_id JOIN sys.query_store_runtime_stats x ON x.plan_id = p.plan_id
    WHERE x.execution_type = 0 AND q.is_internal_query = 0 GROUP BY q.query_text_id
) r ON r.query_text_id = t.query_text_id ORDER BY r.runs DESC
"""
_DECLARED = re.compile(r"\A\(@(?:[^()]|\([^()]*\))*\)")
"""The types of a query's parameters, which the Query Store puts first."""
_POWERS = f"""
SELECT w.name FROM (VALUES ('CONTROL'), ('ALTER'), ('EXECUTE'), ('CREATE TABLE')) w (name)
WHERE HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', w.name) = 1
UNION SELECT w.name FROM {_OBJECTS} CROSS JOIN (VALUES ('INSERT'), ('UPDATE'), ('DELETE')) w (name)
WHERE {_OURS} AND HAS_PERMS_BY_NAME(QUOTENAME(s.name) + N'.' + QUOTENAME(o.name), 'OBJECT', w.name) = 1
"""
_BLOCKS = """
SELECT 1 FROM sys.databases WHERE name = DB_NAME() AND is_read_committed_snapshot_on = 0
    AND CAST(DATABASEPROPERTYEX(DB_NAME(), 'Updateability') AS nvarchar(20)) = N'READ_WRITE'
"""


def read(engine: Engine) -> Reading:
    [(database, default)] = engine.ask("SELECT DB_NAME(), COALESCE(SCHEMA_NAME(), N'dbo')")
    existing = [name for (name,) in engine.ask("SELECT name FROM sys.schemas")]
    schemas = chosen_schemas(engine.name, engine.settings.schemas, existing, engine.dialect)
    tables = _tables(engine, default)

    def of(some: list[str]) -> list[Table]:
        wanted = set(some)
        return [table for table in tables if (table.id.schema or default) in wanted]

    return Reading(with_what_views_read(of, schemas, existing, default, engine.dialect), default, database)


def _tables(engine: Engine, default: str) -> list[Table]:
    listing, closed = Listing(engine.name, default), set()
    for row in engine.ask(_TABLES):
        listing.add_table(*row)
    for schema, name, column, *kind, nullable, comment, granted in engine.ask(_COLUMNS):
        listing.add_column(schema, name, column, _spelled(*kind), nullable, comment)
        if granted == 0:
            closed.add(("" if schema == default else schema, name, column))
    # Synapse and Fabric lack some of the views about keys.
    unique, foreign = defaultdict(list), defaultdict(list)
    for *key, column in engine.ask_if_allowed(_UNIQUE):
        unique[tuple(key)].append(column)
    for (schema, name, _, is_primary), columns in unique.items():
        listing.add_unique(schema, name, columns, primary=bool(is_primary))
    for *key, ours, theirs in engine.ask_if_allowed(_FOREIGN):
        foreign[tuple(key)].append((ours, theirs))
    for (schema, name, _, target_schema, target), pairs in foreign.items():
        if target:  # The account may have no right to it.
            listing.add_foreign_key(schema, name, [p[0] for p in pairs], target_schema, target, [p[1] for p in pairs])

    def granted_part(table: Table) -> Table:
        place = table.id.schema, table.id.name
        columns = tuple(replace(one, readable=False) if (*place, one.name) in closed else one for one in table.columns)
        return replace(table, columns=columns, readable=any(column.readable for column in columns))

    return [granted_part(table) for table in listing.tables()]


def _spelled(kind: str, length: int, precision: int, scale: int) -> str:
    if kind in ("decimal", "numeric"):
        return f"{kind}({precision},{scale})"
    if kind.endswith(("char", "binary")):
        return f"{kind}({'max' if length < 0 else length // 2 if kind.startswith('n') else length})"
    return "binary(8)" if kind == "timestamp" else kind  # That is a row's version, and no time.


def are_unchanged(engine: Engine, tables: Sequence[Table]) -> bool:
    outlines = defaultdict(list)
    sql = _OUTLINES.format(marks=", ".join("?" * len(tables)))
    for default, schema, name, column, definition in engine.ask(sql, [table.id.name for table in tables]):
        outlines["" if schema == (default or "dbo") else schema, name].append((column, definition))
    return all(table.has_outline(outlines[table.id.schema, table.id.name]) for table in tables)


def schema_marker(engine: Engine) -> str:
    [(count, latest)] = engine.ask(f"SELECT COUNT(*), MAX(o.modify_date) FROM sys.objects o WHERE {_OURS}")
    return f"{count} {latest}"


def states(engine: Engine) -> dict[TableId, TableState]:
    """Markers need VIEW SERVER STATE, or VIEW DATABASE STATE on Azure SQL."""
    rows = engine.ask_if_allowed(_WRITES)
    writes = {number: f"{count} {last}" for _, number, count, last in rows if count}
    return {
        TableId(engine.name, "" if schema == (default or "dbo") else schema, name): TableState(
            f"{rows[0][0]} {number} {altered} {count} {writes.get(number)}" if rows and not in_memory else "", count
        )
        for default, schema, name, number, altered, count, in_memory in engine.ask_if_allowed(_SIZES)
    }


def past_queries(engine: Engine) -> list[PastQuery]:
    [(database, account, *may)] = engine.ask(_MAY_READ_HISTORY)
    if not any(may):
        raise SetupError(
            f"The account for the database {engine.name} may not read past queries. "
            f"Have its owner run GRANT VIEW DATABASE STATE TO {account}."
        )
    if not (rows := engine.ask(_HISTORY)):
        raise SetupError(
            f"The database {engine.name} keeps no past queries. "
            f"Have its owner run ALTER DATABASE {database} SET QUERY_STORE = ON."
        )
    return [PastQuery(_DECLARED.sub("", text), int(runs)) for text, runs in rows if text]


def powers(engine: Engine) -> list[str]:
    return sorted(power for (power,) in engine.ask(_POWERS))


def blocks_writers(engine: Engine) -> bool:
    return bool(engine.ask_if_allowed(_BLOCKS))
