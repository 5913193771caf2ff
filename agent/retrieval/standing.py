"""How far each table is favoured before any question is asked."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import TypeAlias

from agent.database.schema import Table, TableId, Target
from agent.retrieval.keywords import Signal
from agent.text.terms import terms

Usage: TypeAlias = Mapping[Target, float]
"""How many past queries read each table and each column. Only the proportions count."""

_COPY_WORDS = frozenset(terms("raw seed stg staging src landing bronze tmp temp scratch bak backup copy old"))
_LAYER_WORDS = _COPY_WORDS | frozenset(terms("base int intermediate dim fct fact mart tbl vw"))
_PREFERRED = 1.25
_COPY_OF_PREFERRED = 0.45
_COPY = 0.65


def by_role(tables: Collection[Table]) -> dict[TableId, float]:
    """Above 1 for a preferred table, and below it for a raw or staging copy of another. Others are left out."""
    subjects = {table.id: _subject(table.id) for table in tables if not table.deprecated}
    copies = {table for table in subjects if not _COPY_WORDS.isdisjoint(terms(table.label))}
    preferred = {table.id for table in tables if table.preferred and not table.deprecated}
    originals = {subject for table, subject in subjects.items() if table not in copies}
    taken = {subjects[table] for table in preferred}
    weights = dict.fromkeys(preferred, _PREFERRED)
    for table, subject in subjects.items():
        if table not in preferred and subject in taken:
            weights[table] = _COPY_OF_PREFERRED
        elif table not in preferred and table in copies and (preferred or subject in originals):
            weights[table] = _COPY
    return weights


def by_use(usage: Usage, leads: Mapping[TableId, TableId]) -> dict[TableId, float]:
    """From 0.8 for a table that nobody reads to 1.25 for the one that is read most. Empty if nothing is known.

    `leads` gives, for each table, the one that its use counts for.
    """
    counts: dict[TableId, float] = defaultdict(float)
    for table, lead in leads.items() if usage else ():
        counts[lead] = max(counts[lead], math.log1p(usage.get(table, 0)))
    most = max(counts.values(), default=0)
    return {table: 0.8 + 0.45 * count / most for table, count in counts.items()} if most else {}


def favoured(signal: Signal, favour: Mapping[TableId, float], heirs: Mapping[TableId, Iterable[TableId]]) -> Signal:
    """`heirs` has each deprecated table that is not on offer. What points to one points to its successors instead."""
    found: Signal = {}
    for table, weight in signal.items():
        for each in heirs.get(table, (table,)):
            if each not in heirs:
                found[each] = max(found.get(each, 0), weight * favour[each])
    return found


class Deprecations:
    def __init__(self, tables: Iterable[Table]) -> None:
        labels = {table.id: (bool(table.deprecated), frozenset(terms(table.id.label))) for table in tables}
        current = [label for deprecated, label in labels.values() if not deprecated]
        self._telling: dict[TableId, frozenset[str]] = {}
        """For each deprecated table, the words that a text needs to mean it and no other."""
        for table in [table for table, (deprecated, _) in labels.items() if deprecated]:
            names = (frozenset(terms(table.name)), labels[table][1])
            self._telling[table] = next((one for one in names if not any(one <= each for each in current)), frozenset())

    def split(self, text: str, earlier: Collection[TableId]) -> tuple[list[TableId], list[TableId]]:
        """The deprecated tables that the text names or the thread has read, and the other deprecated ones."""
        asked, typed = set(terms(text)), text.casefold()
        named = [
            table
            for table, telling in self._telling.items()
            if table in earlier
            or (telling and telling <= asked)
            or (not table.label.isalnum() and table.label.casefold() in typed)
        ]
        return named, [table for table in self._telling if table not in named]


def _subject(table: TableId) -> frozenset[str]:
    """What a table is about, whatever its layer. dbt names a staging model stg_source__subject."""
    name = terms(table.name.rpartition("__")[2] or table.name)
    return frozenset(term for term in name if term not in _LAYER_WORDS) or frozenset(name)
