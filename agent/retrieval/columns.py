"""Which columns of a wide table, and which fields of a nested one, a question is likeliest to need."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache

from agent.database.schema import Column, ColumnId, Table
from agent.retrieval.fields import Field, fields_of
from agent.retrieval.standing import Usage
from agent.text.terms import terms

COLUMNS = 40
"""A table with many more is cut."""
_KEY_TERMS = frozenset(terms("id key code name"))
_TIME_TERMS = frozenset(terms("date time timestamp year"))


@dataclass(frozen=True)
class Interest:
    """What is known of one question."""

    asked: Collection[str] = frozenset()
    """The schema's terms that it may mean."""
    matched: Collection[ColumnId] = ()
    """The columns of the values that it mentions."""
    usage: Usage = field(default_factory=dict)

    def columns(self, table: Table, dialect: str, limit: int) -> set[str]:
        """About `limit` of them: a table is not cut for the sake of a few."""
        if len(table.columns) <= limit * 1.2:
            return {column.name for column in table.columns}
        keys = {*table.primary_key, *(name for key in table.foreign_keys for name in key.columns)}
        spread = Counter(term for column in table.columns for term in _terms(column.name) if term in self.asked)
        uses = {each.name: self.usage.get(ColumnId(table.id, each.name), 0) for each in table.columns}
        most = math.log1p(max(uses.values())) or 1

        def likelihood(place: int, column: Column) -> float:
            own = _terms(column.name)
            # A word that is in fifty of the table's columns picks none of them out.
            named: float = sum(spread[term] ** -0.3 for term in own if term in spread) / (len(own) or 1) ** 0.5
            inner = (name for each in fields_of(column.type, dialect) for name in each.path)
            told = sum(term in self.asked for text in (column.comment[:400], *inner) for term in _terms(text))
            return (
                2 * (ColumnId(table.id, column.name) in self.matched)
                + named
                + 0.1 * min(told, 4)
                + 0.8 * math.log1p(uses[column.name]) / most
                + (0.6 if column.name in keys else 0.25 * (not _KEY_TERMS.isdisjoint(own)))
                + 0.25 * (column.kind in ("date", "timestamp") or not _TIME_TERMS.isdisjoint(own))
                + 0.3 / (1 + place / 8)  # People put first what identifies a row.
            )

        scores = {column.name: likelihood(place, column) for place, column in enumerate(table.columns)}
        return set(sorted(scores, key=scores.__getitem__, reverse=True)[:limit])

    def fields(self, fields: Collection[Field], limit: int) -> list[Field]:
        """In their own order."""

        def likelihood(each: Field) -> tuple[int, int]:
            return sum(term in self.asked for name in each.path for term in _terms(name)), -len(each.path)

        kept = set(sorted(fields, key=likelihood, reverse=True)[:limit])
        return [each for each in fields if each in kept]


@lru_cache(maxsize=100_000)
def _terms(text: str) -> tuple[str, ...]:
    return tuple(terms(text))
