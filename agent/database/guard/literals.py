"""Text that an engine would misread as it is written, put as it was meant."""

import re
from collections.abc import Iterator

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from agent.database.guard.scope import Binding
from agent.database.guard.shapes import TIME, of_value
from agent.database.guard.syntax import Parsed
from agent.sql.splice import Edit, replacing

_NEEDS_TYPED_DATES = ("oracle", "trino", "athena", "presto")
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In)
_ISO = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:\d\d(?:\.\d+)?)?)?")


def as_meant(parsed: Parsed, binding: Binding, dialect: str) -> Iterator[Edit]:
    if dialect == "tsql" and not parsed.sql.isascii():
        # Without the N, letters that the database's code page lacks become others, and the text matches nothing.
        names = {name.meta_get("start") for name in parsed.tree.find_all(exp.Identifier)}
        for token in parsed.tokens:
            if token.token_type is TokenType.STRING and not token.text.isascii() and token.start not in names:
                yield Edit(token.start, token.start, "N")
    for test in parsed.tree.find_all(*_COMPARISONS) if dialect in _NEEDS_TYPED_DATES else ():
        sides = list(test.iter_expressions())
        if any(of_value(side, binding.shapes) == TIME for side in sides):
            yield from filter(None, map(_typed, sides))


def _typed(node: exp.Expr) -> Edit | None:
    """Trino compares no date with text, and Oracle reads text by a format of the session's."""
    if not (written := _ISO.fullmatch(node.name) if node.is_string else None):
        return None
    day, time, seconds = written.groups()
    return replacing(node, f"TIMESTAMP '{day} {time}{seconds or ':00'}'" if time else f"DATE '{day}'")
