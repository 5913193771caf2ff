"""The DuckDB file that holds a copy of a file or a folder. Queries meet only that, and no other file."""

import re
import tempfile
import unicodedata
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from agent.core.errors import SetupError
from agent.core.files import digest
from agent.database.tabular.columns import Hints
from agent.database.tabular.grids import sheet_grids, text_grid
from agent.database.tabular.loading import distinct, load, quoted
from agent.database.tabular.parquet import load_parquet

_FORMAT = 4
_MAX_FILES = 2000
_TEXT = (".csv", ".tsv", ".tab")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_PIECE = re.compile(r"\w+=|part[-_.]\d|data_\d+[._]|(data-)?[\da-f]{32}|\d{5,}[-_]\d")
"""How Spark, Hive, Dask, Arrow and DuckDB name the files and folders that make up one table."""
_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


class Copy:
    def __init__(self, source: Path, hints: Hints, home: Path) -> None:
        self._source, self._hints = source, hints
        self._folder = home / "files" / digest(str(source), hints.model_dump_json())

    def stamp(self) -> str:
        """Another once a file is changed, added or removed."""
        return _stamp(self._parts())

    def current(self) -> Path:
        """Made anew, by one process, if the source has changed."""
        parts = self._parts()
        target = self._folder / f"copy_{_stamp(parts)}.duckdb"
        if not target.exists():
            try:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                with FileLock(self._folder / "lock"):
                    if not target.exists():
                        self._make(parts, target)
            except OSError as error:
                raise SetupError(
                    f"Cannot copy {self._source} to {self._folder}: {error.strerror}. Make room, or set ASKROW_HOME."
                ) from None
        return target

    def problems(self) -> list[str]:
        """Why files of a folder were left out."""
        return self.current().with_suffix(".txt").read_text("utf-8").splitlines()

    def _parts(self) -> dict[Path, list[Path]]:
        """Each file with itself, and each folder of Parquet files with those."""
        source = self._source
        if source.is_file():
            return {source: [source]}
        if not source.is_dir():
            raise SetupError(f"There is no file or folder {source}. Check the path.")
        root = source.resolve()

        def is_wanted(file: Path, suffixes: tuple[str, ...]) -> bool:
            # Excel's lock files start with ~$. A link may lead to what the folder's owner did not mean to share.
            is_hidden = any(part.startswith((".", "~$", "_temporary")) for part in file.relative_to(source).parts)
            return (
                file.suffix.lower() in suffixes
                and not is_hidden
                and file.is_file()
                and file.resolve().is_relative_to(root)
            )

        parts = {
            entry: sorted(file for file in entry.rglob("*") if is_wanted(file, _PARQUET))
            if entry.is_dir() and not entry.name.startswith(".")
            else [entry] * is_wanted(entry, (*_TEXT, *_WORKBOOKS, *_PARQUET))
            for entry in sorted(source.iterdir())
        }
        parts = {entry: files for entry, files in parts.items() if files}
        is_named_so = source.suffix.lower() in _PARQUET
        if parts and all(
            files[0].suffix.lower() in _PARQUET and (is_named_so or _PIECE.match(entry.name))
            for entry, files in parts.items()
        ):
            return {source: [file for files in parts.values() for file in files]}
        if not parts:
            raise SetupError(f"{source} holds no CSV, TSV, Excel or Parquet file. Name the folder that they are in.")
        if len(parts) > _MAX_FILES:
            raise SetupError(
                f"{source} holds over {_MAX_FILES:,} files. Put those that you need in a folder of their own."
            )
        return parts

    def _make(self, parts: dict[Path, list[Path]], target: Path) -> None:
        import duckdb

        problems: list[str] = []
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            draft = Path(scratch) / target.name
            with closing(duckdb.connect(draft, config=dict(_OFFLINE))) as connection:
                for entry, files in parts.items():
                    try:
                        self._add(connection, entry, files, Path(scratch), problems)
                    except SetupError as error:
                        problems.append(str(error))
                    except duckdb.Error as error:
                        cause = str(error).splitlines()[0][:200].rstrip(".")
                        problems.append(f"{entry} cannot be read: {cause}. Save or export it again.")
                if not _tables(connection):
                    raise SetupError(" ".join(problems[:3]))
            target.with_suffix(".txt").write_text("\n".join(problems), "utf-8")
            draft.replace(target)
        for old in self._folder.glob("copy_*"):
            if old.stem != target.stem:
                with suppress(OSError):  # Windows keeps a file that is open.
                    old.unlink()

    def _add(self, connection: Any, entry: Path, files: list[Path], scratch: Path, problems: list[str]) -> None:
        def free(name: str) -> str:
            plain = re.sub(r"\W+", "_", unicodedata.normalize("NFC", name).lower()).strip("_") or "data"
            return distinct([*_tables(connection), plain])[-1]

        if files[0].suffix.lower() in _PARQUET:
            folders = {folder for file in files for folder in file.parents if folder.is_relative_to(self._source)}
            if any((one / "_delta_log").is_dir() or any(one.glob("metadata/*.metadata.json")) for one in folders):
                raise SetupError(
                    f"{entry} holds a Delta or Iceberg table, whose files keep rows that were deleted or replaced. "
                    "Export it as plain Parquet, or query it through Trino or Databricks."
                )
            load_parquet(connection, files, free(entry.stem), partitioned=entry.is_dir())
            return
        is_workbook = entry.suffix.lower() in _WORKBOOKS
        grids = list(sheet_grids(entry)) if is_workbook else [text_grid(entry, self._hints.delimiter)]
        prefix = "" if entry == self._source else f"{entry.stem}_"
        loaded, known = [], len(problems)
        for grid in grids:
            name = free(prefix + grid.sheet if is_workbook else entry.stem)
            try:
                loaded += [name] * load(connection, grid, name, self._hints, scratch)
            except SetupError as error:
                problems.append(str(error))
        if len(problems) > known:
            return
        if not loaded:
            raise SetupError(f"{entry} is empty. Save it with a row of headings, and its records.")
        if is_workbook and len(loaded) == 1 and loaded[0] != entry.stem.lower():
            connection.execute(f"ALTER TABLE main.{quoted(loaded[0])} RENAME TO {quoted(free(entry.stem))}")


def _tables(connection: Any) -> list[str]:
    return [
        name for (name,) in connection.execute("SELECT table_name FROM duckdb_tables() WHERE NOT temporary").fetchall()
    ]


def _stamp(parts: dict[Path, list[Path]]) -> str:
    stats = ((str(file), file.stat()) for files in parts.values() for file in files)
    return digest(_FORMAT, [(name, status.st_size, status.st_mtime_ns, status.st_ino) for name, status in stats])
