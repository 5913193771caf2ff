"""The tool that tells where a table or a column comes from, and what uses it."""

from contextlib import suppress

from sqlglot import exp

from agent.core.errors import BadQuery
from agent.core.question import Asker
from agent.database.database import Database
from agent.database.lineage.account import Line, NoSuchTable, has_lineage, lineage_of
from agent.database.schema import ColumnId
from agent.flows.context import RunContext
from agent.flows.tools.base import Effect, Tool
from agent.llm.prompt import Masked
from agent.masking.text import clipped, fixed, joined
from agent.pii.detection import kind_by_name

_MAX_SQL_CHARACTERS = 6_000


class Lineage(Tool):
    """How a table or one column is made: its sources, SQL and owner, and what uses the table."""

    name = "lineage"
    table: str
    column: str = ""
    database: str = ""

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return any(has_lineage(database, ctx.rights) for database in ctx.resources.retriever.reachable(ctx.rights))

    def use(self, ctx: RunContext) -> Effect:
        missing = NoSuchTable(f"There is no database {self.database}.")
        for database in ctx.resources.retriever.reachable(ctx.rights):
            if self.database in ("", database.name):
                try:
                    return self._told(ctx, database)
                except NoSuchTable as error:
                    missing = error
        raise missing

    def _told(self, ctx: RunContext, database: Database) -> Masked:
        lines = public = lineage_of(database, ctx.rights, self.table, self.column)
        if (everyone := ctx.resources.rights(Asker())).role != ctx.rights.role:
            public = []
            with suppress(BadQuery):
                public = lineage_of(database, everyone, self.table, self.column)
        ctx.told_in_private |= lines != public
        told = joined("\n", (_masked(ctx, database, line) for line in lines))
        ctx.facts.append(told)
        return told


def _masked(ctx: RunContext, database: Database, line: Line) -> Masked:
    parts = [ctx.gate.scrub(line.text), ctx.gate.mask(line.prose)]
    if line.sql:
        sql = ctx.gate.scrub(_without_personal_values(ctx, database, line, line.sql.copy()))
        is_long = len(sql) > _MAX_SQL_CHARACTERS
        parts.append(fixed("{}… (the rest is cut)", clipped(sql, _MAX_SQL_CHARACTERS)) if is_long else sql)
    return joined(" ", parts)


def _without_personal_values(ctx: RunContext, database: Database, line: Line, sql: exp.Expr) -> str:
    """A value that stands beside a personal column is masked, even if no table that can be read holds it."""
    stored = [table for one in line.tables if (table := database.guard.catalog.tables.get(one))]

    def kind_of(name: str) -> str | None:
        columns = (ColumnId(table.id, column.name) for table in stored if (column := table.column(name)))
        return next(filter(None, map(ctx.resources.personal.kind, columns)), None) or kind_by_name(name)

    literals = list(sql.find_all(exp.Literal, exp.RawString, exp.National, exp.ByteString))
    for literal in literals if ctx.gate.masking else ():
        holder: exp.Expr | None = literal.find_ancestor(exp.Predicate, exp.Values)
        if literal.is_number and (holder is None or literal.name in ("0", "1")):
            continue
        holder = holder or literal.find_ancestor(exp.Alias, exp.Query) or sql
        kind = next(filter(None, (kind_of(one.name) for one in holder.find_all(exp.Identifier))), None)
        if kind and any(map(str.isalnum, literal.name)):
            literal.set("this", ctx.gate.mask_value(literal.name, kind))
        elif not literal.is_number:
            literal.set("this", ctx.gate.mask(literal.name))
    return sql.sql(database.dialect, comments=False)
