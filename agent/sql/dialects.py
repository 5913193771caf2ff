"""SQL in the spelling of its own engine."""

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError


def respelled(sql: str, dialect: str) -> str:
    """With other engines' names for functions put into this one's, such as COALESCE for IFNULL."""
    try:
        return with_colon_parameters(sqlglot.parse_one(sql, dialect=dialect)).sql(dialect)
    except SqlglotError:
        return sql


def with_colon_parameters(tree: exp.Expr) -> exp.Expr:
    """A copy whose parameters are written `:name`, as the guard reads them, and not in the dialect's own way."""
    return tree.transform(lambda node: exp.var(f":{node.name}") if isinstance(node, exp.Placeholder) else node)
