"""What each view reads, worked out from its definition."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import TokenType

from agent.core.errors import AskrowError, BadQuery
from agent.database.catalog import Catalog
from agent.database.guard.binder import bind
from agent.database.guard.scope import UNTRACED, Binding, Field, UnknownTable
from agent.database.guard.syntax import Parsed, read_query
from agent.database.schema import ColumnId, TableId

# A view's names mean what they did to the session that created it, and nothing tells what that was.
_BOUND_AS_CREATED = ("trino", "databricks")


@dataclass(frozen=True)
class View:
    parsed: Parsed
    binding: Binding
    columns: dict[str, Field]

    @property
    def tables(self) -> list[TableId]:
        return self.binding.read


class Views:
    def __init__(self, catalog: Catalog, functions: Collection[str]) -> None:
        self._catalog = catalog
        self._functions = functions
        self._traced: dict[TableId, View | None] = {}
        self.obstacles: dict[TableId, str] = {}
        """Why each view that could not be traced could not."""

    def trace(self, view: TableId) -> View | None:
        """None where the definition is withheld, or does what a query may not."""
        if view not in self._traced:
            try:
                self._traced[view] = self._read(view)
            except UnknownTable as error:
                missing = str(error).partition(". ")[0].removeprefix("There is no table ").rstrip(".")
                self.obstacles[view] = f"It reads {missing}, which Askrow cannot see."
                self._traced[view] = None
            except (AskrowError, SqlglotError, RecursionError) as error:
                self.obstacles[view] = str(error) if isinstance(error, AskrowError) else "Its SQL cannot be read."
                self._traced[view] = None
        return self._traced[view]

    def lineage(self, columns: Iterable[ColumnId]) -> frozenset[ColumnId] | None:
        """These columns, and all under them that can show in them. None if they cannot all be traced."""
        found: set[ColumnId] = set()
        pending = set(columns)
        while pending:
            found.add(column := pending.pop())
            if column == UNTRACED:
                return None
            if self._catalog.tables[column.table].is_view:
                if (view := self.trace(column.table)) is None:
                    return None
                pending |= view.columns[column.name].shows - found
        return frozenset(found)

    def _read(self, view: TableId) -> View:
        table = self._catalog.tables[view]
        if not table.definition:
            raise BadQuery("The account may not read its definition.")
        query = self._query_of(table.definition).replace("ORDER BY COLUMNS(*)", "ORDER BY ALL")  # DuckDB's wording.
        parsed = read_query(query, self._catalog.spelling, self._functions, from_server=True)
        # PostgreSQL spells a definition for the session that asks. Others look in the view's own schema first.
        binding = bind(parsed, self._catalog, {}, "" if self._catalog.spelling.dialect == "postgres" else view.schema)
        if any(below.id == view for _, below in binding.tables):
            raise BadQuery("It reads a table of its own name, which Askrow cannot see.")
        for node, below in binding.tables:
            if not node.catalog and self._may_mean_another(node, below.id, view):
                raise BadQuery(f"It does not say which {node.name} it reads. Write catalog.schema.table in it.")
        if len(binding.outputs) != len(table.columns):
            raise BadQuery("Its definition gives other columns than it has. Create it again.")
        names = (column.name for column in table.columns)
        return View(parsed, binding, dict(zip(names, binding.outputs, strict=True)))

    def _may_mean_another(self, node: exp.Table, found: TableId, view: TableId) -> bool:
        if self._catalog.spelling.dialect in _BOUND_AS_CREATED:
            return len(self._catalog.namesakes(node.db, node.name)) > 1
        return found.catalog != view.catalog

    def _query_of(self, definition: str) -> str:
        """Some engines give the query alone, and some the whole CREATE VIEW."""
        tokens = self._catalog.spelling.grammar.tokenize(definition)
        if tokens and tokens[0].token_type is TokenType.CREATE:
            return next((definition[token.end + 1 :] for token in tokens if token.token_type is TokenType.ALIAS), "")
        return definition
