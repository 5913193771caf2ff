"""ClickHouse's aliases, which can be given anywhere, hold in a whole SELECT, and come before columns."""

from collections.abc import Callable
from dataclasses import replace

from sqlglot import exp

from agent.core.errors import BadQuery
from agent.database.guard.scope import Field, Formula, Scope, blend
from agent.sql.nodes import own_columns, own_nodes
from agent.sql.scopes import Output


class Aliases:
    def __init__(self, value: Callable[[exp.Expr, Scope], Field]) -> None:
        self._value = value
        self._by_node: dict[int, Formula] = {}
        self._open: list[Formula] = []

    def declare(self, select: exp.Select, scope: Scope) -> None:
        for node in own_nodes(select):
            if isinstance(node, exp.Subquery) and node.alias and node.arg_key != "this":
                raise BadQuery("Give that subquery its name in WITH: WITH (SELECT …) AS name.")
            if isinstance(node, exp.Alias) and not isinstance(node.parent, exp.Join):
                is_placed = node.parent is select and not any(one.is_star for one in select.selects[: node.index])
                output = Output(select, node.index or 0) if is_placed else None
                self._by_node[id(node)] = formula = Formula(node.alias, node.this, scope, output)
                scope.formulas.append(formula)

    def declared_by(self, node: exp.Expr) -> Field | None:
        formula = self._by_node.get(id(node))
        return self.field(formula, Scope()) if formula else None

    def named(self, column: exp.Column, scope: Scope) -> Field | None:
        """What the alias that starts a name stands for. Within its own definition, the name is a column's."""
        name, found = column.parts[0].name, list[Field]()
        is_hidden = False
        for level in scope.outwards():
            for formula in (one for one in level.formulas if one.name == name and one not in self._open[-1:]):
                # Those of WITH are copied into subqueries, where some versions put them before the columns.
                if not is_hidden or formula.home is None:
                    found.append(self.field(formula, scope, column.parent_select))
            is_hidden |= bool(found) or any(one.name == name for one in level.columns)
        return (found[0] if len(found) == 1 else blend(name, found)) if found else None

    def field(self, formula: Formula, scope: Scope, select: exp.Expr | None = None) -> Field:
        if formula in self._open:
            raise BadQuery(f"The alias {formula.name} is defined by way of itself. Give it a name that no column has.")
        if formula.field is None:
            self._open.append(formula)
            found = self._value(formula.node, formula.home or scope)
            formula.field = replace(found, name=formula.name, owner="", relation=None, output=formula.output)
            formula.used_in = select
            self._open.pop()
        elif formula.home is None and select and select is not formula.used_in and own_columns(formula.node):
            raise BadQuery(f"{formula.name} reads columns, so only one SELECT can use it. Write it out in the others.")
        return formula.field
