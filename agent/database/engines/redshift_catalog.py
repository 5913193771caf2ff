"""What Redshift's system views say. Those of the leader node cannot be joined with the others, so code joins them."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial

from agent.database.engines.catalogs import chosen_schemas, with_what_views_read
from agent.database.engines.engine import Engine
from agent.database.engines.history import PastQuery, is_askrows
from agent.database.engines.listing import Listing
from agent.database.engines.states import TableState
from agent.database.schema import Reading, Table, TableId

# It repeats the rows of a materialised view, outside any rule about that.
_BACKING = re.compile(r"mv_tbl__.+__\d+")
_MOST_QUERIES = 50_000

# Unlike information_schema, these also list late-binding views and external tables.
_TABLES = (
    "SELECT table_schema, table_name, table_type, remarks FROM svv_tables WHERE table_catalog = current_database()"
)
_COLUMNS = """
SELECT table_schema, table_name, ordinal_position, column_name, data_type, character_maximum_length, numeric_precision,
    numeric_scale, is_nullable, remarks
FROM svv_columns WHERE table_catalog = current_database() AND table_schema IN ({marks}) ORDER BY ordinal_position
"""
_VIEWS = "SELECT schemaname, viewname, definition FROM pg_views WHERE schemaname IN ({marks})"
_KEYS = """
SELECT n.nspname, c.relname, k.contype, array_to_string(k.conkey, ','), tn.nspname, t.relname,
    array_to_string(k.confkey, ',')
FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_class t ON t.oid = k.confrelid LEFT JOIN pg_namespace tn ON tn.oid = t.relnamespace
WHERE k.contype IN ('p', 'u', 'f') AND n.nspname IN ({marks}) ORDER BY k.conname
"""
_SORT_KEYS = """
SELECT schema_name, table_name, column_name FROM svv_redshift_columns
WHERE database_name = current_database() AND sortkey <> 0 ORDER BY abs(sortkey)
"""
_EXTERNAL = (
    "SELECT schemaname, tablename, columnname, external_type, part_key FROM svv_external_columns ORDER BY part_key"
)
_SIZES = 'SELECT "schema", "table", table_id, tbl_rows, estimated_visible_rows, size FROM svv_table_info'
_WRITES = """
SELECT table_id, max(end_time) FROM sys_query_detail WHERE trim(step_name) IN ('insert', 'update', 'delete') GROUP BY 1
"""
_HISTORY = f"""
SELECT h.query_id, t.text FROM (
    SELECT query_id FROM sys_query_history
    WHERE trim(status) = 'success' AND user_id > 1 AND user_id <> %s AND trim(database_name) = %s
        AND (trim(query_type) = 'SELECT' OR query_text ILIKE 'declare%')
    ORDER BY start_time DESC LIMIT {_MOST_QUERIES}) h
JOIN sys_query_text t ON t.query_id = h.query_id ORDER BY h.query_id, t.sequence
"""
# Tableau and others read through a cursor.
_CURSOR = re.compile(r"""(?is)\A\s*declare\s+\S+\s+cursor\s+(?:with\s+hold\s+)?for\s""")
_ACCOUNT = "SELECT usesysid, current_database(), usesuper, usecreatedb FROM pg_user WHERE usename = current_user"
_WRITABLE = """
SELECT 1 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind = 'r' AND n.nspname !~ '^pg_|^information_schema$|^catalog_history$' AND (
    has_table_privilege(c.oid, 'INSERT') OR has_table_privilege(c.oid, 'UPDATE')
    OR has_table_privilege(c.oid, 'DELETE'))
