"""Reads Snowflake's databases in a few queries each, however many tables they hold."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from sqlglot import exp

from agent.config.databases import DatabaseSettings
from agent.core.errors import SetupError
from agent.database.engines.catalogs import chosen_catalogs, read_catalogs
from agent.database.engines.listing import Listing
from agent.database.engines.states import TableState
from agent.database.schema import Column, Kind, Reading, Table, TableId, in_catalog

Select: TypeAlias = Callable[[str], list[dict[str, Any]]]
"""Gives each row by its columns' names in lower case, and raises the connector's errors."""

TIMED_OUT = 630
_TOO_MUCH_DATA = 90030
_KINDS: dict[str, Kind] = {"OBJECT": "json", "ARRAY": "json", "MAP": "json"}
_CLUSTERING = re.compile(r'"((?:[^"]|"")+)"|([A-Za-z_][\w$]*)(?![\w$]|\s*\()')


def quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql("snowflake")


class Catalogs:
    def __init__(self, name: str, settings: DatabaseSettings, select: Select, database: str, schema: str) -> None:
        """`database` and `schema` are those of the URL."""
        self._name, self._settings, self._select = name, settings, select
        [current] = select("SELECT CURRENT_DATABASE() AS db, CURRENT_SCHEMA() AS sch")
        default = current["db"] or database.strip('"') or next(iter(settings.catalogs), "")
        if not default:
            raise SetupError(f"The URL of the database {name} names no database. End it with /DATABASE/SCHEMA.")
        existing = (row["name"] for row in select("SHOW DATABASES"))
        self._catalogs = chosen_catalogs(name, settings, default, existing)
        if schema and not current["sch"]:
            raise SetupError(f"`databases.{name}.url` names the schema {schema}, but the role sees no such schema.")
        self._schema: str = current["sch"] or ""

    def read(self) -> Reading:
        schemas = {
            catalog: [row["name"] for row in self._select(f"SHOW SCHEMAS IN DATABASE {quoted(catalog)}")]
            for catalog in self._catalogs
        }
        tables = read_catalogs(self._name, self._settings, "snowflake", schemas, self._tables)
        return Reading(tables, self._schema, database=self._catalogs[0], catalog=self._catalogs[0])

    def states(self) -> dict[TableId, TableState]:
        wanted = "table_schema, table_name, last_altered, row_count, bytes"
        return {
            self._id(catalog, row["table_schema"], row["table_name"]): TableState(
                f"{row['last_altered'].timestamp()} {row['row_count']} {row['bytes']}", row["row_count"], row["bytes"]
            )
            for catalog in self._catalogs
            for row in self._select(
                f"SELECT {wanted} FROM {quoted(catalog)}.INFORMATION_SCHEMA.TABLES WHERE table_type = 'BASE TABLE'"
            )
        }

    def _tables(self, catalog: str, schemas: list[str]) -> list[Table]:
        listing, scope = Listing(self._name, self._schema), f"IN DATABASE {quoted(catalog)}"
        described = self._rows(catalog, "TABLES", "table_type, comment, clustering_key", schemas)
        found = {(row["table_schema"], row["table_name"]): row for row in described}
        # Only SHOW gives a view's text to a role that does not own it.
        views = {(row["schema_name"], row["name"]): row for row in self._optional(f"SHOW VIEWS {scope}")}
        for (schema, name), row in (views | found).items():
            is_view = (schema, name) in views or "VIEW" in row["table_type"]
            definition = views.get((schema, name), {}).get("text") or "" if is_view else None
            listing.add_table(self._place(catalog, schema), name, row["comment"], definition)
        wanted = "column_name, ordinal_position, data_type, numeric_precision, numeric_scale, is_nullable, comment"
        for row in sorted(self._rows(catalog, "COLUMNS", wanted, schemas), key=lambda row: row["ordinal_position"]):
            table = self._place(catalog, row["table_schema"]), row["table_name"]
            listing.add_column(*table, row["column_name"], _type(row), row["is_nullable"] == "YES", row["comment"])
        self._add_keys(listing, catalog, scope)
        clustering = {self._id(catalog, *table): row["clustering_key"] or "" for table, row in found.items()}
        return [_finished(table, clustering.get(table.id, "")) for table in listing.tables()]

    def _add_keys(self, listing: Listing, catalog: str, scope: str) -> None:
        for kind in ("PRIMARY", "UNIQUE"):
            keys = _keys(self._optional(f"SHOW {kind} KEYS {scope}"), "schema_name", "table_name", "constraint_name")
            for (schema, table, _), rows in keys:
                columns = [row["column_name"] for row in rows]
                listing.add_unique(self._place(catalog, schema), table, columns, primary=kind == "PRIMARY")
        imported = self._optional(f"SHOW IMPORTED KEYS {scope}")
        for (schema, table, _), rows in _keys(imported, "fk_schema_name", "fk_table_name", "fk_name"):
            listing.add_foreign_key(
                self._place(catalog, schema),
                table,
                [row["fk_column_name"] for row in rows],
                self._place(rows[0]["pk_database_name"], rows[0]["pk_schema_name"]),
                rows[0]["pk_table_name"],
                [row["pk_column_name"] for row in rows],
            )

    def _optional(self, show: str) -> list[dict[str, Any]]:
        """SHOW refuses a list that is too long. Keys are then inferred, and views stay untraced, and so closed."""
        from snowflake.connector.errors import ProgrammingError

        try:
            return self._select(show)
        except ProgrammingError as error:
            if error.errno == TIMED_OUT:
                raise
            return []

    def _rows(self, catalog: str, view: str, columns: str, schemas: Sequence[str]) -> list[dict[str, Any]]:
        listed = ", ".join(exp.Literal.string(schema).sql("snowflake") for schema in schemas)
        source = f"{quoted(catalog)}.INFORMATION_SCHEMA.{view}"
        try:
            return self._select(
                f"SELECT table_schema, table_name, {columns} FROM {source} WHERE table_schema IN ({listed})"
            )
        except Exception as error:
            if getattr(error, "errno", None) != _TOO_MUCH_DATA or len(schemas) == 1:
                raise
        half = len(schemas) // 2
        return [row for some in (schemas[:half], schemas[half:]) for row in self._rows(catalog, view, columns, some)]

    def _place(self, catalog: str, schema: str) -> str:
        return in_catalog("" if catalog == self._catalogs[0] else catalog, schema)

    def _id(self, catalog: str, schema: str, name: str) -> TableId:
        place = self._place(catalog, schema)
        return TableId(self._name, "" if place == self._schema else place, name)


def _keys(rows: list[dict[str, Any]], *by: str) -> Iterator[tuple[tuple[str, ...], list[dict[str, Any]]]]:
    grouped = defaultdict(list)
    for row in sorted(rows, key=lambda row: int(row["key_sequence"])):
        grouped[tuple(row[name] for name in by)].append(row)
    yield from grouped.items()


def _type(row: dict[str, Any]) -> str:
    """Every integer type is a NUMBER with a scale of 0."""
    if row["data_type"] == "NUMBER" and row["numeric_precision"]:
        return f"NUMBER({row['numeric_precision']},{row['numeric_scale']})"
    return str(row["data_type"])


def _finished(table: Table, clustering_key: str) -> Table:
    def kinded(column: Column) -> Column:
        return replace(column, kind=_KINDS[column.type]) if column.type in _KINDS else column

    named = (table.column(inside.replace('""', '"') or bare) for inside, bare in _CLUSTERING.findall(clustering_key))
    clustered = tuple(dict.fromkeys(column.name for column in named if column))
    return replace(table, columns=tuple(map(kinded, table.columns)), clustered_by=clustered)
