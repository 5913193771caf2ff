"""A question reduced to the words that carry its meaning, so that two ways to ask one thing compare equal.

Only what cannot change an answer is dropped or merged. A paraphrase that is missed costs one model call,
while a near miss that is matched is a wrong figure marked as verified.
"""

import re
from decimal import Decimal
from typing import NamedTuple

from agent.formats import singular

TOKEN = re.compile(r"\{\w+\}|\d{4}-\d\d-\d\d|-?[$€£]?\d+(?:[.,]\d+)*(?!\w)|\w+(?:[-&/]\w+)*[+#]*|['’]\w+|[<>=!%]+")
_OPENING = re.compile(
    r"^(?:(?:hey|hi|hello|ok|okay|so|please|pls|quick question|(?:can|could|would|will) (?:you|i)|do you know|let me"
    r"|i (?:'d |would )?(?:want|need|like|love)|i 'm (?:curious|wondering)|to (?:know|see)|tell|show|give|get"
    r"|find(?: out)?|pull(?: up)?|look up|list|display|fetch|check|see|know|me|us|a list of)\b ?)+"
)
_SAME = {
    "count": "how many|(?:total )?number of|total count|count of",
    "price": "how much (?:is|are)(?= (?:the |an? )?\\{)|how much (?:does|do)(?= .*(?:cost|sell for|go for))"
    "|costs?|costing|priced|prices|sell for|go for",
    "under": "below|less than|cheaper than|lower than|fewer than|<",
    "over": "above|more than|greater than|higher than|>",
    "average": "avg|mean",
    "amount-of": "amount of(?= \\w+s\\b)",
    "top": "best",
    "bottom": "worst",
    "highest": "maximum|max",
    "lowest": "minimum|min",
    "largest": "biggest",
    "per": "(?:broken down|break down|breakdown|split|grouped) by|(?:for|in|of|by) (?:each|every)|by(?! \\{)",
    "person": "people",
    "employee": "staff members?|staff|workers?",
    "customer": "clients?",
    "total": "sum of|overall",
}
_MERGES = [(re.compile(rf"(?<!\S)(?:{forms})(?!\S)"), word) for word, forms in _SAME.items()]
_FILLER = re.compile(
    r"the|an?|of|is|are|do|does|what|whats|which|that|there|all|please|pls|thanks|we|our|have|has|'s|'re|in|for|at|on|during"
    r"|dollars?"
)
_PAST = frozenset({"was", "were", "did", "had"})
_OPERATORS = frozenset({"count", "total", "average", "who"})
_ORDERING = frozenset(
    {"per", "with", "most", "least", "fewest", "top", "bottom", "highest", "lowest", "largest", "smallest"}
)
_DIRECTIONS = frozenset({"to", "from", "by", "under", "over", "before", "after", "since", "until", "and", "than"})
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_SPELLED = {word: number for number, word in enumerate(_NUMBERS.split())} | {"fifteen": 15, "twenty": 20, "fifty": 50}


class Gist(NamedTuple):
    words: frozenset[str]
    order: tuple[str, ...]
    """The words in order, where order decides the meaning: "orders per country" is not "countries per order"."""
    roles: frozenset[tuple[str, str]]
    """Each blank with the word that gives its part: "reports to {x}" is not "does {x} report to"."""


def number_in(text: str) -> int | Decimal | None:
    text = text.lower().lstrip("$€£")
    if re.fullmatch(r"\d{1,3}(?:,\d{3}){1,4}(?:\.\d+)?|\d{1,15}(?:\.\d+)?", text):
        digits = text.replace(",", "")
        return Decimal(digits) if "." in digits else int(digits)
    return _SPELLED.get(text)


def content_words(text: str) -> list[str]:
    return [singular(word) for word in _merged(text) if not _FILLER.fullmatch(word) and word not in _PAST]


def gist(text: str, dated: bool) -> Gist:
    """`text` has blanks in the place of its values. If one is a date, the tense says nothing more."""
    merged = _merged(text)
    words = content_words(text)
    ordered = _ORDERING.intersection(words) or ("count" in words and {"have", "has"} & set(merged))
    blanks = [word for word in words if word.startswith("{")]
    roles = set()
    for blank in blanks:
        before = words[: words.index(blank)][-1:]
        if _DIRECTIONS.intersection(before):
            roles.add((blank, before[0]))
        elif "who" in words and _is_subject(blank, merged):
            roles.add((blank, "subject"))
    past = {"(past)"} if _PAST.intersection(merged) and not dated else set()
    order = [word for word in words if word not in _OPERATORS and word not in blanks] if ordered else []
    return Gist(frozenset(words) | past, tuple(order) if len(order) > 1 else (), frozenset(roles))


def _is_subject(blank: str, merged: list[str]) -> bool:
    before = merged[: merged.index(blank)]
    return "who" not in before or bool({"does", "do", "did"}.intersection(before))


def _merged(text: str) -> list[str]:
    spaced = _OPENING.sub("", " ".join(TOKEN.findall(text.lower().replace("’", "'"))))
    for forms, word in _MERGES:
        spaced = forms.sub(word, spaced)
    return spaced.split()
