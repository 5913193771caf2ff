"""Small questions about a node of a query's tree."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp


class Ref(NamedTuple):
    """A column of one of a block's sources, both in lower case."""

    source: str
    column: str


def ref(column: exp.Expr) -> Ref:
    return Ref(column.text("table").lower(), column.name.lower())


def conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    """The conditions that must all hold."""
    found: list[exp.Expr] = []
    waiting = [condition] if condition is not None else []
    while waiting:
        node = waiting.pop()
        if isinstance(node, exp.And):
            waiting += [node.expression, node.this]
        elif isinstance(node, exp.Paren | exp.Where | exp.Having | exp.Qualify):
            waiting.append(node.this)
        elif not (isinstance(node, exp.Boolean) and node.this):
            found.append(node)
    return found


def own_nodes(node: exp.Expr) -> Iterator[exp.Expr]:
    """The nodes of an expression, without those of its subqueries."""
    return node.dfs(prune=lambda part: part is not node and isinstance(part, exp.Query))


def own_columns(node: exp.Expr) -> list[exp.Column]:
    return [part for part in own_nodes(node) if isinstance(part, exp.Column)]


def is_aggregate(node: exp.Expr) -> bool:
    if isinstance(node, exp.Max | exp.Min) and node.expressions:
        return False  # SQLite's max(a, b) compares two values of one row.
    return isinstance(node, exp.AggFunc) or (isinstance(node, exp.Anonymous) and node.name.lower() == "total")


def is_windowed(function: exp.Expr) -> bool:
    call = function.parent if isinstance(function.parent, exp.Filter) else function
    return isinstance(call.parent, exp.Window) and call.arg_key == "this"


def row_limit(query: exp.Expr) -> int | None:
    """The number in LIMIT or FETCH FIRST."""
    limit = query.args.get("limit")
    if limit is None or limit.expressions:  # ClickHouse's LIMIT BY cuts each group, and not the result.
        return None
    count = limit.args.get("count", exp.Literal.number(1)) if isinstance(limit, exp.Fetch) else limit.expression
    if count is None:
        return 1
    return int(count.name) if isinstance(count, exp.Literal) and count.is_int else None


def compared_with(literal: exp.Expr) -> list[exp.Column]:
    test = literal.find_ancestor(exp.Predicate, exp.Case, exp.Select)
    if isinstance(test, exp.Case):
        test = test.this if literal.arg_key == "this" and isinstance(literal.parent, exp.If) else None
    if test is None or isinstance(test, exp.Select):
        return []

    def decides(node: exp.Expr) -> bool:
        """The condition of a CASE picks a value, and is not itself compared."""
        return node is not test and node.arg_key == "this" and isinstance(node.parent, exp.Case | exp.If)

    return [node for node in test.walk(prune=decides) if isinstance(node, exp.Column) and not decides(node)]