LIMIT 1
"""


def read(engine: Engine) -> Reading:
    [(database, default)] = engine.ask("SELECT current_database(), current_schema()")
    default = default or ""
    listed = [row for row in engine.ask(_TABLES) if not _BACKING.fullmatch(row[1])]
    existing = sorted({row[0] for row in (*listed, *engine.ask("SELECT nspname FROM pg_namespace"))})
    schemas = chosen_schemas(engine.name, engine.settings.schemas, existing, engine.dialect)
    tables = with_what_views_read(partial(_tables, engine, default, listed), schemas, existing, default, engine.dialect)
    return Reading(tables, default, database)


def _tables(engine: Engine, default: str, listed: list[list[str]], schemas: list[str]) -> list[Table]:
    if not schemas:
        return []
    marks = ", ".join(["%s"] * len(schemas))
    definitions = {(schema, name): text for schema, name, text in engine.ask(_VIEWS.format(marks=marks), schemas)}
    nested, sort_keys = {}, defaultdict(list)
    partitions: dict[tuple[str, str], list[str]] = defaultdict(list)
    # With no right to one external schema's catalog, this fails as a whole.
    for schema, name, column, spelled, position in engine.ask_if_allowed(_EXTERNAL):
        nested[schema, name, column] = spelled if "<" in spelled else ""
        partitions[schema, name] += [column] if position else []
    for schema, name, column in engine.ask_if_allowed(_SORT_KEYS):
        sort_keys[schema, name].append(column)
    listing, names = Listing(engine.name, default), {}
    for schema, name, kind, comment in listed:
        is_view = "VIEW" in (kind or "") or (schema, name) in definitions
        listing.add_table(schema, name, comment, (definitions.get((schema, name)) or "") if is_view else None)
    for schema, name, number, column, *kind, nullable, comment in engine.ask(_COLUMNS.format(marks=marks), schemas):
        names[schema, name, str(number)] = column
        spelled = nested.get((schema, name, column)) or _spelled(*kind)
        listing.add_column(schema, name, column, spelled, nullable != "NO", comment)
    for schema, name, kind, numbers, target_schema, target, target_numbers in engine.ask(
        _KEYS.format(marks=marks), schemas
    ):
        ours = [names.get((schema, name, number), "") for number in numbers.split(",")]
        theirs = [names.get((target_schema, target, number), "") for number in (target_numbers or "").split(",")]
        if all(ours) and kind != "f":
            listing.add_unique(schema, name, ours, primary=kind == "p")
        elif all(ours) and all(theirs):
            listing.add_foreign_key(schema, name, ours, target_schema, target, theirs)

    def laid_out(table: Table) -> Table:
        place = table.id.schema or default, table.id.name
        return replace(table, partitioned_by=tuple(partitions[place]), clustered_by=tuple(sort_keys[place]))

    return [laid_out(table) for table in listing.tables()]


def _spelled(kind: str, length: int | None, precision: int | None, scale: int | None) -> str:
    if kind == "numeric" and precision:
        return f"numeric({precision},{scale or 0})"
    return f"{kind}({length})" if kind.startswith("character") and length and "(" not in kind else kind


def states(engine: Engine) -> dict[TableId, TableState]:
    """The counts alone would miss a table that was emptied and filled again, so the last write must be known too."""
    [(default,)] = engine.ask("SELECT current_schema()")
    # This account writes nothing, so any row here shows that it sees the others' queries.
    written = dict(map(tuple, engine.ask_if_allowed(_WRITES)))
    return {
        TableId(engine.name, "" if schema == default else schema, name): TableState(
            f"{number} {stored} {visible} {written.get(number)}" if written else "",
            None if visible is None else int(visible),
            None if megabytes is None else int(megabytes) * 2**20,
        )
        for schema, name, number, stored, visible, megabytes in engine.ask_if_allowed(_SIZES)
    }


def past_queries(engine: Engine) -> list[PastQuery]:
    [(account, database, *_)] = engine.ask(_ACCOUNT)
    pieces: dict[int, list[str]] = defaultdict(list)
    for number, text in engine.ask(_HISTORY, [account, database]):
        pieces[number].append(text)
    runs = Counter(_unescaped("".join(texts)).strip() for texts in pieces.values())
    return [PastQuery(_CURSOR.sub("", text), count, own=is_askrows(text)) for text, count in runs.items()]


def _unescaped(text: str) -> str:
    return re.sub(r"\\([nrt\\])", lambda found: {"n": "\n", "r": "\r", "t": "\t", "\\": "\\"}[found[1]], text)


def powers(engine: Engine) -> list[str]:
    [(_, _, is_superuser, creates)] = engine.ask(_ACCOUNT)
    held = {"it is a superuser": is_superuser, "it can create databases": creates}
    return [power for power, has in (*held.items(), ("it can change data", engine.ask(_WRITABLE))) if has]
