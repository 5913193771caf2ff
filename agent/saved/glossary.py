"""Which of a glossary's terms a text means: by their names and synonyms, and by meaning."""

import logging
import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from pathlib import Path

import numpy as np

from agent.config.knowledge import Term
from agent.core.backlog import Backlog
from agent.core.errors import SetupError, Unavailable
from agent.llm.embeddings import Embedder
from agent.search.definitions import DefinitionVectors
from agent.search.vectors import Vectors, cosines
from agent.text.normal_form import content_words
from agent.text.stop_words import PARAPHRASE_STOP_WORDS
from agent.text.terms import stem, terms
from agent.text.words import words

_SPELLED_OUT = re.compile(r"((?:[\w-]+ ){0,4}[\w-]+): ")
_LEAST_STANDING = 0.35
_SURE_STANDING = 0.6

log = logging.getLogger(__name__)


def terms_in(glossary: Mapping[str, Term], text: str, also: Collection[str] = ()) -> dict[str, Term]:
    """Those that the text names, and `also`, with those that their meanings name in turn."""
    initials, said = set(_initials(text)), content_words(text)
    stems = set(map(stem, said))
    found = {
        name: term
        for name, term in glossary.items()
        if name in also or name in initials or any(_is_loosely_in(form, stems) for form in _forms(name, term))
    }
    texts = [text, *(term.means for term in found.values())]
    while texts:
        used = set(content_words(texts.pop()))
        for name, term in glossary.items():
            if name not in found and any(map(used.issuperset, _forms(name, term))):
                found[name] = term
                texts.append(term.means)
    return found


def _is_loosely_in(form: list[str], stems: set[str]) -> bool:
    """People inflect a long name, and drop its middle: "net retention". One stem alone says too little."""
    return 1 < len(form) < 4 and stems.issuperset(map(stem, (form[0], form[-1])))


def _names(name: str, term: Term) -> list[str]:
    """A meaning such as "Net revenue retention: …" starts with another name."""
    head = _SPELLED_OUT.match(term.means)
    return [name, *term.synonyms, *([head[1]] if head and name.isupper() else ())]


@lru_cache(maxsize=8192)
def _forms(name: str, term: Term) -> list[list[str]]:
    return list(filter(None, map(content_words, _names(name, term))))


def _initials(text: str) -> Iterator[str]:
    """AOV for "average order value", and both COGS and CGS for "cost of goods sold"."""
    found = words(text)[:200]
    for start, first in enumerate(found):
        for run in (found[start : start + length] for length in range(3, 6)):
            telling = [word for word in run if word not in PARAPHRASE_STOP_WORDS]
            if len(telling) >= 3 and (telling[0], telling[-1]) == (first, run[-1]):
                yield from ("".join(word[0] for word in kept).upper() for kept in (run, telling))


def _shares_only_a_subject(text: str, name: str, term: Term) -> bool:
    """Any question about tickets is near a term whose meaning is about tickets."""
    asked = set(terms(text))
    return len(asked.intersection(terms(term.means))) == 1 and asked.isdisjoint(terms(" ".join(_names(name, term))))


class TermSearch:
    def __init__(self, folder: Path, backlog: Backlog | None = None) -> None:
        self._vectors = DefinitionVectors("terms", folder, backlog)

    def catch_up(self, glossary: Mapping[str, Term], embedder: Embedder) -> None:
        """Embeds the terms, if a question has wanted them."""
        if self._vectors.are_wanted:
            self._vectors.rows(list(chain(*_wordings(glossary))), embedder.name, embedder.embed)

    def meant(self, glossary: Mapping[str, Term], text: str, embedder: Embedder) -> tuple[str, ...]:
        """The nearest, if it stands far out from the rest. None while the embedding model is down."""
        try:
            likeness = self._likeness(glossary, text, embedder)
        except (Unavailable, SetupError) as error:
            log.warning("Terms were chosen by their words alone: %s", error)
            return ()
        # Models differ in scale, so likeness is measured from the typical term up to sameness.
        typical = float(np.median(likeness))
        standing, best = (float(likeness.max()) - typical) / max(1 - typical, 1e-6), list(glossary)[likeness.argmax()]
        least = _SURE_STANDING if _shares_only_a_subject(text, best, glossary[best]) else _LEAST_STANDING
        return (best,) if standing >= least else ()

    def _likeness(self, glossary: Mapping[str, Term], text: str, embedder: Embedder) -> Vectors:
        wordings = _wordings(glossary)
        rows = self._vectors.rows(list(chain(*wordings)), embedder.name, embedder.embed)
        starts = np.cumsum([0, *map(len, wordings)])[:-1]
        return np.maximum.reduceat(cosines(rows, embedder.embed([text])[0]), starts)


def _wordings(glossary: Mapping[str, Term]) -> list[list[str]]:
    return [
        [f"{', '.join((name, *term.synonyms))}: {term.means[:300]}", *_names(name, term)]
        for name, term in glossary.items()
    ]
