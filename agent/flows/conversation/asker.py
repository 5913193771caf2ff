"""Who "I" is in the database."""

from agent.core.errors import SetupError, TooCostly
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED
from agent.database.schema import Column, ColumnId, TableId
from agent.flows.context import RunContext


def own_row(ctx: RunContext) -> tuple[ColumnId, str] | None:
    """The column and the stored value that mark the asker's row, if settings map the asker to one that exists."""
    settings, asker = ctx.resources.settings.answers, ctx.question.asker
    typed = settings.asker_values.get(asker.id) or settings.asker_values.get(asker.email) or asker.email
    if not settings.asker_column or not typed or ctx.resources.databases.is_broken("answers.asker_column"):
        return None
    database, table, column = _find(ctx, settings.asker_column)
    quoted = database.quote(column.name)
    compared = f"LOWER({quoted})" if column.kind == "text" else quoted
    sql = f"SELECT {quoted} FROM {database.table_sql(table)} WHERE {compared} = {database.literal(typed.lower())}"
    try:
        rows = database.query(sql, UNRESTRICTED, rows=1).rows
    except TooCostly:
        return None
    return (ColumnId(table, column.name), str(rows[0][0])) if rows else None


def _find(ctx: RunContext, setting: str) -> tuple[Database, TableId, Column]:
    label, _, name = setting.rpartition(".")
    for database in ctx.resources.databases.values():
        for table in database.schema(UNRESTRICTED).tables:
            if table.id.label.casefold() == label.casefold() and (column := table.column(name)):
                return database, table.id, column
    raise SetupError(f"No database has the column {setting}. Correct `answers.asker_column` in askrow.toml.")
