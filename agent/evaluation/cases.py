"""Reads a question set: JSON Lines, JSON, YAML or CSV, however it was saved."""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from agent.core.errors import SetupError
from agent.core.question import MAX_QUESTION_CHARACTERS
from agent.core.values import Value
from agent.text.files import read_text

_FIELDS = {
    "question": ("question", "questions", "prompt", "utterance"),
    "sql": ("sql", "query", "referencesql", "goldsql", "expectedsql", "sqlquery"),
    "db": ("db", "database", "dbid"),
    "turns": ("turns", "interaction"),
    "conversation": ("conversation", "conversationid", "thread"),
}
_FIELD_BY_SPELLING = {spelling: name for name, spellings in _FIELDS.items() for spelling in spellings}
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30
_BETWEEN_OBJECTS = re.compile(r"(?:[\s,\[\]\x1e]+|(?:#|//)[^\n]*)*")

Record = tuple[int, Any]
"""An entry, and the line that it starts on."""


class Expectation(Value):
    question: str
    sql: str


class Case(Value):
    """One question, or the turns of one conversation."""

    turns: tuple[Expectation, ...]
    database: str = ""
    line: int = 0


def read_cases(path: Path) -> list[Case]:
    # Text that was pasted from a chat or a web page brings code fences and no-break spaces with it.
    text = re.sub(r"\A\s*?```\w*$|^```\s*\Z", "", read_text(path), flags=re.MULTILINE)
    text = re.sub(r"('[^'\n]*')|[\xa0\u202f]", lambda found: found[1] or " ", text)
    cases: list[Case] = []
    threads: dict[str, int] = {}
    try:
        for line, record in _records(text, path.suffix.lower()):
            fields = _fields(record, line)
            turns = fields.get("turns", [record])
            if not isinstance(turns, list) or not turns:
                raise _Problem(line, "`turns` must be a list of questions with their SQL")
            case = Case(turns=tuple(_turn(turn, line) for turn in turns), database=_text(fields.get("db")), line=line)
            thread = _text(fields.get("conversation"))
            place = threads.setdefault(thread, len(cases)) if thread else len(cases)
            if place < len(cases):
                cases[place] = cases[place].model_copy(update={"turns": cases[place].turns + case.turns})
            else:
                cases.append(case)
    except _Problem as problem:
        raise SetupError(f"{path}, line {problem.line}: {problem}.") from None
    except RecursionError:
        raise SetupError(f"{path} is nested too deeply to be a question set.") from None
    if not cases:
        raise SetupError(f"{path} holds no questions. Each entry needs a `question` and its `sql`.")
    return cases


