"""Reads a schema through SQLAlchemy's inspector."""

import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import sqlalchemy
from sqlalchemy.engine import Connection, Inspector
from sqlalchemy.exc import DBAPIError, SAWarning, SQLAlchemyError

from agent.core.errors import SetupError
from agent.database.schema import Column, ForeignKey, Kind, Table, TableId, catalog_and_schema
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
_KINDS: tuple[tuple[str, Kind], ...] = (
    (r".*\[\d*\]|array|struct|map|union|interval|\w*range|point", "other"),
    (r"bool|tinyint\(1\)|bit$|bit\(1\)", "boolean"),
    (r"uuid|uniqueidentifier", "uuid"),
    (r"json|variant|super", "json"),
    (r"timestamp|(small)?datetime", "timestamp"),
    (r"date", "date"),
    (r"time", "time"),
    (r"(unsigned )?u?(tiny|small|medium|big|huge)? ?int|(big|small)?serial|year|number\(\d+(, ?0)?\)", "integer"),
    (r"(big)?(dec|num)|(small)?money", "decimal"),
    (r"real|float|double|binary_(float|double)", "float"),
    (r"enum|set\b|\w*( varying)? ?(char|text|clob|string)", "text"),
    (r"\w*(blob|binary)|byte|raw|image", "binary"),
)

warnings.filterwarnings("ignore", "Did not recognize type", SAWarning)


@dataclass(frozen=True)
class Reading:
    tables: list[Table]
    default_schema: str
    database: str = ""
    """What the server calls the database."""
    catalog: str = ""
    """The default one, on an engine that has several."""


@lru_cache(maxsize=1024)
def kind_of(type_name: str) -> Kind:
    return next((kind for pattern, kind in _KINDS if re.match(pattern, type_name, re.IGNORECASE)), "other")


def is_system_schema(schema: str, dialect: str) -> bool:
    own = "" if dialect in _WITHOUT_SYSTEM_SCHEMAS else _SYSTEM_SCHEMAS.get(dialect, _ANY_SYSTEM_SCHEMA)
    return bool(schema and re.fullmatch(f"information_schema|{own}", catalog_and_schema(schema)[1], re.IGNORECASE))


def chosen_schemas(database: str, wanted: Sequence[str], existing: Iterable[str], dialect: str) -> list[str]:
    existing = list(existing)
    if not wanted:
        return [schema for schema in existing if not is_system_schema(schema, dialect)]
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
    unread = {schema for schema in existing if not is_system_schema(schema, dialect)} - set(chosen)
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


def reflect(
    connection: Connection, database: str, wanted: Sequence[str], dialect: str, *, under_views: bool
) -> Reading:
    inspector = sqlalchemy.inspect(connection)
    reader = _Reader(inspector, database)
    existing = inspector.get_schema_names()
    schemas = chosen_schemas(database, wanted, existing, dialect)

    def read(some: list[str]) -> list[Table]:
        return [table for schema in some for table in reader.tables(schema)]

    tables = with_what_views_read(read, schemas, existing if under_views else (), reader.default, dialect)
    return Reading(tables, reader.stored(reader.default), (connection.engine.url.database or "").partition("/")[0])


class _Reader:
    def __init__(self, inspector: Inspector, database: str) -> None:
        self._inspector = inspector
        self._database = database
        self.default = inspector.default_schema_name or ""

    def stored(self, name: str) -> str:
        """SQLAlchemy gives the upper-case names of Oracle and Snowflake in lower case."""
        dialect = self._inspector.dialect
        return str(dialect.denormalize_name(name) if name and dialect.requires_name_normalize else name)

    def tables(self, schema: str) -> Iterable[Table]:
        inspector = self._inspector
        views = {
            *_optional(inspector.get_view_names, schema),
            *_optional(inspector.get_materialized_view_names, schema),
        }
        primary, foreign, unique, comments = (
            dict(_optional(method, schema, kind=sqlalchemy.engine.ObjectKind.ANY))
            for method in (
                inspector.get_multi_pk_constraint,
                inspector.get_multi_foreign_keys,
                inspector.get_multi_unique_constraints,
                inspector.get_multi_table_comment,
            )
        )
        for key, columns in inspector.get_multi_columns(schema or None, kind=sqlalchemy.engine.ObjectKind.ANY).items():
            name = key[1]
            comment = comments.get(key, {}).get("text") or ""
            yield Table(
                id=self._id(schema, name),
                columns=tuple(map(self._column, columns)),
                primary_key=self._names(primary.get(key, {}).get("constrained_columns") or ()),
                foreign_keys=tuple(
                    ForeignKey(
                        self._names(one["constrained_columns"]),
                        self._id(one["referred_schema"] or self.default, one["referred_table"]),
                        self._names(one["referred_columns"]),
                    )
                    for one in foreign.get(key, ())
                ),
                unique=tuple(self._names(one["column_names"]) for one in unique.get(key, ())),
                comment=comment,
                is_view=name in views,
                definition=self._definition(schema, name) if name in views else "",
            )

    def _id(self, schema: str, name: str) -> TableId:
        return TableId(self._database, "" if schema == self.default else self.stored(schema), self.stored(name))

    def _names(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self.stored, names))

    def _column(self, column: Any) -> Column:
        kind = column["type"]
        kind = getattr(kind, "data_type", kind)  # A domain is as good as the type under it.
        spelled = ""
        with suppress(SQLAlchemyError):
            spelled = re.sub(r" (COLLATE|CHARACTER SET) .*", "", kind.compile(self._inspector.dialect))
        return Column(
            name=self.stored(column["name"]),
            type=spelled,
            kind="text" if isinstance(kind, sqlalchemy.Enum) else kind_of(spelled),
            nullable=column.get("nullable", True),
            comment=column.get("comment") or "",
            labels=tuple(kind.enums) if isinstance(kind, sqlalchemy.Enum) else (),
        )

    def _definition(self, schema: str, view: str) -> str:
        try:
            return str(self._inspector.get_view_definition(view, schema or None) or "")
        except (SQLAlchemyError, NotImplementedError):
            return ""


def _optional(method: Callable[..., Any], schema: str, **options: Any) -> Any:
    """Not every engine has keys, comments or materialised views."""
    try:
        return method(schema or None, **options)
    except NotImplementedError:
        return ()
    except DBAPIError as error:
        # Without the list of views, they would pass for tables and escape the rules of what they read.
        if error.connection_invalidated or not options:
            raise
        return ()
