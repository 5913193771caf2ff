"""Passages on this machine: one SQLite file a collection, with FTS5 for keywords and exact search of vectors."""

import json
import secrets
import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agent.core.progress import Progress, quietly
from agent.search.passages import (
    MAX_KEYWORDS,
    MEANING_WEIGHT,
    Embed,
    Hit,
    Passage,
    by_digest,
    keywords,
    storage_name,
    with_vectors,
)
from agent.search.protocol import Change
from agent.search.sqlite_files import FAILURES, connect, discard, is_damage, locked, transaction, unreadable, unwritable
from agent.search.vectors import Vectors, cosines, top

_FORMAT = 1
_TABLES = (
    "DROP TABLE IF EXISTS state",
    "DROP TABLE IF EXISTS words",
    "DROP TABLE IF EXISTS passages",
    "CREATE TABLE state (embedding TEXT, version TEXT)",
    "CREATE TABLE passages (number INTEGER PRIMARY KEY, id TEXT, digest TEXT, vector BLOB, text TEXT, fields TEXT)",
    "CREATE VIRTUAL TABLE words USING fts5(keywords, tokenize=ascii)",
)
_FUSION_DEPTH = 100
"""How many of each kind of match are scored together, as in Weaviate."""
_MAX_SCORED = 15_000
"""Keywords are taken rarest first until they match this many passages. Commoner ones cost much and tell little."""


@dataclass(frozen=True)
class _Loaded:
    """A collection's ids and vectors, in memory."""

    version: str
    numbers: NDArray[np.int64]
    places: dict[str, int]
    vectors: Vectors


class EmbeddedPassages:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._loaded: dict[str, _Loaded] = {}
        self._loading = threading.Lock()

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
        path, wanted = self._path(collection), by_digest(passages)
        try:
            with locked(path):
                anew = not self.built(collection, embedding_name) or anew
                with transaction(path) as connection:
                    for statement in _TABLES if anew else ():
                        connection.execute(statement)
                    change = _write(connection, wanted, embed, progress)
                    if anew or any(change):
                        connection.execute("DELETE FROM state")
                        connection.execute("INSERT INTO state VALUES (?, ?)", (embedding_name, secrets.token_hex(8)))
                    return change
        except FAILURES as error:
            if is_damage(error):
                discard(path)
            raise unwritable(self._folder, error) from error

    def built(self, collection: str, embedding_name: str | None = None) -> bool:
        with suppress(_NotBuilt), self._reading(collection) as connection:
            return embedding_name in (None, connection.execute("SELECT embedding FROM state").fetchone()[0])
        return False

    def search(
        self, collection: str, text: str, vector: Vectors | None, limit: int, among: Collection[str] | None = None
    ) -> list[Hit]:
        with suppress(_NotBuilt), self._reading(collection) as connection:
            loaded, depth = self._load(collection, connection), max(limit, _FUSION_DEPTH)
            places = np.arange(len(loaded.numbers))
            if among is not None:
                places = np.array(sorted({loaded.places[one] for one in among if one in loaded.places}), np.int64)
            allowed = None if among is None else loaded.numbers[places].tolist()
            by_words = _keyword_matches(connection, text, depth, allowed)
            similarity = np.zeros(len(loaded.numbers), np.float32)
            by_meaning: dict[int, float] = {}
            if vector is not None and len(places) and loaded.vectors.shape[1] == vector.size:
                similarity = cosines(loaded.vectors, vector)
                best = places[top(similarity[places], depth)]
                by_meaning = dict(zip(loaded.numbers[best].tolist(), similarity[best].tolist(), strict=True))
            return [
                Hit(_passage(connection, number), score, float(similarity[np.searchsorted(loaded.numbers, number)]))
                for number, score in _fused(by_meaning, by_words)[:limit]
            ]
        return []

    def close(self) -> None:
        self._loaded.clear()

    def _path(self, collection: str) -> Path:
        return self._folder / f"{storage_name(collection)}.v{_FORMAT}.sqlite"

    @contextmanager
    def _reading(self, collection: str) -> Iterator[sqlite3.Connection]:
        path = self._path(collection)
        try:
            if not path.is_file():
                raise _NotBuilt
            with closing(connect(path)) as connection:
                connection.execute("BEGIN")
                yield connection
        except FAILURES as error:
            if is_damage(error):
                discard(path)
            elif "no such table" not in str(error):
                raise unreadable(self._folder, error) from error
            raise _NotBuilt from error

    def _load(self, collection: str, connection: sqlite3.Connection) -> _Loaded:
        (version,) = connection.execute("SELECT version FROM state").fetchone()
        with self._loading:
            loaded = self._loaded.get(collection)
            if loaded is None or loaded.version != version:
                numbers: list[int] = []
                places, packed = {}, bytearray()
                for number, name, vector in connection.execute("SELECT number, id, vector FROM passages ORDER BY 1"):
                    places[name] = len(numbers)
                    numbers.append(number)
                    packed += vector
                width = len(packed) // 4 // max(len(numbers), 1)
                vectors = np.frombuffer(packed, np.float32).reshape(len(numbers), width)
                loaded = self._loaded[collection] = _Loaded(version, np.array(numbers, np.int64), places, vectors)
            return loaded


