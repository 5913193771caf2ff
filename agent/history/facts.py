"""What one past query shows: the tables and columns that it reads, and its joins, conditions and figures."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import exp

from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.schema import ColumnId, TableId
from agent.history.anonymous import DATE
from agent.history.statements import BLANK
from agent.sql.nodes import conjuncts, is_aggregate, own_columns, own_nodes
from agent.sql.scopes import SelectScope, reference


class Link(NamedTuple):
    """Two tables, and the pairs of their columns that a query holds equal. The lesser table comes first."""

    left: TableId
    right: TableId
    columns: tuple[tuple[str, str], ...]


class Condition(NamedTuple):
    """One that reads a single table."""

    table: TableId
    sql: str
    meaning: str
    """The same for `NOT is_test` and `is_test = false`."""
    columns: tuple[str, ...]
    picks: bool = False
    """It names the values to keep, as `kind = 'new'` does."""
    flag: str = ""
    """A column of true and false, where the query compares it with a value that is unknown."""


class Figure(NamedTuple):
    table: TableId
    sql: str
    name: str
    conditions: tuple[Condition, ...]
    """All but those on time."""
    joined: tuple[TableId, ...]
    times: tuple[str, ...]
    """The table's columns of dates that the query reads."""


@dataclass(frozen=True)
class Facts:
    tables: frozenset[TableId]
    columns: frozenset[ColumnId]
    links: frozenset[Link]
    conditions: frozenset[Condition]
    figures: frozenset[Figure]
    instructive: bool
    """It does more than list a table's rows or count them."""


def facts_of(query: CheckedQuery, database: Database) -> Facts:
    reader = _Reader(query, database)
    links = frozenset(link for scope in query.scopes for link in reader.links(scope))
    conditions = (reader.condition(node) for scope in query.scopes for node in _required(scope))
    known = frozenset(filter(None, conditions))
    # The columns that a star stands for have no place in the text.
    named = (node for node in query.tree.find_all(exp.Column) if "start" in node.this.meta)
    computes = any(is_aggregate(node) and node.find(exp.Column) for node in query.tree.find_all(exp.Func))
    return Facts(
        tables=frozenset(query.tables),
        columns=frozenset(filter(None, map(query.source, named))),
        links=links,
        conditions=known,
        figures=frozenset(figure for scope in query.scopes for figure in reader.figures(scope)),
        instructive=bool(links or computes or any(not one.flag for one in known) or query.tree.find(exp.Group)),
    )


def _required(scope: SelectScope) -> list[exp.Expr]:
    """The conditions that every row of a SELECT meets."""
    inner = (join.args.get("on") for join in scope.select.args.get("joins", ()) if not join.side)
    return [node for clause in (scope.select.args.get("where"), *inner) for node in conjuncts(clause)]


