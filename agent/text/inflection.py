"""The singular and plural of the English nouns that tables and counts are named with.

The `inflect` package is not used: it takes seconds to import, and turns a table named data into "datum".
"""

import re
from functools import lru_cache

_PLURALS = {
    "person": "people", "child": "children", "man": "men", "woman": "women", "series": "series",
    "bonus": "bonuses", "bus": "buses", "campus": "campuses",
}  # fmt: skip
_SINGULARS = {many: one for one, many in _PLURALS.items()}
_ENDINGS = (
    (re.compile("(?<!mov)(?<!cook)ies$"), "y"),
    (re.compile("(?:(?<=ss|ch|sh)es|(?<=x)es|(?<=tus)es|(?<![siu])s)$"), ""),
)
_INVARIANT = ("staff", "data", "is")
_MASS_NOUNS = ("history", "inventory")


@lru_cache(maxsize=20_000)
def singular(noun: str) -> str:
    if noun in _SINGULARS:
        return _SINGULARS[noun]
    for plural_ending, ending in _ENDINGS:
        stem, changed = plural_ending.subn(ending, noun)
        if changed:
            return stem
    return noun


def plural(noun: str, *, countable: bool = False) -> str:
    """A noun that is plural already stays as it is. So does one such as "history", unless it must be `countable`."""
    if singular(noun) != noun or noun.endswith(_INVARIANT) or (noun.endswith(_MASS_NOUNS) and not countable):
        return noun
    head, of, rest = noun.partition(" of ")
    if of:
        return plural(head, countable=countable) + of + rest
    start, space, last = noun.rpartition(" ")
    if last in _PLURALS:
        return start + space + _PLURALS[last]
    return re.sub("(?<![aeiou])y$", "ie", noun) + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def counted(count: int, noun: str) -> str:
    """As in "1 row" and "2,000 rows"."""
    return f"{count:,} {noun if count == 1 else plural(noun, countable=True)}"


def is_plural(one: str, other: str) -> bool:
    """Either word could be the plural of the other, by any regular ending."""
    short, long = sorted((one, other), key=len)
    return len(short) > 2 and long in (short + "s", short + "es", short.removesuffix("y") + "ies")


def possible_forms(word: str) -> tuple[str, ...]:
    """The word, and guesses at its singular and plural, for looking up in a list. Some guesses are not words."""
    return word, word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("ies") + "y", word + "s"


def is_plural_of(text: str, noun: str) -> bool:
    return text.casefold() == plural(noun.casefold()) != noun.casefold()
