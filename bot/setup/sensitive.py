"""The columns that most colleagues should not be able to read, and what hiding them costs."""

from collections.abc import Iterator
from dataclasses import replace

from agent.database.databases import Databases
from agent.database.rights import Rights
from agent.database.schema import ColumnId
from agent.pii.personal import PersonalColumns

_KINDS = {"pay": "pay", "identity": "identity number", "card": "payment card", "account": "account number"}
_LISTED = 10


def sensitive_columns(databases: Databases, personal: PersonalColumns, rights: Rights) -> dict[ColumnId, str]:
    """Those that `rights` can read, with what each holds. A view's is left out if hiding the tables' would hide it."""
    found = {column: _KINDS[kind] for column, kind in personal.all().items() if kind in _KINDS}

    def readable(rights: Rights, *, views: bool) -> dict[ColumnId, str]:
        return {
            column: kind
            for column, kind in found.items()
            if (table := databases[column.table.database].schema(rights).by_id.get(column.table))
            and table.is_view == views
            and table.column(column.name)
        }

    stored = readable(rights, views=False)
    return stored | readable(hiding(rights, stored), views=True)


def hiding(rights: Rights, columns: dict[ColumnId, str]) -> Rights:
    return replace(rights, hide=(*rights.hide, *(column.label for column in columns)))


def lost_views(databases: Databases, rights: Rights) -> Iterator[str]:
    """Warnings of the views that no rule names, but that cannot be held to the rules and so are hidden."""
    for database in databases.values():
        if lost := database.guard.policy(rights).untraced:
            causes = [f"\n  {view.label}: {cause}" for view, cause in lost.items()]
            more = f"\n  and {len(lost) - _LISTED:,} more" if len(lost) > _LISTED else ""
            yield (
                f"The role {rights.role} cannot read these views of {database.name}, as its rules cannot be traced "
                f"through them.{''.join(causes[:_LISTED])}{more}"
            )
