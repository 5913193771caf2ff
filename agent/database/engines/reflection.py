"""Reads a schema through SQLAlchemy's inspector."""

import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import sqlalchemy
from sqlalchemy.engine import Connection, Inspector
from sqlalchemy.exc import DBAPIError, SAWarning, SQLAlchemyError

from agent.database.engines.catalogs import chosen_schemas, with_what_views_read
from agent.database.engines.listing import kind_of
from agent.database.schema import Column, ForeignKey, Reading, Table, TableId

warnings.filterwarnings("ignore", "Did not recognize type", SAWarning)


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
