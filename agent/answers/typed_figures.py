"""The numbers that a model typed itself, where it should have referred to a cell.

A number may be typed only as what it already is: part of a name, a date, or a number of the question or the glossary
among the words that it had there.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal, InvalidOperation
from functools import cache
from itertools import pairwise

from agent.core.caching import cached_property
from agent.text.figures import NUMBER_WORDS

_TOKEN = re.compile(
    r"(?P<date>(?<!\d)\d{4}-\d\d(?:-\d\d)?(?!\d))(?:[ T]\d\d:\d\d(?::\d\d)?)?"
    r"|(?P<word>[A-Za-zÀ-ɏͰ-ӿ_][\dA-Za-zÀ-ɏͰ-ӿ_]*)"
    r"|(?P<currency>[$€£¥]\s?)?(?P<number>\d+(?:[.,]\d+)*)(?P<unit>\s?%|\s?[€年月日년월일]|[A-Za-z]{1,3}\b)?"
    r"|(?P<other>[^\W\d])"
)
_PERIOD_NAME = re.compile(r"(?i)[QT][1-4]|[HS][12]|(?:FY|CY|K?W)(?:\d\d|\d{4})")
_DIGIT = re.compile(r"\d")
_LIST_MARK = re.compile(r"(?m)^\s*(\d\d?)[.)] ")
_DATE_UNITS = ("", "st", "nd", "rd", "th", "er", *"年月日년월일")
_LOCALES = ("en", "de", "fr", "es", "pt", "it", "nl", "sv", "da", "nb", "fi", "pl", "cs", "tr", "ru", "uk", "el", "id")
_NEAR = 4
"""Words on either side, among which a number keeps its sense."""
_STEM = 4


@dataclass(frozen=True)
class _Number:
    value: Decimal
    unit: str
    beside: frozenset[str]


@dataclass(frozen=True)
class Known:
    """What a reply may take numbers from."""

    prose: tuple[str, ...] = ()
    """The question, the glossary and code's own notes."""
    names: frozenset[str] = frozenset()
    """Stored or compared texts, such as "Boeing 747"."""
    identifiers: frozenset[str] = frozenset()
    """Numbers that name a row, such as a policy's, and are too long to be taken for a count."""
    days: frozenset[date] = frozenset()
    counts: frozenset[int] = frozenset()
    """What may be spelled out, as in "Two people tie"."""
    free: frozenset[Decimal] = frozenset()
    """The numbers of a query, for words that are about the query and not about its result."""

    @cached_property
    def numbers(self) -> list[_Number]:
        found: list[_Number] = []
        for text in self.prose:
            tokens = list(_TOKEN.finditer(text))
            found += filter(None, (_number_at(tokens, at) for at in range(len(tokens))))
        return found

    @cached_property
    def _all_days(self) -> frozenset[date]:
        return self.days | days_in((*self.prose, *self.names))

    @cached_property
    def _years(self) -> set[int]:
        """A fiscal year is named for the calendar year beside it."""
        years = {day.year + step for day in self._all_days for step in (-1, 0, 1)}
        named = (
            int(year) for text in (*self.prose, *self.names) for year in re.findall(r"(?<!\d)[12]\d{3}(?!\d)", text)
        )
        return years | {year for year in named if 1800 < year < 2200}

    @cached_property
    def _words(self) -> set[str]:
        return {word.casefold() for text in (*self.prose, *self.names) for word in re.findall(r"\w+", text)}

    def unknown(self, text: str) -> list[str]:
        """The figures of `text` that come from nowhere."""
        marks = list(map(int, _LIST_MARK.findall(text)))
        if len(marks) > 1 and all(mark in (1, last + 1) for last, mark in pairwise([0, *marks])):
            text = _LIST_MARK.sub(" ", text)
        for name in sorted(filter(_is_numbered_name, self.names), key=len, reverse=True):
            if name.casefold() in text.casefold():
                text = re.sub(rf"(?i)(?<!\w){re.escape(name)}(?!\w|[.,]\d|\s?%)", " ", text)
        tokens = list(_TOKEN.finditer(text))
        return list(dict.fromkeys(token[0] for at, token in enumerate(tokens) if not self._allows(tokens, at)))

    def _allows(self, tokens: list[re.Match[str]], at: int) -> bool:
        token, number = tokens[at], _number_at(tokens, at)
        if token[0] in self.identifiers:
            return True
        if token["date"]:
            return any(day.isoformat().startswith(token["date"]) for day in self._all_days)
        if word := token["word"]:
            if number:
                return not number.unit and (number.value in self.counts or number.value in self._values)
            return (
                word.isalpha()
                or not re.search(r"\d", word)
                or bool(_PERIOD_NAME.fullmatch(word))
                or word.casefold() in self._words
            )
        if number is None:
            return not token["number"] or any(token["number"] in text for text in self.prose)
        if number.value in self.free and number.unit != "%":
            return True
        kept = (each for each in self.numbers if each.value == number.value and each.unit == number.unit)
        return any(each.beside & number.beside for each in kept) or self._is_part_of_a_date(tokens, at)

    @cached_property
    def _values(self) -> set[Decimal]:
        return {number.value for number in self.numbers} | self.free

    def _is_part_of_a_date(self, tokens: list[re.Match[str]], at: int) -> bool:
        token = tokens[at]
        unit = (token["unit"] or "").strip()
        if token["currency"] or not token["number"].isdecimal() or unit not in _DATE_UNITS:
            return False
        value = int(token["number"])
        if value in self._years:
            return True
        if not unit.isascii():
            return any(value in (day.day, day.month) for day in self._all_days)
        # "1 May", "May 1", "1 de mayo", and the first days of "1 to 6 May" and "May 1 to 6".
        near = [*tokens[max(0, at - 1) : at], *tokens[at + 1 : at + 3]]
        if any(each["number"] for each in tokens[at + 1 : at + 3]):
            near += tokens[at + 3 : at + 5]
        if any(each["number"] for each in tokens[max(0, at - 2) : at]):
            near += tokens[max(0, at - 3) : at]
        months = {day.month for day in self._all_days if day.day == value}
        return any(
            months & _month_names(locale).get(each[0].casefold(), set())
            for locale in _LOCALES
            if months
            for each in near
        )


