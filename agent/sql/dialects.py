"""SQL in the spelling of its own engine."""

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError


def respelled(sql: str, dialect: str) -> str:
    """With other engines' names for functions put into this one's, such as COALESCE for IFNULL."""
    try:
        tree = sqlglot.parse_one(sql, dialect=dialect)
        # Parameters keep the guard's spelling, which is not every dialect's own.
        kept = tree.transform(lambda node: exp.var(f":{node.name}") if isinstance(node, exp.Placeholder) else node)
        return kept.sql(dialect)
    except SqlglotError:
        return sql
