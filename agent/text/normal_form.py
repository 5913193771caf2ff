"""A question reduced to the words that carry its meaning, so that two ways to ask one thing compare equal.

Only what cannot change an answer is dropped or merged. A paraphrase that is missed costs one model call,
while a near miss that is matched is a wrong figure marked as verified.
"""

import re
from decimal import Decimal
from typing import NamedTuple

from agent.text.inflection import singular
from agent.text.stop_words import PARAPHRASE_STOP_WORDS
from agent.text.words import TOKEN

_CODES = frozenset({"A", "AN", "AT", "IN", "ON", "IS", "DO", "US", "ME", "HI", "SO", "ALL"})
"""In capitals these are states, countries and grades."""
_OPENING = re.compile(
    r"^(?:(?:hey|hi|hello|ok|okay|so|please|pls|quick question|(?:can|could|would|will) (?:you|i)|do you know|let me"
    r"|i (?:'d |would )?(?:want|need|like|love)|i 'm (?:curious|wondering)|to (?:know|see)|a list of"
    r"|(?:tell|show|give|get|find|fetch)(?: me| us(?= the| an? | wh| how| our))?|(?<=find )out|pull up|look up"
    r"|list(?! price)|(?:display|check)(?= the| wh| how| our| all)|see|know)(?: |$))+"
)
_PREPOSITION = "(?:of|in|for|at|on|during|to|from|by|with)"
_REWRITES = [
    (re.compile(rf"(?<!\S)(?:{forms})(?!\S)"), same)
    for forms, same in {
        "(?:highest|largest|greatest|biggest) number of": "most",
        "(?:lowest|smallest) number of": "fewest",
        "how many|(?:total )?number of|total count|count of": "count",
        r"how much (\w+) (did|do) we (?:have|make|get)": r"what total \1 \2 we have",
        r"(?:most expensive|priciest|highest[- ]priced) (\w+)": r"\1 has highest price",
        r"(?:least expensive|cheapest|lowest[- ]priced) (\w+)": r"\1 has lowest price",
        "costs? the most": "highest price",
        "costs? the least": "lowest price",
        "cheaper than": "price under",
        "below|less than|lower than|fewer than|<": "under",
        "above|more than|greater than|higher than|>": "over",
        # What a thing costs is its price, but "the cost" of it is what the company pays.
        r"(?:how much|what) (?:does|do) (?!we )(.+) (?:cost|sell for|go for)$": r"price \1",
        r"how much (?:is|are)(?= (?:the |an? )?\{)|costing|priced|with an? price(?: of)?": "price",
        r"(?<!the )(?<!a )(?<!unit )costs?(?= under| over| between)": "price",
        "avg|mean": "average",
        r"amount of(?= \w+s\b)": "amount-of",
        "best": "top",
        "worst": "bottom",
        "maximum|max": "highest",
        "minimum|min": "lowest",
        "biggest": "largest",
        r"(?:broken down|break down|breakdown|split|grouped) by|(?:for|in|of|by) (?:each|every)|by(?! \{)": "per",
        "staff members?|staff|workers?": "employees",
        "clients?": "customers",
        "sum of|overall": "total",
        "(?:is|are) (work|report|live)ing": r"\1",
        "(?:employees|people)(?: who)? work": "people work",
        "(?:based|located) in": "in",
        "have we got": "do we have",
        "we got|did we receive": "did we get",
        "(?:currently|right now|at the moment)(?= in |$)": "",
        r"^who (?:is|'s) (.+) 's (?:manager|boss)$": r"who is the manager of \1",
        f"^who manages(?! {_PREPOSITION} )|^who (?:is|'s) the boss of": "who is the manager of",
        r"^(?:who is )?(?:the )?(\w+) with(?= (?:the )?(?:most|fewest|highest|lowest|largest))": r"\1 has",
        r"(?<=s )who|(?<=people )who": "",
        # These two may point back at an earlier answer.
        "(is|are|was|were|'s) there|there (is|are|was|were)": r"\1\2",
        rf"((?!{_PREPOSITION} |is |was )\w+) that(?= )": r"\1",
    }.items()
]
_PAST = frozenset({"was", "were", "did", "had"})
_OPERATORS = frozenset({"count", "total", "average"})
_SUPERLATIVES = frozenset({"most", "least", "fewest", "top", "bottom", "latest", "last", "first"})
_DIRECTIONS = frozenset({"to", "from", "by", "under", "over", "before", "after", "since", "until", "and", "than"})
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_SPELLED = {word: number for number, word in enumerate(_NUMBERS.split())} | {"fifteen": 15, "twenty": 20, "fifty": 50}


