"""The tables that a table's rows each point to one row of. Joining them adds columns and never adds rows."""

from collections import deque
from dataclasses import dataclass

from agent.database.schema import ForeignKey, Schema, TableId

MAX_JOINS = 3


@dataclass(frozen=True)
class JoinPath:
    """Many-to-one joins, one after another. With no keys it is the table itself."""

    start: TableId
    keys: tuple[ForeignKey, ...] = ()

    @property
    def end(self) -> TableId:
        return self.keys[-1].target if self.keys else self.start

    @property
    def tables(self) -> tuple[TableId, ...]:
        return (self.start, *(key.target for key in self.keys))


def to_one(schema: Schema, start: TableId, joins: int = MAX_JOINS) -> list[JoinPath]:
    """Every such path, the shortest first. Two keys to one table, such as a buyer and a seller, give two paths."""
    paths, queue = [], deque([JoinPath(start)])
    while queue:
        paths.append(path := queue.popleft())
        for key in schema.by_id[path.end].foreign_keys if len(path.keys) < joins else ():
            if key.target in schema.by_id and key.target not in path.tables:
                queue.append(JoinPath(start, (*path.keys, key)))
    return paths
