"""A question, read for which of its words could be names."""

import re
from collections.abc import Iterator, Set
from enum import IntEnum

from agent.core.caching import cached_property
from agent.text import lexicon
from agent.text.inflection import possible_forms
from agent.text.keys import split
from agent.text.stop_words import ASKING_WORDS, FILLERS, FUNCTION_WORDS, TITLES

MAX_WORDS = 400
"""Words after these are not searched."""
_MAX_RUN_WORDS = 14
_BREAK = re.compile(r"[?!;\n]")
_QUOTED = re.compile(r"(?<!\w)[\"'“‘«`]([^\n]{1,200}?)[\"'”’»`](?!\w)")
_ACRONYMS = re.compile(r"[A-Z]{2,5}s")
_BEFORE_A_PERSON = TITLES | {"does", "did", "named", "called"}


class Role(IntEnum):
    FUNCTION = 0
    """Grammar, such as "of" and "which"."""
    ASKING = 1
    """A number, or a word of the schema or of any question about data."""
    PLAIN = 2
    """Any other English word."""
    MARKED = 3
    """Capitalised, quoted, or not English."""


class QuestionWords:
    def __init__(self, text: str, schema_words: Set[str]) -> None:
        self.text = text
        self.words = split(text[: 20 * MAX_WORDS])[:MAX_WORDS]
        self.keys = [word.key for word in self.words]
        self._quoted = [match.span(1) for match in _QUOTED.finditer(text[: 20 * MAX_WORDS])]
        self._schema_words = schema_words
        # Capitals say nothing in a text that is shouted, or that has every word capitalised.
        self._capitals_tell = len(self.words) < 4 or any(text[word.start].islower() for word in self.words)
        self.roles = [self._role(at) for at in range(len(self.words))]

    def typed(self, first: int, last: int) -> str:
        return self.text[self.words[first].start : self.words[last].end]

    def gap(self, at: int) -> str:
        """What stands between a word and the one before it."""
        return self.text[self.words[at - 1].end : self.words[at].start]

    def continues(self, at: int) -> bool:
        """Whether one name could hold both this word and the one before it."""
        return 0 < at < len(self.words) and not _BREAK.search(self.gap(at))

    @cached_property
    def runs(self) -> list[tuple[int, int]]:
        """The first and last word of each stretch that one name could be."""
        return list(self._runs())

    def _runs(self) -> Iterator[tuple[int, int]]:
        for first in range(len(self.words)):
            yield first, first
            for last in range(first + 1, first + _MAX_RUN_WORDS):
                if not self.continues(last):
                    break
                yield first, last

    def is_in_a_persons_place(self, at: int) -> bool:
        return self.words[at].possessive or (at > 0 and self.keys[at - 1] in _BEFORE_A_PERSON)

    def is_quoted(self, at: int) -> bool:
        return any(start <= self.words[at].start < end for start, end in self._quoted)

    def is_in_schema(self, at: int) -> bool:
        return any(form in self._schema_words for form in possible_forms(self.keys[at]))

    def is_a_term(self, at: int) -> bool:
        """A word of grammar or of the schema, or the plural of an acronym. Its capitals do not make it a name."""
        if self.is_quoted(at) or self.is_in_a_persons_place(at):
            return False
        is_acronyms = _ACRONYMS.fullmatch(self.typed(at, at))
        return bool(is_acronyms) or self.keys[at] in FUNCTION_WORDS or self.is_in_schema(at)

    def is_cut(self, first: int, last: int) -> bool:
        """The name seems to go on beside these words, as "Maria" does in "Maria Smith"."""
        beside = ((first - 1, first), (last + 1, last + 1))
        return any(self.continues(gap) and self.gap(gap) in (" ", "-") and self._is_namelike(at) for at, gap in beside)

    def _is_namelike(self, at: int) -> bool:
        key = self.keys[at]
        if key in FUNCTION_WORDS or self._is_asking(key) or not self.typed(at, at).isascii():
            return False
        return self.roles[at] is Role.MARKED or lexicon.is_given_name(key) or lexicon.commonness(key) > 0.3

    def _role(self, at: int) -> Role:
        key, word = self.keys[at], self.words[at]
        written = self.text[word.start : word.end]
        if key.isdigit():
            return Role.ASKING
        if not written.isascii() or self.is_quoted(at):
            return Role.FUNCTION if key in FILLERS and written.isascii() else Role.MARKED
        opens = at == 0 or bool(re.search(r"[?!\n]|\. ", self.gap(at)) and not self._follows_a_short_form(at))
        capital = self._capitals_tell and written != "I" and not written.islower()
        if capital and (not opens or not written.istitle() or len(self.words) == 1):
            return Role.FUNCTION if key in ("the", "of", "and", *TITLES) else Role.MARKED
        if key in FUNCTION_WORDS:
            return Role.FUNCTION
        if self._is_asking(key):
            return Role.ASKING
        return Role.PLAIN if lexicon.usage(key) and not (capital and len(self.words) < 4) else Role.MARKED

    def _follows_a_short_form(self, at: int) -> bool:
        """The full stop of "J. Long" or "Dr. Long" ends no sentence."""
        before = self.keys[at - 1]
        is_short = (len(before) == 1 and before.isalpha()) or before in ("st", *TITLES)
        return is_short and self.gap(at) == ". " and self.keys[at] not in FUNCTION_WORDS

    def _is_asking(self, key: str) -> bool:
        return any(form in ASKING_WORDS or form in self._schema_words for form in possible_forms(key))
