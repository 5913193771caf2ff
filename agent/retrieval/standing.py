"""How far each table is favoured before any question is asked."""

import math
from collections.abc import Collection, Mapping
from typing import TypeAlias

from agent.database.schema import TableId, Target

Usage: TypeAlias = Mapping[Target, float]
"""How many past queries read each table and each column. Only the proportions count."""


def by_use(usage: Usage, tables: Collection[TableId]) -> dict[TableId, float]:
    """From 0.8 for a table that nobody reads to 1.25 for the one that is read most. Empty if nothing is known."""
    counts = {table: math.log1p(usage.get(table, 0)) for table in tables} if usage else {}
    most = max(counts.values(), default=0)
    return {table: 0.8 + 0.45 * count / most for table, count in counts.items()} if most else {}
