"""Cells and column names as people read them, and as programs do."""

import base64
import json
import math
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any, TypeGuard

from agent.core.table import Cell, Heading
from agent.text.inflection import plural
from agent.text.words import words

NOTHING = "—"
"""Stands for NULL and for empty text."""

_INITIALS = frozenset({"id", "sku", "url", "vat", "ytd", "usd", "eur", "gbp", "ip", "isbn", "uuid", "hr"})
_SPELLED_OUT = {"avg": "average", "qty": "quantity", "num": "number of", "cnt": "count", "amt": "amount"}
AGGREGATE_WORDS = {"count": "number of", "sum": "total", "avg": "average", "min": "lowest", "max": "highest"}
_AGGREGATE = re.compile(r"(?i)(?P<function>count|sum|avg|min|max)\s*\(\s*(?:\*|(?:\w+\.)?(?P<column>\w+))\s*\)")
_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)[ T]00:00:00(\.0+)?")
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
    return " ".join(word.upper() if word in _INITIALS else _SPELLED_OUT.get(word, word) for word in words(name)) or name


def title(name: str) -> str:
    text = phrase(name).strip() or NOTHING
    return text[0].upper() + text[1:]


def show(cell: Cell, heading: Heading) -> str:
    """Readable, and never empty."""
    if cell is None:
        return NOTHING
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if is_number(cell):
        return _show_number(cell, heading)
    if isinstance(cell, bytes):
        return f"({len(cell):,} bytes)"
    if isinstance(cell, list | dict):
        return json.dumps(plain(cell), ensure_ascii=False)
    if isinstance(cell, datetime):
        bare_date = cell.time() == time() and (cell.tzinfo is None or heading.format == "date")
        return cell.date().isoformat() if bare_date else cell.isoformat(" ", "seconds")
    text = str(cell)
    if midnight := _MIDNIGHT.fullmatch(text):
        return midnight[1]
    return text if text.strip() else NOTHING


def _show_number(number: int | float | Decimal, heading: Heading) -> str:
    # Fifteen digits are all that a float holds: the rest is the noise of binary arithmetic.
    exact = Decimal(f"{number:.15g}") if isinstance(number, float) else Decimal(number)
    if not exact.is_finite() or abs(exact.adjusted()) > 40:
        return str(number)
    match heading.format:
        case "identifier" | "date":
            return f"{exact:f}"
        case "percent":
            return _rounded(exact) + "%"
        case "fraction":
            return _rounded(exact * 100) + "%"
        case "money" if exact == 0 or abs(exact) >= Decimal("0.01"):
            return _money(exact, heading.currency)
    return _rounded(exact)


def _rounded(number: Decimal) -> str:
    """Two decimals, or three significant digits for a number below one, with no trailing zeros."""
    places = 2 if abs(number) >= 1 else 2 - number.adjusted()
    text = f"{_ROUNDING.plus(number.quantize(Decimal(1).scaleb(-places), context=_ROUNDING)):,f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _money(amount: Decimal, currency: str) -> str:
    cents = amount.quantize(Decimal("0.01"), context=_ROUNDING)
    if not currency:
        return f"{cents:,f}"
    from babel.numbers import format_currency  # Slow to import, and needed only once a currency is set.

    return format_currency(cents, currency, locale="en") if cents.adjusted() < 24 else f"{cents:,f} {currency}"


def plain(cell: Cell) -> Any:
    """The exact value as JSON: decimals as strings with every digit, dates in ISO 8601, bytes in base64."""
    match cell:
        case None | bool() | int() | str():
            return cell
        case float():
            return cell if math.isfinite(cell) else str(cell)
        case Decimal():
            return f"{cell:f}"
        case date() | time():
            return cell.isoformat()
        case timedelta():
            return f"{'-' if cell < timedelta() else ''}PT{abs(cell).total_seconds():f}".rstrip("0").rstrip(".") + "S"
        case bytes():
            return base64.b64encode(cell).decode()
        case list():
            return [plain(item) for item in cell]
        case dict():
            return {name: plain(item) for name, item in cell.items()}
    return str(cell)
