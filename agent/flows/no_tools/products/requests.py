"""A message as requests for products."""

from agent.flows.context import RunContext
from agent.flows.no_tools.guesses import chosen
from agent.flows.no_tools.products.subject import request_for
from agent.flows.no_tools.products.wishes import Wish, continues, wishes_in
from agent.flows.products.search import Request, searchable
from agent.products.product_table import ProductTable
from agent.text.terms import terms

_MAX_TURNS = 8


def requests_in(ctx: RunContext, text: str) -> tuple[float, list[Request]] | None:
    """With how surely they are what is meant. `text` is the message, or a part of it."""
    guesses = []
    for products in searchable(ctx):
        if wishes := _wishes(ctx, products, text):
            requests = [request_for(products.name, wish) for wish in wishes]
            guesses.append((min(wish.sureness for wish in wishes), requests))
    return max(guesses, key=lambda guess: guess[0], default=None)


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
        choice = chosen(texts[position], history[:position])
        wishes = wishes_in(choice.label if choice else texts[position], profile, others, wishes)
    return wishes
