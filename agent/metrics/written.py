"""A filter and a period, as people write them on a command line. The text is read, and never run."""

import re

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from agent.calendar.calendar import Calendar
from agent.calendar.periods import NamedPeriod
from agent.core.errors import BadQuery
from agent.metrics.request import Filter, Operator, Scalar
from agent.sql.nodes import conjuncts

_OPERATORS: dict[type[exp.Expr], Operator] = {
    exp.EQ: "=",
    exp.Is: "=",
    exp.NEQ: "!=",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}
_SIGNS: dict[str, Operator] = {sign: sign for sign in _OPERATORS.values()} | {"contains": "contains"}
_UNQUOTED = re.compile(r"""\s*([\w.]+)\s*(!=|<=|>=|=|<|>|\scontains\s)\s*(?:'([^']*)'|([^\s'"=<>][^=<>]*?))\s*""")
_AS_IN_DBT = re.compile(r"""\{\{\s*(?:Dimension|Entity)\(\s*['"](\w+)['"]\s*\)\s*\}\}""")
_MAX_LENGTH = 4000


def read_period(text: str, calendar: Calendar) -> NamedPeriod:
    if (period := calendar.read_span(text)) is None:
        raise BadQuery(
            f"“{text}” is not a period that I can read. Write one such as “last quarter”, “June 2026”, "
            "“last 30 days” or 2026-03-01..2026-04-15."
        )
    return period


def read_filters(text: str) -> list[Filter]:
    """`region = 'EMEA'`, `region=EMEA`, `plan IN ('a', 'b')` and their like, alone or joined by AND."""
    if len(text) > _MAX_LENGTH:
        raise BadQuery(f"A filter has at most {_MAX_LENGTH:,} characters.")
    plain = _AS_IN_DBT.sub(r"\1", text)
    try:
        [tree] = sqlglot.parse(plain)
        if tree is None or any(node.comments for node in tree.walk()):
            raise ValueError
        return [each for test in conjuncts(tree) for each in _filters(test)]
    except (SqlglotError, ValueError, RecursionError):
        if found := _UNQUOTED.fullmatch(plain):
            return [Filter(found[1], (found[4] or found[3],), _SIGNS[found[2].strip()])]
    raise BadQuery(
        f"“{text}” is not a filter that I can read. Compare a dimension with values, as in region = 'EMEA', "
        "plan IN ('Pro', 'Team'), seats >= 10 or partner IS NULL."
    )


def _filters(test: exp.Expr) -> list[Filter]:
    """Raises ValueError for any other SQL."""
    is_negated = isinstance(test, exp.Not)
    test = test.this.unnest() if is_negated else test
    is_negated ^= bool(test.args.get("negate"))
    column = test if isinstance(test, exp.Column) else test.this
    if not isinstance(column, exp.Column):
        raise ValueError
    name = ".".join(part.name for part in column.parts)
    if test is column:
        return [Filter(name, (not is_negated,))]
    if isinstance(test, exp.In) and test.expressions:
        return [Filter(name, tuple(map(_value, test.expressions)), "!=" if is_negated else "=")]
    if isinstance(test, exp.Between) and not is_negated:
        return [Filter(name, (_value(test.args["low"]),), ">="), Filter(name, (_value(test.args["high"]),), "<=")]
    operator = _OPERATORS.get(type(test))
    if operator is None or (is_negated and operator != "="):
        raise ValueError
    return [Filter(name, (_value(test.expression),), "!=" if is_negated else operator)]


def _value(node: exp.Expr) -> Scalar:
    if isinstance(node, exp.Null | exp.Boolean):
        return None if isinstance(node, exp.Null) else bool(node.this)
    if node.is_number:
        # A code such as 007 keeps its zeros.
        return node.name if re.match(r"0\d", node.name) else int(node.to_py()) if node.is_int else float(node.to_py())
    if node.is_string or (isinstance(node, exp.Column) and not node.table):
        return node.name
    raise ValueError
