"""Text that an engine would misread as it is written, put as it was meant."""

import re
from collections.abc import Iterator

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from agent.database.guard.lookup import span
from agent.database.guard.scope import Binding
from agent.database.guard.shapes import TIME, of_value
from agent.database.guard.syntax import Parsed
from agent.sql.splice import Edit, replacing

_NEEDS_TYPED_DATES = ("oracle", "trino", "athena", "presto")
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In)
_ISO = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:\d\d(?:\.\d+)?)?)?")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DD_MON_RR = re.compile(rf"(?ai)(\d\d?)[-/ ]?({'|'.join(_MONTHS)})[-/ ]?(\d\d|\d{{4}})")


def as_meant(parsed: Parsed, binding: Binding, dialect: str) -> Iterator[Edit]:
    if dialect == "tsql" and not parsed.sql.isascii():
        # Without the N, letters that the database's code page lacks become others, and the text matches nothing.
        names = {name.meta_get("start") for name in parsed.tree.find_all(exp.Identifier)}
        for token in parsed.tokens:
            if token.token_type is TokenType.STRING and not token.text.isascii() and token.start not in names:
                yield Edit(token.start, token.start, "N")
    if dialect == "clickhouse":
        yield from _names_after_in(parsed.tree)
    for path, alias in binding.arrays if dialect == "bigquery" else ():
        # Where its first name is out of reach, as in a join in brackets, a bare path would be read as a table's name.
        yield from _around(path, "UNNEST(", f") {alias}".rstrip())
    for test in parsed.tree.find_all(*_COMPARISONS) if dialect in _NEEDS_TYPED_DATES else ():
        sides = list(test.iter_expressions())
        if any(of_value(side, binding.shapes) == TIME for side in sides):
            yield from filter(None, (_typed(side) or _in_oracles_format(side, dialect) for side in sides))
    if dialect == "oracle":
        yield from filter(None, (_in_oracles_format(text, dialect) for text in _made_dates(parsed.tree)))


def _names_after_in(tree: exp.Expr) -> Iterator[Edit]:
    """ClickHouse could read one that stands by itself as a table's."""
    for test in tree.find_all(exp.In):
        members = test.expressions or [test.args.get("field")]
        name = members[0] if len(members) == 1 else None
        while isinstance(name, exp.Paren | exp.Alias):
            name = name.this
        if isinstance(name, exp.Column | exp.Identifier | exp.Dot) and not name.find(exp.Func, exp.Bracket, exp.Paren):
            yield from _around(span(name, text=""), "coalesce(", ")")


def _made_dates(tree: exp.Expr) -> Iterator[exp.Expr]:
    """What is converted to a date with no format."""
    yield from (cast.this for cast in tree.find_all(exp.Cast) if cast.to.is_type("date"))
    for call in tree.find_all(exp.StrToDate, exp.Anonymous):
        arguments = list(call.iter_expressions())
        if len(arguments) == 1 and (isinstance(call, exp.StrToDate) or call.name.lower() == "to_date"):
            yield arguments[0]


def _around(place: Edit, before: str, after: str) -> tuple[Edit, Edit]:
    return Edit(place.start, place.start, before), Edit(place.end, place.end, after)


def _typed(node: exp.Expr) -> Edit | None:
    """Trino compares no date with text, and Oracle reads text by a format of the session's."""
    if not (written := _ISO.fullmatch(node.name) if node.is_string else None):
        return None
    day, time, seconds = written.groups()
    return replacing(node, f"TIMESTAMP '{day} {time}{seconds or ':00'}'" if time else f"DATE '{day}'")


def _in_oracles_format(node: exp.Expr, dialect: str) -> Edit | None:
    """A day such as '01-JAN-26', which Oracle reads by default, and not in Askrow's sessions."""
    if not (written := _DD_MON_RR.fullmatch(node.name) if dialect == "oracle" and node.is_string else None):
        return None
    day, month, year = written.groups()
    century = "" if len(year) == 4 else "20" if year < "50" else "19"
    return replacing(node, f"DATE '{century}{year}-{_MONTHS.index(month.lower()) + 1:02}-{day:0>2}'")
