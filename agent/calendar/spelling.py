"""The many ways to write a period's name, brought to one."""

import re
from functools import lru_cache

from agent.calendar.periods import MONTH_NAMES

MONTHS = {name[:length].lower(): number for length in (9, 4, 3) for number, name in enumerate(MONTH_NAMES, start=1)}

_UNIT = "(?:(?:fiscal|calendar) )?(?:day|week|month|quarter|half|year)"
_ORDINALS = {"first": "1", "second": "2", "third": "3", "fourth": "4"}
_SHORT_UNITS = {"w": "week", "m": "month", "q": "quarter", "h": "half", "y": "year"}
_SAME = (
    (r"[,_]|(?<=[a-z])-|-(?=[a-z])|\bof\b|(?<=\d)(?:st|nd|rd|th)\b", " "),
    (r"\bthe\b", " "),
    (r"\s+", " "),
    (r"^ | $", ""),
    (r"\btoday\b", "this day"),
    (r"\byesterday\b", "last day"),
    (r"\btomorrow\b", "next day"),
    (r"\bcurrent\b", "this"),
    (r"\b(?:previous|prior)\b", "last"),
    (r"\b(?:trailing|rolling)\b", "past"),
    (r"\b(?:full|whole|completed)\b", "complete"),
    (r"\bfinancial\b", "fiscal"),
    (r"\bhalves\b|\bhalf years?\b(?! (?:ago|\d))", "half"),
    (r"\b([1-4])([qh]) ?(?=\d|[fc]y|$)", r"\2\1 "),
    (r"(?<![a-z])fy ?(?:19|20)?\d\d[-/](?=\d)", "fy"),
    (r"(?<![a-z])([fc]y|[qh][1-4](?=[ '’]))[ '’]*(\d\d)\b", r"\1 20\2"),
    (r"\bf([qh][1-4]|[qhy]td)\b", r"fiscal \1"),
    (r"(?<![a-z])fy(?![a-z])", " fiscal year "),
    (r"(?<![a-z])cy(?![a-z])", " calendar year "),
    (r"(?<=\d)([qh][1-4])\b", r" \1"),
    (r"\s+", " "),
    (r"^ | $", ""),
    (r"^so far (.+)|(.+) so far\b", r"\1\2 to date"),
    (r"\b(?:(?:a|one|1) )?year (?:earlier|before)$|(?<=\S )(?:(?:a|one|1) )?year ago$", "a year ago"),
    (rf"^same ({_UNIT}) (?=last year|a year ago)", r"this \1 "),
    (rf"\b({_UNIT}) before last$", r"2 \1 ago"),
)


@lru_cache(maxsize=1024)
def plainly(text: str) -> str:
    """Such as "h2 fiscal year 2026" for "the second half of FY26". An underscore counts as a space."""
    text = text.lower()
    for pattern, replacement in _SAME:
        text = re.sub(pattern, replacement, text)
    text = re.sub(r"\b([wmqhy])td\b", lambda short: f"{_SHORT_UNITS[short[1]]} to date", text)
    return re.sub(
        rf"(?<!last )(?<!past )(?<!next )\b({'|'.join(_ORDINALS)}|[1-4]) (fiscal |calendar )?(quarter|half)\b(?! ago)",
        lambda part: f"{part[2] or ''}{part[3][0]}{_ORDINALS.get(part[1], part[1])}",
        text,
    )


def in_calendar_terms(words: str) -> str:
    """The words with "calendar" before their quarter, half or year, unless they say which they mean."""
    if re.search(r"(?i)fiscal|financial|calendar|\b[fc]y", words):
        return words
    return re.sub(r"(?i)\b(?:quarter|half|year|[qhy]td|[qh][1-4])\b(?! ago)", r"calendar \g<0>", words, count=1)
