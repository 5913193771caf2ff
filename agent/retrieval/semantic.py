"""Finding tables by meaning, for questions that use none of their words."""

import threading
import time
from collections.abc import Mapping
from pathlib import Path

from agent.core.backlog import Backlog
from agent.core.files import digest, version_of
from agent.core.progress import Progress, quietly
from agent.database.schema import Table, TableId
from agent.llm.embeddings import Embedder
from agent.retrieval.keywords import Signal
from agent.search.vectors import VectorStore, cosines, standouts
from agent.text.words import words

_FORMAT = 2
_BATCH = 32
_QUESTION_SECONDS = 3.0
_LEAST_SHARE = 0.95


def summary(table: Table) -> str:
    columns = ", ".join(" ".join(words(column.name)) for column in table.columns[:20])
    return f"{' '.join(words(table.id.name))}. {table.comment[:200]} {columns}"


class SemanticTableSearch:
    """Vectors of table summaries, by embedding model and summary, kept on disk."""

    def __init__(self, folder: Path, backlog: Backlog) -> None:
        self._folder, self._backlog = folder, backlog
        self._stores: dict[str, tuple[object, VectorStore]] = {}
        self._embedding = threading.Lock()

    def signals(self, text: str, summaries: Mapping[TableId, str], embedder: Embedder) -> list[Signal]:
        """None until nearly every table has its vector, since a part of them would mislead."""
        store = self._store(embedder.name)
        if store.missing(summaries.values()):
            if self._backlog.defers:
                self._backlog.want("vectors")
            else:
                self.embed(summaries, embedder, seconds=_QUESTION_SECONDS)
        missing = set(store.missing(summaries.values()))
        tables = [table for table, summary in summaries.items() if summary not in missing]
        if not tables or len(tables) < _LEAST_SHARE * len(summaries):
            return []
        likeness = cosines(store.rows(map(summaries.__getitem__, tables)), embedder.embed([text])[0])
        signal = {tables[at]: 0.45 * share**2 for at, share in standouts(likeness, 20).items() if share > 0}
        return [signal] if signal else []

    def embed(
        self, summaries: Mapping[TableId, str], embedder: Embedder, progress: Progress = quietly, seconds: float = 1e9
    ) -> None:
        """Does nothing while another thread is at it."""
        if not self._embedding.acquire(blocking=False):
            return
        try:
            store = self._store(embedder.name)
            missing = store.missing(summaries.values())
            deadline = time.monotonic() + seconds
            for start in range(0, len(missing), _BATCH):
                progress("Embedding tables", start, len(missing))
                batch = missing[start : start + _BATCH]
                store.add(batch, embedder.embed(batch))
                store.save_if_due()
                if time.monotonic() > deadline:
                    break
            if missing:
                store.save()
        finally:
            self._embedding.release()

    def _store(self, model: str) -> VectorStore:
        """In a worker, it is another process that adds to the file."""
        path = self._folder / f"tables-v{_FORMAT}-{digest(model)}.npz"
        version = version_of(path) if self._backlog.defers else None
        if model not in self._stores or self._stores[model][0] != version:
            self._stores[model] = version, VectorStore(path)
        return self._stores[model][1]
