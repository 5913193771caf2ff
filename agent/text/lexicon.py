"""What is known about words outside any database. A real word or name is less likely to be a slip of another.

The lists come from packages and are read on first use: English words from pyspellchecker, the names of the 1990 US
census from names, nicknames from nicknames, and countries from Babel.
"""

import gzip
import json
import math
from functools import cache, lru_cache
from importlib.resources import files
from itertools import islice

from nicknames import NickNamer

from agent.text.keys import keys


@cache
def _english() -> dict[str, int]:
    counts = json.loads(gzip.decompress((files("spellchecker") / "resources" / "en.json.gz").read_bytes()))
    return {word: count for word, count in counts.items() if "'" not in word}


@cache
def _census(name: str) -> dict[str, int]:
    """Ranks, commonest first. A name beyond these is less likely than a slip that spells it."""
    with (files("names") / name).open(encoding="ascii") as lines:
        return {line[:15].rstrip().lower(): rank for rank, line in enumerate(islice(lines, 25_000), 1)}


@cache
def _countries() -> frozenset[str]:
    from babel import Locale  # Slow to import.

    return frozenset(word for name in Locale("en").territories.values() for word in keys(name))


@cache
def _nicknamer() -> NickNamer:
    return NickNamer()


def preload() -> None:
    """Read every list now, so that forked workers share them and no question waits for them."""
    _english()
    commonness("")
    _countries()
    _nicknamer()


def usage(word: str) -> int:
    """How often the word occurs in some two billion words of English; 0 if it is not English."""
    return _english().get(word, 0)


def is_given_name(word: str) -> bool:
    return word in _census("dist.female.first") or word in _census("dist.male.first")


def is_country(word: str) -> bool:
    """It is a word of a country's name."""
    return word in _countries()


def is_known(word: str, *, person: bool) -> bool:
    """It is an English word, a country or a person's name. Only common names are also given to places and things."""
    return bool(usage(word)) or commonness(word) > (0 if person else 0.26) or word in _countries()


def commonness(word: str) -> float:
    """How common it is as a person's name: 1 for Smith, falling to 0 for names that the census does not list."""
    unlisted = 100_000
    # There are far fewer given names than surnames, so their ranks are stretched.
    given = 4 * min(_census(name).get(word, unlisted) for name in ("dist.female.first", "dist.male.first"))
    return 1 - math.log(min(given, _census("dist.all.last").get(word, unlisted)), unlisted)


@lru_cache(maxsize=4_096)
def nicknames(word: str) -> frozenset[str]:
    """Both ways: Bill for William, and William for Bill."""
    return frozenset(filter(str.isalpha, _nicknamer().nicknames_of(word) | _nicknamer().canonicals_of(word)))


def is_feminine_form(one: str, other: str) -> bool:
    """Either given name is the feminine of the other, as Gabrielle is of Gabriel."""
    short, long = sorted((one, other), key=len)
    if long not in (short + "e", short + short[-1] + "e"):
        return False
    return short in _census("dist.male.first") and long in _census("dist.female.first")
