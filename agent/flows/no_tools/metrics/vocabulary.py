"""Words, reduced so that those of a question can be compared with those of metrics, tables and columns."""

from collections.abc import Iterable

from agent.text.stop_words import FUNCTION_WORDS, word_set
from agent.text.terms import alike, stem
from agent.text.words import ascii_words, words

# In capitals, which no stem has: that of "rating" is "rate".
AVERAGES = word_set("AVERAGE AVG MEAN")
SHARES = word_set("SHARE PERCENT PERCENTAGE PROPORTION FRACTION RATIO RATE RATES")
DISTINCT = word_set("DISTINCT UNIQUE DIFFERENT")
OPERATIONS = AVERAGES | SHARES | DISTINCT | {"MEDIAN"}
OF_ANY_TABLE = frozenset(map(stem, ("id", "name", "date", "first", "last", "number", "total", "count")))

# A small model is not trusted with these: it takes "cancelled" for a negation, and "over 50" for a top 50.
NEGATIONS = word_set(
    """no non not never without except excluding exclude excluded outside other besides apart aside minus ignoring
    ignore leaving omitting omit isn aren wasn weren don doesn didn hasn haven"""
)
THRESHOLDS = word_set("than over under above below between exceeding at")
SUPERLATIVES = word_set(
    """most least fewest highest lowest largest smallest biggest best worst latest earliest newest oldest maximum
    minimum"""
)
SPLITTING = word_set("by each per every across breakdown split")
COUNTING = word_set("many number count most fewest headcount")


def stems_of(text: str) -> set[str]:
    kept = (word for word in ascii_words(" ".join(words(text))) if word not in FUNCTION_WORDS)
    return {word.upper() if word.upper() in OPERATIONS else stem(word) for word in kept}


def or_alike(stems: Iterable[str]) -> set[str]:
    return {each for term in stems for each in (term, *alike(term))}
