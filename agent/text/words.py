"""Splitting text into words. `WORD` is the plain way, and each other way keeps or splits something more."""

import re
from functools import lru_cache

from anyascii import anyascii

from agent.text.inflection import singular

WORD = re.compile(r"[^\W_]+")
"""A run of letters and digits."""

TOKEN = re.compile(
    r"\{\w+\}|\d{4}-\d\d-\d\d|-?[$€£]?\d+(?:[.,]\d+)*(?!\w)|\w+(?:[-&/]\w+)*[+#]*|['’]\w+|[<>=!%]*[<>=%]"
    r"|[^\w\s.,;:?!¿'’‘\"“”()*`$€£#–—-]|(?<=\d)-"
)
"""A word of a question whose exact meaning matters. Dates, amounts, signs and `{blanks}` each stay whole."""

_HAN = r"\u3400-\u9fff\uf900-\ufaff\U00020000-\U0002ffff"
_KANA = r"\u3041-\u30ff"
# `\w` leaves out combining marks, which are the vowels of Indic scripts and the accents of decomposed text.
_MARKS = (
    r"\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u0e31-\u0ecd\u102b-\u103e\u00ad"
)
_LETTERS = rf"(?:[^\W_{_HAN}{_KANA}]|[{_MARKS}])+"
_APOSTROPHE = "['’‘`´ʼ]"
# Chinese and Japanese have no spaces, so each Han character and each run of one kana script is a word.
NAME_WORD = re.compile(
    rf"(?P<word>[{_HAN}]|[\u3041-\u309f]+|[\u30a1-\u30fa\u30fc-\u30ff]+"
    rf"|{_LETTERS}(?:{_APOSTROPHE}(?![sS]\b){_LETTERS})*(?:[+#]+(?!\w))?)(?P<owns>{_APOSTROPHE}[sS]\b)?"
)
"""A word of a proper noun, in any script. O'Brien and C++ stay whole, and a possessive ending is set apart."""

_SYLLABIC = re.compile(rf"[{_HAN}{_KANA}\uac00-\ud7af]")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LETTERS_OR_DIGITS = re.compile(r"[a-z]+|\d+")


def words(name: str) -> list[str]:
    """The lower-case words of a name in snake case or camel case."""
    # The names of a large schema repeat, and each is split many times. Longer texts are not worth keeping.
    return list(_words_of_name(name) if len(name) <= 100 else _words_of(name))


def _words_of(text: str) -> tuple[str, ...]:
    return tuple(WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", text).lower()))


_words_of_name = lru_cache(maxsize=50_000)(_words_of)


def term_key(term: str) -> tuple[str, ...]:
    """What "Big order", "big orders" and big-order have in common. C++ and C# stay apart."""
    return tuple(map(singular, re.findall(r"[^\s_\-\"'“”‘’.]+", term.casefold())))


def ascii_words(text: str) -> list[str]:
    """Like `words`, but in ASCII and with digits apart from letters: "cafe" and "2" for Café2."""
    return [part for word in words(anyascii(text)) for part in _LETTERS_OR_DIGITS.findall(word)]


def is_syllabic(text: str) -> bool:
    """In Chinese, Japanese and Korean one other character makes another name, even if it sounds the same."""
    return not text.isascii() and bool(_SYLLABIC.search(text))
