"""Requests for products, from a model or from code in its place."""

from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel, Field

from agent.core.answer import Answer, Choice, Part
from agent.core.errors import QueryTimeout, TooCostly, Unavailable
from agent.entities.outcomes import Absent
from agent.flows.context import RunContext
from agent.flows.products.parts import part_for
from agent.products.catalogues import Unmatched
from agent.products.fields import Profile
from agent.products.filters import Filter
from agent.products.product_table import ProductTable

_MAX_CHOICES = 5


class Request(BaseModel):
    catalogue: str = Field("", description="Only if there are several")
    text: str = Field("", max_length=500, description="What is wanted, without what the filters say")
    kind: str = Field(
        "", max_length=100, description="The noun in such products' names: tent, but not a broad one like gear"
    )
    filters: list[Filter] = []
    count: int = Field(5, ge=1, le=20, description="Only if asked for")


def search_products(ctx: RunContext, requests: Sequence[Request]) -> Answer:
    """A part for each request. If one needs a word from the asker, that is asked."""
    results = [_answer(ctx, request) for request in requests]
    parts = tuple(result if isinstance(result, Part) else result.parts[0] for result in results)
    asking = next((result for result in results if isinstance(result, Answer)), None)
    return asking.model_copy(update={"parts": parts}) if asking else Answer(status="answered", parts=parts)


def searchable(ctx: RunContext) -> list[ProductTable]:
    """A catalogue whose database is down or slow must not stop other questions."""
    catalogues, product_tables = ctx.resources.catalogues, []
    with suppress(Unavailable, QueryTimeout, TooCostly):
        for products in catalogues.product_tables(ctx.rights):
            catalogues.profile(products, needed=False)
            product_tables.append(products)
    return product_tables


def _what_kind(profile: Profile) -> Answer:
    question = Part(text="What kind of product are you looking for, or what is it for?", from_model=True)
    choices = tuple(Choice(label=value) for field in profile.kinds[:1] for value in field.values[:_MAX_CHOICES])
    return Answer(status="clarify", parts=(question,), choices=choices)


def _answer(ctx: RunContext, request: Request) -> Part | Answer:
    """An Answer is a question to the asker."""
    catalogues, gate, product_tables = ctx.resources.catalogues, ctx.gate, searchable(ctx)
    products = (
        product_tables[0] if len(product_tables) == 1 else catalogues.product_table(request.catalogue, ctx.rights)
    )
    text = " ".join(gate.unmask(request.text.strip() or request.kind).split())
    if not text and not request.filters:
        return _what_kind(catalogues.profile(products))
    filters = [
        each.model_copy(update={"values": [gate.unmask(one) if isinstance(one, str) else one for one in each.values]})
        for each in request.filters
    ]
    try:
        conditions = catalogues.conditions(products, filters, ctx.question.text, gate.value_embedder)
    except Unmatched as doubt:
        about = doubt.about
        cure = (
            " Give another value, or leave that filter out." if isinstance(about, Absent) and not about.options else ""
        )
        choices = tuple(Choice(label=option.label, personal=option.personal) for option in about.options)
        return Answer(status="clarify", parts=(Part(text=about.text + cure),), choices=choices)
    return part_for(ctx, products, text, gate.unmask(request.kind), conditions, request.count)
