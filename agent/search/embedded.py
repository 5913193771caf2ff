"""The index on this machine: one SQLite file a collection, with FTS5 as the inverted index of keys."""

import json
import os
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence, Set
from contextlib import contextmanager
from pathlib import Path

from agent.core.errors import Unavailable
from agent.search.protocol import Change, Entry, Keys, Writer
from agent.search.sqlite_files import FAILURES, connect, discard, is_damage, locked, transaction, unreadable, unwritable

_FORMAT = 1
_TABLES = (
    "DROP TABLE IF EXISTS postings",
    "DROP TABLE IF EXISTS entries",
    "CREATE TABLE entries (id INTEGER PRIMARY KEY, grp TEXT NOT NULL, keys TEXT NOT NULL, text TEXT NOT NULL)",
    "CREATE INDEX entries_by_group ON entries (grp)",
    "CREATE VIRTUAL TABLE postings USING fts5"
    "(keys, content=entries, content_rowid=id, detail=none, columnsize=0, tokenize=\"ascii tokenchars '_'\")",
)
# CROSS JOIN keeps SQLite from walking a whole group and testing each entry's keys.
_FIND = """SELECT grp, text FROM postings CROSS JOIN entries ON id = postings.rowid
WHERE postings MATCH ? AND grp IN (SELECT value FROM json_each(?)) LIMIT ?"""


class EmbeddedIndex:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # By process and inode too, so that neither a fork nor a replaced file is served by an old connection.
        self._idle: dict[tuple[int, str, int], list[sqlite3.Connection]] = defaultdict(list)

    def find(
        self, collection: str, keys: Sequence[Collection[str]], groups: Collection[str], limit: int
    ) -> list[Entry]:
        if not groups or not all(keys):
            return []
        match = " AND ".join("(" + " OR ".join(f'"{key}"' for key in options) + ")" for options in keys)
        try:
            with self._reading(collection) as connection:
                return list(map(Entry._make, connection.execute(_FIND, (match, json.dumps(list(groups)), limit))))
        except (FileNotFoundError, NotADirectoryError):
            return []
        except FAILURES as error:
            if "no such table" in str(error):
                return []
            if is_damage(error):
                self._discard(collection)
                return []
            raise unreadable(self._folder, error) from error

    @contextmanager
    def writing(self, collection: str, *, anew: bool) -> Iterator[Writer]:
        path = self._path(collection)
        try:
            with locked(path), transaction(path) as connection:
                if anew or not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                    for statement in _TABLES:
                        connection.execute(statement)
                yield _Writer(connection)
        except FAILURES as error:
            if is_damage(error):
                self._discard(collection)
                raise Unavailable("The index was damaged and has been removed. Run `askrow index`.") from error
            raise unwritable(self._folder, error) from error

    def ping(self) -> None:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self._folder).close()
        except OSError as error:
            raise unwritable(self._folder, error) from error

    def close(self) -> None:
        for (process, _, _), connections in list(self._idle.items()):
            while process == os.getpid() and connections:
                connections.pop().close()

    def _path(self, collection: str) -> Path:
        return self._folder / f"{collection}.v{_FORMAT}.sqlite"

    @contextmanager
    def _reading(self, collection: str) -> Iterator[sqlite3.Connection]:
        path = self._path(collection)
        idle = self._idle[os.getpid(), collection, path.stat().st_ino]
        try:
            connection = idle.pop()
        except IndexError:
            connection = connect(path)
        try:
            yield connection
        except BaseException:
            connection.close()
            raise
        idle.append(connection)

    def _discard(self, collection: str) -> None:
        self.close()
        discard(self._path(collection))


class _Writer:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def replace(self, group: str, texts: Set[str], keys: Keys) -> Change:
        run, run_many = self._connection.execute, self._connection.executemany
        new, gone = set(texts), []
        for number, text in run("SELECT id, text FROM entries WHERE grp = ?", (group,)):
            if text in new:
                new.remove(text)
            else:
                gone.append((number,))
        run_many(
            "INSERT INTO postings (postings, rowid, keys) SELECT 'delete', id, keys FROM entries WHERE id = ?", gone
        )
        run_many("DELETE FROM entries WHERE id = ?", gone)
        (last,) = run("SELECT coalesce(max(id), 0) FROM entries").fetchone()
        rows = ((group, " ".join(keys(text)), text) for text in sorted(sorted(new), key=len))
        run_many("INSERT INTO entries (grp, keys, text) VALUES (?, ?, ?)", rows)
        run("INSERT INTO postings (rowid, keys) SELECT id, keys FROM entries WHERE id > ? ORDER BY id", (last,))
        return Change(len(new), len(gone))
