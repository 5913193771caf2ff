"""What a model would say that a wish is for."""

from agent.flows.no_tools.products.wishes import Wish
from agent.flows.products.search import Request
from agent.products.wording import guessed_kind, telling_words


def request_for(catalogue: str, wish: Wish) -> Request:
    """It has no text if the wish is as vague as "something nice"."""
    text = "" if wish.text.isascii() and not telling_words(wish.text) else wish.text
    return Request(catalogue=catalogue, text=text, kind=guessed_kind(text)[:100], filters=[*wish.kind, *wish.filters])