class _NotBuilt(Exception):
    pass


def _write(
    connection: sqlite3.Connection, wanted: dict[str, Passage], embed: Embed | None, progress: Progress
) -> Change:
    stored = dict(connection.execute("SELECT digest, number FROM passages"))
    gone = [(number,) for digest, number in stored.items() if digest not in wanted]
    connection.executemany("DELETE FROM passages WHERE number = ?", gone)
    connection.executemany("DELETE FROM words WHERE rowid = ?", gone)
    new = {digest: passage for digest, passage in wanted.items() if digest not in stored}
    for batch in with_vectors(new, embed, progress):
        for digest, passage, vector in batch:
            row = passage.id, digest, b"" if vector is None else vector.tobytes(), passage.text
            added = connection.execute(
                "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?)", (*row, json.dumps(passage.fields))
            )
            connection.execute(
                "INSERT INTO words (rowid, keywords) VALUES (?, ?)", (added.lastrowid, " ".join(keywords(passage.text)))
            )
    return Change(len(new), len(gone))


def _keyword_matches(
    connection: sqlite3.Connection, text: str, depth: int, allowed: list[int] | None
) -> dict[int, float]:
    quoted = [f'"{word}"' for word in dict.fromkeys(keywords(text))][:MAX_KEYWORDS]
    count = f"SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT {_MAX_SCORED + 1})"
    taken, total = [], 0
    for matches, word in sorted((connection.execute(count, (word,)).fetchone()[0], word) for word in quoted):
        # Under a filter, only the allowed passages are scored.
        if total and total + matches > _MAX_SCORED and (allowed is None or len(allowed) > _MAX_SCORED):
            break
        taken.append(word)
        total += matches
    if not total:
        return {}
    # The plus keeps SQLite from running the match once for each allowed passage.
    within = "" if allowed is None else "AND +rowid IN (SELECT value FROM json_each(:allowed))"
    return dict(
        connection.execute(
            f"SELECT rowid, -bm25(words) FROM words WHERE words MATCH :match {within} ORDER BY 2 DESC LIMIT :depth",
            {"match": " OR ".join(taken), "allowed": json.dumps(allowed), "depth": depth},
        )
    )


def _fused(by_meaning: dict[int, float], by_words: dict[int, float]) -> list[tuple[int, float]]:
    """Each kind of score is stretched to run from 0 to 1, and the two are weighed."""
    weight = MEANING_WEIGHT if by_meaning and by_words else float(bool(by_meaning))
    fused: dict[int, float] = {}
    for scores, share in ((by_meaning, weight), (by_words, 1 - weight)):
        low, high = min(scores.values(), default=0), max(scores.values(), default=0)
        for number, score in scores.items():
            fused[number] = fused.get(number, 0) + share * ((score - low) / (high - low) if high > low else 1)
    return sorted(fused.items(), key=lambda item: (-item[1], item[0]))


def _passage(connection: sqlite3.Connection, number: int) -> Passage:
    name, text, fields = connection.execute(
        "SELECT id, text, fields FROM passages WHERE number = ?", (number,)
    ).fetchone()
    return Passage(name, text, json.loads(fields))
