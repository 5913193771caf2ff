"""Edits to SQL that leave the rest of its text as it was written."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlglot import exp


class Edit(NamedTuple):
    """Replace `sql[start:end]` with `text`."""

    start: int
    end: int
    text: str


def replacing(node: exp.Expr, text: str) -> Edit | None:
    """The edit that replaces a literal, a name or a qualified column. None if the node is not from the SQL's text."""
    placed = [part.meta for part in node.walk() if "start" in part.meta]
    if not placed:
        return None
    return Edit(min(meta["start"] for meta in placed), max(meta["end"] for meta in placed) + 1, text)


def splice(sql: str, edits: Iterable[Edit]) -> str:
    """Apply edits that do not overlap. Regenerating SQL from its tree instead can change its meaning."""
    for start, end, text in sorted(set(edits), reverse=True):
        sql = sql[:start] + text + sql[end:]
    return sql
