"""Finds which runs of a question's words are stored values."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from agent.entities import ranking
from agent.entities.index.lookup import Lookup, Stored
from agent.entities.matching.scoring import SAME_LETTERS, Fit, fit
from agent.entities.matching.spelling import same_consonants
from agent.entities.outcomes import Mention
from agent.entities.question_words import QuestionWords, Role
from agent.entities.ranking import Scored
from agent.entities.synonyms import Synonyms, holds_countries
from agent.text import lexicon
from agent.text.inflection import is_plural
from agent.text.keys import keys, twin
from agent.text.stop_words import FILLERS
from agent.text.words import words as words_of

_MAX_RUNS = 1_500
_FEW_VALUES = 200
"""In a column this small, such as one of statuses, an everyday word is likely to mean the value that it spells."""


class _Reading(NamedTuple):
    """The words from `first` to `last`, read as one stored value."""

    first: int
    last: int
    scored: Scored
    convincing: bool


class Linker:
    def __init__(self, question: QuestionWords, synonyms: Synonyms) -> None:
        self._question, self._synonyms = question, synonyms
        self._keys, self._roles = question.keys, question.roles
        self._spellings: list[dict[str, float]] = [{key: 1} for key in self._keys]
        self._found: dict[Stored, None] = {}
        self._runs: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for first, last in question.runs:
            self._runs["".join(self._keys[first : last + 1])].append((first, last))

    def search(self, lookup: Lookup) -> None:
        countries = list(filter(holds_countries, lookup.sources.values()))[:1]
        for first, last in self._question.runs:
            # "Show us" is not about the US.
            is_bounded = min(self._roles[first], self._roles[last]) > Role.FUNCTION
            for meant in self._synonyms.of(self._keys[first : last + 1], countries if is_bounded else ()):
                self._runs["".join(keys(meant))].append((first, last))
        leading = [at for at, role in enumerate(self._roles) if role >= Role.PLAIN or self._is_cued(at)]
        lookup.prepare(self._keys[at] for at in leading)
        spellings = {at: self._plausible(at, lookup) for at in leading}
        for at, found in spellings.items():
            self._spellings[at].update(found)
        for at, following in pairwise(leading):
            if following == at + 1:
                spellings[at] = {**spellings[at], self._keys[at] + self._keys[following]: 0}
        runs = list(self._runs)
        for start in range(0, len(runs), _MAX_RUNS):
            self.add(lookup.whole([run] for run in runs[start : start + _MAX_RUNS]))
        if spellings:
            self.add(lookup.sharing(list({self._keys[at]: found for at, found in spellings.items()}.values())))

    def add(self, values: Iterable[Stored]) -> None:
        self._found.update(dict.fromkeys(values))

    def strangers(self, beside: Sequence[Mention] = ()) -> list[str]:
        """Runs that look like names, but hold a word that no value found so far has, and no sure mention explains."""
        known = {word for stored in self._found for word in stored.words}
        for mention in beside:
            known.update(keys(mention.text) if mention.candidates[0].sure else ())
        marked = {
            at
            for at, role in enumerate(self._roles)
            if role is Role.MARKED or (role is Role.PLAIN and lexicon.commonness(self._keys[at]))
        }
        return [
            self._question.typed(first, last)
            for first, last in self._question.runs
            if last - first < 3 and {first, last} <= marked and not known.issuperset(self._keys[first : last + 1])
        ][:30]

    def mentions(self, visible: Callable[[Iterable[Stored]], set[Stored]]) -> list[Mention]:
        places: dict[str, set[int]] = defaultdict(set)
        for at, spellings in enumerate(self._spellings):
            for word in spellings:
                places[word].add(at)
        for at, (one, other) in enumerate(pairwise(self._keys)):
            places[one + other].update((at, at + 1))
        readings = [
            reading
            for stored in self._found
            for first, last in self._spans(stored, places)
            if (reading := self._read(first, last, stored))
        ]
        readings.sort(key=lambda reading: -reading.scored.score)
        allowed = visible(reading.scored.stored for reading in readings)
        return self._choose([reading for reading in readings if reading.scored.stored in allowed])

    def _is_cued(self, at: int) -> bool:
        """An everyday word where a name would stand: "what does long earn", "may's manager"."""
        if self._roles[at] is Role.FUNCTION and self._keys[at] not in ("will", "may"):
            return False
        return self._question.is_in_a_persons_place(at) and not self._keys[at].isdigit()

    def _plausible(self, at: int, lookup: Lookup) -> dict[str, float]:
        """The stored words that a typed one may be. The commoner it is in English, the less it is a misspelling."""
        key, role = self._keys[at], self._roles[at]
        if role < Role.PLAIN:
            return {key: 1}
        letters, least = (62, 0.5) if not lexicon.usage(key) else (68, 0.6) if role is Role.MARKED else (72, 0.66)
        return {word: score for word, score in lookup.neighbours(key, letters).items() if score >= least}

    def _spans(self, stored: Stored, places: Mapping[str, set[int]]) -> set[tuple[int, int]]:
        words = stored.words
        hits = {at for word in words for at in places.get(word, ())}
        if len(words) > 1:
            hits.update(at for one, other in pairwise(words) for at in places.get(one + other, ()))
        if stored.source.person and hits:
            beside = {at + step for at in hits for step in (-1, 1) if 0 <= at + step < len(self._keys)}
            hits.update(at for at in beside if not lexicon.nicknames(self._keys[at]).isdisjoint(words))
            hits.update(at for at in beside if self._keys[at] == words[0][0] and self._roles[at] > Role.FUNCTION)
        spans = set(self._runs.get("".join(words), ()))
        if len(hits) == 1 and len(words) > 1 and not stored.source.person:
            # One word of a title, and only roughly, is no evidence.
            hits = {
                at
                for at in hits
                if any(self._spellings[at].get(word, 0) >= 0.72 for word in words) or self._keys[at] in "".join(words)
            }
        for run in self._runs_of(sorted(hits)):
            ends = [at for at in run if self._roles[at] is not Role.FUNCTION or self._is_cued(at)]
            if ends:
                spans.add((run[0], run[-1]))
                spans.update((first, last) for first in ends[:3] for last in ends[-3:] if first <= last)
        return spans

    def _runs_of(self, hits: Sequence[int]) -> Iterator[list[int]]:
        run: list[int] = []
        for at in hits:
            if run and not (
                all(key in FILLERS for key in self._keys[run[-1] + 1 : at])
                and all(map(self._question.continues, range(run[-1] + 1, at + 1)))
                and len(run) < ranking.MAX_NAME_WORDS
            ):
                yield run
                run = []
            run.append(at)
        if run:
            yield run

    def _read(self, first: int, last: int, stored: Stored) -> _Reading | None:
        typed, person = self._keys[first : last + 1], stored.source.person
        if self._synonyms.means(typed, stored.value, stored.source):
            return _Reading(first, last, Scored(SAME_LETTERS, stored), convincing=True)
        if not self._may_be(first, last, stored):
            return None
        spellings = dict(zip(typed, self._spellings[first : last + 1], strict=True))
        found = fit(typed, stored.words, person=person, compare=lambda a, b: spellings.get(a, {}).get(b, a == b))
        if found.score < 0.45:
            return None
        weight = self._weight(first, last, stored, found)
        score = ranking.score_of(self._question.typed(first, last), stored, found) * (weight or 0.85)
        return _Reading(first, last, Scored(score, stored), convincing=bool(weight))

    def _may_be(self, first: int, last: int, stored: Stored) -> bool:
        """A quick test that spares most values from being scored."""
        if first == last and len(self._question.typed(first, last).encode()) == 1 and len(stored.words) > 1:
            return False  # An initial alone names nobody.
        if first < last and not stored.source.person and self._is_a_stray(last, stored):
            return False
        if max(self._roles[first : last + 1]) >= Role.PLAIN:
            return True
        if "".join(self._keys[first : last + 1]) == "".join(stored.words):
            return True
        return stored.source.person and any(map(self._is_cued, range(first, last + 1)))

    def _is_a_stray(self, at: int, stored: Stored) -> bool:
        """An everyday word in lower case after a capitalised one is no slip: "did the Corn fall" is not Corn Hall."""
        key, typed = self._keys[at], self._question.typed(at - 1, at - 1)
        if self._roles[at] is Role.MARKED or not typed[:1].isupper() or lexicon.usage(key) < 20_000:
            return False
        return not any(key in word or is_plural(word, key) for word in stored.words)

    def _weight(self, first: int, last: int, stored: Stored, found: Fit) -> float:
        """How far the wording lets this fit be believed. 0 if not at all."""
        content = [at for at in range(first, last + 1) if self._roles[at] is not Role.FUNCTION]
        role, exact = max(self._roles[first : last + 1]), found.score == SAME_LETTERS
        if role < Role.PLAIN:
            if exact and last > first:
                return 0.88 if len(content) > 1 else 0.78
            if stored.source.person and self._is_cued(last):
                return 0.8
            return 0.7 if exact and content and not self._keys[first].isdigit() else 0
        if len(content) > 1:
            if not found.whole and not stored.source.person and all(ours != theirs for ours, theirs in found.pairs):
                return 0
            unpaired = found.pairs and len(found.pairs) < len(content) and found.score < 0.8
            if role is Role.MARKED:
                return 1 if found.score >= 0.64 and not unpaired else 0
            return 0.97 if exact else 0.94 if found.score >= 0.72 and not unpaired else 0
        return self._weight_alone(content[0], stored, found)

    def _weight_alone(self, at: int, stored: Stored, found: Fit) -> float:
        key = self._keys[at]
        partner = next((theirs for ours, theirs in found.pairs if ours == key), key)
        named = found.whole or stored.source.person
        usage = lexicon.usage(key)
        # "Per" is no slip of Perry, and with a table of rivers "River" is no part of Nile River.
        is_the_value = (partner == key and named) or (found.whole and is_plural(key, partner))
        if self._question.is_a_term(at) and not is_the_value:
            return 0
        if self._roles[at] is Role.MARKED:
            least = 0.55 if same_consonants(key, partner) else 0.74 if usage > 2_000 else 0.66
            return 1 if found.score >= least else 0
        if partner == key:
            return 0.9 if named else 0.88 if usage < 5_000 else 0
        if is_plural(key, partner) and not stored.source.person:
            return 0.9 if found.whole else 0
        return 0.9 if named and usage < 300 and found.score >= 0.72 else 0

    def _choose(self, readings: Sequence[_Reading]) -> list[Mention]:
        """Of readings that overlap, the one that explains the most of the question wins."""
        by_words: dict[tuple[int, int], list[_Reading]] = defaultdict(list)
        for reading in readings:
            by_words[self._core(reading)].append(reading)
        leaders = [
            leader for group in by_words.values() if (leader := next((one for one in group if one.convincing), None))
        ]
        taken: set[int] = set()
        mentions = []
        for leader in sorted(leaders, key=lambda reading: (-self._worth(reading), reading.first)):
            if taken.isdisjoint(span := range(leader.first, leader.last + 1)):
                taken.update(span)
                mentions.append(self._mention(leader, by_words[self._core(leader)]))
        return sorted(mentions, key=lambda mention: (-mention.candidates[0].score, -len(mention.text), mention.start))

    def _core(self, reading: _Reading) -> tuple[int, int]:
        content = [at for at in range(reading.first, reading.last + 1) if self._roles[at] is not Role.FUNCTION]
        return (content[0], content[-1]) if content else (reading.first, reading.last)

    def _worth(self, reading: _Reading) -> float:
        span = range(reading.first, reading.last + 1)
        return (reading.scored.score - 0.45) * sum((0.2, 0.5, 0.8, 1)[self._roles[at]] for at in span)

    def _mention(self, leader: _Reading, group: Sequence[_Reading]) -> Mention:
        first, last, (score, stored), _ = leader
        typed, cut = self._question.typed(first, last), self._question.is_cut(first, last)
        # A value's own full stop or bracket is a part of it: R.E.M.
        start, end = self._question.words[first].start, self._question.words[last].end
        if twin(longer := self._question.text[start : end + 1]) == twin(stored.value) != twin(typed):
            typed, end = longer, end + 1
        scored = (
            Scored(min(score, item.score) * (0.85 if cut else 1) - 0.002 * self._is_unnamed(item.stored), item.stored)
            if item.score < 1 or cut
            else item
            for item in (reading.scored for reading in group)
        )
        ranked = ranking.best_first(scored)
        content = [role for role in self._roles[first : last + 1] if role is not Role.FUNCTION]
        everyday = max(content, default=Role.FUNCTION) < Role.MARKED and len(content) < 2
        if stored.source.person:
            fitting = self._question.is_in_a_persons_place(last) or lexicon.usage(self._keys[last]) < 20_000
        else:
            fitting = stored.source.count <= _FEW_VALUES
        unlikely = everyday and (score < 0.8 or not fitting)
        exactly = twin(typed) != twin(stored.value) and self._question.is_quoted(first)
        found = ranking.candidates(typed, ranked, self._synonyms, may_be_sure=not (cut or unlikely or exactly))
        return Mention(typed, start, end, found)

    def _is_unnamed(self, stored: Stored) -> bool:
        """The question does not name the value's table or column. That settles a tie between two tables."""
        names = words_of(" ".join((stored.source.table.name, *stored.source.columns)))
        return not any(name.removesuffix("s") == key.removesuffix("s") for name in names for key in self._keys)
