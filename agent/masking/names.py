"""Where a text that someone typed names a stored personal value."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeAlias

from agent.entities.outcomes import Candidate, Linking, Mention
from agent.masking.near_misses import is_a_coincidence, only_shares_words
from agent.masking.wording import Wording
from agent.pii.patterns import Span
from agent.pii.personal import PersonalColumns
from agent.text.keys import keys
from agent.text.words import WORD

_PIECE_WORDS = 250
_OVERLAP = 10
_TIE = 0.05
"""A person's name that scores within this of a mention's best candidate may be the one that was meant."""
Recogniser: TypeAlias = Callable[[str], Linking]
"""Finds the stored values that a text mentions."""


class NameFinder:
    """For one question. It searches each text once."""

    def __init__(self, personal: PersonalColumns, recognise: Recogniser, wording: Wording) -> None:
        self._kind_of_column = cache(personal.current_kind)
        self._recognise, self._wording = recognise, wording
        self._found: dict[tuple[str, bool], list[Span]] = {}
        self._linked: dict[str, Linking] = {}

    def know(self, text: str, linking: Linking) -> None:
        spelled = tuple(mention for mention in linking.mentions if not mention.candidates[0].by_meaning)
        self._linked[text] = replace(linking, mentions=spelled)

    def find(self, text: str, guess: bool = True) -> list[Span]:
        """With `guess`, words that look like names count too where not all stored names could be searched."""
        if (text, guess) not in self._found:
            self._found[text, guess] = [
                Span(offset + span.start, offset + span.end, span.kind)
                for offset, piece in _pieces(text)
                for span in self._in_piece(piece, guess)
            ]
        return self._found[text, guess]

    def tellable(self, text: str, mentions: Sequence[Mention]) -> Iterator[Mention]:
        """Where "May" is left as a month, a hint that it is also somebody's name would give that name away."""
        hidden = self.find(text)
        for mention in mentions:
            if any(span.start < mention.end and mention.start < span.end for span in hidden):
                yield mention
            elif public := [each for each in mention.candidates if not self._kind_of(each)]:
                if self._wording.is_a_time(text, mention.start, mention.end):
                    # "In March" is no slip for MERCH, but there may be a Spring Sale.
                    public = [each for each in public if set(keys(mention.text)) <= set(keys(each.value))]
                best = mention.candidates[0].score
                if (
                    public
                    and public[0].score >= best - _TIE
                    and not is_a_coincidence(text, mention, public, self._wording)
                ):
                    yield replace(mention, candidates=tuple(public))

    def _in_piece(self, text: str, guess: bool) -> list[Span]:
        linking = (self._linked.get(text) or self._recognise(text)) if any(map(str.isalpha, text)) else Linking()
        spans = [span for mention in linking.mentions for span in self._personal_span(text, mention)]
        guessed = self._wording.likely_names(text) if guess and linking.may_miss_people else ()
        return spans + [
            Span(start, end, "name")
            for start, end in guessed
            if not any(span.start <= start and end <= span.end for span in spans)
        ]

    def _personal_span(self, text: str, mention: Mention) -> Iterator[Span]:
        best = max((candidate.score for candidate in mention.candidates), default=0)
        kinds = [
            self._kind_of(each)
            for each in mention.candidates
            if each.score >= best - _TIE or mention.text.casefold() in map(str.casefold, each.parts)
        ]
        kind = next(filter(None, kinds), None)
        personal = [each for each in mention.candidates if self._kind_of(each)]
        if kind is None or is_a_coincidence(text, mention, personal, self._wording):
            return
        if set(map(self._kind_of, personal)) == {"text"} and only_shares_words(mention, personal):
            return
        typed = re.sub(r"['’]s$", "", text[mention.start : mention.end])
        span = Span(mention.start, mention.start + len(typed), kind)
        # Austin may be a person or a city, just as Price may be a person or a column.
        has_another_sense = None in kinds or self._wording.is_ordinary(typed)
        if not has_another_sense or self._wording.names_a_person(text, span.start, span.end):
            yield span

    def _kind_of(self, candidate: Candidate) -> str | None:
        return next(filter(None, map(self._kind_of_column, candidate.columns)), None)


def _pieces(text: str) -> Iterator[tuple[int, str]]:
    """Overlapping stretches and their offsets, because only the start of a long text is searched for names."""
    starts = [word.start() for word in WORD.finditer(text)]
    for first in range(0, max(1, len(starts) - _OVERLAP), _PIECE_WORDS - _OVERLAP):
        start = starts[first] if first else 0
        yield start, text[start : starts[first + _PIECE_WORDS] if first + _PIECE_WORDS < len(starts) else None]
