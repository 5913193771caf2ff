"""Tables that are likely to be read together though no key joins them, as in most warehouses."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from agent.database.schema import Table, TableId
from agent.text.words import words

_KEY_ENDINGS = ("id", "key", "code", "no", "num", "number")
_MAX_KIN = 40
"""What more tables have in common says nothing about any of them."""


class Kinship:
    def __init__(self, tables: Mapping[TableId, Table]) -> None:
        self._traits = {table.id: _traits(table) for table in tables.values()}
        self._holders: dict[tuple[str, ...], list[TableId]] = defaultdict(list)
        for table, traits in self._traits.items():
            for trait in traits:
                self._holders[trait].append(table)

    def of(self, tables: Sequence[TableId]) -> dict[TableId, float]:
        """Up to about 1, for sharing a schema or a rare key's name with these. The first of them counts most."""
        found: dict[TableId, float] = defaultdict(float)
        for place, table in enumerate(tables):
            closest: dict[tuple[TableId, str], float] = {}
            for trait in self._traits.get(table, ()):
                holders = self._holders[trait]
                for other in holders if len(holders) <= min(_MAX_KIN, len(self._traits) - 1) else ():
                    closest[other, trait[0]] = max(closest.get((other, trait[0]), 0), len(holders) ** -0.4)
            for (other, _), closeness in closest.items():
                found[other] += closeness / (2 + place)
        return found


def _traits(table: Table) -> set[tuple[str, ...]]:
    declared = {name for key in table.foreign_keys if key.declared for name in key.columns}
    names = ("".join(words(column.name)) for column in table.columns if column.name not in declared)
    keys = (name for name in names if name.endswith(_KEY_ENDINGS) and name not in _KEY_ENDINGS)
    return {("schema", *table.id[:2]), *(("key", table.id.database, name) for name in keys)}
