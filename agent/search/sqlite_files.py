"""The SQLite files of the embedded index. They are derived data, so a damaged one is removed and built again."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from agent.core.errors import SetupError, Unavailable

FAILURES = (sqlite3.Error, OSError)


def connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=10, isolation_level=None, check_same_thread=False)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other writers out."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        yield


@contextmanager
def transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """In WAL mode, so readers in any process neither wait for it nor see a part of it."""
    with closing(connect(path)) as connection:
        for setting in ("journal_mode = WAL", "synchronous = NORMAL", "secure_delete = FAST"):
            connection.execute(f"PRAGMA {setting}")
        connection.execute("BEGIN IMMEDIATE")
        yield connection
        connection.execute("COMMIT")
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def discard(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        with suppress(OSError):
            Path(f"{path}{suffix}").unlink()


def unreadable(folder: Path, error: Exception) -> Unavailable:
    return Unavailable(f"The index in {folder} cannot be read ({error}).")


def unwritable(folder: Path, error: Exception) -> SetupError:
    return SetupError(
        f"The index cannot be written in {folder} ({error}). Set ASKROW_HOME to a writable folder with room."
    )
