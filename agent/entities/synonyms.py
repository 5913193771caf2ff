"""Other names for a stored value: those that the settings give, and those that every country has."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from agent.entities.index.sources import Source
from agent.text.keys import keys, twin
from agent.text.stop_words import FILLERS
from agent.text.words import words as words_of

_ALSO_CALLED = {
    "AE": ("UAE",),
    "CI": ("Ivory Coast",),
    "CZ": ("Czech Republic",),
    "GB": ("UK", "Britain", "Great Britain", "United Kingdom of Great Britain and Northern Ireland"),
    "HK": ("Hong Kong",),
    "KR": ("Republic of Korea", "Korea, Republic of"),
    "MM": ("Myanmar", "Burma"),
    "NL": ("Holland",),
    "RU": ("Russian Federation",),
    "SZ": ("Swaziland",),
    "TR": ("Turkey",),
    "US": ("US", "USA", "United States of America"),
}
"""Babel has only one English name for each country."""


class _Country(NamedTuple):
    names: tuple[str, ...]
    codes: tuple[str, ...]
    """These are stored, but not looked for in what is typed: IN, NO and CAN are words too."""


class Synonyms:
    def __init__(self, others: Mapping[str, Sequence[str]]) -> None:
        self._values = {"".join(keys(other)): value for value, names in others.items() for other in names}

    def of(self, words: Sequence[str], sources: Iterable[Source]) -> list[str]:
        """The values that these words are another name for, if the sources hold them."""
        given = self._values.get("".join(words))
        country = _countries().get(_letters(words)) if any(map(holds_countries, sources)) else None
        others = (*country.names, *country.codes) if country else ()
        return ([given] if given else []) + [other for other in others if _letters(keys(other)) != _letters(words)]

    def means(self, words: Sequence[str], value: str, source: Source) -> bool:
        return any(twin(meant) == twin(value) for meant in self.of(words, [source]))


@lru_cache(maxsize=4_096)
def holds_countries(source: Source) -> bool:
    column = set(words_of(source.columns[0]))
    said = words_of(source.table.name) if column <= {"name", "code"} else column
    return not {"country", "countries", "nation", "nations"}.isdisjoint(said)


def is_country(words: Sequence[str]) -> bool:
    return _letters(words) in _countries()


def _letters(words: Sequence[str]) -> str:
    return "".join(word for word in words if word not in FILLERS or len(word) == 1)


@cache
def _countries() -> dict[str, _Country]:
    from babel.core import Locale, get_global  # Slow to import.

    codes = defaultdict(list)
    for alias, meant in get_global("territory_aliases").items():
        if len(alias) == 3 and alias.isalpha() and len(meant) == 1:
            codes[meant[0]].append(alias)
    countries = (
        _Country((name, *_ALSO_CALLED.get(code, ())), (code, *codes[code]))
        for code, name in Locale("en").territories.items()
        if code.isalpha()
    )
    return {_letters(keys(name)): country for country in countries for name in country.names}
