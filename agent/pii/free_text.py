"""Which columns of free text the operator lets a model read, and which others look like free text."""

import re
from collections.abc import Iterable
from functools import lru_cache

from sqlglot import exp

from agent.core.errors import BadQuery, Refused
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED
from agent.database.schema import ColumnId, Schema
from agent.text.words import words

_WRITTEN = re.compile(r"(?:comment|note|remark|body|text|message|feedback|review|complaint|transcript|verbatim)s?")
_PERHAPS_WRITTEN = re.compile(r"(?:description|subject|summary|title|content|detail|reason|answer|response)s?")
_WHAT_PEOPLE_WRITE = re.compile(
    r"(?:ticket|case|issue|incident|request|survey|response|nps|post|conversation|call|chat|email|cancellation)s?|"
    + _WRITTEN.pattern
)


def listed(database: Database) -> set[ColumnId]:
    named = database.guard.catalog.columns_named
    return {column for rule in database.settings.free_text for column in named(rule, opens=True)}


@lru_cache(maxsize=64)
def likely(schema: Schema) -> tuple[ColumnId, ...]:
    """By their names. This decides what is pointed out, and never what is sent."""
    return tuple(
        ColumnId(table.id, column.name)
        for table in schema.tables
        for column in table.columns
        if column.kind == "text"
        for last in words(column.name)[-1:]
        if _WRITTEN.fullmatch(last)
        or (_PERHAPS_WRITTEN.fullmatch(last) and any(map(_WHAT_PEOPLE_WRITE.fullmatch, words(table.id.name))))
    )


def holds_only(columns: Iterable[ColumnId], database: Database) -> bool:
    """Whether all of them are free text, in which words are searched for and no names."""
    return listed(database).union(likely(database.schema(UNRESTRICTED))).issuperset(columns)


def unlisted(query: CheckedQuery, position: int, database: Database) -> list[ColumnId] | None:
    """The columns that can show in a result column and that a model may not read. None if it cannot be traced."""
    opened, lineage = listed(database), query.lineage[position]
    if lineage is None:
        # The operator may list a column of a view whose definition cannot be read.
        selected = query.tree.selects[position].unalias() if isinstance(query.tree, exp.Select) else None
        source = query.source(selected) if isinstance(selected, exp.Column) else None
        return None if source is None else [source] * (source not in opened)
    tables = database.guard.catalog.tables

    def under(column: ColumnId) -> frozenset[ColumnId]:
        try:
            sql = f"SELECT {database.quote(column.name)} FROM {database.table_sql(column.table)}"
            return database.check(sql, UNRESTRICTED).lineage[0] or frozenset()
        except (BadQuery, Refused):
            return frozenset()

    def is_open(column: ColumnId) -> bool:
        """A view may redact what lies under it, so listing its column opens nothing that is read another way."""
        if column in opened or not tables[column.table].is_view:
            return column in opened
        below = under(column)
        covered = opened.union(*map(under, below & opened))
        return bool(below) and all(one in covered or tables[one.table].is_view for one in below)

    return sorted(column for column in lineage if column.table in query.tables and not is_open(column))
