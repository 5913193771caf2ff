"""Whether a column of a result is a share, and whether that is out of 100 or out of 1."""

import math
from typing import NamedTuple

from sqlglot import exp

from agent.core.errors import AskrowError
from agent.core.table import Format, ResultTable
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.schema import ColumnId
from agent.text.formats import is_number
from agent.text.words import words

MONEY_WORDS = frozenset(
    {"price", "cost", "revenue", "salary", "payroll", "freight", "spend", "spent", "subtotal", "profit", "wage", "fee"}
)
SHARE_WORDS = frozenset({"percent", "percentage", "pct"})
_PART = frozenset({"share", "proportion", "fraction", "margin", "growth"})
_BASIS_POINTS = frozenset({"bp", "bps"})


class _Unit(NamedTuple):
    power: int = 0
    """Of ten, by which its constants scale it."""
    degree: int = 0
    """Its stored factors, less those that it is divided by: 1 for an average, and 0 for a ratio of like things."""
    factor: int = 0
    """As `power`, but without constant divisors, which may turn cents into money or stand for a target."""

    @property
    def is_out_of_100(self) -> bool:
        return self.power >= 2 or self.factor == 2

    @property
    def may_be_out_of_more(self) -> bool:
        """As a rate for each 1,000 is. It is a percentage only if its writer says so."""
        return self.power > 2 and self.factor != 2


def is_share(said: list[str], expression: exp.Expr, small: bool, query: CheckedQuery) -> bool:
    """Whether it divides one figure by another, and is scaled by 100 or named as a part of a whole."""
    nodes = spelled_out(expression, query)
    is_net = any(isinstance(node, exp.Neg) and isinstance(node.parent, exp.If | exp.Case) for node in nodes)
    unit = _unit(expression, query)
    if not _divides(nodes) or is_net or unit.may_be_out_of_more or {"per", "cents", "index"}.intersection(said):
        return False
    named = bool(_PART.intersection(said)) or ("rate" in said and counts_rows(expression))
    return (named and small) or (unit.is_out_of_100 and (named or not MONEY_WORDS.intersection(said[-1:])))


def is_small(table: ResultTable, column: int) -> bool:
    """Whether all of its figures could be parts of 1."""
    return all(-1 <= cell <= 1 for row in table.rows if is_number(cell := row[column]))


def is_quotient(expression: exp.Expr, small: bool, query: CheckedQuery) -> bool:
    """Whether it divides one figure by another, and so gives a share out of 1."""
    if not _divides(spelled_out(expression, query)) or _unit(expression, query).is_out_of_100:
        return False
    return small or not _is_average(expression, query)


def scale_of(
    stated: Format, expression: exp.Expr | None, small: bool, query: CheckedQuery, database: Database
) -> Format:
    """Whether a share is out of 100 or out of 1. Writers often get this wrong, so the query decides where it can."""
    if expression is None:
        return stated
    nodes, unit = spelled_out(expression, query), _unit(expression, query)
    if unit.is_out_of_100:
        return "percent"
    stored = list({source for node in nodes if isinstance(node, exp.Column) and (source := query.source(node))})
    if unit.degree == 1 and any(_BASIS_POINTS.intersection(words(column.name)) for column in stored):
        return "percent" if unit.power == -2 else "fraction" if unit.power == -4 else "plain"
    if not small and _is_average(expression, query):
        return stated  # An average, weighted or not, is on the scale of what it averages.
    shares = [column for column in stored if SHARE_WORDS.intersection(words(column.name))]
    divisors = [node.right for node in nodes if isinstance(node, exp.Div)]
    # A sum of stored shares over a count is their average, on the scale that they are stored in.
    if divisors and not (shares == stored != [] and all(each.find(exp.Count) for each in divisors)):
        return "fraction"
    if not small:
        return stated
    if len(stored) != 1 or any(isinstance(node, exp.Case) for node in nodes):
        return "fraction"
    try:
        column, table = database.quote(stored[0].name), database.table_sql(stored[0].table)
        [[largest]] = database.query(f"SELECT MAX(ABS({column})) FROM {table}", query.rights, seconds=2).rows
    except AskrowError:
        return "plain"
    return "percent" if is_number(largest) and largest > 1 else "fraction"


def counts_rows(expression: exp.Expr) -> bool:
    """Whether it counts rows or compares, whatever the columns in its conditions hold."""
    outside_tests = list(expression.walk(prune=lambda node: isinstance(node, exp.Predicate | exp.Count)))
    tests = any(isinstance(node, exp.Predicate | exp.Count) for node in outside_tests)
    return tests and not any(isinstance(node, exp.Column) for node in outside_tests)


