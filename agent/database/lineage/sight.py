"""What one role may be told of the lineage around one table.

A table that is only outside `allow` may be named. What a role hides, what `deny` lists and what looks like a secret may
not, and nor may the names that such a column has further up.
"""

import re
from collections.abc import Iterable, Iterator

from sqlglot import exp

from agent.core.caching import cached_property
from agent.core.graphs import breadth_first
from agent.database.catalog import Catalog
from agent.database.guard.policy import Policy
from agent.database.lineage.graph import Graph
from agent.database.schema import Column, ColumnId, Table, TableId
from agent.database.secret_columns import is_secret


class Sight:
    def __init__(self, graph: Graph, policy: Policy, rules: Iterable[str], subject: TableId) -> None:
        """`rules` are the texts of `hide` and `deny`."""
        self._graph, self._policy, self._rules, self._subject = graph, policy, tuple(rules), subject

    def reads(self, table: TableId) -> bool:
        return table in self._policy.schema.by_id

    def names(self, table: TableId) -> bool:
        return table not in self._withheld_tables

    def names_column(self, column: ColumnId) -> bool:
        return (
            self.names(column.table)
            and column not in self._withheld_columns
            and not self._ruled_out(column.table, [column.name])
        )

    def tells(self, text: str) -> bool:
        return not (self._forbidden and self._forbidden.search(text))

    def shown(self, table: TableId, sql: exp.Expr, reads: Iterable[TableId]) -> exp.Expr | None:
        """The SQL that builds the table, or a part of it. None if it mentions what may not be named."""
        tables, names = [table, *reads], [one.name for one in sql.find_all(exp.Identifier)]
        if any(not self.names(one) or self._ruled_out(one, names) for one in tables):
            return None
        if not self.tells("\n".join((*names, sql.sql(comments=False)))):
            return None
        sql = sql.copy()
        if not self._related.isdisjoint(self._policy.narrowed):
            # It may single out rows that the role's filters keep back.
            for literal in sql.find_all(exp.Literal, exp.RawString, exp.National, exp.ByteString):
                if not literal.is_number or literal.find_ancestor(exp.Predicate, exp.Values):
                    literal.replace(exp.Literal.string("…"))
        return sql

    def _reads_column(self, column: ColumnId) -> bool:
        table = self._policy.schema.by_id.get(column.table)
        return bool(table and table.column(column.name))

    def _ruled_out(self, table: TableId, names: Iterable[str]) -> bool:
        """For a table that was not read from the database, which the policy knows nothing of."""
        if table in self._graph.catalog.tables:
            return False
        columns = tuple(Column(name, "", "text") for name in names)
        return any(map(is_secret, columns)) or bool(self._named_among([Table(table, columns)]))

    def _named_among(self, tables: Iterable[Table]) -> set[TableId | ColumnId]:
        real = self._graph.catalog
        catalog = Catalog(tables, real.spelling, real.default_schema, real.own_names, real.default_catalog)
        return {target for rule in self._rules for target in catalog.named(rule)}

    @cached_property
    def _withheld_tables(self) -> set[TableId]:
        unread = (Table(one, ()) for one in self._graph.tables if one not in self._graph.catalog.tables)
        return {one for one in (*self._policy.withheld, *self._named_among(unread)) if isinstance(one, TableId)}

    @cached_property
    def _related(self) -> set[TableId]:
        """The subject, what it is built from, and the restricted tables that are built from any of those."""
        above = set(breadth_first(self._subject, self._graph.parents))
        restricted = {one.table for one in self._policy.withheld if isinstance(one, ColumnId)} | {
            *self._policy.narrowed
        }
        return above | {one for one in restricted if not above.isdisjoint(breadth_first(one, self._graph.parents))}

    @cached_property
    def _withheld_columns(self) -> set[ColumnId]:
        found = [one for one in self._policy.withheld if isinstance(one, ColumnId) and one.table in self._related]
        for column in found:
            made = self._graph.derivation(column)
            if made and (len(made.sources) == 1 or not made.steps):
                found += [one for one in made.sources if one not in found and not self._reads_column(one)]
        return set(found)

    @cached_property
    def _forbidden(self) -> re.Pattern[str] | None:
        names = sorted(set(self._forbidden_names()))
        return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)", re.IGNORECASE) if names else None

    def _forbidden_names(self) -> Iterator[str]:
        yield from (column.name for column in self._withheld_columns)
        shared = {table.name.casefold() for table in self._graph.tables if self.names(table)}
        for table in self._withheld_tables:
            if table.name.casefold() not in shared:
                yield table.name
            elif table.schema:
                yield table.label