class _Problem(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def _records(text: str, suffix: str) -> Iterator[Record]:
    """The extension decides, unless it is one that says nothing, such as .txt."""
    start = re.sub(r"(?m)^\s*(#|//).*", "", text).lstrip()
    if suffix in (".csv", ".tsv"):
        return _from_csv(text)
    if suffix in (".yaml", ".yml"):
        return _from_yaml(text)
    if suffix in (".json", ".jsonl", ".ndjson") or start.startswith(("{", "[")):
        return _from_json(text)
    return _from_yaml(text) if re.match(r"-|\w+:\s", start) else _from_csv(text)


def _from_json(text: str) -> Iterator[Record]:
    """Objects one after another, whether on one line each, spread over lines, or in an array."""
    decoder, position, line = json.JSONDecoder(strict=False), 0, 1
    while (gap := _BETWEEN_OBJECTS.match(text, position)) and gap.end() < len(text):
        line += gap[0].count("\n")
        try:
            record, position = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            raise _Problem(error.lineno, f"this is not valid JSON ({error.msg.lower()})") from None
        listed = [value for value in record.values() if isinstance(value, list)] if _is_wrapper(record) else [[record]]
        yield from ((line, entry) for entries in listed for entry in entries)
        line += text.count("\n", gap.end(), position)


def _is_wrapper(record: Any) -> bool:
    """`{"questions": [...]}`, rather than one entry."""
    if not isinstance(record, dict) or any(_field(name) in ("sql", "turns") for name in record):
        return False
    return any(isinstance(value, list) and value and isinstance(value[0], dict) for value in record.values())


def _from_yaml(text: str) -> Iterator[Record]:
    # This loader leaves every value as text, so a database called `no` or `2024` keeps its name.
    try:
        loader = yaml.BaseLoader(text)
        while loader.check_node():
            document = loader.get_node()
            if document is None or not document.value:
                continue
            nodes = document.value if isinstance(document, yaml.SequenceNode) else [document]
            if _is_wrapper(loader.construct_object(document, deep=True)):
                nodes = [
                    item for _, value in document.value if isinstance(value, yaml.SequenceNode) for item in value.value
                ]
            for node in nodes:
                _refuse_repeated_keys(node)
                yield node.start_mark.line + 1, loader.construct_object(node, deep=True)
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise _Problem(line, "this is not valid YAML. Remove the control character") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise _Problem(
            line, f"this is not valid YAML ({error.problem}). Indent with spaces, and quote text that holds `: `"
        ) from None


def _refuse_repeated_keys(node: yaml.Node) -> None:
    """A forgotten dash would merge two entries, and lose the first."""
    seen = set()
    for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
        if str(key.value) in seen:
            raise _Problem(key.start_mark.line + 1, f"`{key.value}` comes twice. Start each entry with a dash")
        seen.add(str(key.value))


def _from_csv(text: str) -> Iterator[Record]:
    lines = text.split("\n")
    found = next(
        (
            (number, delimiter)
            for number, line in enumerate(lines[:_HEADER_WITHIN])
            for delimiter in _DELIMITERS
            if {"question", "sql"} <= {_field(cell) for cell in line.split(delimiter)}
        ),
        None,
    )
    if found is None:
        if text.strip():
            raise _Problem(1, "no row names the columns `question` and `sql`. Add them as a header")
        return
    skipped, delimiter = found
    reader = csv.reader(io.StringIO("\n".join(lines[skipped:])), delimiter=delimiter, skipinitialspace=True)
    header, line = next(reader), skipped + 2
    while not header[-1].strip():
        header.pop()
    try:
        for row in reader:
            filled = [cell for cell in row if cell.strip()]
            if any(cell.strip() for cell in row[len(header) :]):
                raise _Problem(line, f"there are more cells than columns. Put text that holds {delimiter!r} in quotes")
            is_comment = len(filled) == 1 and filled[0].startswith("#")
            if filled and not is_comment and row[: len(header)] != header:
                yield line, dict(zip(header, row, strict=False))
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise _Problem(line, f"this is not valid CSV ({error}). Look for a quote that is not closed") from None


def _field(name: object) -> str | None:
    return _FIELD_BY_SPELLING.get(re.sub(r"[\W_]", "", str(name)).lower())


def _fields(record: Any, line: int) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise _Problem(line, "each entry must have a `question` and its `sql`, or `turns`")
    fields: dict[str, Any] = {}
    for name, value in record.items():
        # Spider's own files hold the text under `query`, and its parse under `sql`.
        if (field := _field(name)) and not (field == "sql" and isinstance(value, dict)):
            fields.setdefault(field, value)
    return fields


def _turn(record: Any, line: int) -> Expectation:
    fields = _fields(record, line)
    for name in ("question", "sql"):
        if not isinstance(fields.get(name), str) or not fields[name].strip():
            raise _Problem(line, f"the entry has no `{name}`. Fill it in, or remove the entry")
    question = fields["question"].strip()
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise _Problem(line, f"the question is longer than the limit of {MAX_QUESTION_CHARACTERS:,} characters")
    return Expectation(question=question, sql=fields["sql"].strip())


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()
