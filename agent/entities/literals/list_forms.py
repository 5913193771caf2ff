"""Other ways to write a list of names in SQL, rewritten as the comparisons that repair reads."""

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from agent.database.checked import CheckedQuery
from agent.entities.literals.comparisons import widened
from agent.sql.splice import Edit, splice


def with_plain_lists(query: CheckedQuery) -> str:
    """The SQL with `= ANY (ARRAY[…])` as IN, and `LIKE ANY (ARRAY[…])` and `(a, b) IN (…)` as runs of OR."""
    nodes = [node for node in query.find_all(exp.EQ, exp.Like, exp.ILike, exp.In) if _plain(node)]
    tokens = query.tokens if nodes else []
    numbers = {token.end: at for at, token in enumerate(tokens)}
    edits = []
    for node in nodes:
        leaves = [
            leaf.this if isinstance(leaf, exp.Column) else leaf for leaf in node.find_all(exp.Column, exp.Literal)
        ]
        places = [numbers.get(leaf.meta.get("end", -1), -1) for leaf in leaves]
        if min(places) < 0:
            continue
        first, last = widened(tokens, min(places), max(places))
        start, end = tokens[first].start, tokens[last].end + 1
        try:
            # Parsed again, because the query's tree has its columns qualified.
            written = sqlglot.parse_one(query.sql[start:end], query.dialect)
        except SqlglotError:
            continue
        negated = isinstance(written, exp.Not)
        if plain := _plain(written.this if negated else written):
            edits.append(Edit(start, end, ("NOT " if negated else "") + plain.sql(query.dialect)))
    return splice(query.sql, edits)


def _plain(node: exp.Expr) -> exp.Expr | None:
    side = node.this
    if isinstance(node, exp.In):
        rows = [row.expressions for row in node.expressions if isinstance(row, exp.Tuple)]
        if not isinstance(side, exp.Tuple) or not rows or len(rows) != len(node.expressions):
            return None
        if not all(len(row) == len(side.expressions) and all(cell.is_string for cell in row) for row in rows):
            return None
        each = (exp.and_(*(one.eq(cell) for one, cell in zip(side.expressions, row, strict=True))) for row in rows)
        return exp.paren(exp.or_(*each))
    if not isinstance(node, exp.EQ | exp.Like | exp.ILike) or node.args.get("negate"):
        return None
    array = node.expression.this.unnest() if isinstance(node.expression, exp.Any) else None
    if not isinstance(array, exp.Array) or not array.expressions or not all(one.is_string for one in array.expressions):
        return None
    if isinstance(node, exp.EQ):
        return exp.In(this=side.copy(), expressions=[text.copy() for text in array.expressions])
    return exp.paren(exp.or_(*(type(node)(this=side.copy(), expression=text.copy()) for text in array.expressions)))
