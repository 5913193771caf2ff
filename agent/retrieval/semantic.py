"""Finding tables by meaning, for questions that use none of their words."""

import io
import threading
import time
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agent.core.progress import Progress, quietly
from agent.database.schema import Table, TableId
from agent.llm.embeddings import Embedder
from agent.retrieval.keywords import Signal
from agent.search.cache_files import digest, save
from agent.text.words import words

_VERSION = 1
_BATCH = 32
_QUESTION_SECONDS = 3.0


def summary(table: Table) -> str:
    columns = ", ".join(" ".join(words(column.name)) for column in table.columns[:20])
    return f"{' '.join(words(table.id.name))}. {table.comment[:200]} {columns}"


class SemanticTableSearch:
    """Vectors of table summaries, by embedding model and summary, kept on disk."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._vectors: dict[str, dict[str, NDArray[np.float32]]] = {}
        self._embedding = threading.Lock()

    def signals(self, text: str, summaries: Mapping[TableId, str], embedder: Embedder) -> list[Signal]:
        """None until every table has its vector, since a part of them would mislead. Each question adds some."""
        vectors = self._known(embedder.name)
        if any(each not in vectors for each in summaries.values()):
            self.embed(summaries, embedder, seconds=_QUESTION_SECONDS)
        if any(each not in vectors for each in summaries.values()):
            return []
        likeness = np.stack([vectors[each] for each in summaries.values()]) @ embedder.embed([text])[0]
        # Models differ in scale, so likeness is measured between the typical table and the best one.
        typical, best = float(np.median(likeness)), float(likeness.max())
        if best <= typical:
            return []
        tables = list(summaries)
        standing = {tables[at]: (float(likeness[at]) - typical) / (best - typical) for at in np.argsort(-likeness)[:20]}
        return [{table: 0.45 * share**2 for table, share in standing.items() if share > 0}]

    def embed(
        self, summaries: Mapping[TableId, str], embedder: Embedder, progress: Progress = quietly, seconds: float = 1e9
    ) -> None:
        """Does nothing while another thread is at it."""
        if not self._embedding.acquire(blocking=False):
            return
        try:
            vectors = self._known(embedder.name)
            missing = [each for each in dict.fromkeys(summaries.values()) if each not in vectors]
            deadline = time.monotonic() + seconds
            for start in range(0, len(missing), _BATCH):
                progress("Embedding tables", start, len(missing))
                batch = missing[start : start + _BATCH]
                vectors.update(zip(batch, embedder.embed(batch), strict=True))
                if time.monotonic() > deadline:
                    break
            if missing:
                content = io.BytesIO()
                np.savez_compressed(content, texts=np.array(list(vectors)), vectors=np.stack(list(vectors.values())))
                save(self._file(embedder.name), content.getvalue())
        finally:
            self._embedding.release()

    def _known(self, model: str) -> dict[str, NDArray[np.float32]]:
        if model not in self._vectors:
            try:
                with self._file(model).open("rb") as file, np.load(file, allow_pickle=False) as stored:
                    found = dict(zip(stored["texts"].tolist(), stored["vectors"], strict=True))
            except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
                found = {}
            self._vectors.setdefault(model, found)
        return self._vectors[model]

    def _file(self, model: str) -> Path:
        return self._folder / f"tables-v{_VERSION}-{digest(model)}.npz"
