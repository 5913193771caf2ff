"""Keeps `GROUP BY id` working on PostgreSQL when a subquery stands in for the table.

There the key of a table, but not of a subquery, stands for all its columns. So the others are listed too, which makes
the same groups.
"""

from collections.abc import Iterator

from sqlglot import exp

from agent.database.guard.scope import Binding, Field
from agent.database.schema import Table
from agent.database.spelling import Spelling
from agent.sql.splice import Edit, replacing

_NOT_COMPARABLE = ("", "JSON", "XML")


def widened_groups(node: exp.Table, table: Table, binding: Binding, spelling: Spelling) -> Iterator[Edit]:
    select = node.find_ancestor(exp.Select)
    group = select.args.get("group") if select else None
    if not select or not group or not table.primary_key or node.alias_column_names:
        return
    owner = spelling.read(node.args["alias"].this) if node.alias else table.id.name

    def own(field: Field | None) -> str:
        """The column of this use of the table that a field is, if any."""
        origin = field.origin if field and field.owner == owner else None
        return origin.name if origin and origin.table == table.id else ""

    columns = {id(column): field for column, field in binding.columns}
    stars = {id(star): fields for star, fields in binding.stars}
    outputs = [
        field for output in select.expressions for field in stars.get(id(output), [columns.get(id(output.unalias()))])
    ]
    keys: dict[str, exp.Expr] = {}
    for term in group.expressions:
        field = columns.get(id(term))
        if term.is_int and 0 < (position := int(term.to_py())) <= len(outputs):
            field = outputs[position - 1]
        elif field and not field.owner:
            named = (output for output in select.expressions if output.alias.casefold() == term.name.casefold())
            field = next((columns.get(id(output.unalias())) for output in named), None)
        keys[own(field)] = term
    if not keys.keys() >= set(table.primary_key) or not (place := replacing(keys[table.primary_key[0]], "")):
        return
    used = {own(field) for field in (*outputs, *(columns.get(id(column)) for column in select.find_all(exp.Column)))}
    added = (one.name for one in table.columns if one.name in used - keys.keys() and one.type not in _NOT_COMPARABLE)
    yield Edit(place.end, place.end, "".join(f", {spelling.quote(owner)}.{spelling.quote(name)}" for name in added))