def spelled_out(expression: exp.Expr, query: CheckedQuery) -> list[exp.Expr]:
    """Its nodes, and those behind each column that a subquery computes."""
    aliases = [alias for alias in query.find_all(exp.Alias) if alias.this is not expression]
    nodes = list(expression.walk())
    for node in nodes:
        if isinstance(node, exp.Column) and not query.source(node):
            behind = [alias for alias in aliases if alias.alias.casefold() == node.name.casefold()]
            aliases = [alias for alias in aliases if alias.alias.casefold() != node.name.casefold()]
            nodes += (part for alias in behind for part in alias.this.walk())
    return nodes


def _divides(nodes: list[exp.Expr]) -> bool:
    return any(
        (isinstance(node, exp.Div) and node.right.find(exp.Column, exp.Count))
        or (isinstance(node, exp.Avg) and _is_zero_or_one(node.this))
        for node in nodes
    )


def _is_average(expression: exp.Expr, query: CheckedQuery) -> bool:
    """Whether it is divided only by a count, or by the weights that it was multiplied by."""

    def stored(side: exp.Expr) -> set[ColumnId | None]:
        columns = (node for node in spelled_out(side, query) if isinstance(node, exp.Column))
        return {query.source(each) for each in columns if not each.find_ancestor(exp.Count, exp.Predicate)} - {None}

    if _unit(expression, query).degree <= 0:
        return False
    nodes = spelled_out(expression, query)
    if divisions := [node for node in nodes if isinstance(node, exp.Div) and node.right.find(exp.Column, exp.Count)]:
        return all(stored(each.right) <= stored(each.left) for each in divisions)
    return any(isinstance(node, exp.Avg) for node in nodes)


def _is_zero_or_one(value: exp.Expr) -> bool:
    """The average of such values is the share of rows that pass a test."""
    outside_tests = value.walk(prune=lambda node: isinstance(node, exp.Predicate))
    return counts_rows(value) and all(node.to_py() in (0, 1) for node in outside_tests if node.is_number)


def _unit(node: exp.Expr, query: CheckedQuery, seen: frozenset[str] = frozenset()) -> _Unit:
    """`seen` are the columns of subqueries that have led here."""
    if node.is_number:
        power = math.log10(abs(float(node.to_py())) or 1)
        return _Unit(power=int(power), factor=int(power)) if power.is_integer() else _Unit()
    if isinstance(node, exp.Predicate | exp.Count):
        return _Unit()
    if isinstance(node, exp.Mul | exp.Div | exp.SafeDivide):
        left, right = (_unit(side, query, seen) for side in (node.this, node.expression))
        sign = 1 if isinstance(node, exp.Mul) else -1
        factor = right.factor if sign > 0 or node.expression.find(exp.Column, exp.Count) else 0
        return _Unit(left.power + sign * right.power, left.degree + sign * right.degree, left.factor + sign * factor)
    if isinstance(node, exp.Add | exp.Sub):
        units = [_unit(each, query, seen) for each in node.iter_expressions() if not each.is_number]
        if len(units) == 1 and units[0].power == -2 and any(each.name == "1" for each in node.iter_expressions()):
            return _Unit()  # 1 - discount / 100 is a plain multiplier.
        # Things that are added are alike, so a price times a quantity is of the kind of the cost that is taken off.
        degree = min((each.degree for each in units), default=0)
        return max(units, default=_Unit())._replace(degree=degree)
    if isinstance(node, exp.Column):
        name = node.name.casefold()
        is_computed = not query.source(node) and name not in seen
        parts = [each.this for each in query.find_all(exp.Alias) if is_computed and each.alias.casefold() == name]
        return max((_unit(each, query, seen | {name}) for each in parts), default=_Unit(degree=1))
    if isinstance(node, exp.Case | exp.If):
        parts = [*node.args.get("ifs", ()), *(node.args.get(each) for each in ("true", "false", "default"))]
    elif isinstance(node, exp.Coalesce):
        parts = list(node.iter_expressions())
        parts = [each for each in parts if not each.is_number] or parts
    elif isinstance(node, exp.Select):
        parts = node.selects
    else:
        parts = [node.this]
    return max((_unit(each, query, seen) for each in parts if isinstance(each, exp.Expr)), default=_Unit())