class _Reader:
    def __init__(self, query: CheckedQuery, database: Database) -> None:
        self._query, self._schema, self._quote = query, database.schema(query.rights), database.quote

    def links(self, scope: SelectScope) -> Iterator[Link]:
        pairs: dict[frozenset[int], set[tuple[ColumnId, ColumnId]]] = defaultdict(set)
        partial: set[frozenset[int]] = set()
        clauses = (
            scope.select.args.get("where"),
            *(join.args.get("on") for join in scope.select.args.get("joins", ())),
        )
        for node in (node for clause in clauses for node in conjuncts(clause)):
            if ends := self._joined(node):
                relations = frozenset(id(reference(side).relation) for side in (node.this, node.expression))
                pairs[relations].add(ends)
            else:
                partial.add(frozenset(id(reference(column).relation) for column in own_columns(node)))
        for _, name, left, right in scope.shared:
            ours, theirs = (self._stored(one.node, name) for one in (left, right))
            if ours and theirs:
                pairs[frozenset((id(left), id(right)))].add((min(ours, theirs), max(ours, theirs)))
        # Where a join also has a range or an expression, its equal columns alone would be a wrong join.
        for equal in (equal for relations, equal in pairs.items() if relations not in partial):
            tables = {(one.table, other.table) for one, other in equal}
            if len(tables) == 1 and any(one != other for one, other in equal):
                yield Link(*tables.pop(), tuple(sorted((one.name, other.name) for one, other in equal)))

    def _joined(self, node: exp.Expr) -> tuple[ColumnId, ColumnId] | None:
        if not isinstance(node, exp.EQ) or reference(node.this).relation is reference(node.expression).relation:
            return None
        one, other = (self._source(side) for side in (node.this, node.expression))
        return (min(one, other), max(one, other)) if one and other else None

    def _source(self, node: exp.Expr) -> ColumnId | None:
        return self._query.source(node) if isinstance(node, exp.Column) else None

    def _stored(self, node: exp.Expr, name: str) -> ColumnId | None:
        table = self._query.table(node)
        column = self._schema.by_id[table].column(name) if table else None
        return ColumnId(table, column.name) if table and column else None

    def _sources(self, node: exp.Expr) -> list[ColumnId | None]:
        return list(map(self._source, node.find_all(exp.Column)))

    def _kind(self, column: ColumnId | None) -> str:
        table = self._schema.by_id.get(column.table) if column else None
        found = table.column(column.name) if table and column else None
        return found.kind if found else ""

    def _is_about_time(self, node: exp.Expr) -> bool:
        """`deleted_at IS NULL` is not."""
        dated = any(self._kind(one) in ("date", "timestamp") for one in self._sources(node))
        dated |= any(DATE.fullmatch(literal.name) for literal in node.find_all(exp.Literal))
        return dated and not isinstance(node.this if isinstance(node, exp.Not) else node, exp.Is)

    def _on_one_table(self, node: exp.Expr) -> tuple[TableId, exp.Expr] | None:
        """The table, and a copy of the expression that needs nothing but that table."""
        sources = self._sources(node)
        relations = {id(reference(column).relation) for column in node.find_all(exp.Column)}
        tables = {one.table if one else None for one in sources}
        if len(tables) != 1 or len(relations) != 1 or not (table := tables.pop()) or node.find(exp.Query, exp.Window):
            return None
        plain = node.copy()
        for column, source in zip(list(plain.find_all(exp.Column)), filter(None, sources), strict=True):
            quoted = self._quote(source.name) != source.name
            column.args.clear()
            column.set("this", exp.to_identifier(source.name, quoted=quoted))
        return table, plain

    def condition(self, node: exp.Expr) -> Condition | None:
        found = None if self._is_about_time(node) else self._on_one_table(node)
        if not found:
            return None
        table, plain = found
        sql, flag = plain.sql(self._query.dialect), _flag(plain)
        columns = tuple(sorted({column.name for column in plain.find_all(exp.Column)}))
        if flag and self._kind(ColumnId(table, flag[0].name)) == "boolean" and flag[1] is None:
            return Condition(table, sql, sql, columns, flag=flag[0].sql(self._query.dialect))
        if BLANK in sql:
            return None
        meaning = f"{flag[0].sql(self._query.dialect)} {flag[1]}" if flag else sql
        picks = (
            not flag
            and isinstance(plain, exp.EQ | exp.In | exp.Like | exp.ILike | exp.Or)
            and not plain.args.get("negate")
        )
        return Condition(table, f"({sql})" if isinstance(plain, exp.Or) else sql, meaning, columns, picks)

    def figures(self, scope: SelectScope) -> Iterator[Figure]:
        tables = [self._query.table(relation.node) for relation in scope.relations]
        tests = [node for node in _required(scope) if not self._joined(node) and not self._is_about_time(node)]
        conditions = set(map(self.condition, tests))
        if None in tables or None in conditions or scope.select.args.get("having"):
            return
        for selected in scope.select.selects:
            node = selected.unalias()
            counts_rows = isinstance(node, exp.Count) and isinstance(node.this, exp.Star)
            found = (tables[0], node) if counts_rows and tables else self._on_one_table(node)
            if not found or not found[0] or not _is_a_figure(node):
                continue
            table, sql = found[0], found[1].sql(self._query.dialect)
            read = filter(None, self._sources(scope.select))
            times = {one.name for one in read if one.table == table and self._kind(one) in ("date", "timestamp")}
            joined = sorted(one for one in tables if one and one != table)
            if BLANK not in sql and len(joined) == len(tables) - 1:
                kept = tuple(sorted(filter(None, conditions)))
                yield Figure(table, sql, selected.alias, kept, tuple(joined), tuple(sorted(times)))


def _is_a_figure(node: exp.Expr) -> bool:
    """It has sums, counts or averages, and no column outside them."""
    outside = node.dfs(prune=is_aggregate)
    adds_up = any(isinstance(part, exp.Sum | exp.Count | exp.Avg) for part in own_nodes(node))
    return adds_up and not any(isinstance(part, exp.Column) for part in outside)


def _flag(node: exp.Expr) -> tuple[exp.Column, bool | None] | None:
    """The column that a condition takes for true or false, and which. None stands for a value that is unknown."""
    node = node.unnest()
    if isinstance(node, exp.Column):
        return node, True
    if isinstance(node, exp.Coalesce):
        return _flag(node.this)
    inner = _flag(node.this) if isinstance(node, exp.Not | exp.EQ | exp.NEQ | exp.Is) else None
    if inner is None or inner[1] is None:
        return inner
    negated = isinstance(node, exp.Not | exp.NEQ) != bool(node.args.get("negate"))
    if isinstance(node, exp.Not):
        return inner[0], not inner[1]
    value = {"true": True, "1": True, "false": False, "0": False, BLANK: None}.get(node.expression.sql().lower(), "")
    if isinstance(value, str):
        return None
    return inner[0], None if value is None else (value == inner[1]) != negated
