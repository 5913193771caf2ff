"""Masks the personal details inside a stored text, and leaves the rest to be read."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from agent.llm.prompt import Masked
from agent.masking.wording import Wording
from agent.pii.patterns import Span, find_patterns, merged
from agent.text.keys import Word, split
from agent.text.lexicon import commonness, is_given_name, usage
from agent.text.stop_words import FUNCTION_WORDS, TITLES

PersonalWords: TypeAlias = Callable[[Sequence[str]], Mapping[str, str] | None]
"""Finds the words of texts that belong to stored personal values, each with its kind. None if it cannot."""
_EVERYDAY = 20_000
"""A word that English uses more than this is, in lower case, seldom somebody's name."""
_WITHIN_A_NAME = re.compile(r"[ -]?")
_AFTER_A_TITLE = re.compile(r"\.? ")
# Shapes that a question may need to keep, as a figure or a filter, and that no theme does.
_DETAILS = (
    ("link", re.compile(r"\b(?:https?://|www\.)\S*[\w/]", re.IGNORECASE)),
    ("login", re.compile(r"(?<![\w.])(?:\d{1,3}(?:\.\d{1,3}){3}\b|@\w[\w.-]*\w)")),
    ("number", re.compile(r"(?<!\w)(?!\d{4}-\d\d-\d\d\b)\+?\d(?:[ ./()-]{0,2}\d){6,}")),
)


@dataclass(frozen=True)
class MaskedText:
    original: str
    masked: Masked
    origins: tuple[int, ...]
    """Where in `original` each character of `masked` comes from, and last its end. All of a tag has the same."""

    def head(self, length: int) -> "MaskedText":
        """Cut after masking, so that no cut can leave half of a detail unrecognised."""
        end = next((at for at, origin in enumerate(self.origins) if origin >= length), len(self.masked))
        return MaskedText(self.original[: self.origins[end]], Masked(self.masked[:end]), self.origins[: end + 1])

    def restored(self, start: int, end: int) -> str:
        """What `masked[start:end]` stands for."""
        while end < len(self.masked) and self.origins[end] == self.origins[end - 1]:
            end += 1
        return self.original[self.origins[start] : self.origins[end]]


def tagged(text: str, spans: Iterable[Span]) -> MaskedText:
    """Spans that overlap become one tag, and so do the words of a name."""

    def are_one_name(first: Span, second: Span) -> bool:
        return first.kind == second.kind == "name" and bool(_WITHIN_A_NAME.fullmatch(text, first.end, second.start))

    pieces, origins, done = [], list[int](), 0
    for start, end, kind in merged(spans, are_one_name):
        pieces += [text[done:start], f"[{kind}]"]
        origins += [*range(done, start), *[start] * len(pieces[-1])]
        done = end
    return MaskedText(text, Masked("".join(pieces) + text[done:]), (*origins, *range(done, len(text) + 1)))


def personal_spans(text: str, stored: Mapping[str, str] | None, wording: Wording, is_excerpt: bool) -> Iterator[Span]:
    """With no `stored` words to go by, every word that looks like a name is one."""
    yield from find_patterns(text)
    yield from (Span(*found.span(), kind) for kind, pattern in _DETAILS for found in pattern.finditer(text))
    if stored is None:
        yield from (Span(start, end, "name") for start, end in wording.likely_names(text))
    words = _Words(text, split(text), stored or {}, wording, is_excerpt)
    names = words.names()
    for at, word in enumerate(words.words):
        kind = words.stored.get(word.key, "name")
        if kind != "name" or at in names:
            yield Span(word.start, word.end, "name" if at in names else kind)


@dataclass(frozen=True)
class _Words:
    """One text, read for which of its words name people."""

    text: str
    words: Sequence[Word]
    stored: Mapping[str, str]
    wording: Wording
    is_excerpt: bool

    def names(self) -> set[int]:
        found = set(filter(self._is_name, range(len(self.words))))
        pending = list(found)
        while pending:
            name = pending.pop()
            more = [at for at in self._beside(name) if at not in found and self._goes_with(at, name)]
            found.update(more)
            pending += more
        return found

    def _is_name(self, at: int) -> bool:
        text, wording, (key, start, end, _) = self.text, self.wording, self.words[at]
        before = self.words[at - 1]
        if at and before.key in TITLES and _AFTER_A_TITLE.fullmatch(text, before.end, start) and self._has_capital(at):
            return True
        if key.isdigit():
            return False  # Somebody is stored as "Guest 20", and these are minutes.
        if not self._is_stored(at):
            given = text[start:end].istitle() and is_given_name(key) and not wording.is_ordinary(key)
            return given and (wording.is_capitalised(text, start, end) or commonness(key) > 0.4)
        partners = list(filter(self._is_stored, self._beside(at)))
        if end - start == 1:  # An initial, or one character of a Chinese name.
            return not text[start].isascii() and bool(partners)
        if self._has_capital(at) and (self.is_excerpt or any(map(self._has_capital, partners))):
            return True
        if wording.is_ordinary(key):
            return wording.names_a_person(text, start, end)
        return not text[start].islower() or usage(key) < _EVERYDAY or is_given_name(key)

    def _goes_with(self, at: int, name: int) -> bool:
        """The rest of a name need not be stored, nor spelled as it is stored."""
        key, start, end, _ = self.words[at]
        if key in FUNCTION_WORDS:
            return False
        if self._is_stored(at):
            return end - start > 1 or self._has_capital(at)
        if at < name and usage(key) > _EVERYDAY and not is_given_name(key):
            return False  # "Thanks Anna".
        return self._has_capital(at) and not self.text[start:end].isupper() and not self.wording.is_ordinary(key)

    def _is_stored(self, at: int) -> bool:
        return self.stored.get(self.words[at].key) == "name"

    def _has_capital(self, at: int) -> bool:
        return self.text[self.words[at].start].isupper()

    def _beside(self, at: int) -> Iterator[int]:
        """The words that could be of one name with this one."""
        text, words = self.text, self.words
        if at and _WITHIN_A_NAME.fullmatch(text, words[at - 1].end, words[at].start):
            yield at - 1
        if at + 1 < len(words) and _WITHIN_A_NAME.fullmatch(text, words[at].end, words[at + 1].start):
            yield at + 1
