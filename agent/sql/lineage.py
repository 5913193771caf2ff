"""Follows a column of a checked query to the expressions that define it."""

from sqlglot import exp

from agent.sql.scopes import reference


def branches(query: exp.Expr) -> list[exp.Select]:
    """A SELECT itself, or those that a set operation combines."""
    query = query.unnest()
    if isinstance(query, exp.SetOperation):
        return branches(query.this) + branches(query.expression)
    return [query] if isinstance(query, exp.Select) else []


def definitions(column: exp.Expr) -> list[exp.Expr]:
    """The expressions behind a column of a subquery, or behind the name of a result column: one for each branch.

    Following them in turn always ends, in a recursive query too.
    """
    output = reference(column).output
    if output is None or is_by_name(output.query):
        return []
    return [select.selects[output.position].unalias() for select in branches(output.query)]


def is_by_name(query: exp.Expr) -> bool:
    """Then a column has no one place in the branches."""
    query = query.unnest()
    sides = (query.this, query.expression) if isinstance(query, exp.SetOperation) else ()
    return bool(query.args.get("by_name")) or any(map(is_by_name, sides))


def unaliased(node: exp.Expr) -> exp.Expr:
    """The expression that the name of a result column stands for. Any other node stands for itself."""
    found = [] if reference(node).relation else definitions(node)
    return found[0] if len(found) == 1 else node


def result_position(key: exp.Expr, query: exp.Expr) -> int | None:
    """Which of a query's result columns a key of its ORDER BY or GROUP BY names or numbers, counted from 0."""
    if isinstance(key, exp.Literal) and key.is_int:
        return int(key.name) - 1
    output = reference(key).output
    return output.position if output and output.query is query and not reference(key).relation else None
