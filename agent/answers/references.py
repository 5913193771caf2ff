"""References to the cells of results, and arithmetic on them.

    total                       the cell of a one-row result     r2.total       the same, of a named result
    total[1]  total[-1]         by position                      rows           the number of rows
    total['France']             by a label of the row            list(name)     a column in words
    sum(total)  max(total[1:3]) also avg and min                 + - * /        on any of the numbers

A reference is parsed as a Python expression and interpreted here. Nothing is ever executed.
"""

import ast
import operator
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal, DecimalException
from itertools import pairwise
from typing import NamedTuple, TypeVar

from agent.core.evidence import Evidence
from agent.core.table import Cell, Heading
from agent.text.formats import is_number, show
from agent.text.words import words

_Found = TypeVar("_Found")
_MAX_LISTED = 12
_MAX_LENGTH = 300
_SCALES = (Decimal(1), Decimal(100))
_QUOTED_OR_NAME = re.compile(r"""'[^']*'|"[^"]*"|[^\W\d]\w*""")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_AGGREGATES: dict[str, Callable[[list[Decimal]], Decimal]] = {
    "sum": lambda numbers: sum(numbers, Decimal()),
    "avg": lambda numbers: sum(numbers, Decimal()) / len(numbers),
    "min": min,
    "max": max,
}


class Unfit(Exception):
    """Why some words cannot be posted, for their writer. It may quote them, and holds no stored value."""


class Unforeseen(Unfit):
    """Nothing is wrong with the words but that they do not suit this result."""


class Place(NamedTuple):
    result: str
    row: int
    column: int


@dataclass(frozen=True)
class Referent:
    """What a reference comes to."""

    cell: Cell
    heading: Heading = field(default_factory=lambda: Heading(name=""))
    places: tuple[Place, ...] = ()
    """The cells that it is made of."""
    results: frozenset[str] = frozenset()
    shows_them: bool = False
    """It gives those cells as they are, and not something that was worked out from them."""
    by_position: bool = False
    is_quotient: bool = False


def identifiers(names: Sequence[str]) -> list[str]:
    """What each column of a result is called in a reference."""
    found: list[str] = []
    for place, name in enumerate(names, start=1):
        plain = name if name.isidentifier() else "_".join(words(name))
        taken = plain.casefold() in map(str.casefold, found)
        found.append(plain if plain.isidentifier() and not taken and len(plain) <= 40 else f"column{place}")
    return found


