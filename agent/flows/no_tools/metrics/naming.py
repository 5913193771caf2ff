"""The words that a metric answers to."""

from collections.abc import Sequence

from sqlglot import exp

from agent.flows.no_tools.metrics.vocabulary import (
    AVERAGES,
    DISTINCT,
    OF_ANY_TABLE,
    OPERATIONS,
    SHARES,
    stems_of,
)
from agent.metrics.figure import Figure
from agent.metrics.metric import Metric


def _names(metric: Metric) -> list[set[str]]:
    return [stems for name in metric.names if (stems := stems_of(name))]


def added_up(value: exp.Expr) -> set[str]:
    """The words of the columns that it adds up."""
    added = (column.name for column in value.find_all(exp.Column) if not column.find_ancestor(exp.Predicate))
    return set[str]().union(*map(stems_of, added))


def called_by(metric: Metric, selected: Sequence[exp.Expr]) -> set[str]:
    return set[str]().union(*map(added_up, selected), *_names(metric)) - OPERATIONS - OF_ANY_TABLE


def wholly_named(named: Sequence[Metric], stems: frozenset[str]) -> list[Metric]:
    """But for one whose name is only a part of another's."""
    said = {each: max((name for name in _names(each) if name <= stems), key=len, default=set()) for each in named}
    return [each for each, name in said.items() if name and not any(name < other for other in said.values())]


def accounted_for(metric: Metric, figure: Figure) -> set[str]:
    """The words that the metric's definition answers to."""
    tables = (table.name for table in figure.select.find_all(exp.Table))
    own = called_by(metric, [figure.value()]).union(*_names(metric), *map(stems_of, tables))
    own |= stems_of(figure.time.column) if figure.time else set()
    if figure.value().find(exp.Avg, exp.Div):
        own |= SHARES if figure.format in ("percent", "fraction") else AVERAGES
    return own | (DISTINCT if figure.value().find(exp.Distinct) else set())
