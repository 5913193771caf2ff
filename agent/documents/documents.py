"""All the document sets: who may read each, keeping them indexed, and searching them."""

import logging
import math
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from agent.config.documents import DocumentSettings
from agent.core.answer import Source
from agent.core.backlog import Backlog, Errands
from agent.core.errors import Restricted, SetupError, Unavailable
from agent.core.files import save
from agent.core.progress import Progress, quietly
from agent.database.rights import EVERYONE, Rights
from agent.documents.document_set import DocumentSet
from agent.documents.reranker import open_reranker
from agent.llm.embeddings import Embedder, LocalEmbedder
from agent.masking.gate import Gate
from agent.search.passages import Hit, Passage, PassageIndex, keywords
from agent.search.protocol import Change
from agent.search.vectors import Vectors

log = logging.getLogger(__name__)

RERANKED = 16
_POLL_SECONDS = 60
"""How often a search looks for changed files."""


@dataclass(frozen=True)
class Found:
    passage: Passage
    score: float
    """From 0 to 1, and comparable between searches: above a half, it probably answers the question."""
    public: bool

    @property
    def source(self) -> Source:
        return Source(source=self.passage.fields["source"], location=self.passage.fields["location"])

    @property
    def body(self) -> str:
        return self.passage.text.partition("\n")[2]


@dataclass(frozen=True)
class Indexed:
    name: str
    documents: int
    passages: int
    change: Change
    problems: tuple[str, ...]