@dataclass(frozen=True)
class Resolver:
    results: Mapping[str, Evidence]
    current: Sequence[str]
    """The results in which a column is looked for when the reference names none."""
    restore: Callable[[str], str] = str
    """Puts the real text for the placeholders in a label."""
    factors: Collection[Decimal] | None = None
    """Numbers that arithmetic may use besides 1 and 100, such as the 12 of "ARR is MRR times 12". None for any."""

    def resolve(self, reference: str) -> Referent:
        for name in self.current if len(self.current) == 1 else ():
            # A saved query's sentence may name a column such as `count(*)` or `unit price` as it is.
            spelled = [each.casefold() for each in self.results[name].table.names]
            if reference.casefold() in spelled:
                return self._cell(name, spelled.index(reference.casefold()), None)
        # The ending keeps a column called `class` or `from` from being read as a keyword.
        marked = _QUOTED_OR_NAME.sub(lambda name: name[0] if name[0][0] in "'\"" else f"{name[0]}_", reference)
        try:
            referent = self._value(ast.parse(marked[:_MAX_LENGTH], mode="eval").body)
        except (SyntaxError, ValueError, RecursionError):
            raise Unfit("is not a reference") from None
        except DecimalException:
            raise Unforeseen("divides by zero") from None
        if not referent.results or len(marked) > _MAX_LENGTH:
            raise Unfit("refers to no cell")
        return referent

    def _value(self, node: ast.expr) -> Referent:
        match node:
            case ast.Constant(value=int() | float() as typed):
                number = Decimal(str(typed))
                if not number or (self.factors is not None and number not in (*_SCALES, *self.factors)):
                    raise Unfit("holds a number of your own. Do that arithmetic in SQL")
                return Referent(number)
            case ast.BinOp() if type(node.op) in _OPERATORS:
                return _combined(type(node.op), self._value(node.left), self._value(node.right))
            case ast.Call(func=ast.Name(id="list_"), args=[_, *_] as arguments, keywords=[]):
                return self._listed(arguments)
            case ast.Call(func=ast.Name(id=function), args=[argument], keywords=[]) if function[:-1] in _AGGREGATES:
                return self._aggregate(function[:-1], argument)
            case ast.Subscript(value=column, slice=row):
                return self._cell(*self._column(column), row)
            case ast.Name(id="rows_") | ast.Attribute(attr="rows_") if not self._find(node):
                name = _only(self._searched(node))
                return Referent(len(self._whole(name).table.rows), results=frozenset({name}))
            case ast.Name() | ast.Attribute():
                return self._cell(*self._column(node), None)
        raise Unfit("is not a reference. For the size of a change, choose the word for its direction with |sign")

    def _searched(self, node: ast.expr) -> list[str]:
        names = list(self.current)
        if isinstance(node, ast.Attribute):
            names = [name for name in self.results if isinstance(node.value, ast.Name) and node.value.id == f"{name}_"]
        if not names:
            raise Unfit("refers to no result")
        return names

    def _find(self, node: ast.expr) -> tuple[str, int] | None:
        wanted = node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
        found = [
            (name, column)
            for name in self._searched(node)
            for column, each in enumerate(identifiers(self.results[name].table.names))
            if f"{each}_".casefold() == wanted.casefold()
        ]
        return _only(found) if found else None

    def _column(self, node: ast.expr) -> tuple[str, int]:
        if found := self._find(node):
            return found
        raise Unfit("names no column of the result")

    def _whole(self, name: str) -> Evidence:
        if self.results[name].table.truncated:
            raise Unforeseen("needs every row, and the result was cut. Work it out in SQL")
        return self.results[name]

    def _cell(self, name: str, column: int, selector: ast.expr | None) -> Referent:
        evidence = self.results[name]
        row = self._row(name, selector)
        if column in evidence.constants:
            raise Unfit("is a number that the query only repeats")
        return Referent(
            evidence.table.rows[row][column],
            evidence.table.headings[column],
            (Place(name, row, column),),
            frozenset({name}),
            shows_them=True,
            by_position=selector is not None and not isinstance(ast.literal_eval(selector), str),
            is_quotient=column in evidence.quotients,
        )

    def _row(self, name: str, selector: ast.expr | None) -> int:
        table = self.results[name].table
        wanted = ast.literal_eval(selector) if selector else None
        if wanted is None:
            if len(table.rows) != 1 or table.truncated:
                raise Unforeseen(f"needs a result of one row, and this has {len(table.rows)}")
            return 0
        if isinstance(wanted, int) and 0 < abs(wanted) <= len(table.rows):
            return wanted - 1 if wanted > 0 else len(self._whole(name).table.rows) + wanted
        labels = {each.strip().casefold() for each in (str(wanted), self.restore(str(wanted)))}  # Cells may be masked.
        fitting = [place for place, row in enumerate(table.rows) if labels & labels_of(row, table.headings)]
        if len(fitting) != 1:
            raise Unforeseen(f"fits {len(fitting)} rows, and must fit one. Rows count from 1")
        return fitting[0]

    def _range(self, node: ast.expr) -> list[Referent]:
        """A column, or its rows from one position to another, both included."""
        span = node.slice if isinstance(node, ast.Subscript) else None
        name, column = self._column(node.value if isinstance(node, ast.Subscript) else node)
        if span is not None and not isinstance(span, ast.Slice):
            raise Unfit("needs a column, or a range such as [1:3]")
        first = self._row(name, span.lower) if span and span.lower else 0
        last = self._row(name, span.upper) if span and span.upper else len(self._whole(name).table.rows) - 1
        cells = [self._cell(name, column, ast.Constant(row + 1)) for row in range(first, last + 1)]
        return [replace(cell, by_position=span is not None) for cell in cells]

    def _aggregate(self, function: str, node: ast.expr) -> Referent:
        cells = [each for each in self._range(node) if each.cell is not None]
        if not cells:
            raise Unforeseen("has no value")
        places = tuple(each.places[0] for each in cells)
        if function in ("min", "max") and all(_ISO_DAY.match(str(each.cell)) for each in cells):
            chosen = (min if function == "min" else max)(cells, key=lambda each: str(each.cell))
            return replace(chosen, places=places, shows_them=all(each.cell == chosen.cell for each in cells))
        value = _AGGREGATES[function]([_number(each) for each in cells])
        return replace(cells[0], cell=value, places=places, shows_them=all(_number(each) == value for each in cells))

    def _listed(self, arguments: Sequence[ast.expr]) -> Referent:
        """Several columns make one item, as a first and a last name do. A last argument in quotes is the "and"."""
        *columns, last = arguments
        word = last.value if columns and isinstance(last, ast.Constant) and isinstance(last.value, str) else ""
        if not word.isalpha():
            columns, word = list(arguments), ""
        rows = list(zip(*map(self._range, columns), strict=True))
        if not rows:
            raise Unforeseen("has no value")
        shown = rows[:_MAX_LISTED]
        items = [" ".join(show(each.cell, each.heading).strip() for each in row) for row in shown]
        if not any(is_number(each.cell) for each in rows[0]):  # Figures keep step with the names that they belong to.
            items = [item if times == 1 else f"{item} (×{times})" for item, times in Counter(items).items()]
        if len(rows) > len(shown):
            text = ", ".join([*items, "…"])
        else:
            text = f"{', '.join(items[:-1])} {word} {items[-1]}" if word and len(items) > 1 else ", ".join(items)
        places = tuple(each.places[0] for row in shown for each in row)
        first: Referent = rows[0][0]
        return replace(first, cell=text, heading=Heading(name=""), places=places)


