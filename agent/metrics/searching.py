"""Which of many metrics a text is about: by their names, synonyms and descriptions, and by meaning."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from agent.core.backlog import Backlog
from agent.core.errors import Unavailable
from agent.llm.embeddings import Embedder
from agent.metrics.metric import Metric
from agent.search.definitions import DefinitionVectors
from agent.search.vectors import cosines, standouts
from agent.text.terms import alike, question_terms, terms
from agent.text.words import words

_BY_MEANING = 5
_DESCRIPTION_WEIGHT = 0.25
_ALIKE_WEIGHT = 0.6


class MetricSearch:
    def __init__(self, folder: Path, backlog: Backlog | None) -> None:
        self._vectors = DefinitionVectors("metrics", folder, backlog)

    def catch_up(self, metrics: Callable[[], Iterable[Metric]], embedder: Embedder) -> None:
        """Embeds the metrics, if a question has wanted them."""
        if self._vectors.are_wanted:
            self._vectors.rows(list(map(_summary, metrics())), embedder.name, embedder.embed)

    def ranked(self, text: str, metrics: Sequence[Metric], embedder: Embedder | None = None) -> list[Metric]:
        """The best first, without those that nothing in the text points to."""
        scores = _by_words(text, metrics)
        best = max(scores, default=0) or 1
        scores = [score / best for score in scores]
        if embedder and metrics:
            with suppress(Unavailable):
                for place, share in self._by_meaning(text, metrics, embedder).items():
                    scores[place] += 0.8 * share
        return [metrics[at] for at in sorted(range(len(metrics)), key=lambda at: -scores[at]) if scores[at] > 0]

    def _by_meaning(self, text: str, metrics: Sequence[Metric], embedder: Embedder) -> dict[int, float]:
        rows = self._vectors.rows(list(map(_summary, metrics)), embedder.name, embedder.embed)
        return standouts(cosines(rows, embedder.embed([text])[0]), _BY_MEANING)


def _summary(metric: Metric) -> str:
    return f"{', '.join(_names(metric))}. {metric.description[:300]}"


def _names(metric: Metric) -> list[str]:
    names = (" ".join(words(name)) for name in metric.names)
    return list(dict.fromkeys(filter(None, names)))


@lru_cache(maxsize=8192)
def _terms(metric: Metric) -> tuple[list[list[str]], set[str]]:
    """Those of each of its names, and those of its description."""
    return [found for name in _names(metric) if (found := terms(name))], set(terms(metric.description[:600]))


def _by_words(text: str, metrics: Sequence[Metric]) -> list[float]:
    """A rare word counts for more than a common one, and a whole name for more than a part of one."""
    said = question_terms(" ".join(words(text)))
    asked = {other: _ALIKE_WEIGHT for term in said for other in alike(term)} | dict.fromkeys(said, 1.0)
    indexed = list(map(_terms, metrics))
    counts = Counter(term for names, described in indexed for term in described.union(*names))
    worth = {term: trust * math.log(1 + len(metrics) / counts[term]) for term, trust in asked.items() if counts[term]}

    def of_name(name: list[str]) -> float:
        found = [worth[term] for term in name if term in worth]
        return sum(found) * (0.5 + (len(found) / len(name)) ** 2)

    return [
        max(map(of_name, names), default=0) + _DESCRIPTION_WEIGHT * sum(worth.get(term, 0) for term in described)
        for names, described in indexed
    ]
