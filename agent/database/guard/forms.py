"""The kinds of syntax that a query may hold."""

import re

from sqlglot import exp

from agent.core.errors import BadQuery, ForeignSyntax, Refused

READ_ONLY = "I can only read data, not change it. Ask a question, or send a single SELECT."
_NO_HINTS = "Locks and hints are not allowed. Send a plain SELECT."

# fmt: off
_ALLOWED = (
    exp.Condition, exp.Select, exp.SetOperation, exp.Subquery, exp.With, exp.CTE, exp.From, exp.Join, exp.Lateral,
    exp.Table, exp.TableAlias, exp.TableSample, exp.Values, exp.Tuple, exp.Where, exp.Group, exp.Cube, exp.Rollup,
    exp.GroupingSets, exp.Having, exp.Qualify, exp.Order, exp.Ordered, exp.Limit, exp.LimitOptions, exp.Offset,
    exp.Fetch, exp.Distinct, exp.Alias, exp.Identifier, exp.Star, exp.Var, exp.DataType, exp.DataTypeParam,
    exp.ColumnDef, exp.Interval, exp.IntervalSpan, exp.AtTimeZone, exp.FromTimeZone, exp.WindowSpec, exp.Filter,
    exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls, exp.Slice, exp.Lambda, exp.National, exp.Introducer,
    exp.CharacterSet, exp.JSON, exp.JSONPath, exp.JSONPathPart, exp.JSONKeyValue, exp.JSONValue, exp.JSONSchema,
    exp.JSONColumnDef, exp.FormatJson, exp.OnCondition, exp.Connect, exp.Prior, exp.Variadic,
    exp.Pivot, exp.PivotAlias, exp.TableFromRows, exp.Aliases, exp.AtIndex, exp.Final, exp.PreWhere, exp.WithFill,
    exp.HavingMax, exp.WeekStart, exp.OpenJSONColumnDef, exp.ConnectByRoot, exp.OverflowTruncateBehavior,
)
# Kinds of Condition that reach the session or the server without a call that could be checked by name.
_SESSION = (
    exp.Parameter, exp.SessionParameter, exp.Operator, exp.NextValueFor, exp.ObjectIdentifier, exp.CurrentUser,
    exp.SessionUser, exp.CurrentRole, exp.CurrentCatalog, exp.CurrentSchema, exp.DynamicIdentifier, exp.Columns,
)
# fmt: on
_OF_SET_OPERATIONS = {"this", "expression", "with_", "distinct", "order", "limit", "offset", "by_name", "side", "kind"}
_ALLOWED_PARTS: dict[type[exp.Expr], set[str]] = {
    exp.Table: {"this", "db", "catalog", "alias", "joins", "ordinality", "only", "sample", "pivots"},
    exp.Star: {"except_", "replace", "rename", "ilike"},
    exp.Select: {
        *("with_", "kind", "expressions", "distinct", "from_", "joins", "laterals", "prewhere", "where", "connect"),
        *("group", "having", "windows", "qualify", "order", "limit", "offset", "sample", "exclude"),
    },
    exp.Join: {
        "this",
        "expressions",
        "method",
        "side",
        "kind",
        "global_",
        "directed",
        "on",
        "using",
        "match_condition",
        "hint",
    },
    exp.Group: {"expressions", "grouping_sets", "cube", "rollup", "all", "totals"},
    exp.Union: _OF_SET_OPERATIONS,
    exp.Intersect: _OF_SET_OPERATIONS,
    exp.Except: _OF_SET_OPERATIONS,
}
_JOINS = {"", "NATURAL", "LEFT", "RIGHT", "INNER", "OUTER", "CROSS"}
_JOIN_WORDS = {"sqlite": {*_JOINS, "FULL"}, "postgres": {*_JOINS, "FULL"}, "mysql": {*_JOINS, "STRAIGHT_JOIN"}}
"""These servers take any other word before JOIN for the alias of a table, and QUALIFY too."""


