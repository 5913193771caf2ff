"""The tools by which a model reads a database. None of them can change anything."""

from collections.abc import Iterable

from pydantic import BaseModel, Field

from agent.core.answer import ChartKind, Draft
from agent.core.table import Format
from agent.entities.outcomes import NOT_INDEXED, Mention
from agent.flows import filtering, queries
from agent.flows.context import RunContext
from agent.flows.drafts import draft_of, restored
from agent.flows.hints import hint
from agent.flows.tools.base import Effect, Plan, Tool
from agent.flows.tools.responses import report
from agent.llm.prompt import Masked
from agent.masking.text import fixed
from agent.saved.arguments import draft_for

_PREVIEW_ROWS = 200


class Query(BaseModel):
    sql: str
    says: str = ""
    measures: str = Field(
        "",
        description="A short line on a definition or filter that you chose and the reply does not tell. Omit if none",
    )
    formats: dict[str, Format] = Field({}, description="By column. fraction: 0.15 is 15%")
    chart: ChartKind | None = Field(None, description="If asked for, or for a bridge, funnel or cohorts")
    exact: list[str] = Field([], description="Compared values not to be respelled, as when asked if one exists")
    everyone: bool = Field(False, description="All people with that name are meant")
    include: list[str] = Field([], description="Rows left out by default that are asked for")
    database: str = ""

    def draft(self, ctx: RunContext) -> Draft:
        return draft_of(ctx, self.sql, self.database).model_copy(
            update={
                "says": restored(ctx, self.says),
                "measures": restored(ctx, self.measures),
                "formats": self.formats,
                "chart": self.chart,
                "exact": tuple(map(ctx.gate.unmask, self.exact)),
                "everyone": self.everyone,
                "include": tuple(map(ctx.gate.unmask, self.include)),
            }
        )


class _DatabaseTool(Tool):
    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return bool(ctx.resources.databases)


class GiveAnswer(_DatabaseTool):
    """Run queries and post their results."""

    name = "answer"
    queries: list[Query] = Field(min_length=1, max_length=6)

    @classmethod
    def briefing(cls, ctx: RunContext) -> Iterable[Masked]:
        return filtering.briefing(ctx)

    def use(self, ctx: RunContext) -> Effect:
        return Plan(tuple(each.draft(ctx) for each in self.queries), tuple(each.says.strip() for each in self.queries))


class Preview(_DatabaseTool):
    """See a query's rows without posting them."""

    name = "preview"
    sql: str
    include: list[str] = []

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return super().offered(ctx) and ctx.shows_rows

    def use(self, ctx: RunContext) -> Effect:
        draft = Query(sql=self.sql, include=self.include).draft(ctx)
        return report(ctx, queries.run(ctx, queries.check(ctx, draft), rows=_PREVIEW_ROWS))


class SearchProperNouns(_DatabaseTool):
    """Find a stored value, however it is spelled."""

    name = "search_proper_nouns"
    text: str

    def use(self, ctx: RunContext) -> Effect:
        typed = ctx.gate.unmask(self.text)
        candidates = ctx.resources.names.search(typed, ctx.rights, ctx.gate.value_embedder)
        if candidates:
            ctx.mentions.append(Mention(typed, 0, len(typed), candidates))
        for table, column in {column for each in candidates for column in each.columns}:
            database = ctx.resources.databases[table.database]
            sql = f"SELECT {database.quote(column)} FROM {database.table_sql(table)}"
            ctx.seen.append(Draft(sql=sql, database=database.name))
        if ctx.resources.names.is_indexed(ctx.rights):
            return hint(ctx, typed, candidates)
        ctx.notes.append(NOT_INDEXED)
        return fixed(
            "{}\nSome tables are still being indexed, so it may be stored elsewhere too.", hint(ctx, typed, candidates)
        )


class _SchemaTool(_DatabaseTool):
    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        """A small schema is in the prompt whole."""
        return super().offered(ctx) and not ctx.resources.retriever.shows_all(ctx.rights)


class ListTables(_SchemaTool):
    """List tables, the most relevant first."""

    name = "list_tables"
    about: str = ""

    def use(self, ctx: RunContext) -> Effect:
        return ctx.gate.scrub(ctx.resources.retriever.list_tables(ctx.rights, self.about))


class DescribeTables(_SchemaTool):
    """Show the columns and keys of tables."""

    name = "describe_tables"
    tables: list[str] = Field(max_length=10)

    def use(self, ctx: RunContext) -> Effect:
        return ctx.gate.scrub(ctx.resources.retriever.describe(self.tables, ctx.rights, values=ctx.shows_rows))


class UseSavedQuery(Tool):
    """Answer with an approved query, only if it is exactly what is asked."""

    name = "saved_query"
    query: str
    arguments: dict[str, str | float] = Field({}, description='By blank. A period in words, such as "last month"')

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return bool(ctx.templates)

    def use(self, ctx: RunContext) -> Effect:
        template = ctx.templates.named(self.query)
        if template is None:
            return fixed("There is no saved query of that name.")
        typed = {
            blank: ctx.gate.unmask(value) if isinstance(value, str) else str(value).removesuffix(".0")
            for blank, value in self.arguments.items()
        }
        draft = draft_for(template, typed, ctx.asking, ctx.resources.names)
        if isinstance(draft, str):
            return fixed("{} Write the query yourself.", ctx.gate.scrub(draft))
        # The SQL is an analyst's, but that it answers this question is only the model's view.
        return Plan((draft.model_copy(update={"verified": "", "approved": True}),), ("",))
