"""A SELECT over one subquery as a single SELECT, so that the tables under it can be sliced."""

from sqlglot import exp

from agent.metrics.figure import aggregates_in
from agent.sql.nodes import own_columns

_PLAIN = ("expressions", "from_", "where", "with_")
_ATOMS = (exp.Column, exp.Literal, exp.Func, exp.Paren, exp.Filter)


def flattened(select: exp.Select) -> exp.Select:
    """Its columns must be qualified. It comes back as it is where merging could change its meaning."""
    while (merged := _merged(select)) is not None:
        select = merged
    return select


def _merged(outer: exp.Select) -> exp.Select | None:
    """`SELECT a / b FROM (SELECT sum(x) AS a, sum(y) AS b FROM t)` is `SELECT sum(x) / sum(y) FROM t`."""
    source = outer.args["from_"].this if outer.args.get("from_") else None
    if source is None or any(part for key, part in outer.args.items() if key not in _PLAIN):
        return None
    uses = [table for table in outer.find_all(exp.Table) if table.name == source.name and not table.db]
    cte = next((each for each in outer.ctes if uses == [source] and each.alias == source.name), None)
    inner, where = (cte or source).this, outer.args.get("where")
    if not isinstance(inner, exp.Select) or source.alias_column_names or (cte and cte.alias_column_names):
        return None
    if any(part for key, part in inner.args.items() if key not in (*_PLAIN, "joins")) or (inner.ctes and outer.ctes):
        return None
    clauses = [*outer.selects, *filter(None, [where])]
    if any(each.find(exp.Query, exp.Window, exp.Explode, exp.Rand) for each in (*clauses, *inner.selects)):
        return None
    if any(map(aggregates_in, inner.selects)) and (where or any(map(aggregates_in, outer.selects))):
        return None
    parts = {part.alias_or_name.casefold(): part.unalias() for part in inner.selects}
    if any(column.name.casefold() not in parts for each in clauses for column in own_columns(each)):
        return None

    def inlined(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column):
            return node
        part = parts[node.name.casefold()]
        is_atom = isinstance(part, _ATOMS) and not isinstance(part, exp.Binary)
        return part.copy() if is_atom else exp.paren(part)

    merged = inner.select(*(each.transform(inlined) for each in outer.selects), append=False)
    if where:
        merged.where(where.this.transform(inlined), copy=False)
    if others := [each.copy() for each in outer.ctes if each is not cte]:
        merged.set("with_", exp.With(expressions=others, recursive=outer.args["with_"].args.get("recursive")))
    return merged
