"""A query that was run or written before, and the marks by which Askrow knows its own."""

import re
from typing import NamedTuple

_OWN = re.compile(
    r"""(?ix) \bDECLARE\s+"?askrow"?\s  # PostgreSQL's cursor
    | QB_NAME\s*\(\s*`?askrow\b  # MySQL's hint
    | /\*\s*askrow(\s+background)?(\s+question=[\w-]+)?\s*\*/  # the tag
    | \baskrow_(?:cte_\d|rows\b|view\b)  # the guard's names"""
)


class PastQuery(NamedTuple):
    text: str
    """As its source has it: with values or with `$1` and `?` for them, and perhaps several statements."""
    runs: int = 1
    title: str = ""
    cut: bool = False
    """Its end is missing, so it may have had more conditions."""
    own: bool = False
    """The source says that Askrow sent it, as by a tag or an application's name."""


def is_askrows(statement: str) -> bool:
    return "askrow" in statement.lower() and bool(_OWN.search(statement))


def is_tag(text: str | None) -> bool:
    """Whether a query's tag, label or application's name is Askrow's."""
    return (text or "").split()[:1] == ["askrow"]
