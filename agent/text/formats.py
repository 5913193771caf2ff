"""Cells and column names as people read them, and as programs do."""

import base64
import json
import math
import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any, TypeGuard

from agent.core.table import Cell, Heading, Row
from agent.text.durations import as_clock, as_iso, in_words
from agent.text.inflection import plural
from agent.text.initials import words_with_initials

NOTHING = "—"
"""Stands for NULL and for empty text."""

_SPELLED_OUT = {"avg": "average", "qty": "quantity", "num": "number of", "cnt": "count", "amt": "amount"}
AGGREGATE_WORDS = {"count": "number of", "sum": "total", "avg": "average", "min": "lowest", "max": "highest"}
_AGGREGATE = re.compile(r"(?i)(?P<function>count|sum|avg|min|max)\s*\(\s*(?:\*|(?:\w+\.)?(?P<column>\w+))\s*\)")
_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)[ T]00:00:00(\.0+)?")
_FIRST_OF_MONTH = re.compile(r"([12]\d{3})-(0[1-9]|1[0-2])(?:-01(?:[ T]00:00:00(?:\.0+)?(?:[+-]\d\d:\d\d)?)?)?")
_DECIMALS = re.compile(r"(-?[\d,]+)(?:\.(\d+))?(%?)")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


def is_number(cell: Cell) -> TypeGuard[int | float | Decimal]:
    return isinstance(cell, int | float | Decimal) and not isinstance(cell, bool)


def magnitude(number: int | float | Decimal) -> int | float | Decimal:
    return -number if number < 0 else number


def phrase(name: str) -> str:
    """A column's or table's name for use inside a sentence: "unit price" for UnitPrice."""
    if call := _AGGREGATE.fullmatch(name):
        function, what = call["function"].lower(), phrase(call["column"] or "")
        if function == "count" and what.endswith(" ID"):
            what = plural(what.removesuffix(" ID"))
        return f"{AGGREGATE_WORDS[function]} {what}" if what else "count"
    if not re.fullmatch(r"[\w ]+", name):
        return name
    return " ".join(_SPELLED_OUT.get(word, word) for word in words_with_initials(name)) or name


def title(name: str) -> str:
    text = phrase(name).strip() or NOTHING
    return text[0].upper() + text[1:]


def first_of_month(cell: Cell) -> date | None:
    found = _FIRST_OF_MONTH.fullmatch(str(cell)) if isinstance(cell, date | str) else None
    return date(int(found[1]), int(found[2]), 1) if found else None


def _show_period(start: date, heading: Heading) -> str:
    if heading.grain == "month":
        return f"{start:%B %Y}"
    year = str(start.year) if heading.first_month == 1 else f"FY{start.year + (start.month >= heading.first_month)}"
    return year if heading.grain == "year" else f"Q{(start.month - heading.first_month) % 12 // 3 + 1} {year}"


def show(cell: Cell, heading: Heading) -> str:
    """Readable, and never empty."""
    if cell is None:
        return NOTHING
    if heading.grain and (start := first_of_month(cell)):
        return _show_period(start, heading)
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if is_number(cell):
        return _show_number(cell, heading) + (f" of {heading.sample:,} sampled" if heading.sample else "")
    if isinstance(cell, bytes):
        return f"({len(cell):,} bytes)"
    if isinstance(cell, list | dict):
        return json.dumps(plain(cell), ensure_ascii=False)
    if isinstance(cell, timedelta):
        return as_clock(cell) if heading.format == "date" else in_words(cell)
    if isinstance(cell, datetime):
        bare_date = cell.time() == time() and (cell.tzinfo is None or heading.format == "date")
        return cell.date().isoformat() if bare_date else cell.isoformat(" ", "seconds")
    text = str(cell)
    if midnight := _MIDNIGHT.fullmatch(text):
        return midnight[1]
    return text if text.strip() else NOTHING


