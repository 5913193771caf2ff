"""What ClickHouse's system tables say of its tables."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from agent.core.errors import SetupError
from agent.database.engines.catalogs import chosen_schemas, with_what_views_read
from agent.database.engines.engine import Engine
from agent.database.engines.listing import Listing
from agent.database.engines.states import TableState
from agent.database.schema import Reading, Table, TableId
from agent.database.spelling import Spelling

SPELLING = Spelling("clickhouse", ())
COMPUTED_IN_STAR = {"ALIAS": "asterisk_include_alias_columns", "MATERIALIZED": "asterisk_include_materialized_columns"}
"""Kinds of column that `SELECT *` gives only under a setting. Without it they are left out of the schema."""

# To read a queue takes its messages away, and a view's inner table would escape the view's rules.
_TABLES = """
SELECT database, name, engine, comment, as_select FROM system.tables
WHERE database IN %(schemas)s AND NOT is_temporary AND NOT startsWith(name, '.inner')
  AND NOT match(engine, '^(Kafka|RabbitMQ|NATS|FileLog|Null|Set)$|Queue$')"""
_COLUMNS = """
SELECT database, table, name, type, comment, is_in_partition_key, is_in_sorting_key FROM system.columns
WHERE database IN %(schemas)s AND default_kind IN %(kinds)s ORDER BY database, table, position"""
_OUTLINES = """
SELECT c.table, if(c.database = currentDatabase(), '', c.database), c.name, t.as_select
FROM (SELECT * FROM system.columns WHERE table IN %(names)s AND default_kind IN %(kinds)s) c
JOIN (SELECT database, name, as_select FROM system.tables WHERE name IN %(names)s) t
  ON t.database = c.database AND t.name = c.table ORDER BY c.position"""
_SIZES = """
SELECT database, name, database = currentDatabase(), total_rows, total_bytes,
  if(engine LIKE '%MergeTree', concat(toString(uuid), toString(metadata_modification_time)), '')
FROM system.tables WHERE engine NOT LIKE '%View' AND database != 'system'"""
# A merge renames parts, but leaves these as they were unless it drops rows.
_PARTS = """
SELECT database, table, toString(sum(cityHash64(partition_id, last_block, version, kept))) FROM (
  SELECT database, table, partition_id, max(max_block_number) AS last_block, sum(rows) AS kept,
    max(if(data_version > max_block_number, data_version, 0)) AS version
  FROM system.parts WHERE active GROUP BY database, table, partition_id
) GROUP BY database, table"""
_WRAPPED = re.compile(r"(?:Nullable\(|LowCardinality\(|SimpleAggregateFunction\(\w+, )(.*)\)", re.DOTALL)
_KEEPS_OLD_ROWS = re.compile("Replacing|Collapsing|Coalescing")
_NEEDS_FINAL = "Always read it with FINAL, as it keeps old versions of rows."
_IS_FINAL = "Queries see only the current version of each row, so do not deduplicate."


def read(engine: Engine, computed: list[str], *, is_final: bool) -> Reading:
    rows = engine.ask("SELECT name, currentDatabase() FROM system.databases")
    existing, default = [name for name, _ in rows], rows[0][1] if rows else ""
    schemas = chosen_schemas(engine.name, engine.settings.schemas, existing, engine.dialect)

    def tables(some: list[str]) -> list[Table]:
        listing = Listing(engine.name, default)
        wanted = {"schemas": tuple(some or [""]), "kinds": ("", "DEFAULT", *computed)}
        partitions: dict[tuple[str, str], list[str]] = defaultdict(list)
        orders: dict[tuple[str, str], list[str]] = defaultdict(list)
        for schema, table, name, spelled, comment, partitioning, sorting in engine.ask(_COLUMNS, wanted):
            inner = _unwrapped(spelled)
            nullable = "Nullable(" in spelled.partition(inner)[0]
            listing.add_column(schema, table, name, inner, nullable, comment)
            partitions[schema, table] += [name] * partitioning
            orders[schema, table] += [name] * sorting
        for schema, name, kind, comment, query in engine.ask(_TABLES, wanted):
            if _KEEPS_OLD_ROWS.search(kind):
                comment = f"{_IS_FINAL if is_final else _NEEDS_FINAL} {comment}".strip()
            # Its "primary key" is only an order, and is not unique.
            layout = {"partitioned_by": tuple(partitions[schema, name]), "clustered_by": tuple(orders[schema, name])}
            listing.add_table(schema, name, comment, query if kind.endswith("View") else None, **layout)
        return listing.tables()

    return Reading(with_what_views_read(tables, schemas, existing, default, engine.dialect), default)


def are_unchanged(engine: Engine, computed: list[str], tables: Sequence[Table]) -> bool:
    wanted = {"names": tuple(table.id.name for table in tables), "kinds": ("", "DEFAULT", *computed)}
    outlines = defaultdict(list)
    for name, schema, column, query in engine.ask(_OUTLINES, wanted):
        outlines[TableId(engine.name, schema, name)].append((column, query))
    return all(table.has_outline(outlines[table.id]) for table in tables)


def states(engine: Engine) -> dict[TableId, TableState]:
    try:
        parts = {(schema, name): marker for schema, name, marker in engine.ask(_PARTS)}
    except SetupError:  # It needs a grant of its own.
        parts = None
    found = {}
    for schema, name, is_default, rows, size, created in engine.ask(_SIZES):
        state = TableState(rows=rows, bytes=size)
        if created:
            contents = f"{rows} {size}" if parts is None else parts.get((schema, name), "")
            state = replace(state, marker=f"{created} {contents}")
        found[TableId(engine.name, "" if is_default else schema, name)] = state
    return found


def _unwrapped(spelled: str) -> str:
    return _unwrapped(found[1]) if (found := _WRAPPED.fullmatch(spelled)) else spelled
