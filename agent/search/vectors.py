"""Vectors on this machine: a store for those of short texts, and exact search."""

import io
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from agent.core.files import save

Vectors: TypeAlias = NDArray[np.float32]
_SAVE_SECONDS = 30


def cosines(rows: Vectors, query: Vectors) -> Vectors:
    """How alike each row is to the query. All must be of unit length."""
    # Not `@`, whose pool of threads stalls when other workers have the cores.
    found: Vectors = np.einsum("ij,j->i", rows, query.astype(np.float32).ravel())
    return found


def top(scores: Vectors, limit: int) -> NDArray[np.intp]:
    """The places of the highest scores, best first."""
    best = np.argpartition(-scores, limit)[:limit] if len(scores) > limit else np.arange(len(scores))
    return best[np.argsort(-scores[best], kind="stable")]


def standouts(likeness: Vectors, limit: int) -> dict[int, float]:
    """The best places, each scored from 0 for the typical row to 1 for the best, since models differ in scale."""
    typical, best = float(np.median(likeness)), float(likeness.max())
    nearest = top(likeness, limit) if best > typical else ()
    return {int(at): (float(likeness[at]) - typical) / (best - typical) for at in nearest}


class VectorStore:
    """Texts and their vectors from one embedding model, kept in a file so that each text is embedded once.

    The file only saves time: one that is missing, damaged or of another format reads as empty.
    One thread may add texts while others read.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._saved_at = path, time.monotonic()
        self._vectors: dict[str, Vectors] = {}
        self.fingerprint: str | None = None
        """What the texts were taken from, as `save` was last told."""
        with (
            suppress(OSError, ValueError, KeyError, EOFError, BadZipFile, zlib.error),
            path.open("rb") as file,
            np.load(file, allow_pickle=False) as saved,
        ):
            vectors = dict(zip(saved["values"].tolist(), saved["rows"], strict=True))
            self._vectors, self.fingerprint = vectors, str(saved["fingerprint"])

    def __len__(self) -> int:
        return len(self._vectors)

    @property
    def texts(self) -> list[str]:
        return list(self._vectors)

    def missing(self, texts: Iterable[str]) -> list[str]:
        return [text for text in dict.fromkeys(texts) if text not in self._vectors]

    def rows(self, texts: Iterable[str]) -> Vectors:
        return np.array([self._vectors[text] for text in texts], np.float32)

    def add(self, texts: Sequence[str], rows: Iterable[Vectors]) -> None:
        self._vectors.update(zip(texts, rows, strict=True))

    def keep_only(self, texts: Iterable[str]) -> None:
        self._vectors = {text: self._vectors[text] for text in texts}

    def save_if_due(self, fingerprint: Callable[[], str] = str) -> None:
        """During long work, so that little is lost if the process is killed."""
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save(fingerprint())

    def save(self, fingerprint: str = "") -> None:
        self.fingerprint, texts, content = fingerprint, self.texts, io.BytesIO()
        np.savez_compressed(content, fingerprint=fingerprint, values=texts, rows=self.rows(texts))
        save(self._path, content.getvalue())
        self._saved_at = time.monotonic()
