"""Paths between tables, along their foreign keys."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from agent.database.schema import Table, TableId

_MAX_JOINS = 4


class Joins:
    def __init__(self, tables: Mapping[TableId, Table]) -> None:
        self._links: dict[TableId, dict[TableId, bool]] = defaultdict(dict)
        """For each table, its neighbours, and whether many of a neighbour's rows may point to one of its own."""
        for table in tables.values():
            for key in table.foreign_keys:
                if key.target in tables and key.target != table.id:
                    self._links[table.id][key.target] = False
                    self._links[key.target].setdefault(table.id, set(key.columns) != set(table.primary_key))

    def neighbours(self, table: TableId) -> Collection[TableId]:
        return self._links.get(table, {}).keys()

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
                    climbs = self._links[neighbour][table]
                    heapq.heappush(queue, (cost + step, neighbour, (*path, table), climbs))
        return found
