"""The queries in a text of SQL, each with its values set apart. No parser is used, since a log can be very long."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from agent.core.files import digest
from agent.sql.pasted import ODD_SPACE

BLANK = "'?'"
"""Stands for a value that is unknown, varies or is personal. As a string, it parses wherever a value could stand."""

_ESCAPING = ("mysql", "bigquery", "databricks", "spark", "snowflake", "clickhouse", "redshift")
_DOUBLE_QUOTED_TEXT = ("mysql", "bigquery", "databricks", "spark")
_SETS = frozenset({"union", "all", "intersect", "except", "distinct", "minus", "name"})
_WRAPPERS = frozenset({"create", "insert", "declare"})
"""Statements that hold a query."""
_BEFORE_A_VALUE = re.compile(
    r"(?i)[-+*/%=<>(,|]|limit|offset|interval|date|timestamp|like|ilike|between|and|or|not|when|then|else|select|"
    r"zone|first|next|top|separator|escape|is|in|from|for|by|where|on"
)
_DIGEST_WORDS = {"distinctrow": "DISTINCT", **{f"sql_tsi_{unit}": unit for unit in (
    "second", "minute", "hour", "day", "week", "month", "quarter", "year"
)}}  # fmt: skip
_CALLS = frozenset({"count", "sum", "min", "max", "avg", "cast", "extract", "now", "trim", "substring", "group_concat"})
"""MySQL takes no space between these and their brackets."""
_LABEL = re.compile(r"(?i)^(?:title|name|question|description|purpose)\s*:\s*")


class Statement(NamedTuple):
    pieces: tuple[str, ...]
    """Its text without comments, around its values."""
    values: tuple[str, ...]
    title: str

    @property
    def shape(self) -> str:
        """The same for queries that differ only in their values, case and spacing."""
        text = re.sub(r"[\s`\"]", "", "?".join(self.pieces).lower())
        return digest(re.sub(r"\?(?:,\?)+", "?", text))[:16]

    @property
    def sql(self) -> str:
        return "".join(piece + value for piece, value in zip(self.pieces, (*self.values, ""), strict=True)).strip()


@cache
def _lexer(dialect: str) -> re.Pattern[str]:
    plain, escaped = r"'[^']*(?:''[^']*)*'", r"'[^'\\]*(?:(?:\\.|'')[^'\\]*)*'"
    texts = [rf"[eE]{escaped}", rf"[nNxXbB]?{escaped if dialect in _ESCAPING else plain}"]
    texts += [escaped.replace("'", '"')] * (dialect in _DOUBLE_QUOTED_TEXT)
    texts += [r"(?P<tag>\$(?:[A-Za-z_]\w*)?\$).*?(?P=tag)"]
    return re.compile(
        rf"""(?P<end>;|(?:\A|\n)[ \t]*(?:(?i:go)|/|\\[a-z][^\n]*)[ \t]*(?=\n|\Z))
        | (?P<space>[^\S\n]+|\n)
        | (?P<comment>(?:--{"|[#]" * (dialect in ("mysql", "bigquery"))})[^\n]*|/\*.*?(?:\*/|\Z))
        | (?P<value>{"|".join(texts)}|\d+(?:\.\d+)?(?:[eE][+-]?\d+)?(?!\w)|(?<![\w)`"])\.\d+)
        | (?P<blank>\$\d+|\$\{{[^}}\n]*\}}|%\(\w+\)s|\.\.\.(?=\s*\)))
        | (?P<maybe>\?\d*|%s\b|(?<![:\w])[:@$][A-Za-z_0-9]+)
        | (?P<word>\w[\w$]*|"[^"]*"|`[^`]*`)
        | (?P<sign>.)""",
        re.VERBOSE | re.DOTALL,
    )


@dataclass
class _Reading:
    """One statement so far."""

    text: list[str] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    first: str = ""
    last: str = ""
    depth: int = 0
    selects: bool = False
    """Whether it has a SELECT outside any brackets."""

    def add_value(self, value: str) -> None:
        self.pieces.append("".join(self.text))
        self.values.append(value)
        self.text, self.last = [], BLANK

    def add(self, token: str) -> None:
        word = token.lower()
        if self.first in _WRAPPERS and self._opens_the_query(word):
            self.text, self.pieces, self.values = ["("] * self.depth, [], []
            self.first = word
        self.first = self.first if self.first not in ("", "(") else word
        self.depth += (token == "(") - (token == ")")
        self.selects |= word == "select" and not self.depth
        self.text.append(_DIGEST_WORDS.get(word, token))
        self.last = word

    def _opens_the_query(self, word: str) -> bool:
        return word == "select" or (word == "with" and self.last in ("as", "for", "(", ")"))

    def ends_before(self, word: str, on_new_line: bool) -> bool:
        """Many files have no semicolons."""
        starts = word == "select" or (word == "with" and on_new_line)
        return starts and self.selects and not self.depth and self.last not in _SETS

    def statement(self) -> Statement | None:
        if self.first not in ("select", "with", "from"):
            return None
        lines = (line.strip(" \t-#/*=") for comment in self.comments for line in comment.splitlines())
        title = next((_LABEL.sub("", line) for line in lines if re.match(r"[^\W\d]", line)), "")
        return Statement((*self.pieces, "".join(self.text)), tuple(self.values), title)


def statements(text: str, dialect: str) -> Iterator[tuple[str, Statement | None]]:
    """Each statement as it is written, and the query that it is or holds, if any."""
    reading, gap, start = _Reading(), "\n", 0
    comments: list[str] = []
    for found in _lexer(dialect).finditer(text if text.isascii() else ODD_SPACE.sub(" ", text)):
        kind, token = found.lastgroup, found[0]
        if kind == "space":
            gap += token
            continue
        if kind == "comment":
            # One at the end of a line is about that line, and one set apart by an empty line is the file's heading.
            comments = [*(comments if gap.count("\n") < 2 else ()), token] if "\n" in gap or comments else []
            gap = " "
            continue
        if kind == "end" or (kind == "word" and reading.ends_before(token.lower(), "\n" in gap)):
            if reading.first:
                yield text[start : found.start()], reading.statement()
            reading, start = _Reading(), found.start()
        if not reading.first:
            reading.comments = comments
        if gap and not _touches(reading.last, token):
            reading.text.append(" ")
        gap, comments = "", []
        if kind == "value":
            reading.add_value(token)
        elif kind == "blank" or (kind == "maybe" and _BEFORE_A_VALUE.fullmatch(reading.last)):
            reading.add_value(BLANK)
        elif kind != "end":
            if token == "(" and reading.last.startswith("`") and dialect == "mysql":
                reading.text[-1] = reading.text[-1].strip("`")  # A digest quotes the names of functions.
            reading.add(token)
    if reading.first:
        yield text[start:], reading.statement()


def _touches(last: str, token: str) -> bool:
    """A digest has spaces everywhere."""
    return last in ("(", ".") or token in (")", ",", ".") or (token == "(" and (last[:1] == "`" or last in _CALLS))


def beginnings(sql: str) -> Iterator[str]:
    """For a text that was cut: its longest beginnings that may be whole queries."""
    clauses = re.finditer(
        r"(?i)\s(?:(?:left|right|inner|full|cross)\s+(?:outer\s+)?)?(?:join|where|and|group|order)\s", sql
    )
    ends = [len(sql), *(found.start() for found in reversed(list(clauses)))]
    for end in ends[:5]:
        text = sql[:end].rstrip(". …")
        yield text + ")" * (text.count("(") - text.count(")"))