class Documents:
    def __init__(
        self,
        settings: Mapping[str, DocumentSettings],
        roles: Collection[str],
        passages: PassageIndex,
        home: Path,
        new_gate: Callable[[], Gate],
        backlog: Backlog,
    ) -> None:
        self._backlog, self._errands = backlog, Errands("documents", 0)
        self.sets = {name: DocumentSet(name, each, home) for name, each in settings.items()}
        self.reranker = open_reranker(home, backlog) if settings else None
        self._roles = roles
        self._index = passages
        self._new_gate = new_gate
        self._next_look: dict[str, float] = {}

    def validate(self, names: Collection[str] = ()) -> None:
        """Of these sets, or else of all."""
        for name in names or self.sets:
            validate_set(self.sets[name], self._roles)

    def readable(self, rights: Rights) -> list[str]:
        return [name for name in self.sets if self._is_open_to(name, rights.role)]

    def require(self, names: Collection[str], rights: Rights) -> None:
        for name in set(names) - set(self.readable(rights)):
            raise Restricted(f"Your role may not read the documents in {name}. Ask {rights.contact or 'an admin'}.")

    def refresh(
        self, progress: Progress = quietly, *, anew: bool = False, names: Collection[str] | None = None
    ) -> list[Indexed]:
        """A set that cannot be read keeps what was indexed, and does not stop the others."""
        done = []
        for name in self.sets if names is None else names:
            try:
                done.append(self._sync(self.sets[name], progress, anew))
            except (SetupError, Unavailable) as error:
                done.append(Indexed(name, 0, 0, Change(), (str(error),)))
        return done

    def ensure(self, name: str, progress: Progress = quietly) -> tuple[str, ...]:
        """Index a set if it is not, or if its files have changed. Returns the problems that this met."""
        if time.monotonic() < self._next_look.get(name, 0):
            return ()
        document_set = self.sets[name]
        problems: tuple[str, ...] = ()
        if self._is_behind(document_set):
            try:
                problems = self._sync(document_set, progress).problems
            except (SetupError, Unavailable) as error:
                if not self._index.built(document_set.collection):
                    raise
                problems = (str(error),)
        self._next_look[name] = time.monotonic() + _POLL_SECONDS
        return problems

    def catch_up(self) -> list[Indexed]:
        """Only the sets that are not indexed, or whose files have changed."""
        return self.refresh(names=[name for name, one in self.sets.items() if self._is_behind(one)])

    def unready(self, names: Collection[str]) -> list[str]:
        """Those that a worker has yet to index for the first time. It is told of these, and of changed files."""
        if not self._backlog.defers:
            return []
        for name in names:
            if time.monotonic() >= self._next_look.get(name, 0):
                self._next_look[name] = time.monotonic() + _POLL_SECONDS
                self._errands.start(name, partial(self._want_if_behind, self.sets[name]))
        missing = [name for name in names if not self._index.built(self.sets[name].collection)]
        for name in missing:
            self.sets[name].validate()
            self._backlog.want("documents")
        return missing

    def _want_if_behind(self, document_set: DocumentSet) -> None:
        if self._is_behind(document_set):
            self._backlog.want("documents")

    def _is_behind(self, document_set: DocumentSet) -> bool:
        embedder, stamp = self._new_gate().embedder, ""
        with suppress(OSError, ValueError):
            stamp = (document_set.folder / "stamp").read_text()
        is_built = self._index.built(document_set.collection, embedder.name if embedder else "")
        return stamp != document_set.stamp() or not is_built

    def search(
        self,
        names: Sequence[str],
        text: str,
        rights: Rights,
        embedder: Embedder | None,
        limit: int,
        depth: int = RERANKED,
    ) -> list[Found]:
        """The best passages of these sets, out of the first `depth` matches in each. `embedder` must be a gate's."""
        self.require(names, rights)
        if not text.strip():
            return []
        vector = None
        with suppress(Unavailable):
            vector = embedder.embed([text])[0] if embedder else None
        found, unready = [], self.unready(names)
        for name in (name for name in names if name not in unready):
            for problem in () if self._backlog.defers else self.ensure(name):
                log.warning("Documents in %s: %s", name, problem)
            document_set, public = self.sets[name], self._is_open_to(name, EVERYONE)
            hits = self._index.search(document_set.collection, text, vector, max(depth, limit))
            scores = self._scores(text, hits, rerank=document_set.settings.rerank and embedder is not None)
            found += [Found(hit.passage, score, public) for hit, score in zip(hits, scores, strict=True)]
        best: dict[str, Found] = {}
        for each in sorted(found, key=lambda each: -each.score):
            best.setdefault(each.body, each)
        return sorted(_varied(best.values()), key=lambda each: -each.score)[:limit]

    def _scores(self, text: str, hits: list[Hit], rerank: bool) -> list[float]:
        if hits and rerank and self.reranker:
            try:
                judged = self.reranker.scores(text, [hit.passage.text for hit in hits])
                # The reranker leans on shared words, and the vectors' opinion steadies it where there are none.
                return [
                    _squashed((score + 20 * hit.similarity - 4) / 4) for score, hit in zip(judged, hits, strict=True)
                ]
            except Unavailable as error:
                log.warning("%s", error)
        asked = set(keywords(text))
        shared = (len(asked.intersection(keywords(hit.passage.text))) / max(len(asked), 1) for hit in hits)
        best = max((*(0.8 * share for share in shared), *(hit.similarity for hit in hits)), default=0)
        return [best * hit.score for hit in hits]

    def _is_open_to(self, name: str, role: str) -> bool:
        allowed = self.sets[name].settings.roles
        return not allowed or EVERYONE in allowed or role in allowed

    def _sync(self, document_set: DocumentSet, progress: Progress, anew: bool = False) -> Indexed:
        stamp, contents, embedder = document_set.stamp(), document_set.read(progress), self._new_gate().embedder
        sync = partial(self._index.sync, document_set.collection, contents.passages, progress=progress, anew=anew)
        try:
            change = sync(self._embed, embedder.name) if embedder else sync(None, "")
        except Unavailable as error:
            if not embedder or self._index.built(document_set.collection, embedder.name):
                raise
            change = sync(None, "")
            contents.problems.append(f"{error} Until then, {document_set.name} is searched by keywords alone.")
        save(document_set.folder / "stamp", stamp.encode())
        return Indexed(document_set.name, contents.documents, len(contents.passages), change, tuple(contents.problems))

    def _embed(self, passages: Sequence[Passage]) -> Vectors:
        gate = self._new_gate()
        assert gate.embedder is not None
        stays_here = isinstance(gate.embedder, LocalEmbedder)
        return gate.embedder.embed([each.text if stays_here else gate.mask(each.text) for each in passages])


def validate_set(document_set: DocumentSet, roles: Collection[str]) -> None:
    document_set.validate()
    for role in set(document_set.settings.roles) - {*roles, EVERYONE}:
        raise SetupError(f"[documents.{document_set.name}] lists the role {role}, but there is no [roles.{role}].")


def _varied(found: Iterable[Found]) -> Iterator[Found]:
    """Halves the odds of all but a document's best passage, so that one long document does not crowd out the rest."""
    seen = set()
    for each in found:
        yield replace(each, score=each.score / (2 - each.score)) if each.source.source in seen else each
        seen.add(each.source.source)


def _squashed(value: float) -> float:
    return 1 / (1 + math.exp(-value))
