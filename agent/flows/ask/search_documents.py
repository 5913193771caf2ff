"""The tool that answers from documents."""

from collections.abc import Iterator

from pydantic import Field

from agent.core.answer import Answer
from agent.flows.ask.tool import Final, Tool
from agent.flows.context import RunContext
from agent.flows.documents.graph import answer_from
from agent.flows.documents.search import search_documents
from agent.flows.drafts import Query
from agent.llm.prompt import Masked
from agent.masking.text import fixed


class SearchDocuments(Tool):
    """Answer from the company's documents, such as policies and guides, and reply. You will not see them."""

    name = "search_documents"
    question: str = Field(description="Only the part that is for the documents, in words that stand alone")
    set: str = Field("", description="Leave out to search all")
    sql: str = Field("", description="Only if the message also asks the database something: that query")
    says: str = Field("", description="As in `answer`, for that query")

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return bool(ctx.resources.documents.readable(ctx.rights)) or not ctx.resources.databases

    @classmethod
    def briefing(cls, ctx: RunContext) -> Iterator[Masked]:
        documents = ctx.resources.documents
        yield fixed(
            "Document sets. For rules, policies and how things are done, use `search_documents` before declining:"
        )
        for name in documents.readable(ctx.rights):
            yield ctx.gate.mask(f"- {name}: {documents.sets[name].settings.description}".removesuffix(": "))

    def use(self, ctx: RunContext) -> Final | Answer:
        found = search_documents(ctx, ctx.gate.unmask(self.question), answer_from, self.set)
        if self.sql.strip() and ctx.resources.databases:
            return Final((Query(sql=self.sql, says=self.says).draft(ctx),), found.parts)
        return Final(parts=found.parts) if found.status == "answered" else found
