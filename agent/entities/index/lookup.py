"""Fetches the stored values that share a word, or nearly so, with what was typed."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from sys import intern
from typing import NamedTuple

from rapidfuzz import fuzz, process

from agent.entities.index.sources import SEPARATOR, Source, bucket_group, bucket_keys, whole_key, word_key
from agent.entities.matching.scoring import alike
from agent.entities.matching.spelling import codes
from agent.search.protocol import Entry, Index
from agent.text import lexicon
from agent.text.keys import keys

_MAX_FETCHED = 300
"""Values to re-score. If the words are in more than these, they are fetched in pairs and one by one instead."""
_MAX_WORDS = 500


class Stored(NamedTuple):
    source: Source
    parts: tuple[str, ...]
    words: tuple[str, ...]

    @classmethod
    def of(cls, source: Source, parts: Iterable[str]) -> "Stored":
        whole = tuple(parts)
        return cls(source, whole, tuple(keys(" ".join(whole))))

    @property
    def value(self) -> str:
        return self.parts[0] if len(self.parts) == 1 else " ".join(filter(None, map(str.strip, self.parts)))


class _Bucket(NamedTuple):
    words: list[str]
    sounds: list[str]

    @classmethod
    def of(cls, texts: Sequence[str], *, sounds: bool) -> "_Bucket":
        """From one bucket of each source. Each is in order already."""
        buckets = [text.split(" ") for text in texts]
        if len(buckets) == 1:
            words, spoken = buckets[0][1::2], buckets[0][2::2]
        else:
            merged = dict(pair for items in buckets for pair in zip(items[1::2], items[2::2], strict=True))
            words = sorted(merged)
            spoken = [merged[word] for word in words]
        return cls(words, list(map(intern, spoken)) if sounds else [])

    def sounding(self, sound: str) -> list[str]:
        found, at = [], -1
        with suppress(ValueError):
            while True:
                at = self.sounds.index(sound, at + 1)
                found.append(self.words[at])
        return found


class Lookup:
    """Searches some sources of one state of an index. What it caches holds for as long as that state does."""

    def __init__(self, index: Index, collection: str, sources: Iterable[Source]) -> None:
        self.sources = {source.group: source for source in sources}
        self._index, self._collection = index, collection
        self.only = lru_cache(maxsize=64)(lambda source: Lookup(index, collection, [source]))
        self._people = [group for group, source in self.sources.items() if source.person]
        self._buckets: dict[str, _Bucket] = {}
        self.neighbours = lru_cache(maxsize=4_096)(self._neighbours)

    def prepare(self, words: Iterable[str]) -> None:
        """Fetch the buckets that `neighbours` needs for these words, all in one request."""
        missing = {key for word in words if word.isalpha() for key in _buckets_for(word)} - self._buckets.keys()
        if not missing:
            return
        texts: dict[str, list[str]] = {key: [] for key in missing}
        for entry in self._index.find(self._collection, [missing], list(map(bucket_group, self.sources)), 10_000):
            texts[entry.text[: entry.text.index(" ")]].append(entry.text)
        self._buckets.update({key: _Bucket.of(found, sounds=key.startswith("h")) for key, found in texts.items()})

    def _neighbours(self, word: str, least: int = 55) -> Mapping[str, float]:
        """The word itself and the stored words most like it, best first. They share `least` percent of its letters."""
        if not word.isalpha() or not 2 < len(word) <= 40:
            return {word: 1}
        self.prepare([word])
        near: set[str] = set()
        for key in _buckets_for(word):
            bucket = self._buckets[key]
            near.update(_nearest(word, bucket.words, 30 if bucket.sounds else 8, least))
            for sound in {sound for sound in codes(word) if key == f"h_{sound[0]}"}:
                near.update(_nearest(word, bucket.sounding(sound), 24, least - 25))
        scored = sorted((-alike(word, other), other) for other in near - {word})
        return {word: 1} | {other: -cost for cost, other in scored[:24] if cost <= -0.5}

    def whole(self, spans: Iterable[Sequence[str]]) -> list[Stored]:
        """Values that are exactly one of these runs of words, spacing aside."""
        return self._stored(self._find([set(map(whole_key, spans))], _MAX_FETCHED))

    def sharing(self, typed: Sequence[Mapping[str, float]]) -> list[Stored]:
        """Values with any of these words. Each item of `typed` is the spellings of one typed word, best first."""
        options = [set(map(word_key, self._with_nicknames(spellings))) for spellings in typed]
        found = self._find([set().union(*options)], _MAX_FETCHED)
        if len(found) < _MAX_FETCHED:
            return self._stored(found)
        found = self._find([{whole_key([word]) for spellings in typed for word in spellings}], _MAX_FETCHED)
        if 2 < len(options) <= 8:
            found += self._find(options, 60)
        paired: set[int] = set()
        for one, other in pairwise(range(len(options))):
            if both := self._find([options[one], options[other]], 150):
                paired.update((one, other))
                found += both
            if len(both) == 150:
                found += self._find([set(map(word_key, list(typed[at])[:3])) for at in (one, other)], 60)
        for at, spellings in enumerate(typed):
            for word in list(spellings)[: 1 if at in paired else 6]:
                found += self._find([[word_key(word)]], 12)
            # However many titles have the word, a person who has it must be recognised.
            if 0 < len(self._people) < len(self.sources):
                found += self._index.find(self._collection, [list(map(word_key, spellings))[:2]], self._people, 12)
        return self._stored(found)

    def holding(self, words: Collection[str], sources: Iterable[Source]) -> set[str]:
        """Those of `words` that some value of these sources has, spelled just so."""
        groups, held, ordered = [source.group for source in sources], set[str](), sorted(words)
        for start in range(0, len(ordered) if groups else 0, _MAX_WORDS):
            wanted = set(ordered[start : start + _MAX_WORDS])
            while wanted:
                entries = self._index.find(self._collection, [set(map(word_key, wanted))], groups, _MAX_FETCHED)
                found = wanted.intersection(word for stored in self._stored(entries) for word in stored.words)
                held |= found
                # A common word can fill a reply by itself, so the others are asked for again.
                wanted = wanted - found if found and len(entries) >= _MAX_FETCHED else set()
        return held

    def _with_nicknames(self, spellings: Mapping[str, float]) -> set[str]:
        typed = next(iter(spellings))
        return {*spellings, *(lexicon.nicknames(typed) if self._people else ())}

    def _find(self, wanted: Sequence[Collection[str]], limit: int) -> list[Entry]:
        return self._index.find(self._collection, wanted, self.sources, limit)

    def _stored(self, entries: Iterable[Entry]) -> list[Stored]:
        return [Stored.of(self.sources[group], text.split(SEPARATOR)) for group, text in dict.fromkeys(entries)]


def _buckets_for(word: str) -> set[str]:
    # A slip in the first two letters can change the first sound, and one in the last two changes the other bucket.
    return bucket_keys(word, codes(word))


def _nearest(word: str, words: Sequence[str], limit: int, least: int) -> list[str]:
    return [other for other, _, _ in process.extract(word, words, scorer=fuzz.ratio, limit=limit, score_cutoff=least)]
