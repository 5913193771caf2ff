"""Whether a result is the reference's result."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import islice

from agent.core.table import Cell, Row
from agent.text.formats import is_number, plain
from agent.text.inflection import counted

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d+)?")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d.*")
_MAX_PAIRINGS = 200
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)

Values = tuple[Hashable, ...]


@dataclass(frozen=True)
class Reference:
    sql: str
    rows: tuple[Row, ...]
    ordered_by: tuple[int, ...] = ()
    """The columns whose values must come in the same order. Rows that tie on them may come in any."""


def difference(reference: Reference, rows: Sequence[Row]) -> str:
    """How the rows differ from the reference's, or nothing. Columns may come in any order, and with others."""
    if len(rows) != len(reference.rows):
        return f"{counted(len(rows), 'row')} instead of {len(reference.rows):,}"
    if not rows:
        return ""
    wanted, given = _columns(reference.rows), _columns(rows)
    if len(given) < len(wanted):
        return f"{counted(len(given), 'column')} instead of {len(wanted)}"
    counts = [Counter(column) for column in given]
    candidates = [[place for place, count in enumerate(counts) if count == own] for own in map(Counter, wanted)]
    problem = "different values"
    for pairing in islice(_pairings(wanted, given, candidates, ()), _MAX_PAIRINGS):
        if all(given[pairing[place]] == wanted[place] for place in reference.ordered_by):
            return ""
        problem = "the right rows in another order"
    return problem


def _pairings(
    wanted: list[Values], given: list[Values], candidates: list[list[int]], chosen: tuple[int, ...]
) -> Iterator[tuple[int, ...]]:
    """The ways to pick one of the given columns for each wanted one, so that the rows are the same."""
    if len(chosen) == len(wanted):
        yield chosen
        return
    rows = Counter(zip(*wanted[: len(chosen) + 1], strict=True))
    tried = set()
    for place in candidates[len(chosen)]:
        if place not in chosen and given[place] not in tried:
            tried.add(given[place])
            if Counter(zip(*(given[each] for each in (*chosen, place)), strict=True)) == rows:
                yield from _pairings(wanted, given, candidates, (*chosen, place))


def _columns(rows: Sequence[Row]) -> list[Values]:
    return [tuple(map(_comparable, column)) for column in zip(*rows, strict=True)]


def _comparable(cell: Cell) -> Hashable:
    """The same for values that read the same: 3 and 3.0, a date and its midnight, 6461.8317 and 6461.83."""
    if cell is None:
        return None
    if isinstance(cell, bool):
        return Decimal(cell)
    if is_number(cell):
        return _rounded(Decimal(f"{cell:.14g}") if isinstance(cell, float) else Decimal(cell))
    text = str(plain(cell)).strip()
    if _NUMBER.fullmatch(text):
        return _rounded(Decimal(text))
    if _MOMENT.fullmatch(text):
        try:
            return datetime.fromisoformat(text).isoformat().removesuffix("T00:00:00")
        except ValueError:
            return text
    return text


def _rounded(number: Decimal) -> Hashable:
    if not number.is_finite() or number.adjusted() > 300:
        return str(number)
    places = 2 if abs(number) >= 1 else 2 - number.adjusted()
    return number.quantize(Decimal(1).scaleb(-places), context=_ROUNDING)
