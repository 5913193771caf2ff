"""Which words of a request, a product's name or a category say what the thing is."""

import re

from agent.text.terms import stem, terms
from agent.text.words import words

_EMPTY = frozenset(
    terms(
        "something anything thing stuff product item one ones nice good great best new gift present buy wear please "
        "instead same those else option idea recommendation now also ok thanks available"
    )
)
ASIDE = re.compile(r"\b(?:with|to|that|which|for|like|matching)\b")
"""From here on a request may speak of other things: "shoes to go with a black dress"."""
_DETAILS = re.compile(rf"{ASIDE.pattern}|[,(|:]|\s(?:[-–—]|in|under|over)\s")


def telling_words(text: str) -> set[str]:
    """The stems that say what is wanted, which "something" and "nice" do not."""
    return set(terms(text)) - _EMPTY


def name_head(name: str) -> str:
    """The stem of what a name says that the thing is: "tent" for "Ridge Tent 2P, green", and "peg" for "Tent Pegs"."""
    return stem(_last_noun(name))


def guessed_kind(text: str) -> str:
    """The noun for what a request wants, where no model has read it. Empty for "something light"."""
    noun = _last_noun(text)
    return "" if stem(noun) in _EMPTY or {"something", "anything"}.intersection(words(text)) else noun


def _last_noun(text: str) -> str:
    said = [word for word in words(_DETAILS.split(text.lower())[0]) if word.isalpha() and len(word) > 2]
    return said[-1] if said else ""


def category_heads(value: str) -> set[str]:
    return {stem(said[-1]) for part in re.split(r"&|/|,|\band\b", value) if (said := words(part))}
