"""Tells "the price in May" from "the manager of May Price"."""

import re
from collections.abc import Callable, Iterator

from agent.text.lexicon import commonness, usage
from agent.text.stop_words import ASKING_WORDS, FUNCTION_WORDS, TITLES, word_set
from agent.text.words import WORD

_MONTHS = word_set(
    "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec"
)
_TIMES = _MONTHS | word_set("monday tuesday wednesday thursday friday saturday sunday spring summer autumn fall winter")
_BEFORE_A_TIME = word_set("in on since until till during last this next before after early late mid from for through")
_BEFORE_A_THING = word_set(
    "the a an its their our each every per any no in average avg mean median total sum highest lowest best worst top "
    "max min maximum minimum list unit net gross what which"
)
_BEFORE_A_PERSON = TITLES | {"miss", "named", "called", "surname"}
_ALSO_NAMES = word_set(
    """active area bank base big bill black blue bond book box branch brand brown card case cash chance charge check
    child city class close code country cross deal due end field free full gold good grade grand grant gray great green
    grey half home house key land late lead left level link little loss lot main major margin mark market mile miles
    near open page park part past place plan plus point post power range real red rent rest rich right rise rose run
    sale ship short silver size staff stand state stock store street strong tax team town true type value view way
    weeks well white win yellow young north south east west null select join limit having union"""
)
_COMMON = FUNCTION_WORDS | ASKING_WORDS | _ALSO_NAMES | _TIMES | _BEFORE_A_TIME | _BEFORE_A_THING | _BEFORE_A_PERSON
_LAST_WORD = re.compile(r"([^\W_]+)([^\w]*)$")
_PART_OF_A_TIME = re.compile(r"(?i)\b(?:day|week|month|half|start|beginning|middle|end|rest|as|\d\w*)s? of $")
_OWNS = re.compile(r"['’]s\b")
_STOP = re.compile(r"[.?!\n]")
_RARE = 10_000
"""The list of English words has other languages' commonest, such as "es", with counts below this."""


class Wording:
    """`in_schema` tells the words that the databases' tables and columns are named with."""

    def __init__(self, in_schema: Callable[[str], bool]) -> None:
        self._in_schema = in_schema

    def is_ordinary(self, text: str) -> bool:
        """Whether every word is one that a question may use with no person in mind."""
        return all(
            len(word) == 1 or any(form in _COMMON or self._in_schema(form) for form in (word, word.removesuffix("s")))
            for word in WORD.findall(text.casefold())
        )

    def is_a_time(self, text: str, start: int, end: int) -> bool:
        """Whether `text[start:end]` is a month, a day or a season, and is not used as somebody's name."""
        return text[start:end].casefold() in _TIMES and not self.names_a_person(text, start, end)

    def is_foreign(self, text: str) -> bool:
        """Whether it is in another language, where a word that English lacks is no sign of a name."""
        found = [word for word in WORD.findall(text) if len(word) > 1 and word.isalpha()]
        unknown = [word for word in found if word[1:].islower() and usage(word.lower()) < _RARE]
        english = [word for word in found if self.is_ordinary(word) and word.casefold() not in _ALSO_NAMES]
        return len(unknown) > 1 and any(map(str.islower, unknown)) and 4 * len(english) < len(found)

    def is_cued(self, text: str, start: int, end: int) -> bool:
        """Whether `text[start:end]` follows a title or the like, or owns something."""
        return _before(text, start)[0].casefold() in _BEFORE_A_PERSON or bool(_OWNS.match(text, end))

    def is_capitalised(self, text: str, start: int, end: int) -> bool:
        """As a name is, and not as an acronym or the first word of a sentence."""
        before, gap = _before(text, start)
        opens = (not before or bool(_STOP.search(gap))) and "\n" not in gap and bool(text[end:].strip(" .?!"))
        return text[start].isupper() and not text[start:end].isupper() and not opens

    def likely_names(self, text: str) -> Iterator[tuple[int, int]]:
        """The words that may be names, for when stored names cannot be looked up."""
        is_english = not self.is_foreign(text)
        for word in WORD.finditer(text):
            key = word[0].casefold()
            if self.is_ordinary(key):
                is_name = commonness(key) > 0 and self.names_a_person(text, *word.span())
            else:
                is_strange = key.isalpha() and not usage(key) and (is_english or commonness(key) > 0)
                is_name = word[0][0].isupper() or commonness(key) > 0.3 or is_strange
            if is_name:
                yield word.span()

    def names_a_person(self, text: str, start: int, end: int) -> bool:
        """Whether the ordinary words at `text[start:end]` are used as somebody's name."""
        typed, after = text[start:end], text[end : end + 8]
        before, gap = _before(text, start)
        cue = before.casefold()
        if cue in _BEFORE_A_PERSON:
            return True
        if cue in _BEFORE_A_THING:
            return False
        owns = bool(_OWNS.match(after))
        if not typed[0].isupper():
            is_data = self._in_schema(typed) or typed in ASKING_WORDS or typed in _TIMES or cue in _BEFORE_A_TIME
            return (owns or cue in ("does", "did")) and not is_data
        if " " in typed:
            return all(word[0].isupper() for word in typed.split())
        if typed.casefold() in _TIMES:
            others = _MONTHS.intersection(WORD.findall(text.casefold())) - {typed.casefold()}
            in_a_date = cue[:1].isdigit() or re.match(r",? ?'?\d", after) or _PART_OF_A_TIME.search(text, 0, start)
            if cue in _BEFORE_A_TIME or others or in_a_date:
                return False
        if owns:
            return True
        if cue == "by" and self._in_schema(typed):
            return False
        following = WORD.match(text, end + 1) if after[:1] == " " else None
        if typed.casefold() in FUNCTION_WORDS & _BEFORE_A_THING and following and self._in_schema(following[0]):
            return cue in ("does", "did")  # "Sales Per Region", though somebody is called Per.
        # A capital says nothing at the start of a sentence, or in text that is all capitals.
        return bool(before) and not _STOP.search(gap) and not text.isupper()


def _before(text: str, start: int) -> tuple[str, str]:
    """The word before `start`, and what stands between them."""
    last = _LAST_WORD.search(text[max(0, start - 40) : start])
    return (last[1], last[2]) if last else ("", "")
