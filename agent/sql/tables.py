"""The tables that SQL names, for SQL that is only read and never run."""

from sqlglot import exp
from sqlglot.optimizer.scope import traverse_scope


def stored_tables(tree: exp.Expr) -> list[exp.Table]:
    """Without the names of CTEs, and without functions that give rows."""
    sources = (source for scope in traverse_scope(tree) for source in scope.sources.values())
    return list({id(one): one for one in sources if isinstance(one, exp.Table) and one.name}.values())
