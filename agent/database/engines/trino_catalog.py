"""What Trino's catalogs say of their tables, in a few queries for each catalog."""

from collections import defaultdict
from functools import partial

from sqlglot import exp

from agent.database.engines.catalogs import chosen_catalogs, read_catalogs
from agent.database.engines.engine import Engine
from agent.database.engines.listing import Listing
from agent.database.schema import Reading, Table, in_catalog

_COLUMNS = """
SELECT table_schema, table_name, column_name, data_type, is_nullable = 'YES', comment, extra_info
FROM {catalog}.information_schema.columns WHERE table_schema IN ({schemas}) ORDER BY ordinal_position"""
_TABLES = """
SELECT table_schema, table_name, table_type FROM {catalog}.information_schema.tables
WHERE table_schema IN ({schemas})"""
# A materialised view is listed as a table, and as one it would escape the rules of what it reads.
_VIEWS = """
SELECT table_schema, table_name, view_definition FROM {catalog}.information_schema.views
WHERE table_schema IN ({schemas})
UNION ALL SELECT schema_name, name, definition FROM system.metadata.materialized_views
WHERE catalog_name = {name} AND schema_name IN ({schemas})"""
_COMMENTS = """
SELECT schema_name, table_name, comment FROM system.metadata.table_comments
WHERE catalog_name = {name} AND schema_name IN ({schemas}) AND comment IS NOT NULL"""


def read(engine: Engine, default: str, default_schema: str) -> Reading:
    existing = (name for (name,) in engine.ask("SHOW CATALOGS"))
    schemas = {
        catalog: [name for (name,) in engine.ask(f"SHOW SCHEMAS FROM {_quoted(catalog)}")]
        for catalog in chosen_catalogs(engine.name, engine.settings, default, existing)
    }
    read = partial(_tables, engine, default, default_schema)
    tables = read_catalogs(engine.name, engine.settings, engine.dialect, schemas, read)
    return Reading(tables, default_schema, default, default)


def any_table(engine: Engine, catalog: str, default: tuple[str, str]) -> str:
    """The name of one stored table, for SQL. Empty if there is none."""
    where = f"= {_literal(default[1])}" if catalog == default[0] and default[1] else "<> 'information_schema'"
    sql = (
        f"SELECT table_schema, table_name FROM {_quoted(catalog)}.information_schema.tables WHERE table_schema {where}"
    )
    rows = engine.ask(f"{sql} AND table_type = 'BASE TABLE' LIMIT 1")
    return ".".join(map(_quoted, (catalog, *rows[0]))) if rows else ""


def _tables(engine: Engine, default: str, default_schema: str, catalog: str, schemas: list[str]) -> list[Table]:
    names = {"catalog": _quoted(catalog), "name": _literal(catalog), "schemas": ", ".join(map(_literal, schemas))}
    listing, place = Listing(engine.name, default_schema), partial(in_catalog, "" if catalog == default else catalog)
    partitions: dict[tuple[str, str], list[str]] = defaultdict(list)
    # Some connectors list every column once for each schema that is asked about.
    columns = dict.fromkeys(map(tuple, engine.ask(_COLUMNS.format(**names))))
    for schema, table, name, spelled, nullable, comment, more in columns:
        listing.add_column(place(schema), table, name, spelled, nullable, comment)
        partitions[schema, table] += [name] * (more == "partition key")
    views = {(schema, name): text or "" for schema, name, text in engine.ask(_VIEWS.format(**names))}
    comments = {(schema, name): text for schema, name, text in engine.ask(_COMMENTS.format(**names))}
    for schema, name, kind in engine.ask(_TABLES.format(**names)):
        key = schema, name
        definition = views.get(key, "" if "VIEW" in kind else None)
        listing.add_table(place(schema), name, comments.get(key), definition, partitioned_by=tuple(partitions[key]))
    return listing.tables()


def _quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql("trino")


def _literal(text: str) -> str:
    return exp.Literal.string(text).sql("trino")
