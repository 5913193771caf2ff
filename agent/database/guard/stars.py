"""What EXCEPT, REPLACE, RENAME and ILIKE make of the columns of a star. Masking goes by their places."""

import re
from collections.abc import Callable
from dataclasses import replace

from sqlglot import exp

from agent.core.errors import BadQuery
from agent.database.guard.lookup import Lookup
from agent.database.guard.scope import Binding, Field, Scope, UnknownName, widened
from agent.database.spelling import Spelling
from agent.sql.scopes import Output


class StarChanges:
    def __init__(
        self,
        lookup: Lookup,
        spelling: Spelling,
        binding: Binding,
        value: Callable[[exp.Expr, Scope], Field],
        projection: Callable[[exp.Expr, Scope, Output], Field],
    ) -> None:
        self._lookup, self._spelling, self._binding = lookup, spelling, binding
        self._value, self._projection = value, projection

    def applied(self, star: exp.Expr, fields: list[Field], scope: Scope) -> list[Field]:
        if pattern := star.args.get("ilike"):
            like = "".join({"%": ".*", "_": "."}.get(letter, re.escape(letter)) for letter in pattern.name)
            fields = [one for one in fields if re.fullmatch(like, one.name, re.IGNORECASE)]
        among = Scope(sources=scope.sources, columns=fields)
        for column in star.args.get("except_") or ():
            left_out = self._named(column, among)
            fields = [one for one in fields if not any(one is other for other in left_out)]
        # Each change names a column as it was before any of them.
        changed = list(fields)
        for change in (*(star.args.get("replace") or ()), *(star.args.get("rename") or ())):
            at = self._place(change, fields, scope)
            new = self._projection(change, scope, Output(change, 0))
            if changed[at] is not fields[at]:
                new = replace(widened(new, [changed[at]]), origin=None)
            self._binding.rewritten[id(new)] = change
            changed[at] = new
        return changed

    def _named(self, column: exp.Expr, among: Scope) -> list[Field]:
        """The columns that an entry of EXCEPT leaves out. A bare name means all that have it, and no alias or row."""
        if not isinstance(column, exp.Column | exp.Dot):
            raise BadQuery("After * EXCEPT, list the columns by their names.")
        is_bare = isinstance(column, exp.Column) and not column.table
        if not (found := self._lookup.matching(column.this, among.columns) if is_bare else []):
            value = self._value(column, among)
            return [one for one in among.columns if one.name == value.name != "" and one.relation is value.relation]
        self._lookup.respell(column.this, found[0].name)
        self._binding.seen.add(id(column))
        assert isinstance(column, exp.Column)
        self._binding.columns.append((column, found[0]))
        if self._spelling.dialect == "duckdb":  # It gives other names to a subquery's later namesakes.
            return list({id(one.relation): one for one in reversed(found)}.values())
        return found

    def _place(self, change: exp.Expr, fields: list[Field], scope: Scope) -> int:
        if not isinstance(change, exp.Alias):
            raise BadQuery("After REPLACE or RENAME, write each change as something AS name.")
        old = change.args["alias"] if change.arg_key == "replace" else change.this
        name = old.this if isinstance(old, exp.Column) else old
        if not (found := self._lookup.matching(name, fields)):
            self._lookup.refuse_hidden(old, scope.sources)
            raise UnknownName(f"* has no column {old.name} to change. If it is a struct's field, list the fields.")
        if found[1:]:
            raise BadQuery(f"* has several columns called {old.name}. Put one table's name before it, as in t.*.")
        self._lookup.respell(name, found[0].name)
        return next(at for at, one in enumerate(fields) if one is found[0])
