"""The tool by which a model, or code in its place, searches a catalogue."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from pydantic import BaseModel, Field

from agent.core.answer import Answer, Choice, Part
from agent.core.errors import QueryTimeout, Unavailable
from agent.entities.outcomes import Absent
from agent.flows.ask.tool import Final, Tool
from agent.flows.context import RunContext
from agent.flows.conversation.choices import picked
from agent.flows.no_tools.products.wishes import Wish, continues, is_vague, wishes_in
from agent.products.catalogues import Unmatched
from agent.products.fields import Profile
from agent.products.filters import Filter
from agent.products.parts import part_for
from agent.products.product_table import ProductTable
from agent.text.terms import terms

_MAX_CHOICES = 5
_MAX_TURNS = 8


class Request(BaseModel):
    catalogue: str = Field("", description="Only if there are several")
    text: str = Field("", max_length=500, description="What is wanted, without what the filters say")
    filters: list[Filter] = []
    count: int = Field(5, ge=1, le=20, description="Only if asked for")


class SearchCatalogue(Tool):
    """Find products that fit a description, and reply. Counts, totals and sales need SQL instead."""

    name = "search_catalogue"
    requests: list[Request] = Field(min_length=1, max_length=5, description="One for each thing wanted")

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return bool(_product_tables(ctx))

    @classmethod
    def briefing(cls, ctx: RunContext) -> Iterator[str]:
        yield (
            "Catalogues for `search_catalogue`. Make a filter of each limit that is stated, and of nothing else. "
            "A follow-up repeats the earlier filters that still hold; a new kind of product starts with none."
        )
        for products in _product_tables(ctx):
            fields = ", ".join(field.described() for field in ctx.resources.catalogues.profile(products).fields)
            about = products.settings.description or f"table {products.table.id.label}"
            yield ctx.gate.scrub(" ".join(f"- {products.name}: {about}. Filters: {fields or 'none'}".split()))

    @classmethod
    def guess(cls, ctx: RunContext) -> tuple[float, Self] | None:
        return cls.guess_from(ctx, ctx.question.text)

    @classmethod
    def guess_from(cls, ctx: RunContext, text: str) -> tuple[float, Self] | None:
        """`text` is the message, or a part of it."""
        guesses = []
        for products in _product_tables(ctx):
            if wishes := _wishes(ctx, products, text):
                requests = [
                    Request(catalogue=products.name, text=wish.text, filters=[*wish.kind, *wish.filters])
                    for wish in wishes
                ]
                guesses.append((min(wish.sureness for wish in wishes), cls(requests=requests)))
        return max(guesses, key=lambda guess: guess[0], default=None)

    def use(self, ctx: RunContext) -> Final | Answer:
        results = [_answer(ctx, request) for request in self.requests]
        parts = tuple(result if isinstance(result, Part) else result.parts[0] for result in results)
        asking = [result for result in results if isinstance(result, Answer)]
        return asking[0].model_copy(update={"parts": parts}) if asking else Final(parts=parts)


def _product_tables(ctx: RunContext) -> list[ProductTable]:
    """A catalogue whose database is down or slow must not stop other questions."""
    catalogues, product_tables = ctx.resources.catalogues, []
    with suppress(Unavailable, QueryTimeout):
        for products in catalogues.product_tables(ctx.rights):
            catalogues.profile(products)
            product_tables.append(products)
    return product_tables


def _wishes(ctx: RunContext, products: ProductTable, text: str) -> list[Wish]:
    """The thread is read again from its last few turns, so that "only in blue" knows what it narrows."""
    profile, history = ctx.resources.catalogues.profile(products), ctx.history
    tables = [table.id for table in products.database.schema(products.rights).tables if table.id != products.table.id]
    others = frozenset(term for table in tables for term in terms(table.name)) - set(terms(products.table.id.name))
    texts = [*(turn.text for turn in history), text]
    wishes: list[Wish] = []
    for position in range(max(0, len(texts) - _MAX_TURNS), len(texts)):
        if position and not wishes and continues(texts[position]):
            continue
        choice = picked(texts[position], history[:position])
        wishes = wishes_in(choice.label if choice else texts[position], profile, others, wishes)
    return wishes


def _what_kind(profile: Profile) -> Answer:
    kinds = [
        field
        for field in profile.fields
        if field.type == "text" and field.is_category and field.is_named("category", "type", "kind")
    ]
    question = Part(text="What kind of product are you looking for, or what is it for?", from_model=True)
    choices = tuple(Choice(label=value) for field in kinds[:1] for value in field.values[:_MAX_CHOICES])
    return Answer(status="clarify", parts=(question,), choices=choices)


def _answer(ctx: RunContext, request: Request) -> Part | Answer:
    """An Answer is a question to the asker."""
    catalogues, gate, product_tables = ctx.resources.catalogues, ctx.gate, _product_tables(ctx)
    products = (
        product_tables[0] if len(product_tables) == 1 else catalogues.product_table(request.catalogue, ctx.rights)
    )
    text = " ".join(gate.unmask(request.text).split())
    if is_vague(text) and not request.filters:
        return _what_kind(catalogues.profile(products))
    filters = [
        each.model_copy(update={"values": [gate.unmask(one) if isinstance(one, str) else one for one in each.values]})
        for each in request.filters
    ]
    try:
        conditions = catalogues.conditions(products, filters, ctx.question.text, gate.embedder)
    except Unmatched as doubt:
        about = doubt.about
        cure = (
            " Give another value, or leave that filter out." if isinstance(about, Absent) and not about.options else ""
        )
        choices = tuple(Choice(label=option.label) for option in about.options)
        return Answer(status="clarify", parts=(Part(text=about.text + cure),), choices=choices)
    return part_for(ctx, products, "" if is_vague(text) else text, conditions, request.count)
