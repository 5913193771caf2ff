"""What a database holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from agent.core.caching import cached_property

Kind: TypeAlias = Literal[
    "text", "integer", "decimal", "float", "boolean", "date", "timestamp", "time", "json", "binary", "uuid", "other"
]

NO_REASON = "It should no longer be used."
"""Stands in `Table.deprecated` where no more can be said."""


_AFTER_CATALOG = "\x1f"  # Not a dot, which a schema's own name may hold.


def in_catalog(catalog: str, schema: str) -> str:
    """A schema of another catalog, as `TableId.schema` holds it.

    The two are one value so that whatever stores or compares a table by schema and name tells catalogs apart too.
    """
    return f"{catalog}{_AFTER_CATALOG}{schema}" if catalog else schema


def catalog_and_schema(schema: str) -> tuple[str, str]:
    """The reverse of `in_catalog`."""
    catalog, _, schema = schema.rpartition(_AFTER_CATALOG)
    return catalog, schema


class TableId(NamedTuple):
    database: str
    """The name in settings."""
    schema: str
    """Empty for the connection's default schema. Outside the default catalog, it is made by `in_catalog`."""
    name: str

    @property
    def catalog(self) -> str:
        """A Trino or Databricks catalog, a Snowflake database or a BigQuery project. Empty for the default one."""
        return catalog_and_schema(self.schema)[0]

    @property
    def parts(self) -> tuple[str, ...]:
        """Its catalog, schema and name, less those that are the default."""
        return *filter(None, catalog_and_schema(self.schema)), self.name

    @property
    def label(self) -> str:
        """The table as people write it."""
        return f"{self.schema.replace(_AFTER_CATALOG, '.')}.{self.name}" if self.schema else self.name

    def __deepcopy__(self, memo: object) -> "TableId":
        """It cannot change, and sqlglot would otherwise rebuild it for each copy of a node that holds it."""
        return self


class ColumnId(NamedTuple):
    table: TableId
    name: str

    def __deepcopy__(self, memo: object) -> "ColumnId":
        return self

    @property
    def label(self) -> str:
        return f"{self.table.label}.{self.name}"


Target: TypeAlias = TableId | ColumnId
"""What a rule can name."""


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    """As the database spells it."""
    kind: Kind
    nullable: bool = True
    comment: str = ""
    readable: bool = True
    """False if the account was granted only other columns of its table."""
    identity: str = ""
    """What tells it from the others of its table whatever it is renamed to, where the engine has such a thing."""
    labels: tuple[str, ...] = ()
    """All that it may hold: an enum's labels in their order, or the values that dbt or settings state."""
    labels_are_stated: bool = False
    """The database does not enforce them, so it may hold others too."""

    @property
    def is_enum(self) -> bool:
        return bool(self.labels) and not self.labels_are_stated

    @property
    def is_array(self) -> bool:
        return self.type.endswith("]") or self.type.upper().startswith(("ARRAY<", "ARRAY("))

    @property
    def is_map(self) -> bool:
        return self.type.upper().startswith(("MAP<", "MAP(")) and not self.is_array


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    target: TableId
    target_columns: tuple[str, ...]
    declared: bool = True
    """False for a key that was inferred from names and types."""


@dataclass(frozen=True)
class Table:
    id: TableId
    columns: tuple[Column, ...]
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    unique: tuple[tuple[str, ...], ...] = ()
    comment: str = ""
    is_view: bool = False
    definition: str = ""
    """A view's query, where the database gives it."""
    readable: bool = True
    """False for one that is not granted, or is outside `schemas` or `allow`. It is known only to trace views."""
    identity: str = ""
    """What tells it from other tables whatever it is renamed to, where the engine has such a thing."""
    revision: str = ""
    """Changes with a view's query, where the engine spells `definition` anew for each session."""
    deprecated: str = ""
    """Why it should no longer be used, and what to use instead, where that is known."""
    successors: tuple[TableId, ...] = ()
    """The other tables that `deprecated` names."""
    preferred: bool = False
    """The data team wants it used before others that hold the same."""
    partitioned_by: tuple[str, ...] = ()
    """The columns, or pseudo-columns, on which a filter makes a query scan less."""
    needs_partition_filter: bool = False
    clustered_by: tuple[str, ...] = ()

    def column(self, name: str) -> Column | None:
        """The column of that name, in any case if none is spelled exactly so."""
        exact = (column for column in self.columns if column.name == name)
        alike = (column for column in self.columns if column.name.casefold() == name.casefold())
        return next(exact, None) or next(alike, None)

    def has_outline(self, rows: Iterable[tuple[str, str]]) -> bool:
        """Whether these are its columns' names, in order, each beside its definition."""
        return list(rows) == [(column.name, self.definition) for column in self.columns]


@dataclass(frozen=True)
class Reading:
    """A schema as an engine reports it, before settings, dbt and rights are applied."""

    tables: list[Table]
    default_schema: str
    database: str = ""
    """What the server calls the database."""
    catalog: str = ""
    """The default one, on an engine that has several."""


@dataclass(frozen=True, eq=False)
class Schema:
    """One reading of a database. It compares by identity, so what is derived from it can be cached by it."""

    database: str
    dialect: str
    """sqlglot's name for it."""
    tables: tuple[Table, ...]

    @cached_property
    def by_id(self) -> dict[TableId, Table]:
        return {table.id: table for table in self.tables}

    def column(self, column: ColumnId | None) -> Column | None:
        table = self.by_id.get(column.table) if column else None
        return table.column(column.name) if table and column else None
