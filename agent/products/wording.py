"""Which words of a request say what is wanted."""

from agent.text.terms import terms

_EMPTY = frozenset(
    terms(
        "something anything thing stuff product item one ones nice good great best new gift present buy wear please "
        "instead same those else option idea recommendation now also ok thanks available"
    )
)


def telling_words(text: str) -> set[str]:
    """The stems that say what is wanted, which "something" and "nice" do not."""
    return set(terms(text)) - _EMPTY


def is_vague(text: str) -> bool:
    return text.isascii() and not telling_words(text)
