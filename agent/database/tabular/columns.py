"""What a column of text holds. It gets a type only if every value in it can be read as that, in one way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from agent.core.errors import SetupError


class Hints(BaseModel):
    """The database's options, for what a file cannot say itself."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    delimiter: str = Field("", max_length=1)
    header_row: int | None = Field(None, ge=0)


@dataclass(frozen=True)
class Typed:
    sql: str
    """Of the text in `v`."""
    comment: str = ""


TEXT = Typed("v")
MISSING = r"(?i)n/?a|n\.a\.|null|none|nan|\\N|[-–—?.]|#[A-Z/0]+[!?]?"
"""In a column of text, these stay as they are."""

_UNIT = r"[€$£¥₹₩₽₺₪%]|[A-Z]{1,2}\$|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|CZK|INR|BRL|kr)\b|zł|Kč"
_SPACES = r" \x{a0}\x{202f}\x{2009}"
_BARE = f"trim(regexp_replace(replace(v, '−', '-'), '[{_SPACES}]*(?:{_UNIT})[{_SPACES}]*', ''))"
# A leading zero makes it a code, and so does a plus before the digits of a telephone number.
_IS_CODE = r"regexp_matches(v, '^(0\d|\+\d{7,}$|\+\d+ |\d{19,}$)')"
_WHOLE = r"0|-?[1-9]\d{0,17}"
_ANY_NUMBER = r"\D{0,6}\d[\d\s.,'’]*([eE][-+]\d+)?\D{0,6}"
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_DAYS = {
    "ymd": ("%Y/%m/%d", "%Y.%m.%d"),
    "named": ("%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
    "dotted": ("%d.%m.%y", "%d.%m.%Y"),
    "dmy": ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%y", "%d-%m-%Y"),
    "mdy": ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%y", "%m-%d-%Y"),
}
# So that version numbers such as 1.2.10 are no dates.
_SHAPES = {
    "iso": r"\d{4}-\d\d?-\d\d?([ T]\d.*)?",
    "ymd": r"\d{4}[/.].*",
    "named": r".*[A-Za-z]{3}.*\d\d.*",
    "dotted": r"(\d\d\.\d\d\.\d\d|\d\d?\.\d\d?\.\d{4})( .*)?",
    **dict.fromkeys(("dmy", "mdy"), r"\d\d?[/-]\d\d?[/-](\d\d|\d{4})( .*)?"),
}
_ISO = f"CASE WHEN regexp_full_match(v, '{_SHAPES['iso']}') THEN TRY_CAST(v AS TIMESTAMP) END"
_OFFSET = r"regexp_matches(v, ':\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)$')"


def _is_number(mark: str) -> str:
    point, group = (r"\.", ",") if mark == "." else (",", r"\.")
    whole = rf"\d+|[1-9]\d{{0,2}}([{group}''’{_SPACES}]\d{{3}})+" + r"|[1-9]\d?(,\d\d)+,\d{3}" * (mark == ".")
    digits = rf"(({whole})({point}\d+)?|{point}\d+)([eE][-+]\d+)?"
    return rf"regexp_full_match({_BARE}, '[-+]?{digits}|\({digits}\)|{digits}-') AND NOT {_IS_CODE}"


def plain_number(mark: str) -> str:
    """The number as SQL would write it."""
    digits = rf"replace(regexp_replace({_BARE}, '^[-+(]|[-)]$|[^\d{mark}eE+-]', '', 'g'), ',', '.')"
    return rf"(CASE WHEN regexp_matches({_BARE}, '^[-(]|-$') THEN '-' ELSE '' END || {digits})"


def _moment(order: str) -> str:
    if order == "iso":
        return _ISO
    formats = [day + time for day in _DAYS[order] for time in _TIMES]
    return f"coalesce({_ISO}, CASE WHEN regexp_full_match(v, '{_SHAPES[order]}') THEN try_strptime(v, {formats}) END)"


class Column:
    """Of the table `raw`."""

    def __init__(self, connection: Any, column: str, label: str) -> None:
        self._connection, self._label = connection, label
        self._values = f"(SELECT {column} AS v FROM temp.raw WHERE NOT regexp_full_match({column}, '{MISSING}'))"
        self._sample = [value for (value,) in connection.execute(f"FROM {self._values} LIMIT 1000").fetchall()]
        is_whole = self._matches(_WHOLE)
        self.marks = [mark for mark in ".," if is_whole or (self._seems(_ANY_NUMBER) and self._all(_is_number(mark)))]
        """The decimal marks with which it is a column of numbers."""
        self._is_whole = is_whole
        orders = ["iso"] if self._matches(_SHAPES["iso"]) else [] if self.marks else _DAYS
        self.orders = [
            order
            for order in orders
            if self._seems(f"{_SHAPES['iso']}|{_SHAPES[order]}") and self._all(f"{_moment(order)} IS NOT NULL")
        ]
        """The ways in which it is a column of dates."""

    def typed(self, mark: str | None, order: str | None) -> Typed:
        """`mark` and `order` settle what its own values leave open."""
        if self._is_whole:
            return Typed("CAST(v AS BIGINT)")
        if self.marks:
            return self._number(self.marks[0] if len(self.marks) == 1 else mark or self._any_mark())
        if self.orders:
            return self._date(order if order in self.orders else self._any_order())
        if self._matches("(?i)true|false"):
            return Typed("CAST(v AS BOOLEAN)")
        if self._matches(r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?"):
            return Typed("CAST(v AS TIME)")
        is_nearly = sum(bool(re.fullmatch(r"-?([1-9][\d.,]*|0([.,]\d+)?)", one)) for one in self._sample) > 0.7 * len(
            self._sample
        )
        is_nearly = is_nearly and not any(re.match(r"0\d", one) for one in self._sample)
        return Typed("v", "Text, since some of its values are no numbers.") if is_nearly else TEXT

    def _one(self, sql: str) -> Any:
        before, _, after = sql.rpartition("{}")
        row = self._connection.execute(before + self._values + after).fetchone()
        return row[0] if row else None

    def _seems(self, pattern: str) -> bool:
        """By its first values, which spares most of the queries."""
        return bool(self._sample) and all(re.fullmatch(pattern, value) for value in self._sample)

    def _matches(self, pattern: str) -> bool:
        return self._seems(pattern) and self._all(f"regexp_full_match(v, '{pattern}')")

    def _all(self, condition: str) -> bool:
        # As a filter, the condition would be moved below DISTINCT and worked out for every row.
        return not self._one(f"SELECT bool_or(NOT ({condition})) FROM (SELECT DISTINCT v FROM {{}})")

    def _any_mark(self) -> str:
        if value := self._one("SELECT v FROM {} WHERE regexp_matches(v, '\\d[.,]\\d') LIMIT 1"):
            raise SetupError(
                f"{self._label} has {value}, which may be a decimal or a number of thousands. "
                'Set `decimal = ","` or `"."` in the database\'s options, or add ?decimal=, to the file\'s name.'
            )
        return "."

    def _any_order(self) -> str:
        differ = f"SELECT v FROM {{}} WHERE {_moment('dmy')} <> {_moment('mdy')} LIMIT 1"
        if {"dmy", "mdy"} <= {*self.orders} and (value := self._one(differ)):
            raise SetupError(
                f"{self._label} has {value}, and no date that tells whether the day or the month comes first. "
                'Set `dates = "dmy"` or `"mdy"` in the database\'s options, or add ?dates=dmy to the file\'s name.'
            )
        return self.orders[0]

    def _number(self, mark: str) -> Typed:
        plain = plain_number(mark)
        units, whole, scale, has_exponent, is_padded = self._one(
            rf"SELECT (list(DISTINCT regexp_extract(v, '{_UNIT}')), max(length(split_part(ltrim(n, '-'), '.', 1))), "
            f"max(length(split_part(n, '.', 2))), bool_or(contains(lower(n), 'e')), bool_and(n LIKE '%.0')) "
            f"FROM (SELECT v, {plain} AS n FROM (SELECT DISTINCT v FROM {{}}))"
        )
        named = sorted(filter(None, units))
        if len(named) > 1 or ("%" in units and "" in units):
            return Typed("v", f"Text, since its values are in several units: {', '.join(named)}.")
        if named == ["%"]:
            return Typed(f"CAST({plain} || 'e-2' AS DOUBLE)", "A fraction: 0.25 is written 25% in the file.")
        scale = 0 if is_padded else scale  # pandas writes whole numbers so, if one is missing.
        kind = f"DECIMAL({18 if whole + scale <= 18 else 38}, {scale})" if scale or whole > 18 else "BIGINT"
        kind = "DOUBLE" if has_exponent or scale > 9 or whole > 28 else kind
        return Typed(f"CAST({plain} AS {kind})", f"In {named[0]}." if named else "")

    def _date(self, order: str) -> Typed:
        if self._all(_OFFSET):
            return Typed("CAST(v AS TIMESTAMPTZ)")
        if self._one(f"SELECT v FROM {{}} WHERE {_OFFSET} LIMIT 1"):
            return Typed("v", "Text, since only some of its times have a zone.")
        moment = _moment(order)
        return Typed(f"CAST({moment} AS DATE)" if self._all(f"CAST({moment} AS TIME) = TIME '00:00'") else moment)


def typed(columns: list[Column], hints: Hints, delimiter: str) -> Iterator[Typed]:
    """What one column leaves open, the others may show, since one program wrote them all."""
    marks = {column.marks[0] for column in columns if len(column.marks) == 1}
    orders = {column.orders[0] for column in columns if column.orders in (["dmy"], ["mdy"])}
    # A sheet's own numbers have a point. Where commas part the values, they do not part decimals.
    mark = "." if not delimiter else hints.decimal or (marks.pop() if len(marks) == 1 else None)
    mark = mark or ("." if delimiter == "," else None)
    order = hints.dates or (orders.pop() if len(orders) == 1 else None)
    return (column.typed(mark, order) for column in columns)
