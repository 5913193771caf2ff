"""SQL conditions in plain words."""

import re
from typing import TYPE_CHECKING

from sqlglot import exp

from agent.calendar.wording import period_phrase
from agent.lint.blocks import Block
from agent.lint.date_filters import DateFilters
from agent.sql.dates import date_column
from agent.sql.nodes import conjuncts
from agent.text.formats import phrase
from agent.text.inflection import plural
from agent.text.lists import listed

if TYPE_CHECKING:
    from agent.lint.wording import Wording

_COMPARISONS: dict[type[exp.Expr], tuple[str, str]] = {
    exp.EQ: ("is", "is not"),
    exp.NullSafeEQ: ("is", "is not"),
    exp.NEQ: ("is not", "is"),
    exp.NullSafeNEQ: ("is not", "is"),
    exp.GT: ("is more than", "is at most"),
    exp.GTE: ("is at least", "is less than"),
    exp.LT: ("is less than", "is at least"),
    exp.LTE: ("is at most", "is more than"),
}
_IN_TIME = {
    "is more than": "is after",
    "is less than": "is before",
    "is at least": "is on or after",
    "is at most": "is on or before",
}


class Conditions:
    def __init__(self, wording: "Wording", periods: DateFilters) -> None:
        self._wording, self._value, self.periods = wording, wording.value, periods

    def of(self, block: Block) -> list[str]:
        """The conditions of a block, without those that join its tables or tie it to an outer query."""
        later = [*conjuncts(block.select.args.get("having")), *conjuncts(block.select.args.get("qualify"))]
        conditions = [c for c in (*block.conditions, *later) if not _is_join(c)]
        if not block.unmatched:
            return self._all(conditions)
        _, absent = block.sources.values()
        in_join = [c for c in conditions if not any(c is other for other in (*block.where, *later))]
        rest = [c for c in (*block.where, *later) if not (isinstance(c, exp.Is) and absent.name in block.sources_in(c))]
        where = f" where {' and '.join(self._all(in_join))}" if in_join else ""
        return [*self._all(rest), f"there are no related {plural(absent.noun)}{where}"]

    def _all(self, conditions: list[exp.Expr]) -> list[str]:
        """Two bounds on one date become one period, unless one of them has a time of day."""
        periods = self.periods.of([condition for condition in conditions if not _has_time_of_day(condition)])
        said = {id(condition) for period in periods for condition in period.conditions}
        by_column: dict[str, list[str]] = {}
        for period in periods:
            by_column.setdefault(phrase(period.column.name), []).append(period_phrase(period.period))
        told = [self._test(condition, negated=False) for condition in conditions if id(condition) not in said]
        return told + [f"{column} is {listed(phrases, 'or')}" for column, phrases in by_column.items()]

    def tell(self, node: exp.Expr) -> str:
        return " and ".join(self._all(conjuncts(node)))

    def _test(self, node: exp.Expr, negated: bool) -> str:
        node = node.this if isinstance(node, exp.Escape) else node
        while isinstance(node, exp.Paren):
            node = node.this
        negated ^= bool(node.args.get("negate"))
        is_ = "is not" if negated else "is"
        match node:
            case exp.Not():
                return self._test(node.this, not negated)
            case exp.Or():
                return f"{'neither' if negated else 'either'} " + (" nor " if negated else " or ").join(
                    self.tell(branch) for branch in node.flatten()
                )
            case exp.And():
                return f"it is not so that {self.tell(node)}" if negated else self.tell(node)
            case exp.Is():
                state = "empty" if isinstance(node.expression, exp.Null) else self._value(node.expression)
                return f"{self._value(node.this)} {is_} {state}"
            case exp.Between():
                ends = self._value(node.args["low"]), self._value(node.args["high"])
                return f"{self._value(node.this)} {is_} between {ends[0]} and {ends[1]}"
            case exp.In():
                inner = node.args.get("query")
                options = (
                    f"among {self._value(inner)}" if inner else listed([self._value(o) for o in node.expressions], "or")
                )
                return f"{self._value(node.this)} {is_} {options}"
            case exp.Like() | exp.ILike():
                return f"{self._value(node.this)} {self._pattern(node.expression, negated)}"
            case exp.Exists():
                found = [
                    f"{self._wording.rows(block)}{self._wording.restriction(block)}"
                    for block in self._wording.blocks.branches(node.this)
                ]
                return f"there are {'no ' * negated}related {listed(found, 'or')}"
        if type(node) not in _COMPARISONS:
            told = (
                node.sql(self._wording.blocks.query.dialect) if isinstance(node, exp.Predicate) else self._value(node)
            )
            return f"{told} {is_} true"
        verb = _COMPARISONS[type(node)][negated]
        column = date_column(node.this)
        if column is not None and re.search(r"\b(date|time)$| at$", self._value(column)):
            verb = _IN_TIME.get(verb, verb)
        return f"{self._value(node.this)} {verb} {self._value(node.expression)}"

    def _pattern(self, pattern: exp.Expr, negated: bool) -> str:
        plain = re.fullmatch(r"(%?)([^%_]+)(%?)", pattern.name) if isinstance(pattern, exp.Literal) else None
        if plain is None:
            return f"{'does not match' if negated else 'matches'} {self._value(pattern)}"
        verbs = {
            ("%", "%"): ("contains", "does not contain"),
            ("", "%"): ("starts with", "does not start with"),
            ("%", ""): ("ends with", "does not end with"),
            ("", ""): ("is", "is not"),
        }
        return f"{verbs[plain[1], plain[3]][negated]} “{plain[2]}”"


def _is_join(condition: exp.Expr) -> bool:
    sides = condition.this, condition.expression
    return (
        isinstance(condition, exp.EQ)
        and all(isinstance(side, exp.Column) for side in sides)
        and len({side.table for side in sides}) == 2
    )


def _has_time_of_day(condition: exp.Expr) -> bool:
    literals = condition.find_all(exp.Literal)
    return any(re.search(r"\d[ T](?!00:00|23:59)\d\d:", literal.name) for literal in literals)