def check_nodes(tree: exp.Expr, dialect: str) -> None:
    for node in tree.walk():
        if isinstance(node, exp.Into | exp.Insert | exp.Update | exp.Delete | exp.Merge):
            raise Refused(READ_ONLY)
        if isinstance(node, exp.Lock | exp.Hint) or (isinstance(node, exp.Table) and node.args.get("hints")):
            raise Refused(_NO_HINTS)
        if isinstance(node, _SESSION) and not _is_search_language(node):
            raise Refused(f"{_shown(node, dialect)} is not allowed. A query can only read tables.")
        if isinstance(node, exp.Pivot):
            _check_pivot(node, dialect)
        if not isinstance(node, _ALLOWED):
            raise BadQuery(f"{type(node).__name__} syntax is not supported. Write the query without it.")
        parts = _ALLOWED_PARTS.get(type(node))
        if parts and (extra := [part for part, value in node.args.items() if value and part not in parts]):
            raise BadQuery(f"{extra[0].replace('_', ' ').upper()} is not supported there. Write the query without it.")
        _check_disguises(node, dialect)


def _check_pivot(node: exp.Pivot, dialect: str) -> None:
    if dialect in _JOIN_WORDS:
        raise BadQuery("This database has no PIVOT or UNPIVOT. Use CASE in aggregates, or UNION ALL.")
    join = node.parent and node.parent.parent
    follows_a_list = isinstance(join, exp.Join) and not (join.args.get("on") or join.args.get("using"))
    if node.arg_key != "pivots" or not isinstance(node.parent, exp.Table | exp.Subquery) or follows_a_list:
        raise BadQuery(
            "Pivot one table or subquery, first in FROM: FROM t PIVOT (sum(x) FOR kind IN ('a', 'b')), "
            "or FROM t UNPIVOT (x FOR kind IN (a, b))."
        )
    if not all(test.expressions and not test.find(exp.PivotAny, exp.Query) for test in node.fields):
        # Stored values would become names, which neither rights nor masking reach.
        raise BadQuery("List the values after PIVOT … IN, or use GROUP BY and leave them in rows.")


def _is_search_language(node: exp.Expr) -> bool:
    return isinstance(node, exp.ObjectIdentifier) and node.name.lower() == "regconfig"


def _check_disguises(node: exp.Expr, dialect: str) -> None:
    """Syntax that the parser takes for something more harmless than the server does."""
    if isinstance(node, exp.In) and node.args.get("field") and dialect == "sqlite":
        raise Refused("IN followed by a table's name is not allowed. Write IN (SELECT ...).")
    is_named = isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier)
    if dialect == "tsql" and is_named and node.alias_column_names:  # As in FROM t a (TABLOCKX).
        raise Refused(_NO_HINTS)
    if isinstance(node, exp.SetOperation):
        by_name = node.args.get("by_name")
        if dialect not in ("bigquery", "snowflake", "duckdb") if by_name else node.side or node.kind:
            raise BadQuery(f"This database has no such {node.key.upper()}. Give both sides the same columns in order.")
    may_call = dialect == "postgres" or (dialect == "redshift" and isinstance(node.this, exp.Paren))
    if isinstance(node, exp.Dot) and may_call and not isinstance(node.right, exp.Func):
        raise Refused("(value).name is not allowed, as it can call a function. Write to_jsonb(value) ->> 'name'.")
    if isinstance(node, exp.Placeholder) and not re.fullmatch(r"[A-Za-z_]\w*", node.name, re.ASCII):
        raise BadQuery("The query has a placeholder with no name. Write the value itself.")
    if isinstance(node, exp.National) and dialect == "sqlite":
        raise ForeignSyntax("SQLite reads N'…' as the column n. Write the text without the N.", dialect)
    if isinstance(node, exp.Qualify) and dialect in _JOIN_WORDS:
        raise ForeignSyntax("This database has no QUALIFY. Filter in an outer query.", dialect)
    joins = _JOIN_WORDS.get(dialect)
    if isinstance(node, exp.Join) and joins and (foreign := {node.method, node.side, node.kind} - joins):
        raise ForeignSyntax(f"This database has no {min(foreign)} JOIN. Use LEFT JOIN, UNION or EXISTS.", dialect)
    if isinstance(node, exp.Lambda):
        # The parser takes every use of the name for the parameter, even where a subquery gives it another meaning.
        inner = {name.name for query in node.find_all(exp.Select) for name in query.find_all(exp.Identifier)}
        if reused := inner & {name.name for name in node.expressions}:
            raise BadQuery(f"A subquery after -> or lambda cannot use the name {min(reused)}. Use a join.")


def _shown(node: exp.Expr, dialect: str) -> str:
    plain = isinstance(node, exp.Parameter | exp.SessionParameter) or not any(node.iter_expressions())
    return node.sql(dialect) if plain else type(node).__name__
