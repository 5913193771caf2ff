"""What Unity Catalog, or the older Hive metastore, says of its tables."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, TypeAlias

from sqlglot import exp

from agent.config.databases import DatabaseSettings
from agent.core.errors import SetupError, Unavailable
from agent.database.engines.catalogs import chosen_catalogs, read_catalogs
from agent.database.engines.listing import Listing
from agent.database.pool.session import Session
from agent.database.schema import Reading, Table, in_catalog

_COLUMNS = """
SELECT table_schema, table_name, column_name, full_data_type, is_nullable = 'YES', comment, partition_index
FROM {catalog}.information_schema.columns WHERE table_schema IN ({schemas}) ORDER BY ordinal_position"""
_TABLES = """
SELECT table_schema, table_name, t.table_type, t.comment, v.view_definition FROM {catalog}.information_schema.tables t
LEFT JOIN {catalog}.information_schema.views v USING (table_schema, table_name) WHERE table_schema IN ({schemas})"""
_KEYS = """
SELECT k.table_schema, k.table_name, k.constraint_name, c.constraint_type, k.column_name,
  p.table_catalog, p.table_schema, p.table_name, p.column_name
FROM {catalog}.information_schema.key_column_usage k
JOIN {catalog}.information_schema.table_constraints c
  ON c.constraint_schema = k.constraint_schema AND c.constraint_name = k.constraint_name
LEFT JOIN {catalog}.information_schema.referential_constraints r
  ON r.constraint_schema = k.constraint_schema AND r.constraint_name = k.constraint_name
LEFT JOIN {catalog}.information_schema.key_column_usage p
  ON p.constraint_catalog = r.unique_constraint_catalog AND p.constraint_schema = r.unique_constraint_schema
  AND p.constraint_name = r.unique_constraint_name AND p.ordinal_position = k.position_in_unique_constraint
WHERE k.table_schema IN ({schemas}) ORDER BY k.ordinal_position"""
_POWERS = """
SELECT 'it can change tables' FROM {catalog}.information_schema.table_privileges
WHERE privilege_type IN ('MODIFY', 'ALL_PRIVILEGES', 'ALL PRIVILEGES', 'MANAGE')
  AND (grantee = current_user() OR is_account_group_member(grantee))