def factors_in(reference: str) -> set[Decimal]:
    """The numbers of its own that a reference calculates with, other than 1 and 100."""
    arithmetic = _QUOTED_OR_NAME.sub(" ", re.sub(r"\[[^\]]*\]", " ", reference))
    return {Decimal(number) for number in re.findall(r"\d*\.?\d+", arithmetic)}.difference(_SCALES)


def lacks_a_column(reference: str, names: Sequence[str]) -> bool:
    """Whether it refers to something that a result with these columns does not have, whatever its rows."""
    known = {each.casefold() for each in (*names, *identifiers(names), "rows")}
    return reference.casefold() not in known and any(
        name[0].casefold() not in known
        for name in _QUOTED_OR_NAME.finditer(reference)
        if name[0][0] not in "'\"" and not reference[name.end() :].lstrip().startswith("(")
    )


def labels_of(row: Sequence[Cell], headings: Sequence[Heading]) -> set[str]:
    """The texts by which a row can be named, in lower case. Neighbours join, as a first and a last name do."""
    cells = [
        (str(cell).strip().casefold(), show(cell, heading).casefold())
        for cell, heading in zip(row, headings, strict=True)
    ]
    pairs = (f"{first[0]} {second[0]}" for first, second in pairwise(cells))
    return {*(text for texts in cells for text in texts), *pairs}


def _only(found: Sequence[_Found]) -> _Found:
    if len(found) > 1:
        raise Unfit("fits several results. Put the result's name before it, as in r1.total")
    return found[0]


def _number(referent: Referent) -> Decimal:
    cell = referent.cell
    if not is_number(cell) or not Decimal(str(cell)).is_finite():
        raise Unfit("does arithmetic on what is not a number")
    return Decimal(str(cell))


def _combined(operation: type[ast.operator], left: Referent, right: Referent) -> Referent:
    value = _OPERATORS[operation](_number(left), _number(right))
    first, second = left.heading, right.heading
    if operation in (ast.Add, ast.Sub):
        if {first.format, second.format} == {"percent", "fraction"}:
            raise Unfit("mixes a share out of 100 with one out of 1")
        heading = first if left.results else second
    elif operation is ast.Mult and any(not side.results and side.cell == 100 for side in (left, right)):
        heading = Heading(name="", format="percent")
    elif operation is ast.Mult:
        heading = next((each for each in (first, second) if each.format == "money"), Heading(name=""))
    elif first.format in ("money", "percent") and second.format != first.format:
        heading = first
    else:
        heading = Heading(name="")
    return Referent(
        value,
        heading if heading.format not in ("identifier", "date") else Heading(name=""),
        left.places + right.places,
        left.results | right.results,
        by_position=left.by_position or right.by_position,
        is_quotient=operation is ast.Div or left.is_quotient or right.is_quotient,
    )
