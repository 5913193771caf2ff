"""Which schemas to read and, on engines that have several, which catalogs."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from agent.config.databases import DatabaseSettings
from agent.core.errors import SetupError
from agent.database.schema import Table, catalog_and_schema, in_catalog
from agent.database.spelling import nearest

# By dialect, beside information_schema.
_SYSTEM_SCHEMAS = {
    "postgres": r"pg_.*|_timescaledb_.*|crdb_internal",
    "redshift": r"pg_.*|catalog_history",
    "duckdb": r"pg_catalog",
    "mysql": r"sys|mysql|performance_schema",
    "oracle": r"sys",
    "tsql": r"sys|guest|db_.*",
    "clickhouse": r"system",
}
_ANY_SYSTEM_SCHEMA = r"pg_.*|sys|mysql|performance_schema"
_WITHOUT_SYSTEM_SCHEMAS = ("snowflake", "bigquery", "databricks", "trino")


def _is_system_schema(schema: str, dialect: str) -> bool:
    own = "" if dialect in _WITHOUT_SYSTEM_SCHEMAS else _SYSTEM_SCHEMAS.get(dialect, _ANY_SYSTEM_SCHEMA)
    return bool(schema and re.fullmatch(f"information_schema|{own}", catalog_and_schema(schema)[1], re.IGNORECASE))


def chosen_schemas(database: str, wanted: Sequence[str], existing: Iterable[str], dialect: str) -> list[str]:
    existing = list(existing)
    if not wanted:
        return [schema for schema in existing if not _is_system_schema(schema, dialect)]
    by_key = {schema.casefold(): schema for schema in existing}
    for schema in wanted:
        if schema.casefold() not in by_key:
            hint = nearest(schema, existing) or " Correct it or remove it."
            raise SetupError(f"`databases.{database}.schemas` names {schema}, but there is no such schema.{hint}")
    return list(dict.fromkeys(schema if schema in existing else by_key[schema.casefold()] for schema in wanted))


def with_what_views_read(
    read: Callable[[list[str]], list[Table]], chosen: list[str], existing: Iterable[str], default: str, dialect: str
) -> list[Table]:
    """The tables of the chosen schemas and, marked as unreadable, those elsewhere that their views may read."""
    tables = found = read(chosen)
    unread = {schema for schema in existing if not _is_system_schema(schema, dialect)} - set(chosen)
    others: list[Table] = []
    while (unread or others) and (text := " ".join(table.definition for table in found).casefold().strip()):
        # By text alone: a table too many does no harm, and one too few leaves a view untraced.
        if named := {
            schema for schema in unread if schema == default or catalog_and_schema(schema)[1].casefold() in text
        }:
            unread -= named
            others += read(sorted(named))
        found = [table for table in others if table.id.name.casefold() in text]
        others = [table for table in others if table.id.name.casefold() not in text]
        tables = [*tables, *(replace(table, readable=False) for table in found)]
    return tables


def chosen_catalogs(database: str, settings: DatabaseSettings, default: str, existing: Iterable[str]) -> list[str]:
    """As the server spells them, the default one first."""
    by_key = {catalog.casefold(): catalog for catalog in existing}
    for catalog in (default, *settings.catalogs):
        if catalog.casefold() not in by_key:
            setting = f"`databases.{database}.{'url' if catalog == default else 'catalogs'}`"
            hint = nearest(catalog, by_key.values()) or " Correct it, or grant it to the account."
            raise SetupError(f"{setting} names {catalog}, but the account sees no such catalog.{hint}")
    return list(dict.fromkeys(by_key[catalog.casefold()] for catalog in (default, *settings.catalogs)))


def read_catalogs(
    database: str,
    settings: DatabaseSettings,
    dialect: str,
    schemas: Mapping[str, list[str]],
    read: Callable[[str, list[str]], list[Table]],
) -> list[Table]:
    """The tables that settings ask for and, marked as unreadable, the others there that their views may read.

    `schemas` has all that exist in each chosen catalog, the default one first. `read` gets some of one catalog's.
    """
    wanted: dict[str, list[str]] = {catalog: [] for catalog in schemas}
    for entry in settings.schemas:
        above, _, schema = entry.partition(".")
        catalog = next((one for one in wanted if schema and one.casefold() == above.casefold()), None)
        wanted[catalog or next(iter(wanted))].append(schema if catalog else entry)
    chosen = [
        in_catalog(catalog, schema)
        for catalog, existing in schemas.items()
        for schema in chosen_schemas(database, wanted[catalog], existing, dialect)
    ]

    def read_each(some: list[str]) -> list[Table]:
        grouped = groupby(map(catalog_and_schema, some), key=lambda pair: pair[0])
        return [table for catalog, pairs in grouped for table in read(catalog, [schema for _, schema in pairs])]

    every = (in_catalog(catalog, schema) for catalog, existing in schemas.items() for schema in existing)
    return with_what_views_read(read_each, chosen, every, "", dialect)
