"""Writes what the binder found into a query's tree, so that nothing else needs to resolve a name."""

from collections.abc import Callable, Set

from sqlglot import exp

from agent.database.checked import SHOWS, SOURCE
from agent.database.guard.scope import Binding, Field
from agent.database.schema import ColumnId
from agent.database.spelling import Spelling
from agent.sql.scopes import Reference, record


def annotate(binding: Binding, spelling: Spelling, shown: Callable[[Field], Set[ColumnId]]) -> None:
    """Also qualifies columns and expands stars."""

    def identifier(name: str) -> exp.Identifier:
        return exp.Identifier(this=name, quoted=spelling.quote(name) != name)

    def describe(column: exp.Column, field: Field) -> exp.Column:
        column.meta[SOURCE], column.meta[SHOWS] = field.origin, None if field.origin else shown(field)
        record(column, Reference(field.relation, field.output))
        if field.name:
            column.this.set("this", field.name)
        if field.owner and not column.table:
            column.set("table", identifier(field.owner))
        return column

    for column, field in binding.columns:
        test = column.find_ancestor(exp.In, exp.Select)
        # PIVOT's IN is no condition: repaired like one, it would rename the result's columns.
        describe(column, Field(shows=field.shows) if test and isinstance(test.parent, exp.Pivot) else field)
    for node, table in binding.tables:
        if id(node) not in binding.wildcards:
            node.meta[SOURCE] = table.id
            node.this.set("this", table.id.name)
    for column in binding.texts:
        text = exp.Literal.string(column.name)
        text.meta.update(column.this.meta)
        column.replace(text)
    for star, fields in binding.stars:
        written = (binding.rewritten.get(id(field)) for field in fields)
        plain = (describe(exp.Column(this=identifier(field.name)), field) for field in fields)
        select, at = star.parent, star.index or 0
        assert select is not None
        expanded = [own or column for own, column in zip(written, plain, strict=True)]
        select.set("expressions", [*select.expressions[:at], *expanded, *select.expressions[at + 1 :]])
