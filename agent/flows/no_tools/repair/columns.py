"""Columns that are not where the query looks for them: virtual, put on the wrong table, or one join away."""

from dataclasses import dataclass
from functools import reduce

from sqlglot import exp

from agent.database.database import Database
from agent.database.schema import ForeignKey, Schema, Table, TableId
from agent.flows.no_tools.repair.changes import Changes
from agent.flows.no_tools.repair.virtual import NameColumns, VirtualColumn, virtual_columns
from agent.text.formats import phrase
from agent.text.inflection import singular
from agent.text.words import words

_MAX_PATH_LENGTH = 3
_ANYONES = frozenset(
    {"name", "title", "description", "status", "type", "date", "code", "id", "notes", "phone", "email", "address"}
)


def repair_columns(sql: str, database: Database, schema: Schema, name_columns: NameColumns) -> tuple[str, list[str]]:
    """The query, otherwise as it was written, and what its reader must be told. Raises if it cannot be parsed."""
    changes = Changes(sql, schema.dialect)
    derived = {cte.alias.casefold() for cte in changes.tree.find_all(exp.CTE)}
    for select in list(changes.tree.find_all(exp.Select)):
        _Scope(select, database, schema, name_columns, derived, changes).mend()
    return changes.sql(), changes.notes


@dataclass
class _Source:
    alias: exp.Identifier
    table: Table


