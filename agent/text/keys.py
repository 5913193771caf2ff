"""Text reduced to what matters for comparing names."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from anyascii import anyascii

from agent.text.words import NAME_WORD

_SIMPLE = re.compile(r"[A-Za-z0-9 \x1f]*")
_NOT_KEY = re.compile(r"[^a-z0-9]")
_ROMAN = re.compile(r"x{0,3}(ix|iv|v?i{0,3})")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ø": "oe", "ü": "ue", "å": "aa"})
NUMERALS = {"ii": "2", "iii": "3", "iv": "4", "vi": "6", "vii": "7", "viii": "8", "ix": "9"}
"""I, V and X are left out, since they are as often letters."""
_NUMERAL = re.compile(rf"(?<=\w )(?:{'|'.join(NUMERALS)})\b")
_LAST_LATIN = "\u024f"


class Word(NamedTuple):
    key: str
    """In lower-case ASCII, whatever script it is written in."""
    start: int
    end: int
    possessive: bool
    """An `'s` follows `end`."""


@lru_cache(maxsize=20_000)
def _key(word: str) -> str:
    spelled = anyascii(unicodedata.normalize("NFC", word)).lower().replace("+", "plus").replace("#", "sharp")
    return _NOT_KEY.sub("", spelled)


def split(text: str) -> list[Word]:
    found = (Word(_key(word["word"]), *word.span("word"), bool(word["owns"])) for word in NAME_WORD.finditer(text))
    return [word for word in found if word.key]


def keys(text: str) -> list[str]:
    """The keys of `split`, quickly."""
    if _SIMPLE.fullmatch(text):
        return text.lower().split()
    return [key for word, _ in NAME_WORD.findall(text) if (key := _key(word))]


def twin(text: str) -> str:
    """Equal for texts that differ only in case, padding and accents. Symbols stay: C# is not C++."""
    folded = " ".join(text.casefold().split())
    if folded.isascii():
        return folded
    return "".join(map(_plain, unicodedata.normalize("NFKC", folded)))


@lru_cache(maxsize=4_096)
def _plain(letter: str) -> str:
    if letter in "’‘" or (letter.isalpha() and (letter <= _LAST_LATIN or "\u1e00" <= letter <= "\u1eff")):
        return anyascii(letter).lower()
    if "\u0370" <= letter <= "\u03ff" or letter == "ё":
        return unicodedata.normalize("NFD", letter)[0]
    # Case-folding the Turkish İ leaves a dot behind.
    return "" if letter == "\u0307" else letter


def spelled_out(text: str) -> str:
    """Equal for two correct ways to write one name: Köhler and Koehler, Rocky IV and Rocky 4."""
    lowered = unicodedata.normalize("NFC", text.lower()).translate(_UMLAUTS)
    return _NUMERAL.sub(lambda numeral: NUMERALS[numeral[0]], lowered)


def is_label(key: str) -> bool:
    """A word that tells siblings apart, as in Disc 2, Plan B and Rocky IV. It is never misspelled, only different."""
    return len(key) == 1 or not key.isalpha() or bool(_ROMAN.fullmatch(key))
