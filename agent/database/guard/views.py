"""What each view reads, worked out from its definition."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import TokenType

from agent.database.catalog import Catalog
from agent.database.guard.binder import bind
from agent.database.guard.scope import UNTRACED, Binding, Field
from agent.database.guard.syntax import Parsed, read_query
from agent.database.schema import ColumnId, TableId
from agent.errors import AskrowError


@dataclass(frozen=True)
class View:
    parsed: Parsed
    binding: Binding
    columns: dict[str, Field]

    @property
    def tables(self) -> list[TableId]:
        return list(dict.fromkeys(table.id for _, table in self.binding.tables))


class Views:
    def __init__(self, catalog: Catalog, functions: Collection[str], personal: Iterable[str]) -> None:
        self._catalog = catalog
        self._functions = functions
        self._personal = {target for rule in personal for target in catalog.named(rule)}
        self._traced: dict[TableId, View | None] = {}

    def trace(self, view: TableId) -> View | None:
        """None where the definition is withheld, or does what a query may not."""
        if view not in self._traced:
            try:
                self._traced[view] = self._read(view)
            except (AskrowError, SqlglotError, RecursionError):
                self._traced[view] = None
        return self._traced[view]

    def lineage(self, columns: Iterable[ColumnId]) -> frozenset[ColumnId] | None:
        """The base tables' columns that can show in these. None if they cannot all be traced."""
        found: set[ColumnId] = set()
        pending, seen = set(columns), set()
        while pending:
            seen.add(column := pending.pop())
            if column == UNTRACED:
                return None
            if not self._catalog.tables[column.table].is_view:
                found.add(column)
            elif view := self.trace(column.table):
                pending |= view.columns[column.name].shows - seen
                # What settings say of a view's column is not known of the columns under it.
                if column in self._personal or column.table in self._personal:
                    found.add(column)
            else:
                return None
        return frozenset(found)

    def _read(self, view: TableId) -> View | None:
        table = self._catalog.tables[view]
        parsed = read_query(self._query_of(table.definition), self._catalog.spelling, self._functions)
        binding = bind(parsed, self._catalog, {})
        if len(binding.outputs) != len(table.columns):
            return None
        names = (column.name for column in table.columns)
        return View(parsed, binding, dict(zip(names, binding.outputs, strict=True)))

    def _query_of(self, definition: str) -> str:
        """Some engines give the query alone, and some the whole CREATE VIEW."""
        tokens = self._catalog.spelling.grammar.tokenize(definition)
        if tokens and tokens[0].token_type is TokenType.CREATE:
            return next((definition[token.end + 1 :] for token in tokens if token.token_type is TokenType.ALIAS), "")
        return definition
