"""Where a compared text stands in a query, so that it can be replaced and all around it kept."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlglot import exp

from agent.database.database import Database
from agent.sql.spans import Spans
from agent.sql.splice import Edit

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_ARRAY_MEMBER = re.compile(rf'{_QUOTED}|[^\s{{}},"](?:[^{{}},"]*[^\s{{}},"])?')
_AROUND_A_LITERAL = (exp.Paren, exp.Lower, exp.Upper, exp.Trim, exp.Collate, exp.Cast)


class Repeat(NamedTuple):
    """For several values, `sql[start:end]` is written once for each, and all that stands for `sql[cut:end]`."""

    start: int
    end: int
    joiner: str
    cut: int
    template: str = "{}"


@dataclass(frozen=True)
class Slot:
    text: str
    start: int
    end: int
    keys: tuple[str, ...] | None = None
    """Set if it is a member of a JSON or array literal: the keys that lead to it."""
    before: str = ""
    after: str = ""
    """The wildcards at the ends of a pattern."""
    repeat: Repeat | None = None
    """None if only one value can stand here."""
    escape: Edit | None = None
    """Makes an enum into text, so that a label which it lacks is no error."""

    def edit(self, values: Sequence[str], database: Database, sql: str) -> Edit:
        written = [self._written(value, database) for value in dict.fromkeys(values)]
        if len(written) == 1 or not self.repeat:
            return Edit(self.start, self.end, written[0])
        start, end, joiner, cut, template = self.repeat
        each = (sql[start : self.start] + one + sql[self.end : end] for one in written)
        return Edit(cut, end, template.format(joiner.join(each)))

    def _written(self, value: str, database: Database) -> str:
        if self.keys is None:
            return database.literal(self.before + value + self.after)
        return database.literal(json.dumps(value, ensure_ascii=False))[1:-1]


def literal_in(node: exp.Expr) -> exp.Expr | None:
    while isinstance(node, _AROUND_A_LITERAL):
        node = node.this
    return node if node.is_string or isinstance(node, exp.National) else None


def slots(node: exp.Expr, sql: str, spans: Spans, *, is_container: bool) -> list[Slot]:
    """Of a literal: itself, or if it is compared as JSON or as an array, each text in it."""
    literal = literal_in(node)
    if literal is None or "start" not in literal.meta:
        return []
    start, end = literal.meta["start"], literal.meta["end"] + 1
    if is_container and literal.name.lstrip().startswith(("{", "[", '"')):
        return list(_members(literal.name, sql, start + 1, end - 1))
    if node.find(exp.Lower, exp.Upper) and (span := spans.of(node)):
        # Around a stored spelling, it would spoil it again.
        start, end, _ = spans.replace(span, "")
        text = literal.name.lower() if node.find(exp.Lower) else literal.name.upper()
        return [Slot(text, start, end)]
    return [Slot(literal.name, start, end)]


def as_pattern(slot: Slot) -> Slot:
    core = slot.text.strip("%")
    return replace(slot, text=core, before="%" * slot.text.startswith("%"), after="%" * slot.text.endswith("%"))


def _members(text: str, sql: str, start: int, end: int) -> Iterator[Slot]:
    try:
        paths = iter(list(_paths(json.loads(text))))
    except (ValueError, RecursionError):
        for found in _ARRAY_MEMBER.finditer(sql, start, end):
            yield Slot(found[0].strip('"').replace("''", "'"), *found.span(), keys=())
        return
    for found in re.compile(rf"({_QUOTED})(\s*:)?").finditer(sql, start, end):
        if not found[2] and (member := next(paths, None)):
            yield Slot(member[1], *found.span(1), keys=member[0])


def _paths(value: object, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, str):
        yield keys, value
    elif isinstance(value, list):
        for member in value:
            yield from _paths(member, keys)
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from _paths(member, (*keys, key))
