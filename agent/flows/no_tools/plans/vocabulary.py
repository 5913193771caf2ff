"""Words, reduced so that those of a question can be compared with those of metrics, tables and columns."""

from collections.abc import Iterable

from agent.metrics.grains import GRAINS
from agent.text.stop_words import FUNCTION_WORDS, word_set
from agent.text.terms import alike, stem
from agent.text.words import ascii_words, words

# In capitals, which no stem has: that of "rating" is "rate".
AVERAGES = word_set("AVERAGE AVG MEAN")
SHARES = word_set("SHARE PERCENT PERCENTAGE PROPORTION FRACTION RATIO RATE RATES")
DISTINCT = word_set("DISTINCT UNIQUE DIFFERENT")
OPERATIONS = AVERAGES | SHARES | DISTINCT | word_set("MEDIAN SECOND THIRD FOURTH FIFTH")
"""A plan that does not do what one of these says is wrong."""
SUMS = frozenset(map(stem, ("total", "sum", "combined")))
UNITS = frozenset(map(stem, ("unit", "item")))
BUYING = frozenset(map(stem, ("buy", "purchase")))
WORTH = frozenset(map(stem, ("value", "worth")))
OF_ANY_TABLE = frozenset(map(stem, ("id", "name", "date", "first", "last", "number", "total", "count")))
GRAIN_WORDS = {word: grain for grain in GRAINS for word in (stem(grain), stem(f"{grain}ly".replace("yly", "ily")))}

# A small model is not trusted with these: it takes "cancelled" for a negation, and "over 50" for a top 50.
NEGATIONS = word_set(
    """no non not never without omit outside other besides minus
    isn aren wasn weren don doesn didn hasn haven"""
)
EXCLUDING = "omit"
"""It stands for all the ways to say so, and is as short as any."""
SUPERLATIVES = word_set(
    """most least fewest highest lowest largest smallest biggest best worst latest earliest newest oldest maximum
    minimum max min top bottom"""
)
BY_DATE = word_set("when latest earliest newest oldest")
BASES = word_set("calendar fiscal")
EACH = word_set("each per every")
SPLITTING = EACH | word_set("by across breakdown split")
COUNTING = word_set("many number count headcount")
COMPARING = word_set("vs versus compare compared against than")
CHANGES = frozenset(
    stem(word)
    for word in word_set(
        "change grow grew grown growth increase decrease rise rose fall fell drop decline shrink shrank"
    )
)
OF_GRAMMAR = NEGATIONS | SUPERLATIVES | SPLITTING | COUNTING | COMPARING | BASES
_AS_NOUNS = {"work": "worker"}


def stems_of(text: str) -> set[str]:
    kept = (word for word in ascii_words(" ".join(words(text))) if word not in FUNCTION_WORDS)
    return {word.upper() if word.upper() in OPERATIONS else stem(word) for word in kept}


def or_alike(stems: Iterable[str]) -> set[str]:
    return {each for term in stems for each in (term, *alike(_AS_NOUNS.get(term, term)))}