UNION SELECT 'it owns tables' FROM {catalog}.information_schema.tables
WHERE table_owner = current_user() OR is_account_group_member(table_owner)"""
_VIEW_TEXT = re.compile(
    r"^View Text: (.*?)\nView (?:Original Text|Schema Mode|Catalog and Namespace|Query Output Columns): ", re.M | re.S
)
_Place: TypeAlias = Callable[[str], str]

log = logging.getLogger(__name__)


class Workspace(Protocol):
    name: str
    settings: DatabaseSettings

    def ask(self, sql: str) -> list[Any]: ...

    def metadata(self, session: Session, kind: str, catalog: str, schema: str) -> list[Any]: ...


def read(engine: Workspace, session: Session) -> Reading:
    [(default, default_schema)] = engine.ask("SELECT current_catalog(), current_schema()")
    existing = _schemas(engine, default)

    def tables(catalog: str, schemas: list[str]) -> list[Table]:
        listing, place = Listing(engine.name, default_schema), partial(in_catalog, catalog * (catalog != default))
        if "information_schema" in existing[catalog]:
            _list_unity(engine, catalog, schemas, listing, place)
        else:
            _list_hive(partial(engine.metadata, session), catalog, schemas, listing, place)
        found = listing.tables()
        for schema in schemas:
            own = "" if place(schema) == default_schema else place(schema)
            if unread := {one.id for one in found if one.id.schema == own and one.is_view and not one.definition}:
                texts = _view_texts(engine, catalog, schema, [view.name for view in unread])
                found = [
                    replace(one, definition=texts.get(one.id.name, "")) if one.id in unread else one for one in found
                ]
        return found

    return Reading(
        read_catalogs(engine.name, engine.settings, "databricks", existing, tables), default_schema, default, default
    )


def powers(engine: Workspace) -> Iterator[str]:
    [(default,)] = engine.ask("SELECT current_catalog()")
    for catalog, schemas in _schemas(engine, default).items():
        if "information_schema" in schemas:
            yield from sorted(
                f"{power} in {catalog}" for (power,) in engine.ask(_POWERS.format(catalog=_quoted(catalog)))
            )
        else:
            yield f"it may be able to write to {catalog}, whose grants cannot be read"


def _schemas(engine: Workspace, default: str) -> dict[str, list[str]]:
    existing = (row[0] for row in engine.ask("SHOW CATALOGS")) if engine.settings.catalogs else [default]
    return {
        # A name that needs quotes is given with them.
        catalog: [row[0].strip("`") for row in engine.ask(f"SHOW SCHEMAS IN {_quoted(catalog)}")]
        for catalog in chosen_catalogs(engine.name, engine.settings, default, existing)
    }


def _list_unity(engine: Workspace, catalog: str, schemas: list[str], listing: Listing, place: _Place) -> None:
    names = {"catalog": _quoted(catalog), "schemas": ", ".join(map(_literal, schemas))}
    partitions: dict[tuple[str, str], list[str]] = defaultdict(list)
    for schema, table, name, spelled, nullable, comment, partition in engine.ask(_COLUMNS.format(**names)):
        listing.add_column(place(schema), table, name, spelled, nullable, comment)
        partitions[schema, table] += [name] * (partition is not None)
    for schema, name, kind, comment, text in engine.ask(_TABLES.format(**names)):
        definition = (text or "") if "VIEW" in kind else None
        listing.add_table(place(schema), name, comment, definition, partitioned_by=tuple(partitions[schema, name]))
    keys = defaultdict(list)
    for schema, table, key, kind, *columns in engine.ask(_KEYS.format(**names)):
        keys[place(schema), table, key, kind].append(columns)
    for (schema, table, _, kind), rows in keys.items():
        ours, _, target_schemas, targets, theirs = zip(*rows, strict=True)
        if kind != "FOREIGN KEY":
            listing.add_unique(schema, table, ours, primary=kind == "PRIMARY KEY")
        elif all(theirs):  # One that points into another catalog is not seen from this one.
            listing.add_foreign_key(schema, table, ours, place(target_schemas[0]), targets[0], theirs)


def _list_hive(
    metadata: Callable[[str, str, str], list[Any]], catalog: str, schemas: list[str], listing: Listing, place: _Place
) -> None:
    """A schema's name is taken as a pattern, so others may come with it."""
    for schema in schemas:
        for row in (row for row in metadata("columns", catalog, schema) if row[1] == schema):
            listing.add_column(place(schema), row[2], row[3], row[5], row[10] != 0, row[11])
        for row in (row for row in metadata("tables", catalog, schema) if row[1] == schema):
            listing.add_table(place(schema), row[2], row[4], "" if "VIEW" in row[3] else None)


def _view_texts(engine: Workspace, catalog: str, schema: str, views: list[str]) -> dict[str, str]:
    """information_schema gives a view's text only to its owner, and this to anyone who may read the view."""
    pattern = "|".join(sorted(views))
    pattern = pattern if len(pattern) < 2000 and re.fullmatch(r"[\w|]+", pattern) else "*"
    try:
        rows = engine.ask(f"SHOW TABLE EXTENDED IN {_quoted(catalog)}.{_quoted(schema)} LIKE '{pattern}'")
    except (SetupError, Unavailable) as error:
        log.warning("The views of %s.%s cannot be traced. %s", catalog, schema, error)
        return {}
    return {name: found[1] for _, name, _, details in rows if (found := _VIEW_TEXT.search(details))}


def _quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql("databricks")


def _literal(text: str) -> str:
    return exp.Literal.string(text).sql("databricks")