class _Scope:
    def __init__(
        self,
        select: exp.Select,
        database: Database,
        schema: Schema,
        name_columns: NameColumns,
        derived: set[str],
        changes: Changes,
    ) -> None:
        self._changes = changes
        self._select, self._database, self._schema, self._name_columns = select, database, schema, name_columns
        read = [clause.this for clause in (select.args.get("from_"), *select.args.get("joins", ())) if clause]
        self._sources = [
            _Source(node.args["alias"].this if node.alias else node.this, table)
            for node in read
            if isinstance(node, exp.Table) and node.name.casefold() not in derived and (table := self._table(node))
        ]
        self._all_known = len(self._sources) == len(read)
        self._written = list(self._sources)
        self._joined: dict[tuple[str, ForeignKey], _Source] = {}

    def mend(self) -> None:
        if not self._sources or not self._all_known:
            return
        columns = [
            column
            for column in self._select.find_all(exp.Column)
            if column.parent_select is self._select and not column.is_star and not self._is_output(column)
        ]
        plain = [(column, self._holders(column.name)) for column in columns if not column.table]
        stars = [item for item in self._select.expressions if isinstance(item, exp.Star)]
        for column in columns:
            self._mend(column)
        if len(self._sources) == len(self._written):
            return
        # The added tables must not change what the query's bare names and stars mean.
        for column, holders in plain:
            if holders and not column.table:
                column.set("table", holders[0].alias.copy())
        for star in stars:
            own = (exp.Column(this=exp.Star(), table=source.alias.copy()) for source in self._written)
            self._changes.replace(star, *own)

    def _mend(self, column: exp.Column) -> None:
        holders = self._holders(column.name)
        named = [source for source in self._written if source.alias.name.casefold() == column.table.casefold()]
        if column.table and not named:
            self._mend_unknown_table(column)
        elif not column.table and holders:
            if len(holders) > 1 and self._joined_on(column.name):
                column.set("table", holders[0].alias.copy())
        elif (named and named[0] in holders) or self._expand(column, named or self._written) or self._is_outer(column):
            return
        elif holders or not self._rename(column, named or self._written):
            self._relocate(column, named or self._written, holders)

    def _rename(self, column: exp.Column, sources: list[_Source]) -> bool:
        """`id` and `name`, bare or after the table's own name, mean its key and what its rows are called."""
        if len(sources) != 1:
            return False
        [source] = sources
        *owner, last = words(column.name) or [""]
        if owner and owner != words(singular(source.table.id.name.lower())):
            return False
        meant = {"id": source.table.primary_key, "name": self._name_columns(source.table.id)}.get(last, ())
        if not meant or (last == "id" and len(meant) > 1):
            return False
        value = reduce(_spaced, [self._column(source, name) for name in meant])
        listed = column.parent is self._select and len(meant) > 1
        self._changes.replace(column, exp.alias_(value, column.name) if listed else value)
        read_as = " and ".join(map(phrase, meant))
        self._changes.notes.append(f"I read “{phrase(column.name)}” as the {read_as} of {_told(source)}.")
        return True

    def _relocate(self, column: exp.Column, starts: list[_Source], holders: list[_Source]) -> None:
        # A product's `description` is not its category's. A filter's value is looked up afterwards, which settles it.
        looked_up = isinstance(column.parent, exp.EQ) and column.parent.expression.is_string
        if column.name.casefold() in _ANYONES and not looked_up:
            return
        # In a join's condition, moving the column to the other side would compare it with itself.
        in_join = isinstance(column.find_ancestor(exp.Join, exp.Select), exp.Join)
        if len(holders) == 1 and not in_join:
            self._move(column, holders[0])
        elif (in_join or not holders) and not self._reach(column, starts) and not in_join:
            self._filter_through_child(column, starts)

    def _filter_through_child(self, column: exp.Column, starts: list[_Source], table_name: str = "") -> None:
        """A filter on a table that points here, as a film's genres do. A subquery keeps each film a single row."""
        test = column.parent
        if not isinstance(test, exp.EQ | exp.In) or test.this is not column:
            return
        around = test.find_ancestor(exp.Where, exp.Not, exp.Case, exp.Select)
        others = [each for each in test.find_all(exp.Column) if each.parent_select is self._select]
        children = [
            (start, table, key)
            for table in self._schema.tables
            if not table.is_view
            and table.column(column.name)
            and table_name.casefold() in ("", table.id.name.casefold())
            for key in table.foreign_keys
            for start in starts
            if key.target == start.table.id and len(key.columns) == 1
        ]
        if len(children) != 1 or len(others) != 1 or not isinstance(around, exp.Where):
            return
        [(start, table, key)] = children
        child = _Source(self._identifier(table.id.name), table)
        column.set("table", child.alias.copy())
        rows = exp.select(self._column(child, key.columns[0])).from_(self._reference(table.id))
        self._changes.nest(test, self._column(start, key.target_columns[0]), rows)
        self._changes.notes.append(
            f"I looked for the {phrase(column.name)} in {_told(child)}, "
            f"and kept the {_told(start)} with any match there."
        )

    def _mend_unknown_table(self, column: exp.Column) -> None:
        if self._is_outer(column):
            return
        same = [source for source in self._written if source.table.id.name.casefold() == column.table.casefold()]
        if len(same) == 1:
            column.set("table", same[0].alias.copy())
            self._mend(column)
        elif not same and not self._reach(column, self._written, table_name=column.table):
            holders = self._holders(column.name)
            is_a_table = any(table.id.name.casefold() == column.table.casefold() for table in self._schema.tables)
            in_join = isinstance(column.find_ancestor(exp.Join, exp.Select), exp.Join)
            if is_a_table:
                self._filter_through_child(column, self._written, column.table)
            elif len(holders) == 1 and not in_join and column.name.casefold() not in _ANYONES:
                self._move(column, holders[0])

    def _move(self, column: exp.Column, holder: _Source) -> None:
        column.set("table", holder.alias.copy())
        self._changes.notes.append(f"I took the {phrase(column.name)} from {_told(holder)}.")

    def _expand(self, column: exp.Column, sources: list[_Source]) -> bool:
        offers: list[tuple[_Source, VirtualColumn]] = [
            (source, virtual)
            for source in sources
            for virtual in virtual_columns(source.table, self._name_columns)
            if virtual.name == column.name.lower()
        ]
        if len(offers) != 1:
            return False
        source, virtual = offers[0]
        target = self._join(source, virtual.key, column, alias=virtual.role)
        parts = [self._column(target, name) for name in virtual.shows]
        name = reduce(_spaced, parts)
        self._changes.replace(column, exp.alias_(name, virtual.name) if column.parent is self._select else name)
        return True

    def _reach(self, column: exp.Column, starts: list[_Source], table_name: str = "") -> bool:
        """Join the one nearest table that has the column. Only keys that lead to a single row are followed."""
        taken = {source.table.id for source in self._written}
        paths: list[tuple[_Source, list[ForeignKey]]] = [(start, []) for start in starts]
        for _ in range(_MAX_PATH_LENGTH):
            paths = [
                (start, [*path, key])
                for start, path in paths
                for key in (self._schema.by_id[path[-1].target] if path else start.table).foreign_keys
                if key.target not in taken and key.target in self._schema.by_id
            ]
            found = [
                (start, path)
                for start, path in paths
                if self._schema.by_id[path[-1].target].column(column.name)
                and table_name.casefold() in ("", path[-1].target.name.casefold())
            ]
            if len(found) == 1:
                source, path = found[0]
                for key in path:
                    source = self._join(source, key, column, alias=key.target.name)
                column.set("table", source.alias.copy())
            if found:
                return True
        return False

    def _join(self, source: _Source, key: ForeignKey, needed_by: exp.Column, alias: str) -> _Source:
        if (source.alias.name, key) in self._joined:
            return self._joined[source.alias.name, key]
        while any(alias.casefold() == other.alias.name.casefold() for other in self._sources):
            alias += "_"
        target = _Source(self._identifier(alias), self._schema.by_id[key.target])
        table = self._reference(key.target)
        if alias != key.target.name:
            table.set("alias", exp.TableAlias(this=target.alias.copy()))
        pairs = zip(key.columns, key.target_columns, strict=True)
        on = exp.and_(*(self._column(source, own).eq(self._column(target, theirs)) for own, theirs in pairs))
        user = needed_by.find_ancestor(exp.Join, exp.Select)
        self._changes.join(
            self._select, exp.Join(this=table, side="LEFT", on=on), user if isinstance(user, exp.Join) else None
        )
        by = " and ".join(map(phrase, key.columns))
        self._changes.notes.append(
            f"I joined {_told(target)} to {_told(source)} by {by}, to find the {phrase(needed_by.name)}."
        )
        self._sources.append(target)
        self._joined[source.alias.name, key] = target
        return target

    def _reference(self, table: TableId) -> exp.Table:
        return exp.to_table(self._database.table_sql(table), dialect=self._schema.dialect)

    def _table(self, node: exp.Table) -> Table | None:
        wanted = ".".join(part.name for part in node.parts).casefold()
        return next((table for table in self._schema.tables if table.id.label.casefold() == wanted), None)

    def _holders(self, name: str) -> list[_Source]:
        return [source for source in self._written if source.table.column(name)]

    def _is_output(self, column: exp.Column) -> bool:
        """Whether it names one of the select's own results, as ORDER BY may."""
        aliases = {item.alias.casefold() for item in self._select.expressions if isinstance(item, exp.Alias)}
        clause = column.find_ancestor(exp.Order, exp.Group, exp.Having, exp.Where, exp.Select)
        if isinstance(clause, exp.Where) and (self._holders(column.name) or self._is_virtual(column.name)):
            return False
        return not column.table and column.name.casefold() in aliases and clause is not self._select

    def _is_virtual(self, name: str) -> bool:
        offered = (each for source in self._written for each in virtual_columns(source.table, self._name_columns))
        return any(each.name == name.lower() for each in offered)

    def _is_outer(self, column: exp.Column) -> bool:
        """Whether it may belong to an enclosing query."""
        outer = self._select.parent_select
        if outer is None:
            return False
        around = [node for node in outer.root().find_all(exp.Table) if node.parent_select is not self._select]
        if column.table:
            return any(node.alias_or_name.casefold() == column.table.casefold() for node in around)
        return any((table := self._table(node)) is None or table.column(column.name) for node in around)

    def _joined_on(self, name: str) -> bool:
        """Whether inner joins make the columns of this name equal, so that any of them will do."""
        equalities = [
            equality
            for join in self._select.args.get("joins", ())
            if not join.side
            for equality in join.find_all(exp.EQ)
            if equality.left.name.casefold() == equality.right.name.casefold() == name.casefold()
        ]
        return len(equalities) >= len(self._holders(name)) - 1

    def _identifier(self, name: str) -> exp.Identifier:
        return exp.to_identifier(name, quoted=self._database.quote(name) != name)

    def _column(self, source: _Source, name: str) -> exp.Expr:
        return exp.Column(this=self._identifier(name), table=source.alias.copy())


def _told(source: _Source) -> str:
    return phrase(source.table.id.name)


def _spaced(left: exp.Expr, right: exp.Expr) -> exp.Expr:
    return exp.DPipe(this=exp.DPipe(this=left, expression=exp.Literal.string(" ")), expression=right)
