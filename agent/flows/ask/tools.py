"""The tools that a model is offered. A new one is a subclass of `Tool` and an entry in `TOOLS`."""

from functools import cache
from typing import Any, Literal

from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field

from agent.core.answer import Answer, Choice, Part, Status
from agent.core.table import ResultTable
from agent.entities.outcomes import Mention
from agent.flows.ask.search_documents import SearchDocuments
from agent.flows.ask.search_products import SearchCatalogue
from agent.flows.ask.tool import Final, Tool
from agent.flows.context import RunContext
from agent.flows.conversation.hidden import hidden_subject
from agent.flows.conversation.recall import READ_ONLY, explanation
from agent.flows.drafts import Query
from agent.flows.hints import hint
from agent.flows.queries import AmbiguousName, PreparedQuery, QueryFailure, check, run
from agent.llm.prompt import Masked
from agent.masking.text import clipped, fixed, joined
from agent.saved.arguments import draft_for
from agent.text.figures import is_grounded

_PREVIEW_ROWS = 15
_MAX_CELL_LENGTH = 80


class GiveAnswer(Tool):
    """Run the final queries and reply."""

    name = "answer"
    queries: list[Query] = Field(min_length=1, max_length=6)

    def use(self, ctx: RunContext) -> Final:
        return Final(drafts=tuple(query.draft(ctx) for query in self.queries))


class SearchProperNouns(Tool):
    """Find where a name or other value is stored, however it is spelled."""

    name = "search_proper_nouns"
    text: str

    def use(self, ctx: RunContext) -> str:
        typed = ctx.gate.unmask(self.text)
        candidates = ctx.resources.names.search(typed, ctx.rights, ctx.gate.embedder)
        ctx.mentions.append(Mention(typed, 0, len(typed), candidates))
        return hint(ctx, typed, candidates, doubtful_too=True)


class ListTables(Tool):
    """List tables, the most relevant first."""

    name = "list_tables"
    about: str = ""

    def use(self, ctx: RunContext) -> str:
        return ctx.resources.retriever.list_tables(ctx.rights, self.about)


class DescribeTables(Tool):
    """Show the columns and keys of tables."""

    name = "describe_tables"
    tables: list[str] = Field(max_length=10)

    def use(self, ctx: RunContext) -> str:
        return ctx.resources.retriever.describe(self.tables, ctx.rights)


class Preview(Tool):
    """See the first rows of a query."""

    name = "preview"
    sql: str

    def use(self, ctx: RunContext) -> str:
        match run(ctx, check(ctx, Query(sql=self.sql).draft(ctx)), rows=_PREVIEW_ROWS):
            case PreparedQuery(table=table, faults=faults) if table:
                ctx.previews.append(rows_for_model(ctx, table))
                return "\n".join((ctx.previews[-1], *(fault.for_model for fault in faults)))
            case QueryFailure(error=error, query=query):
                return ctx.gate.mask_error(error, query)
            case AmbiguousName() | PreparedQuery():
                return "A name in it matches no single stored value. Answer with it as typed, and code will ask."


class UseSavedQuery(Tool):
    """Answer with an approved query, only if it is exactly what is asked."""

    name = "saved_query"
    query: str
    arguments: dict[str, str | float] = Field({}, description='By blank. A period in words, such as "last month"')

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return bool(ctx.templates)

    def use(self, ctx: RunContext) -> str | Final:
        template = next((each for each in ctx.templates if each.name == self.query), None)
        if template is None:
            return "There is no saved query of that name."
        typed = {blank: ctx.gate.unmask(str(value).removesuffix(".0")) for blank, value in self.arguments.items()}
        draft = draft_for(template, typed, ctx.asking, ctx.resources.names)
        if isinstance(draft, str):
            return f"{draft} Write the query yourself."
        # The SQL is an analyst's, but that it answers this question is only the model's view.
        return Final(drafts=(draft.model_copy(update={"verified": ""}),))


class AskUser(Tool):
    """Ask the asker, only if readings of the question differ much and none is usual."""

    name = "ask_user"
    question: str
    choices: list[str] = Field([], max_length=5)

    def use(self, ctx: RunContext) -> str | Answer:
        choices = tuple(Choice(label=ctx.gate.unmask(label)) for label in self.choices if label.strip())
        answer = _saying(ctx, "clarify", self.question)
        return answer if isinstance(answer, str) else answer.model_copy(update={"choices": choices})


class Decline(Tool):
    """No query: the data cannot answer it, it asks to change data, or it asks how the last answer was found."""

    name = "decline"
    kind: Literal["no_data", "write", "explain"]
    reason: str = Field("", description="For no_data: one sentence on what is missing")

    def use(self, ctx: RunContext) -> str | Answer:
        if self.kind == "explain":
            return explanation(ctx)
        if self.kind == "write":
            return Answer.saying("refused", READ_ONLY)
        if refusal := hidden_subject(ctx):
            return Answer.saying("refused", str(refusal))
        return _saying(ctx, "refused", self.reason or "The data that I can see cannot answer that.")


TOOLS: dict[str, type[Tool]] = {
    tool.name: tool
    for tool in (
        GiveAnswer,
        SearchProperNouns,
        ListTables,
        DescribeTables,
        Preview,
        UseSavedQuery,
        SearchDocuments,
        SearchCatalogue,
        AskUser,
        Decline,
    )
}


def briefings(ctx: RunContext) -> list[Masked]:
    return [line for tool in TOOLS.values() if tool.offered(ctx) for line in tool.briefing(ctx)]


def definitions(ctx: RunContext) -> list[dict[str, Any]]:
    return [_definition(tool) for tool in TOOLS.values() if tool.offered(ctx)]


@cache
def _definition(tool: type[Tool]) -> dict[str, Any]:
    definition = convert_to_openai_tool(tool)
    return {**definition, "function": {**_lean(definition["function"]), "name": tool.name}}


def _lean(schema: Any) -> Any:
    """A JSON schema without defaults and null alternatives, which cost tokens on every call and say nothing."""
    if not isinstance(schema, dict):
        return schema
    lean = {key: _lean(value) for key, value in schema.items() if key not in ("default", "anyOf")}
    return lean | _lean(schema["anyOf"][0]) if "anyOf" in schema else lean


def rows_for_model(ctx: RunContext, table: ResultTable) -> Masked:
    rows = [[clipped(cell, _MAX_CELL_LENGTH) or fixed(" ") for cell in row] for row in ctx.gate.mask_table(table)]
    lines = [joined(" | ", row) for row in ([ctx.gate.remask(name) for name in table.names], *rows)]
    ending = fixed("(more rows follow)") if table.truncated else fixed("") if rows else fixed("(no rows)")
    return joined("\n", (*lines, ending))


def _saying(ctx: RunContext, status: Status, masked: str) -> str | Answer:
    text = ctx.gate.unmask(masked.strip())
    known = ctx.question.text, str(ctx.today), *ctx.previews, *ctx.gate.placeholders.values()
    if not text or not is_grounded(text, known):
        return "Say that again with no figure or date that is not in the question."
    return Answer(status=status, parts=(Part(text=text, from_model=True),))
