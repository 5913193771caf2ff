"""Past queries in files: a folder of SQL, a file of SQL, or an export of a history as CSV or JSON."""

import csv
import io
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from agent.core.errors import SetupError
from agent.database.engines.history import PastQuery
from agent.history.templates import untemplated
from agent.text.files import read_text
from agent.text.words import words

MAX_BYTES = 200_000_000

_BUILT = ("target", "dbt_packages", "dbt_modules", "macros", "tests")
"""Folders of a dbt project that hold copies, other people's code, or no queries about the business."""
_HEADER_WITHIN = 20
# The names of columns, in lower case and run together, the likeliest first.
_TEXT = (
    "querysampletext", "querytext", "sqlfulltext", "sqltext", "querysqltext", "statementtext", "querytxt", "query",
    "sql", "digesttext", "nativequery", "statement", "argument", "text",
)  # fmt: skip
_RUNS = ("calls", "countstar", "executioncount", "countexecutions", "executions", "execcount", "runs", "count")
_TITLE = ("title", "question", "queryname", "name", "description")
_SENDER = ("querytag", "applicationname", "clientapplication", "programname", "module", "source", "label")
_STATUS = ("executionstatus", "status", "state")


def queries_in(path: Path, warn: Callable[[str], None]) -> Iterator[PastQuery]:
    """Raises SetupError. In a folder, a file that cannot be read is only warned of."""
    if not path.is_dir():
        yield from _in_file(path)
        return
    files = sorted(_sql_files(path))
    if not files:
        raise SetupError(f"{path} holds no .sql file. Name a folder of SQL files, or one file.")
    for file in files:
        try:
            yield _script(read_text(file), file)
        except SetupError as error:
            warn(str(error))


def _sql_files(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        skipped = ("node_modules", "__MACOSX", *(_BUILT if "dbt_project.yml" in names else ()))
        folders[:] = [name for name in folders if name not in skipped and not name.startswith(".")]
        files = (Path(folder, name) for name in names if name.lower().endswith(".sql") and not name.startswith("."))
        yield from filter(Path.is_file, files)


def _script(text: str, path: Path | None = None) -> PastQuery:
    sql, gaps = untemplated(text)
    return PastQuery(sql, title=" ".join(words(path.stem)) if path else "", cut=gaps)


def _in_file(path: Path) -> Iterator[PastQuery]:
    text, suffix = read_text(path, MAX_BYTES), path.suffix.lower()
    if suffix in (".json", ".jsonl", ".ndjson") or (suffix != ".sql" and re.match(r'\s*(?:\[|\{\s*")', text)):
        rows = _json_rows(text, path)
    elif suffix != ".sql" and (header := _header(text)):
        rows = _csv_rows(text, path, *header)
    elif suffix in (".csv", ".tsv"):
        raise _no_column(path)
    else:
        yield _script(text)
        return
    found = seen = False
    for row in rows:
        seen = True
        found |= not row.keys().isdisjoint(_TEXT)
        if query := _query(row):
            yield query
    if seen and not found:
        raise _no_column(path)


def _no_column(path: Path) -> SetupError:
    return SetupError(f"{path} has no column of SQL. Name that column `query`, and the number of runs `calls`.")


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _header(text: str) -> tuple[int, str] | None:
    """The line that names the columns, and what separates them."""
    for number, line in enumerate(text[:100_000].split("\n")[:_HEADER_WITHIN]):
        if re.match(r"(?i)\W*(?:select|with)\s.*(?:\bfrom\b|,|\()|\W*select\W*$|\s*(?:--|/\*)", line):
            return None
        for delimiter in ",;\t|":
            if delimiter in line and any(_key(cell) in _TEXT for cell in line.split(delimiter)):
                return number, delimiter
        if _key(line) in _TEXT:
            return number, "\0"
    return None


def _csv_rows(text: str, path: Path, skipped: int, delimiter: str) -> Iterator[Mapping[str, object]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    lines = io.StringIO(text.split("\n", skipped)[-1])
    reader = csv.reader(lines, delimiter=delimiter.replace("\0", "\x1f"), skipinitialspace=True)
    header = list(map(_key, next(reader)))
    for row in reader:
        if any(cell.strip() for cell in row[len(header) :]):
            raise SetupError(
                f"{path}, line {skipped + reader.line_num}: there are more cells than columns. "
                f"Export it as CSV, with quotes around text that holds {delimiter!r}."
            )
        if list(map(_key, row[:1])) != header[:1]:
            yield dict(zip(header, row, strict=False))


def _json_rows(text: str, path: Path) -> Iterator[Mapping[str, object]]:
    """From JSON Lines, a list, or an object around a list."""
    decoder, at = json.JSONDecoder(strict=False), 0
    more = re.compile(r"[^\s,]")
    while start := more.search(text, at):
        try:
            value, at = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", 1)
            raise SetupError(f"{path}, line {line}: this is not valid JSON. Mend or remove that line.") from None
        if isinstance(value, dict) and not any(_key(name) in _TEXT for name in value):
            value = next((inner for inner in value.values() if isinstance(inner, list)), value)
        for row in value if isinstance(value, list) else [value]:
            yield {_key(name): cell for name, cell in row.items()} if isinstance(row, dict) else {"query": row}


def _query(row: Mapping[str, object]) -> PastQuery | None:
    def cell(names: tuple[str, ...]) -> str:
        cells = (str(row[name]).strip() for name in names if row.get(name) is not None)
        return next((text for text in cells if text not in ("", "NULL", "\\N")), "")

    text = cell(_TEXT)
    if not text or re.match(r"(?i)fail|error|incident|cancel", cell(_STATUS)):
        return None
    if "\n" not in text and re.search(r"\\n(?:\s|\\t|(?i:from|select|where)\b)", text):
        text = re.sub(r"\\r|\\t", " ", text).replace("\\n", "\n")  # As MySQL's client and COPY write it.
    script = _script(text)
    return script._replace(
        runs=_count(cell(_RUNS)),
        title=cell(_TITLE),
        cut=script.cut or text.endswith(("...", "…")),
        own=any(row.get(name) == "askrow" for name in _SENDER),
    )


def _count(text: str) -> int:
    """As a spreadsheet may write it: 1,200 or 1.200 or 1200.0 or 1.2E+03."""
    if re.fullmatch(r"\d(?:[.,]\d+)?[eE]\+?\d\d?", text):
        return round(float(text.replace(",", ".")))
    return int(re.sub(r"[.,]\d{1,2}$|\D", "", text)[:15] or 1)