class NormalForm(NamedTuple):
    words: frozenset[str]
    """With marks, in brackets, for what grammar says: tense, voice, number."""
    order: tuple[str, ...]
    """The words in order: "customers with no orders" is not "orders with no customers"."""
    roles: frozenset[tuple[str, str]]
    """Each blank with the word that gives its part: "reports to {x}" is not "does {x} report to"."""

    def without(self, words: set[str]) -> "NormalForm":
        return NormalForm(self.words - words, tuple(word for word in self.order if word not in words), self.roles)


def number_in(text: str) -> int | Decimal | None:
    text = text.lower().lstrip("$€£")
    if re.fullmatch(r"\d{1,3}(?:,\d{3}){1,4}(?:\.\d+)?|\d{1,15}(?:\.\d+)?", text):
        digits = text.replace(",", "")
        return Decimal(digits) if "." in digits else int(digits)
    return _SPELLED.get(text)


def content_words(text: str) -> list[str]:
    return _content(_merged(text))


def normal_form(text: str, dated: bool) -> NormalForm:
    """`text` has blanks in the place of its values. If one is a date, the tense says nothing more."""
    merged = _merged(text)
    words = _content(merged)
    roles = {(word, role) for word in words if word[0] == "{" and (role := _role(word, words, merged))}
    movable = _OPERATORS if sum(word in _OPERATORS for word in words) == 1 else ()
    order = [word for word in _content(_compounded(merged)) if word not in movable and word[0] != "{"]
    return NormalForm(frozenset(words) | _marks(merged, words, dated), tuple(order), frozenset(roles))


def _content(merged: list[str]) -> list[str]:
    return [singular(word) for word in merged if word not in PARAPHRASE_STOP_WORDS and word not in _PAST]


def _role(blank: str, words: list[str], merged: list[str]) -> str:
    if before := _DIRECTIONS.intersection(words[: words.index(blank)][-1:]):
        return min(before)
    if "who" not in words:
        return ""
    ahead = [word for word in merged[: merged.index(blank)] if word != "the"]
    if "who" not in ahead or {"does", "do", "did"}.intersection(ahead):
        return "subject"
    return "object" if ahead[-2:-1] == ["who"] else ""


def _marks(merged: list[str], words: list[str], dated: bool) -> frozenset[str]:
    text = " ".join(merged)
    ranks = [word for word in words if word in _SUPERLATIVES or (word.endswith("est") and len(word) > 5)]
    nouns = [word for word in merged if _content([word]) and word not in (*ranks, "who") and word[0] != "{"]
    marks = {
        "(past)": _PAST.intersection(merged) and not dated,
        "(whether)": re.match("(?:is|are|do|does|did|has|have|was|were) ", text),
        "(passive)": re.match(r"who (?:is|are|was|were|(?:has|have) been) \w+ed\b", text),
        "(which)": _OPERATORS.intersection(words)
        and re.match(r"(?:which|what) (?:of (?:\w+ )?)?\w{2,}s ", text)
        and merged[1] not in ("was", "does", "has"),
        "(several)": ranks
        and nouns
        and singular(nouns[0]) != nouns[0]
        and not re.match(r"which of .* (?:has|is) ", text),
    }
    return frozenset(mark for mark, holds in marks.items() if holds)


def _compounded(merged: list[str]) -> list[str]:
    """With "amount of an order" as "order amount"."""

    def turned(match: re.Match[str]) -> str:
        return match[0] if len(_content([match[1], match[2]])) < 2 else f"{match[2]} {match[1]}"

    return re.sub(r"(?<!\S)(\w+) of (?:an? |the )?(\w+)(?=$| (?:in|for|per) )", turned, " ".join(merged)).split()


def _merged(text: str) -> list[str]:
    tokens = TOKEN.findall(text.replace("’", "'"))
    shouted = re.sub(r"\{\w+\}", "", text).isupper()
    codes = () if shouted else _CODES
    spaced = " ".join(t if t in codes and (at or t != "A") else t.lower() for at, t in enumerate(tokens))
    spaced = _OPENING.sub("", spaced)
    for forms, same in _REWRITES:
        spaced = forms.sub(same, spaced)
    return spaced.split()
