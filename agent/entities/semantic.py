"""Suggests values by what they mean, as Shoes for "footwear". Never for spelling, and never from personal columns."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache

from agent.database.database import Database
from agent.database.rights import UNRESTRICTED
from agent.entities.live import UNREADABLE, LiveTable
from agent.entities.lookup import Stored
from agent.entities.ranking import MAX_CANDIDATES, Scored, best_first
from agent.entities.sources import FORMAT, Source, collection_of, digest
from agent.llm.embeddings import Embedder
from agent.pii.personal import PersonalColumns
from agent.search.vectors import Vectors, VectorStore, cosines, top

MAX_VALUES = 2_000
RELATED = 0.6
"""The cosine from which a value is worth offering to someone who looks for a word."""
SYNONYMOUS = 0.72
"""Below this are mostly associates, as Nile is of "river" and Cook of "cuisine"."""
_WEIGHT = 0.8
"""Keeps a match by meaning below a good one by spelling."""


class _Column(NamedTuple):
    fingerprint: str
    values: list[str]
    rows: Vectors


class SemanticValueSearch:
    """A column is embedded when it is first needed, and kept on disk until its values change."""

    def __init__(self, databases: Mapping[str, Database], personal: PersonalColumns, folder: Path) -> None:
        self._databases, self._personal, self._folder = databases, personal, folder
        self._loaded: dict[tuple[str, Source], _Column] = {}
        self._lock = threading.Lock()
        self._asked: LRUCache[tuple[str, str], Vectors] = LRUCache(4096)
        self._asking = threading.Lock()

    def near(
        self, texts: Sequence[str], sources: Sequence[Source], embedder: Embedder, least: float
    ) -> list[list[Scored]]:
        """For each text, the values nearest in meaning, down to a cosine of `least`. Raises `Unavailable`."""
        found: list[list[Scored]] = [[] for _ in texts]
        suited = [source for source in sources if texts and self._suits(source)]
        if not suited:
            return found
        asked = self._embed(texts, embedder)
        for source in suited:
            _, values, rows = self._column(source, embedder)
            near = []
            for scored, query in zip(found, asked if values else (), strict=False):
                similarity = cosines(rows, query)
                for at in top(similarity, MAX_CANDIDATES):
                    if similarity[at] >= least:
                        near.append((scored, Scored(_WEIGHT * float(similarity[at]), Stored.of(source, [values[at]]))))
            for scored, one in near if near and not self._has_turned_personal(source) else ():
                scored.append(one)
        return list(map(best_first, found))

    def _embed(self, texts: Sequence[str], embedder: Embedder) -> list[Vectors]:
        """These are plain words, which recur from question to question."""
        with self._asking:
            known = {text: row for text in texts if (row := self._asked.get((embedder.name, text))) is not None}
        if new := [text for text in texts if text not in known]:
            known.update(zip(new, embedder.embed(new), strict=True))
            with self._asking:
                self._asked.update({(embedder.name, text): known[text] for text in new})
        return [known[text] for text in texts]

    def _suits(self, source: Source) -> bool:
        return (
            0 < source.count < MAX_VALUES and not source.person and not any(map(self._personal.kind, source.column_ids))
        )

    def _has_turned_personal(self, source: Source) -> bool:
        """This can cost a query, so it is asked only of a column whose values are about to be embedded or offered."""
        return any(map(self._personal.current_kind, source.column_ids))

    def _column(self, source: Source, embedder: Embedder) -> _Column:
        key = embedder.name, Source(table=source.table, columns=source.columns)
        with self._lock:
            column = self._loaded.get(key)
            if not column or column.fingerprint != source.fingerprint:
                column = self._loaded[key] = self._load(source, embedder)
        return column

    def _load(self, source: Source, embedder: Embedder) -> _Column:
        database = self._databases[source.table.database]
        name = digest(collection_of(database), source.group, embedder.name)
        store = VectorStore(self._folder / f"{name}.v{FORMAT}.npz")
        if store.fingerprint != source.fingerprint:
            values = [] if self._has_turned_personal(source) else _values(database, source)
            if new := store.missing(values):
                store.add(new, embedder.embed(new))
            store.keep_only(values)
            if values:
                store.save(source.fingerprint)
        return _Column(source.fingerprint, store.texts, store.rows(store.texts))


def _values(database: Database, source: Source) -> list[str]:
    try:
        texts = LiveTable(database, UNRESTRICTED, source.table).texts(source.columns, rows=MAX_VALUES)
    except UNREADABLE:
        return []
    return [value for (value,) in texts if 2 < len(value.strip()) <= 200]
