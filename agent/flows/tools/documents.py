"""The tool that answers from documents."""

from collections.abc import Iterator

from pydantic import Field

from agent.flows.context import RunContext
from agent.flows.documents.graph import answer_from
from agent.flows.documents.search import search_documents
from agent.flows.tools.base import Effect, Plan, Tool
from agent.llm.prompt import Masked
from agent.masking.text import fixed


class SearchDocuments(Tool):
    """Answer from the company's documents, such as policies and guides. Call `answer` beside it for figures."""

    name = "search_documents"
    question: str = Field(description="Only the part that is for the documents, in words that stand alone")
    set: str = Field("", description="Leave out to search all")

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

    def use(self, ctx: RunContext) -> Effect:
        found = search_documents(ctx, ctx.gate.unmask(self.question), answer_from, self.set)
        return Plan(parts=found.parts) if found.status == "answered" else found
