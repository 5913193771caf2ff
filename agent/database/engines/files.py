"""The file of an embedded database."""

from contextlib import suppress
from pathlib import Path

from sqlalchemy.engine import URL

from agent.core.errors import SetupError


def existing_file(name: str, url: URL) -> Path:
    """Checked first, because a driver would create a missing file or report it obscurely."""
    scheme = url.get_backend_name()
    cure = f"Write {scheme}:///relative/path or {scheme}:////absolute/path."
    if url.host or not url.database or url.database == ":memory:":
        raise SetupError(f"The URL of the database {name} names no file. {cure}")
    path = Path(url.database.removeprefix("file:") if "uri" in url.query else url.database).expanduser().absolute()
    if not path.is_file():
        raise SetupError(f"The database {name} cannot be opened: there is no file {path}. {cure}")
    return path


def stamp_of(path: Path) -> str:
    """Another after any write to the file, or to the log that SQLite or DuckDB keeps beside it."""
    stamps = []
    for file in (path, Path(f"{path}-wal"), Path(f"{path}.wal")):
        with suppress(OSError):
            if (status := file.stat()).st_size:
                stamps.append(f"{status.st_size}@{status.st_mtime_ns}")
    return " ".join(stamps)
