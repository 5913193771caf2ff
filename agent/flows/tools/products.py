"""The tool by which a model searches a catalogue."""

from collections.abc import Iterator

from pydantic import Field

from agent.flows.context import RunContext
from agent.flows.products.search import Request, search_products, searchable
from agent.flows.tools.base import Effect, Plan, Tool
from agent.llm.prompt import Masked
from agent.masking.text import fixed


class SearchCatalogue(Tool):
    """Find products that fit a description, and reply. Counts, totals and sales need SQL instead."""

    name = "search_catalogue"
    requests: list[Request] = Field(min_length=1, max_length=5, description="One for each thing wanted")

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return bool(searchable(ctx))

    @classmethod
    def briefing(cls, ctx: RunContext) -> Iterator[Masked]:
        yield fixed(
            "Catalogues for `search_catalogue`. Make a filter of each limit that is stated, and of nothing else. "
            "A follow-up repeats the earlier filters that still hold; a new kind of product starts with none."
        )
        for products in searchable(ctx):
            fields = ", ".join(
                field.described() if ctx.shows_rows else f"{field.name} ({field.type})"
                for field in ctx.resources.catalogues.profile(products, needed=False).fields
            )
            about = products.settings.description or f"table {products.table.id.label}"
            yield ctx.gate.scrub(" ".join(f"- {products.name}: {about}. Filters: {fields or 'none'}".split()))

    def use(self, ctx: RunContext) -> Effect:
        found = search_products(ctx, self.requests)
        return Plan(parts=found.parts) if found.status == "answered" else found
