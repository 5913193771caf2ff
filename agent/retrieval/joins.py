"""Paths between tables, along their foreign keys."""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from agent.core.caching import cached_property
from agent.database.schema import Table, TableId

_MAX_JOINS = 4


class Joins:
    def __init__(self, tables: Mapping[TableId, Table]) -> None:
        self._links: dict[TableId, dict[TableId, bool]] = defaultdict(dict)
        """For each table, its neighbours, and whether many of a neighbour's rows may point to one of its own."""
        self._close: set[tuple[TableId, TableId]] = set()
        """Both ways, a table and one whose key is part of its own: an order's lines, or a table that links two."""
        # A view's inferred keys would offer a short cut between any two of the tables under it.
        for table in [table for table in tables.values() if table.preferred or not table.is_view] or tables.values():
            for key in table.foreign_keys:
                if key.target in tables and key.target != table.id:
                    self._links[table.id][key.target] = False
                    self._links[key.target].setdefault(table.id, set(key.columns) != set(table.primary_key))
                    if set(key.columns) <= set(table.primary_key):
                        self._close |= {(table.id, key.target), (key.target, table.id)}
        most = max(map(len, self._links.values()), default=1)
        self.centrality = {table: math.log1p(len(self.neighbours(table))) / math.log1p(most) for table in tables}
        """From 0 for a table that joins nothing, as copies and staging tables do, to 1 for the one that joins most."""

    def neighbours(self, table: TableId) -> Collection[TableId]:
        return self._links.get(table, {}).keys()

    def spread(self, starts: Mapping[TableId, float]) -> dict[TableId, float]:
        """How often a short random walk from `starts` is at each table. It favours the near and the central."""
        visits: dict[TableId, float] = defaultdict(float)
        front = starts
        for _ in range(_MAX_JOINS):
            reached: dict[TableId, float] = defaultdict(float)
            for table, share in front.items():
                for neighbour, chance in self._chances.get(table, {}).items():
                    reached[neighbour] += 0.8 * share * chance
            for table, share in reached.items():
                visits[table] += share
            front = {table: share for table, share in reached.items() if share > 1e-4}
        return visits

    @cached_property
    def _chances(self) -> dict[TableId, dict[TableId, float]]:
        """A query goes on to what a table points to, or to its lines, far more often than to all that points to it."""
        chances = {}
        for table, links in self._links.items():
            pulls = {
                each: (12 if (table, each) in self._close else 1 if fans_out else 4) * len(self._links[each]) ** 0.5
                for each, fans_out in links.items()
            }
            total = sum(pulls.values())
            chances[table] = {each: pull / total for each, pull in pulls.items()}
        return chances

    def paths(
        self, starts: Iterable[TableId], relevance: Mapping[TableId, float]
    ) -> dict[TableId, tuple[TableId, ...]]:
        """For each table within reach of `starts`, the tables between them on the likeliest path.

        `relevance` runs from 0 to 1, and makes a table cheaper to pass through.
        """
        found: dict[TableId, tuple[TableId, ...]] = {}
        queue: list[tuple[float, TableId, tuple[TableId, ...], bool]] = [(0, start, (), False) for start in starts]
        heapq.heapify(queue)
        while queue:
            cost, table, path, climbed = heapq.heappop(queue)
            if table in found:
                continue
            found[table] = path[1:]
            if len(path) == _MAX_JOINS:
                continue
            for neighbour, fans_out in self._links.get(table, {}).items():
                if neighbour not in found:
                    # Two tables that merely point to the same lookup table are seldom joined through it.
                    step = 1 - 0.6 * relevance.get(neighbour, 0) + (0.9 if climbed and fans_out else 0)
                    step *= 0.6 if (table, neighbour) in self._close else 1
                    climbs = self._links[neighbour][table]
                    heapq.heappush(queue, (cost + step, neighbour, (*path, table), climbs))
        return found
