"""How tables are built from one another: by dbt, by settings and by views' definitions. It knows nothing of rights."""

import re
from contextlib import suppress
from functools import cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from agent.database.catalog import Catalog
from agent.database.dbt.manifest import Node
from agent.database.dbt.project import Project
from agent.database.dbt.references import References
from agent.database.lineage.columns import Derivation, derive
from agent.database.schema import ColumnId, TableId
from agent.sql.tables import stored_tables

_MAX_SQL_CHARACTERS = 200_000
_JINJA_CALL = re.compile(r"\{\{-?\s*((?:ref|source)\s*\([^()]*\))\s*-?\}\}")
_JINJA_WITHOUT_OUTPUT = re.compile(r"\{#.*?#\}|\{\{-?\s*config\s*\(.*?\)\s*-?\}\}", re.DOTALL)


class Graph:
    """A node that is no table of the catalog, such as a source in another database, has a `TableId` all the same."""

    def __init__(self, database: str, catalog: Catalog, project: Project) -> None:
        self.catalog, self.project = catalog, project
        self._database = database
        self._tables = {
            node.id: project.table(node.id) or self._unread(node.schema_name, node.relation)
            for node in project.nodes.values()
        }
        self._nodes = {table: project.node(table) or project.nodes[key] for key, table in self._tables.items()}
        self.queries = cache(self._queries)
        self.parents = cache(self._parents)
        self.derivation = cache(self._derivation)

    @property
    def tables(self) -> list[TableId]:
        return list(dict.fromkeys((*self.catalog.tables, *self._nodes)))

    def node(self, table: TableId) -> Node | None:
        return self._nodes.get(table)

    def table(self, node: str) -> TableId:
        return self._tables[node]

    def texts(self, table: TableId) -> list[str]:
        """Its SQL from each place that has some, the best first."""
        node, stored = self.node(table), self.catalog.tables.get(table)
        found = (node and node.compiled_sql, stored and stored.definition, node and node.template)
        return [text for text in found if text]

    def children(self, table: TableId) -> list[TableId]:
        node, name = self.node(table), table.name.casefold()
        found = [self._tables[child] for child in self.project.children(node.id)] if node else []
        loose = (one for one in self.tables if not ((other := self.node(one)) and other.parents))
        likely = (one for one in loose if any(name in text.casefold() for text in self.texts(one)))
        return list(dict.fromkeys((*found, *(one for one in likely if table in self.parents(one)))))

    def reads(self, table: TableId, query: exp.Expr) -> list[TableId]:
        return list(dict.fromkeys(self._meant(table, one) for one in stored_tables(query)))

    def _queries(self, table: TableId) -> list[exp.Query]:
        """Those of its `texts` that can be parsed."""
        found = []
        for text in self.texts(table):
            sql = self._rendered(table, text) if len(text) < _MAX_SQL_CHARACTERS else ""
            with suppress(SqlglotError, RecursionError):
                tree = sqlglot.parse_one(sql, dialect=self.catalog.spelling.dialect)
                query = tree.expression if isinstance(tree, exp.Create) else tree
                if isinstance(query, exp.Query):
                    stored_tables(query)  # Raises where its scopes make no sense.
                    found.append(query)
        return found

    def _rendered(self, table: TableId, text: str) -> str:
        """A template whose only Jinja is `ref`, `source` and `config` needs no dbt. Any other gives nothing."""
        node = self.node(table)
        if not node or text != node.template or text == node.compiled_sql:
            return text
        references = References(self.project.nodes[parent] for parent in node.parents)

        def named(call: re.Match[str]) -> str:
            parent = references.find(call[1])
            return self.catalog.sql(self._tables[parent], in_full=True) if parent else call[0]

        sql = _JINJA_CALL.sub(named, _JINJA_WITHOUT_OUTPUT.sub("", text))
        return "" if "{{" in sql or "{%" in sql else sql

    def _parents(self, table: TableId) -> list[TableId]:
        node = self.node(table)
        found = [self._tables[parent] for parent in node.parents] if node else []
        found = found or [one for query in self.queries(table)[:1] for one in self.reads(table, query)]
        return [one for one in dict.fromkeys(found) if one != table]

    def _meant(self, reader: TableId, written: exp.Table) -> TableId:
        """Compiled SQL names the schemas that dbt was run in, which need not be the database's."""
        node, name, schema = self.node(reader), written.name.casefold(), written.db.casefold()
        for parent in self.project.upstream(node.id) if node else ():
            elsewhere = written.catalog and parent.database and written.catalog.casefold() != parent.database.casefold()
            if (parent.relation.casefold(), parent.schema_name.casefold()) == (name, schema) and not elsewhere:
                return self._tables[parent.id]
        beside = [] if schema or self.catalog.spelling.dialect == "postgres" else self.catalog.find(reader.schema, name)
        found = beside or self.catalog.find(
            written.db, written.name, catalog=self.catalog.if_read(written.catalog or reader.catalog)
        )
        return found[0].id if len(found) == 1 else self._unread(written.db, written.name)

    def _unread(self, schema: str, name: str) -> TableId:
        return TableId(self._database, schema, name)

    def _derivation(self, column: ColumnId) -> Derivation | None:
        for query in self.queries(column.table):
            found = derive(
                query,
                column.name,
                self.catalog.spelling.dialect,
                lambda written: self._meant(column.table, written),
                self._columns,
            )
            if found:
                return found
        return None

    def _columns(self, table: TableId) -> list[str] | None:
        if stored := self.catalog.tables.get(table):
            return [column.name for column in stored.columns]
        return next((query.named_selects for query in self.queries(table) if not query.is_star), None)
