"""The index of passages, as its users see it: texts that are found by their words and by their meaning."""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from agent.core.progress import Progress, quietly
from agent.search.protocol import Change
from agent.search.vectors import Vectors
from agent.text.terms import terms

MEANING_WEIGHT = 0.7
"""The share of a hybrid score that comes from vectors. The rest comes from keywords."""
MAX_KEYWORDS = 64
_BATCH = 128
_SENTENCE_END = re.compile(r"[.?!]\s|\n")


@dataclass(frozen=True)
class Passage:
    id: str
    text: str
    fields: dict[str, str] = field(default_factory=dict)
    """Stored and given back, but not searched."""


class Hit(NamedTuple):
    passage: Passage
    score: float
    """From 0 to 1, and comparable only within one search."""
    similarity: float = 0
    """The cosine of the two vectors, which is comparable between searches. 0 without vectors."""


Embed: TypeAlias = Callable[[Sequence[Passage]], Vectors]
"""Gives one row of unit length for each passage."""


class PassageIndex(Protocol):
    """Safe to share between threads and processes. Every method raises `Unavailable` or `SetupError` on failure."""

    def sync(
        self,
        collection: str,
        passages: Iterable[Passage],
        embed: Embed | None,
        embedding_name: str,
        progress: Progress = quietly,
        *,
        anew: bool = False,
    ) -> Change:
        """Make the collection hold exactly these passages, embedding and writing only those that changed.

        A changed passage counts as added and as removed. Under a new `embedding_name`, every passage has changed.
        """

    def built(self, collection: str, embedding_name: str | None = None) -> bool:
        """Whether a sync has finished, under that embedding name if one is given."""

    def search(
        self, collection: str, text: str, vector: Vectors | None, limit: int, among: Collection[str] | None = None
    ) -> list[Hit]:
        """Best first. By keywords alone with no vector, by vectors alone with no text. `among` lists allowed ids."""

    def close(self) -> None: ...


def storage_name(collection: str) -> str:
    """Any name, as one that both a file system and Weaviate accept."""
    readable = re.sub(r"[^a-z0-9]+", "_", collection.lower())[:40]
    return f"passages_{readable}_{hashlib.sha256(collection.encode()).hexdigest()[:8]}"


def keywords(text: str) -> list[str]:
    """Stems, once for each sentence that has them. Both indexes search these, so they find the same."""
    return [term for sentence in _SENTENCE_END.split(text) for term in terms(sentence)]


def by_digest(passages: Iterable[Passage]) -> dict[str, Passage]:
    """Of passages with one id, the last is kept."""
    return {
        hashlib.sha256(json.dumps([one.id, one.text, one.fields], sort_keys=True).encode()).hexdigest()[:32]: one
        for one in {passage.id: passage for passage in passages}.values()
    }


def with_vectors(
    passages: Mapping[str, Passage], embed: Embed | None, progress: Progress
) -> Iterator[list[tuple[str, Passage, Vectors | None]]]:
    """Batches of each passage's digest, the passage and its vector."""
    items = list(passages.items())
    for start in range(0, len(items), _BATCH):
        progress("Indexing passages", start, len(items))
        batch = items[start : start + _BATCH]
        vectors = np.asarray(embed([passage for _, passage in batch]), np.float32) if embed else [None] * len(batch)
        yield [(digest, passage, vector) for (digest, passage), vector in zip(batch, vectors, strict=True)]
