"""Which catalogs to read, and which of their schemas, on engines that have several."""

from collections.abc import Callable, Iterable, Mapping
from itertools import groupby

from agent.config.databases import DatabaseSettings
from agent.core.errors import SetupError
from agent.database.engines.reflection import chosen_schemas, with_what_views_read
from agent.database.schema import Table, catalog_and_schema, in_catalog
from agent.database.spelling import nearest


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
