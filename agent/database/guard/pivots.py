"""The columns that PIVOT and UNPIVOT make of a table's."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

from sqlglot import exp

from agent.core.errors import BadQuery
from agent.database.guard.scope import Binding, Field, blend
from agent.database.guard.shapes import PLAIN
from agent.database.spelling import Spelling

_VALUES_ARE_NAMES = ("tsql", "duckdb")
_KEEPS_QUOTES = ("snowflake", "oracle")
_VALUES_BEFORE_NAME = ("bigquery", "tsql")


class Pivoting:
    def __init__(self, value: Callable[[exp.Expr], Field], spelling: Spelling, binding: Binding) -> None:
        """`value` resolves an expression among the columns that are pivoted."""
        self._value, self._spelling, self._binding = value, spelling, binding
        self._dialect = spelling.dialect
        self.names: list[exp.Column] = []
        """What the parser takes for columns, and the server for names to give."""

    def columns(self, pivot: exp.Pivot, source: list[Field]) -> list[Field]:
        if any(one.spreads for one in source):
            raise BadQuery("List the columns to pivot in a subquery first.")
        start = len(self._binding.columns)
        made = self._unpivoted(pivot) if pivot.unpivot else self._pivoted(pivot)
        used = {field.name for _, field in self._binding.columns[start:]}
        if "" in used:
            raise BadQuery("A pivot takes whole columns. Select the fields that it needs in a subquery first.")
        kept = [one for one in source if one.name not in used]
        if group := pivot.args.get("group"):
            kept = [self._value(key) for key in group.expressions]
        for one in made if pivot.unpivot else kept:
            self._binding.steering |= one.needs
        return [*kept, *made]

    def _pivoted(self, pivot: exp.Pivot) -> list[Field]:
        tested, labels = [], []
        for test in pivot.fields:
            tested.append(self._value(test.this))
            labels.append([self._label(value) for value in test.expressions])
            self._binding.headings += ((value.unalias(), tested[-1]) for value in test.expressions)
        default = [self._value(node) for node in filter(None, [pivot.args.get("default_on_null")])]
        figures = [(node, blend("", [self._value(node.unalias()), *default])) for node in pivot.expressions]
        needs = blend("", tested).needs
        return [
            Field(self._name("_".join(label), node, len(figures)), None, figure.shows, figure.needs | needs)
            for label in product(*labels)
            for node, figure in figures
        ]

    def _label(self, node: exp.Expr) -> str:
        value = node.unalias()
        if isinstance(value, exp.Column) and self._dialect in _VALUES_ARE_NAMES:
            self.names.append(value)
        elif value.find(exp.Column):
            raise BadQuery("The values after PIVOT … IN must be constants. Write text in single quotes.")
        if alias := node.args.get("alias"):
            return self._spelling.read(alias)
        parts = value.expressions if isinstance(value, exp.Tuple) else [value]
        is_bare = self._dialect not in _KEEPS_QUOTES
        label = "_".join(
            part.name if isinstance(part, exp.Column) or (part.is_string and is_bare) else part.sql(self._dialect)
            for part in parts
        )
        return label.lower() if self._dialect == "redshift" else label

    def _name(self, label: str, figure: exp.Expr, figures: int) -> str:
        alias = self._spelling.read(figure.args["alias"]) if isinstance(figure, exp.Alias) else ""
        if self._dialect == "bigquery":
            return f"{alias}_{label}" if alias or label[:1].isdigit() else label
        if figures == 1 and (not alias or self._dialect in ("databricks", "spark")):
            return label
        return f"{label}_{alias or figure.sql(self._dialect, normalize_functions='lower')}"

    def _unpivoted(self, pivot: exp.Pivot) -> list[Field]:
        [test], [target] = pivot.fields, pivot.expressions
        rows = [[self._value(part) for part in _parts(one.unalias())] for one in test.expressions]
        if {len(row) for row in rows} != {len(_parts(target))}:
            raise BadQuery("Each entry after UNPIVOT … IN needs one column for each value that it gives.")
        values = [
            replace(blend(self._declared(name), column), origin=None)
            for name, column in zip(_parts(target), zip(*rows, strict=True), strict=True)
        ]
        names = [Field(self._declared(name), shape=PLAIN) for name in _parts(test.this)]
        return [*values, *names] if self._dialect in _VALUES_BEFORE_NAME else [*names, *values]

    def _declared(self, name: exp.Expr) -> str:
        if isinstance(name, exp.Column):
            self.names.append(name)
            name = name.this
        return self._spelling.read(name)


def _parts(node: exp.Expr) -> list[exp.Expr]:
    return node.expressions if isinstance(node, exp.Tuple) else [node.unnest()]
