"""What a table is built from, by dbt's lineage and by the SQL of views together. It knows nothing of rights."""

from collections.abc import Iterator
from typing import TypeAlias

from agent.core.graphs import breadth_first
from agent.database.database import Database
from agent.database.schema import TableId

Origin: TypeAlias = TableId | str
"""A table, or the id of a dbt node."""


def origins_of(database: Database, table: TableId) -> list[Origin]:
    """The table itself first, then all that feeds it, the nearest first. One that is a dbt node is there as both."""
    project, guard = database.dbt, database.guard

    def step(origin: Origin) -> Iterator[Origin]:
        if isinstance(origin, str):
            yield from filter(None, [project.table(origin)])
            yield from project.nodes[origin].parents
            return
        if node := project.node(origin):
            yield node.id
        stored = guard.catalog.tables.get(origin)
        if stored and stored.is_view and (view := guard.views.trace(origin)):
            yield from view.tables

    start: Origin = table
    return list(breadth_first(start, step))