def days_in(texts: Iterable[str]) -> frozenset[date]:
    """The dates that are written in ISO 8601, or in Askrow's own notes as "3 May 1998"."""

    def found(text: str) -> Iterator[tuple[str, str | int, str]]:
        yield from ((year, month, day or "1") for year, month, day in re.findall(r"(\d{4})-(\d\d)(?:-(\d\d))?", text))
        for day, name, year in re.findall(r"\b(\d\d?) ([A-Z][a-z]+) (\d{4})", text):
            yield from ((year, month, day) for month in _month_names("en").get(name.casefold(), ()))

    days = set()
    for parts in (parts for text in texts for parts in found(text)):
        try:
            days.add(date(*map(int, parts)))
        except ValueError:
            continue
    return frozenset(days)


def _is_numbered_name(text: str) -> bool:
    """Not a figure that happens to be stored as text."""
    return bool(_DIGIT.search(text)) and not re.fullmatch(r"\W*[\d,]*\.?\d+\W*", text)


def _number_at(tokens: list[re.Match[str]], at: int) -> _Number | None:
    token = tokens[at]
    try:
        value = Decimal(NUMBER_WORDS.get(token[0].lower()) or (token["number"] or "").replace(",", ""))
    except InvalidOperation:
        return None
    following = "".join(each[0].lower() for each in tokens[at + 1 : at + 3])
    unit = "%" if following.startswith(("percent", "prozent", "porcien", "pourcent")) else (token["unit"] or "")
    unit = unit.strip().lower().removeprefix("€")
    if unit == "k":
        value, unit = value * 1000, ""
    neighbours = [*tokens[max(0, at - 1) : at], *tokens[at + 1 : at + 2]]
    around = [each for each in tokens[max(0, at - _NEAR) : at + _NEAR + 1] if len(each[0]) >= _STEM]
    return _Number(
        value, unit, frozenset(each[0].casefold()[:_STEM] for each in neighbours + around if each is not token)
    )


@cache
def _month_names(locale: str) -> dict[str, set[int]]:
    from babel.dates import get_month_names  # Slow to import, and needed only for a day that is written in words.

    names: dict[str, set[int]] = {}
    for width in ("wide", "abbreviated"):
        for number, name in get_month_names(width, locale=locale).items():
            names.setdefault(name.casefold().rstrip("."), set()).add(number)
    return names
