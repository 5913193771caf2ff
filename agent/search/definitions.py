"""The vectors of a company's definitions, such as its terms or its metrics."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from agent.core.backlog import Backlog
from agent.core.errors import Unavailable
from agent.core.files import digest, version_of
from agent.search.vectors import Vectors, VectorStore

FEW = 32
"""So many, as after a lesson, take a moment, and a question embeds them itself."""


class DefinitionVectors:
    """By embedding model, kept on disk. In a worker, the background is told when `kind` is wanted."""

    def __init__(self, kind: str, folder: Path, backlog: Backlog | None) -> None:
        self._kind, self._folder, self._backlog = kind, folder, backlog or Backlog()
        self._stores: dict[str, tuple[object, VectorStore]] = {}
        self._lock = threading.Lock()

    @property
    def are_wanted(self) -> bool:
        return self._kind in self._backlog.first("vectors")

    def rows(self, texts: Sequence[str], model: str, embed: Callable[[Sequence[str]], Vectors]) -> Vectors:
        """`texts` are all that there are. Raises `Unavailable`."""
        path = self._folder / f"v1-{digest(model)}.npz"
        with self._lock:
            version = version_of(path)
            if model not in self._stores or self._stores[model][0] != version:
                self._stores[model] = version, VectorStore(path)
            store = self._stores[model][1]
            if not (missing := store.missing(texts)):
                return store.rows(texts)
            known = list(set(texts).difference(missing))
            rows = store.rows(known)
        if len(missing) > FEW and self._backlog.defers:
            self._backlog.want("vectors", self._kind)
            raise Unavailable(f"The {self._kind} are still being indexed.")
        added = embed(missing)
        with self._lock:
            store.add([*known, *missing], [*rows, *added])  # Another question may have dropped some meanwhile.
            store.keep_only(texts)
            store.save()
            return store.rows(texts)
