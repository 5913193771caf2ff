"""The numbers of a question, each with the comparison that its neighbours make of it."""

import re
from typing import NamedTuple

from agent.flows.no_tools.comparisons import AFTER, BEFORE
from agent.metrics.request import Operator
from agent.text.normal_form import number_in

_SPELLED = "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fifteen|twenty|fifty|once|twice"
_AMOUNT = rf"(?<![\w.])((?:[$€£]|-(?=\d))?\d+(?:,\d{{3}})*(?:\.\d+)?(?:[km]\b)?|{_SPELLED})(?!\w)(?: ?(?:%|percent\b))?"
_FREQUENCIES = {"once": 1, "twice": 2}
_SCALES = {"k": 1_000, "m": 1_000_000}
_FORMS: list[tuple[re.Pattern[str], tuple[Operator, ...]]] = [
    (re.compile(rf"(?i)\bbetween {_AMOUNT} and {_AMOUNT}"), (">=", "<=")),
    *((re.compile(rf"(?i)(?<![a-z])(?:{said}) ?{_AMOUNT}"), (operator,)) for said, operator in BEFORE.items()),
    *((re.compile(rf"(?i){_AMOUNT}(?=(?: \w+)? (?:{said})\b)"), (operator,)) for said, operator in AFTER.items()),
    (re.compile(rf"(?i)(?!(?<!only )(?<!exactly )(?<!just )(?:once|one\b(?!-))){_AMOUNT}"), ("=",)),
]
_AFTER = re.compile(rf"(?i)^((?: \w+)?) ((?:{'|'.join(AFTER)})\b)")
_NO_YEAR = re.compile(r"[$€£]\d+|\b(?:19|20)00\b")


class Number(NamedTuple):
    bounds: tuple[tuple[Operator, int | float], ...]
    """Two for a range."""
    typed: str
    before: str
    """The word on that side of it."""
    after: str

    @property
    def is_frequency(self) -> bool:
        return self.after == "times" or self.typed.lower().endswith(tuple(_FREQUENCIES))

    @property
    def is_bare(self) -> bool:
        """It may be a key, or how many rows are wanted."""
        return self.bounds[0][0] == "=" and self.typed.isalnum() and isinstance(self.bounds[0][1], int)


def blanked(text: str, start: int, end: int) -> str:
    """All else keeps its place."""
    return text[:start] + " " * (end - start) + text[end:]


def without_amounts(text: str) -> str:
    """Without those that the calendar would take for years, as in "over 2000"."""
    return _NO_YEAR.sub(lambda amount: "\0" * len(amount[0]), text)


def numbers_in(text: str) -> tuple[list[Number], str]:
    """And the text without them."""
    found = []
    for form, operators in _FORMS:
        while match := form.search(text):
            values = [value for typed in match.groups() if (value := _value(typed)) is not None]
            if len(values) < len(operators):
                break
            before = re.findall(r"\w+", re.sub(r"(?i)\b(?:number|no|id)\W*$", "", text[: match.start()]))
            text, tail = blanked(text, *match.span()), text[match.end() :]
            if operators != ("=",) and (words := _AFTER.match(tail)):
                text = blanked(text, match.end() + words.start(2), match.end() + words.end(2))
            after = re.match(r"[ -]?(\w*)", text[match.end() :])
            bounds = tuple(zip(operators, values, strict=True))
            found.append(Number(bounds, match[0], "".join(before[-1:]).lower(), after[1].lower() if after else ""))
    return found, text


def _value(typed: str) -> int | float | None:
    if typed.lower() in _FREQUENCIES:
        return _FREQUENCIES[typed.lower()]
    scale = _SCALES.get(typed[-1].lower(), 1)
    if (number := number_in((typed[:-1] if scale > 1 else typed).removeprefix("-"))) is None:
        return None
    number *= -scale if typed.startswith("-") else scale
    return int(number) if number == int(number) else float(number)
