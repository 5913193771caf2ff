"""Suggests values by what they mean, as Shoes for "footwear". Never for spelling, and never from personal columns."""

import os
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from agent.database.database import Database
from agent.database.rights import UNRESTRICTED
from agent.entities.live import UNREADABLE, LiveTable
from agent.entities.lookup import Stored
from agent.entities.ranking import MAX_CANDIDATES, Scored, best_first
from agent.entities.sources import FORMAT, Source, collection_of, digest
from agent.llm.embeddings import Embedder
from agent.pii.personal import PersonalColumns

MAX_VALUES = 2_000
_MIN_COSINE = 0.6
_WEIGHT = 0.8
"""Keeps a match by meaning below a good one by spelling."""


class _Vectors(NamedTuple):
    fingerprint: str
    values: list[str]
    rows: NDArray[np.float32]


class SemanticValueSearch:
    """A column is embedded when it is first needed, and kept on disk until its values change."""

    def __init__(self, databases: Mapping[str, Database], personal: PersonalColumns, folder: Path) -> None:
        self._databases, self._personal, self._folder = databases, personal, folder
        self._loaded: dict[tuple[str, Source], _Vectors] = {}
        self._lock = threading.Lock()

    def near(self, texts: Sequence[str], sources: Sequence[Source], embedder: Embedder) -> list[list[Scored]]:
        """For each text, the values nearest in meaning. Raises `Unavailable`."""
        found: list[list[Scored]] = [[] for _ in texts]
        suited = [source for source in sources if texts and self._suits(source)]
        if not suited:
            return found
        asked = embedder.embed(texts)
        for source in suited:
            _, values, rows = self._vectors(source, embedder)
            for scored, cosines in zip(found, asked @ rows.T if values else (), strict=False):
                for at in np.argsort(-cosines)[:MAX_CANDIDATES]:
                    if cosines[at] >= _MIN_COSINE:
                        scored.append(Scored(_WEIGHT * float(cosines[at]), Stored.of(source, [values[at]])))
        return list(map(best_first, found))

    def _suits(self, source: Source) -> bool:
        return source.count < MAX_VALUES and not source.person and not any(map(self._personal.kind, source.column_ids))

    def _vectors(self, source: Source, embedder: Embedder) -> _Vectors:
        key = embedder.name, Source(table=source.table, columns=source.columns)
        with self._lock:
            vectors = self._loaded.get(key)
            if not vectors or vectors.fingerprint != source.fingerprint:
                vectors = self._loaded[key] = self._load(source, embedder)
        return vectors

    def _load(self, source: Source, embedder: Embedder) -> _Vectors:
        database = self._databases[source.table.database]
        path = self._folder / f"{digest(collection_of(database), source.group, embedder.name)}.v{FORMAT}.npz"
        old = _read(path)
        if old and old.fingerprint == source.fingerprint:
            return old
        try:
            texts = LiveTable(database, UNRESTRICTED, source.table).texts(source.columns, rows=MAX_VALUES)
        except UNREADABLE:
            texts = []
        values = [value for (value,) in texts if 2 < len(value.strip()) <= 200]
        rows = dict(zip(old.values, old.rows, strict=True)) if old else {}
        if new := [value for value in values if value not in rows]:
            rows.update(zip(new, embedder.embed(new), strict=True))
        vectors = _Vectors(source.fingerprint, values, np.array([rows[value] for value in values], np.float32))
        if values:
            self._save(path, vectors)
        return vectors

    def _save(self, path: Path, vectors: _Vectors) -> None:
        with suppress(OSError):  # The file only saves time.
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            handle, draft = tempfile.mkstemp(dir=self._folder)
            with os.fdopen(handle, "wb") as file:
                np.savez(file, fingerprint=vectors.fingerprint, values=vectors.values, rows=vectors.rows)
            Path(draft).replace(path)


def _read(path: Path) -> _Vectors | None:
    try:
        with np.load(path, allow_pickle=False) as saved:
            return _Vectors(str(saved["fingerprint"]), saved["values"].tolist(), saved["rows"])
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        return None
