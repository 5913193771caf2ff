"""The columns that most colleagues should not be able to read."""

from agent.database.databases import Databases
from agent.database.rights import Rights
from agent.database.schema import ColumnId
from agent.privacy.personal import PersonalColumns

_KINDS = {"pay": "pay", "identity": "identity number", "card": "payment card", "account": "account number"}


def sensitive_columns(databases: Databases, personal: PersonalColumns, rights: Rights) -> dict[ColumnId, str]:
    """Those that `rights` can read, with what each holds. Views are left out, as they follow their tables' rules."""
    return {
        column: _KINDS[kind]
        for column, kind in personal.all().items()
        if kind in _KINDS
        and (table := databases[column.table.database].schema(rights).by_id.get(column.table))
        and not table.is_view
        and table.column(column.name)
    }
