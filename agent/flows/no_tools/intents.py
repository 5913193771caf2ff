"""What kind of message this is, where its wording leaves no doubt. All else goes to the model."""

import re

from agent.core.answer import ChartKind

_POLITE = r"^\W*(?:(?:hey|hi|ok|okay|please|pls|now|and|also|so|then|(?:can|could|would|will) you)\W+)*"
_EXPLAIN = re.compile(
    _POLITE + r"(?:how (?:did|do) you (?:work|figure|get|calculate|compute|arrive|find|come)(?: at| up with| out| to)?"
    r" (?:that|this|it|those|these)(?: (?:out|numbers?|figures?|answer|result))*|how (?:was|is) (?:that|this|it) "
    r"(?:calculated|computed|worked out)|explain(?: (?:that|this|it|the query|the sql|your answer))?"
    r"|show (?:me )?your work(?:ing)?"
    r"|where (?:did|does) (?:that|this) (?:number |figure )?come from)\W*(?:please\W*)?$",
    re.IGNORECASE,
)
_CHART_KIND = re.compile(
    r"(?i)\b(?:as an? |in an? )?(?<!by )(?<!per )(?<!product )"
    r"(bar|column|line|area|pie|scatter) ?(?:chart|graph|plot)\b"
)
_ONLY_CHART = re.compile(
    _POLITE + r"(?:(?:show|draw|plot|make|give|put|turn|me|that|this|it|them|as|in|into|an?|instead|please)\W*)*$",
    re.IGNORECASE,
)
_REQUEST = re.compile(
    _POLITE
    + r"(?:who|whose|what|which|when|where|how (?:many|much|about)|show|list|give me|count|break|split|group|sort"
    r"|only|just the|by|per|plot|chart|compare|sum|total|average|top)\b",
    re.IGNORECASE,
)
_TO_A_PERSON = re.compile(
    r"(?i)\b(?:do|did|are|were|have) (?:you|u)\b|\b(?:should|shall) (?:we|i)\b|\bany(?:one|body)\b"
)
_CHART_KINDS: dict[str, ChartKind] = {
    "bar": "bar",
    "column": "bar",
    "line": "line",
    "area": "area",
    "pie": "pie",
    "scatter": "scatter",
}


def asks_how(text: str) -> bool:
    return bool(_EXPLAIN.match(text))


def chart_asked(text: str) -> ChartKind | None:
    kind = _CHART_KIND.search(text)
    return _CHART_KINDS[kind[1].lower()] if kind else None


def without_chart(text: str) -> str:
    return _CHART_KIND.sub("", text).strip()


def asks_only_for_chart(text: str) -> bool:
    return bool(chart_asked(text)) and len(text) < 80 and bool(_ONLY_CHART.match(without_chart(text)))


def sounds_like_request(text: str) -> bool:
    return (bool(_REQUEST.match(text)) or bool(re.match(r"(?i)and\b.*\?$", text))) and not _TO_A_PERSON.search(text)


def names_period(text: str) -> bool:
    return bool(re.search(r"(?i)\b(?:(?:19|20)\d\d|Q[1-4]|(?:last|this|by|per) (?:week|month|quarter|year))\b", text))