def show_rows(rows: Sequence[Row], headings: Sequence[Heading]) -> list[list[str]]:
    """For a table, in whose columns the decimal points line up."""
    columns = (_show_column([row[at] for row in rows], heading) for at, heading in enumerate(headings))
    return [list(row) for row in zip(*columns, strict=True)]


def _show_column(cells: Sequence[Cell], heading: Heading) -> list[str]:
    shown = [show(cell, heading) for cell in cells]
    if heading.format not in ("plain", "percent", "fraction"):
        return shown
    figures = [_DECIMALS.fullmatch(text) if is_number(cell) else None for cell, text in zip(cells, shown, strict=True)]
    places = min(2, max((len(each[2] or "") for each in figures if each), default=0))
    return [
        f"{each[1]}.{each[2] or '':0<{places}}{each[3]}" if each and places else text
        for each, text in zip(figures, shown, strict=True)
    ]


def _without_noise(number: float) -> float:
    """Fifteen digits are all that a float holds, but for a whole number: the rest comes of binary arithmetic."""
    rounded = number if number.is_integer() and abs(number) <= 2**53 else float(f"{number:.15g}")
    return (rounded or 0.0) if math.isfinite(rounded) else number


def _show_number(number: int | float | Decimal, heading: Heading) -> str:
    written = repr(_without_noise(number)).removesuffix(".0") if isinstance(number, float) else number
    exact = Decimal(written) or Decimal()
    if not exact.is_finite() or abs(exact.adjusted()) > 40:
        return f"{exact:g}"
    match heading.format:
        case "identifier" | "date":
            return f"{exact:f}"
        case "percent":
            return _rounded(exact, 2) + "%"
        case "fraction":
            return _rounded(exact * 100, 2) + "%"
        case "money" if exact == 0 or abs(exact) >= Decimal("0.01"):
            return _money(exact, heading.currency)
    return _rounded(exact)


def _rounded(number: Decimal, digits: int = 3) -> str:
    """Two decimals, or so many significant digits for a number below one, with no trailing zeros."""
    places = 2 if abs(number) >= 1 else digits - 1 - number.adjusted()
    text = f"{_ROUNDING.plus(number.quantize(Decimal(1).scaleb(-places), context=_ROUNDING)):,f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def currency_sign(currency: str) -> str:
    from babel.numbers import get_currency_symbol  # Slow to import.

    return get_currency_symbol(currency, locale="en")


def _money(amount: Decimal, currency: str) -> str:
    # 1.2E+6 has been rounded, and cents would make it look exact.
    is_round = int(amount.as_tuple().exponent) > 0 and amount.adjusted() < 15
    if not currency:
        return f"{amount:,f}" if is_round else f"{amount.quantize(Decimal('0.01'), context=_ROUNDING):,f}"
    # Slow to import, and needed only once a currency is set.
    from babel.numbers import format_currency, get_currency_precision

    if is_round:
        return format_currency(amount, currency, "¤#,##0", locale="en", currency_digits=False)
    cents = _ROUNDING.plus(amount.quantize(Decimal(1).scaleb(-get_currency_precision(currency)), context=_ROUNDING))
    return format_currency(cents, currency, locale="en") if cents.adjusted() < 24 else f"{cents:,f} {currency}"


def plain(cell: Cell) -> Any:
    """As JSON: decimals as strings with every digit, floats to 15 digits, dates in ISO 8601, bytes in base64."""
    match cell:
        case None | bool() | int() | str():
            return cell
        case float():
            return _without_noise(cell) if math.isfinite(cell) else str(cell)
        case Decimal():
            return f"{cell:f}"
        case date() | time():
            return cell.isoformat()
        case timedelta():
            return as_iso(cell)
        case bytes():
            return base64.b64encode(cell).decode()
        case list():
            return [plain(item) for item in cell]
        case dict():
            return {name: plain(item) for name, item in cell.items()}
    return str(cell)


def table_phrase(name: str) -> str:
    """A warehouse's prefix is no part of what the rows are."""
    return re.sub(r"^(?:dim|fct|fact|tbl|stg) ", "", phrase(name))
