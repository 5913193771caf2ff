"""The tool by which a model learns whether the data is up to date."""

from pydantic import Field

from agent.database.freshness.freshness import ALL_TIME
from agent.database.freshness.wording import notes_for
from agent.flows.audience import onlookers
from agent.flows.context import RunContext
from agent.flows.tools.base import Effect, Tool
from agent.masking.text import fixed, quoted
from agent.text.lists import listed

_MAX_FINDINGS = 20


class CheckFreshness(Tool):
    """When sources last loaded, and failed data tests. Only if asked: a result comes with its own warnings."""

    name = "check_freshness"
    tables: list[str] = Field([], description="Omit for all")

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return ctx.shows_rows and ctx.resources.freshness.is_set_up

    def use(self, ctx: RunContext) -> Effect:
        databases = ctx.resources.retriever.reachable(ctx.rights)
        tables = [table.id for database in databases for table in database.schema(ctx.rights).tables]
        if self.tables:
            named = {t for each in databases for name in self.tables for t in each.guard.catalog.tables_named(name)}
            if not (tables := [table for table in tables if table in named]):
                return fixed("There is no such table.")
        freshness = ctx.resources.freshness
        findings = freshness.findings(dict.fromkeys(tables, ALL_TIME), ctx.rights, others=onlookers(ctx))
        lines = list(notes_for(findings, _MAX_FINDINGS))
        covered = {table for one in findings if one.state != "failed_test" for table in one.tables}
        if unchecked := [table.label for table in tables if table not in covered]:
            lines.append(f"No check tells whether these are up to date: {listed(unchecked, limit=15)}.")
        if any(freshness.watches[each.name].problems for each in databases):
            lines.append("A check could not be made. Whoever runs Askrow can see why with `askrow doctor`.")
        ctx.facts += lines
        return fixed("<result>\n{}\n</result>", quoted(ctx.gate.scrub("\n".join(lines))))
