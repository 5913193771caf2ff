"""Columns that a model is offered although no table has them.

A key that points into its own table, such as `manager_id`, is offered as `manager_name`, since small models
get self-joins wrong. `columns.py` turns it back into the join.
"""

from collections.abc import Callable
from dataclasses import dataclass

from agent.database.schema import ForeignKey, Table, TableId
from agent.text.words import words

NameColumns = Callable[[TableId], tuple[str, ...]]
"""The columns that, joined by spaces, name a row of a table."""


@dataclass(frozen=True)
class VirtualColumn:
    name: str
    role: str
    """What the row that is pointed at is to this one."""
    key: ForeignKey
    shows: tuple[str, ...]


def virtual_columns(table: Table, name_columns: NameColumns) -> list[VirtualColumn]:
    found = []
    for key in table.foreign_keys:
        if key.target != table.id or len(key.columns) != 1 or not (shows := name_columns(table.id)):
            continue
        role = "_".join(word for word in words(key.columns[0]) if word not in ("id", "key", "fk", "no")) or "parent"
        role = {"reports_to": "manager", "reportsto": "manager", "mgr": "manager"}.get(role, role)
        if role.isascii() and role.isidentifier() and not table.column(f"{role}_name"):
            found.append(VirtualColumn(f"{role}_name", role, key, shows))
    return found
