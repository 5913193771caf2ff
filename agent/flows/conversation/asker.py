"""Who "I" is in the database."""

from agent.core.errors import SetupError, TooCostly
from agent.core.question import Asker
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED
from agent.database.schema import Column, ColumnId, Table
from agent.flows.context import RunContext
from agent.flows.resources import Resources


def own_row(ctx: RunContext) -> tuple[ColumnId, str] | None:
    """The column and the stored value that mark the asker's row, if settings map the asker to one that exists."""
    return next(iter(_own_cells(ctx.resources, ctx.question.asker, with_key=False).items()), None)


def own_values(resources: Resources, asker: Asker) -> dict[ColumnId, str]:
    """This person's value in each column that can pick them: that one, their row's key, and foreign keys to those."""
    own = _own_cells(resources, asker, with_key=True)
    for database in {column.table.database for column in own}:
        for table in resources.databases[database].schema(UNRESTRICTED).tables:
            for key in table.foreign_keys:
                if len(key.columns) == 1 and (value := own.get(ColumnId(key.target, key.target_columns[0]))):
                    own[ColumnId(table.id, key.columns[0])] = value
    return own


def _own_cells(resources: Resources, asker: Asker, *, with_key: bool) -> dict[ColumnId, str]:
    settings = resources.settings.answers
    typed = settings.asker_values.get(asker.id) or settings.asker_values.get(asker.email) or asker.email
    if not settings.asker_column or not typed or resources.databases.is_broken("answers.asker_column"):
        return {}
    database, table, column = _find(resources, settings.asker_column)
    key = table.primary_key if with_key and len(table.primary_key) == 1 else ()
    names = [column.name, *(name for name in key if name != column.name and table.column(name))]
    quoted = database.quote(column.name)
    compared = f"LOWER({quoted})" if column.kind == "text" else quoted
    sql = f"SELECT {', '.join(map(database.quote, names))} FROM {database.table_sql(table.id)}"
    try:
        rows = database.query(f"{sql} WHERE {compared} = {database.literal(typed.lower())}", UNRESTRICTED, rows=1).rows
    except TooCostly:
        return {}
    return {ColumnId(table.id, name): str(cell) for row in rows for name, cell in zip(names, row, strict=True)}


def _find(resources: Resources, setting: str) -> tuple[Database, Table, Column]:
    label, _, name = setting.rpartition(".")
    for database in resources.databases.values():
        for table in database.schema(UNRESTRICTED).tables:
            if table.id.label.casefold() == label.casefold() and (column := table.column(name)):
                return database, table, column
    raise SetupError(f"No database has the column {setting}. Correct `answers.asker_column` in askrow.toml.")
