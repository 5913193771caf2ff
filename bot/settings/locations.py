"""Paths and database URLs, made independent of the folder that a process runs in."""

import os
import re
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

_FILE_URL = re.compile(r"((?:sqlite|duckdb|files)(?:\+\w+)?:///)([^?]*)(.*)", re.DOTALL | re.IGNORECASE)
# In TOML's double quotes, data\new.db is valid and holds a line break. No real path does.
_ESCAPES = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r", "\b": "\\b", "\f": "\\f"})
_DATABASE_SUFFIXES = {".db": "sqlite", ".sqlite": "sqlite", ".sqlite3": "sqlite", ".duckdb": "duckdb", ".ddb": "duckdb"}
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq")
_WITH_OPTIONS = re.compile(r"(.+?)(\?\w+=[^/]*)?", re.DOTALL)


def anchored_path(text: str, folder: Path) -> str:
    """An absolute path, from one that may be relative to `folder`, begin with ~, or be written the Windows way."""
    text = text.strip(" ").translate(_ESCAPES)
    if PureWindowsPath(text).drive and not text.startswith("/"):
        return text
    return str(folder / os.path.expanduser(text.replace("\\", "/")))  # noqa: PTH111 - pathlib's raises for ~nobody.


def anchored_url(url: str, folder: Path) -> str:
    """A database URL whose file, if it has one, is absolute. A bare path of a database file becomes its URL."""
    url = url.strip(" ")
    if "://" not in url and (engine := _DATABASE_SUFFIXES.get(Path(url).suffix.lower())):
        return f"{engine}:///{_in_url(anchored_path(url, folder))}"
    if "://" not in url and (bare := _WITH_OPTIONS.fullmatch(url)):
        path = anchored_path(bare[1], folder)
        if path.lower().endswith(_TABLE_SUFFIXES) or os.path.isdir(path):  # noqa: PTH112 - pathlib's raises for a long text.
            return f"files:///{_in_url(path)}{bare[2] or ''}"
    if not (match := _FILE_URL.fullmatch(url)):
        return url
    scheme, path, options = match.groups()
    if not path or path.startswith((":memory:", "md:")):
        return url
    if path.startswith("file:"):
        scheme, path = scheme + "file:", path.removeprefix("file:")
    return f"{scheme}{_in_url(anchored_path(unquote(path), folder))}{options}"


def _in_url(path: str) -> str:
    return path.replace("%", "%25").replace("?", "%3F")


def database_file(url: str) -> Path | None:
    """The file or folder of a URL that names one."""
    match = _FILE_URL.fullmatch(url)
    return Path(unquote(match[2]).removeprefix("file:")) if match and match[2] else None


def database_name(url: str) -> str:
    """A name for a database that was given only as a URL: its file's, or its own on the server."""
    file = database_file(url)
    name = file.stem if file else url.rpartition("@")[2].partition("?")[0].rpartition("://")[2].partition("/")[2]
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_") or "main"
