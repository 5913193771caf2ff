"""From signals to the tables that a question needs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agent.database.schema import Table, TableId
from agent.retrieval.joins import Joins
from agent.retrieval.keywords import Signal
from agent.retrieval.kinship import Kinship

_MAX_FOCUS = 8
_MIN_GAIN = 0.12
_MAX_CANDIDATES = 40
_STARTS = 12
_NEARNESS = (1.0, 0.8, 0.55, 0.4)
"""What is left of a table's worth when it takes 0, 1, 2 or 3 more tables to join it to those already chosen."""
_UNJOINED = 0.4
_VIEW = 0.7
"""A view repeats the words of the tables under it, and would else always beat them."""


class Choice(NamedTuple):
    focus: tuple[TableId, ...]
    """The fewest tables that explain the signals, with those that join them."""
    runners_up: tuple[TableId, ...]
    """Other tables that may matter, best first."""


def choose(
    signals: Sequence[Signal], tables: Mapping[TableId, Table], joins: Joins, kinship: Kinship, kept: Sequence[TableId]
) -> Choice:
    """`kept` are in the focus whatever the signals say."""
    worth: dict[TableId, dict[int, float]] = defaultdict(dict)
    for number, signal in enumerate(signals):
        for table, weight in signal.items():
            is_view = tables[table].is_view and not tables[table].preferred
            worth[table][number] = weight * (_VIEW if is_view else 0.9 + 0.25 * joins.centrality.get(table, 0))
    best = max((sum(weights.values()) for weights in worth.values()), default=1) or 1
    relevance = {table: sum(weights.values()) / best for table, weights in worth.items()}
    focus = _cover(worth, joins, relevance)
    for table in kept:
        if table not in focus:
            focus += [table, *joins.paths(focus, relevance).get(table, ())]
    return Choice(tuple(focus), _runners_up(focus, worth, joins, kinship, relevance))


def _cover(worth: Mapping[TableId, dict[int, float]], joins: Joins, relevance: dict[TableId, float]) -> list[TableId]:
    """Takes the table that explains the most of what is still unexplained, until little is."""
    if not worth:
        return []
    contenders = sorted(worth, key=lambda table: (-relevance[table], table))[:_MAX_CANDIDATES]
    focus = [max(contenders, key=lambda table: _with_neighbours(table, worth, joins))]
    while len(focus) < _MAX_FOCUS:
        explained = _explained(focus, worth)
        paths = joins.paths(focus, relevance)
        gains = {table: _gain(worth[table], explained) * _nearness(paths.get(table)) for table in worth}
        table = max(gains, key=lambda table: (gains[table], relevance[table]))
        if gains[table] < _MIN_GAIN:
            break
        focus += [table, *paths.get(table, ())]
    return focus


def _with_neighbours(table: TableId, worth: Mapping[TableId, dict[int, float]], joins: Joins) -> float:
    """Of two tables that are alike, the better start is the one whose neighbours explain the rest."""
    around = _explained(list(joins.neighbours(table)), worth)
    return sum(worth[table].values()) + 0.4 * _gain(around, worth[table])


def _explained(tables: Sequence[TableId], worth: Mapping[TableId, dict[int, float]]) -> dict[int, float]:
    explained: dict[int, float] = {}
    for table in tables:
        for number, weight in worth.get(table, {}).items():
            explained[number] = max(weight, explained.get(number, 0))
    return explained


def _gain(weights: dict[int, float], explained: dict[int, float]) -> float:
    return sum(max(0, weight - explained.get(number, 0)) for number, weight in weights.items())


def _nearness(path: tuple[TableId, ...] | None) -> float:
    return _UNJOINED if path is None else _NEARNESS[len(path)]


def _runners_up(
    focus: list[TableId],
    worth: Mapping[TableId, dict[int, float]],
    joins: Joins,
    kinship: Kinship,
    relevance: dict[TableId, float],
) -> tuple[TableId, ...]:
    paths = joins.paths(focus, relevance)
    # The more tables share the question's words, the less that says for any of them, and the more the joins do.
    crowd = max(1, sum(relevance.values()) / 8) ** 0.5
    scores = {table: relevance[table] * _nearness(paths.get(table)) / crowd for table in worth}
    best = sorted(scores, key=lambda table: (-scores[table], table))[:_STARTS]
    starts = {table: 0.5 * scores[table] for table in best} | dict.fromkeys(focus, 1.0)
    for table, visits in joins.spread(starts).items():
        scores[table] = scores.get(table, 0) + 1.6 * (visits / len(focus)) ** 0.5
    for table, closeness in kinship.of(focus).items():
        scores[table] = scores.get(table, 0) + 0.4 * closeness
    ranked = sorted(scores, key=lambda table: (-scores[table], table))
    joined = (each for table in ranked for each in (table, *paths.get(table, ())))
    return tuple(table for table in dict.fromkeys(joined) if table not in focus)
