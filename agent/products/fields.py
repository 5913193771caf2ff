"""What a catalogue can be filtered by, learnt from the rows that the asker sees."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import Literal, TypeAlias

from agent.core.table import Cell
from agent.database.schema import Column, ColumnId
from agent.pii.personal import PersonalColumns
from agent.products.product_table import ProductTable
from agent.text.descriptions import condensed
from agent.text.formats import is_number, plain
from agent.text.terms import terms
from agent.text.words import words

FieldType: TypeAlias = Literal["number", "text", "list", "boolean", "date"]

NUMBER = re.compile(r"-?(?:\d{1,18}(?:\.\d{1,12})?|\.\d{1,12})", re.ASCII)
_SAMPLE_ROWS = 5_000
_WORDED_ROWS = 1_000
_LISTED_VALUES = 30
_MAX_VALUE_LENGTH = 60
_LIKE_A_PRICE = ("msrp", "rrp", "cost", "fee", "rent")
_TYPES: dict[str, FieldType] = {
    "integer": "number", "decimal": "number", "float": "number", "boolean": "boolean", "date": "date",
    "timestamp": "date", "text": "text", "other": "text",
}  # fmt: skip


@dataclass(frozen=True)
class Field:
    column: Column
    type: FieldType
    values: tuple[str, ...] = ()
    """Of text and lists, the commonest first."""
    span: tuple[Decimal, Decimal] | None = None
    separator: str = ""
    """What parts the items of a list, as in "S; M; L"."""

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def is_category(self) -> bool:
        return 0 < len(self.values) <= 2 * _LISTED_VALUES and max(map(len, self.values)) <= _MAX_VALUE_LENGTH

    @property
    def is_money(self) -> bool:
        return self.is_named("price", *_LIKE_A_PRICE)

    def is_named(self, *names: str) -> bool:
        return not set(names).isdisjoint(words(self.name))

    def described(self) -> str:
        about = f", {condensed(self.column.comment, 80)}" if self.column.comment else ""
        if self.span:
            return f"{self.name} (number, {self.span[0]:f} to {self.span[1]:f}{about})"
        more = " | …" if len(self.values) > _LISTED_VALUES else ""
        listed = f": {' | '.join(self.values[:_LISTED_VALUES])}{more}" if self.is_category else ""
        return f"{self.name} ({self.type}{about}{listed})"


@dataclass(frozen=True)
class Profile:
    fields: tuple[Field, ...]
    names: frozenset[str]
    """The stems in products' names and categories."""
    vocabulary: frozenset[str]
    """Those, and the stems in all that is searched."""
    filed: Mapping[tuple[str, str], Set[str]]
    """For two stems that stand together in a name, the categories of those products."""

    @property
    def price(self) -> Field | None:
        return self._number("price") or self._number(*_LIKE_A_PRICE)

    @property
    def stock(self) -> Field | None:
        named = (field for field in self.fields if field.is_named("stock", "inventory", "available", "quantity"))
        return next((field for field in named if field.type in ("number", "boolean")), None)

    @property
    def kinds(self) -> list[Field]:
        """Those that say what kind of thing a row is."""
        named = (field for field in self.fields if field.is_named("category", "subcategory", "type", "kind", "style"))
        return [field for field in named if field.type == "text" and field.is_category]

    def _number(self, *names: str) -> Field | None:
        named = [field for field in self.fields if field.type == "number" and field.is_named(*names)]
        return min(named, key=lambda field: len(field.name), default=None)


def profile_of(products: ProductTable, personal: PersonalColumns, *, from_rows: bool = True) -> Profile:
    """Personal columns are left out, because a model is shown the fields' values."""
    candidates = {
        ColumnId(products.table.id, column.name): column
        for column in products.table.columns
        if column.kind in _TYPES and column not in (products.key, *products.searched)
    }
    if not from_rows:
        known = (column for name, column in candidates.items() if not personal.kind(name))
        return Profile(tuple(_field(column, ()) for column in known), frozenset(), frozenset(), {})
    columns = [candidates[name] for name, kind in personal.current_kinds(candidates).items() if not kind]
    rows = products.read(products.select([*columns, products.text[0]]), _SAMPLE_ROWS).rows
    fields = tuple(_field(column, [row[at] for row in rows]) for at, column in enumerate(columns))
    texts = products.read(products.select(products.text), _WORDED_ROWS).rows
    categories = (value for field in fields if field.is_category for value in field.values)
    names = _stems([*(row[0] for row in texts), *categories])
    kinds = [at for at, field in enumerate(fields) if field.type == "text" and field.is_category]
    filed: dict[tuple[str, str], set[str]] = defaultdict(set)
    for row in rows[:_WORDED_ROWS]:
        for pair in pairwise(terms(str(row[-1] or "")[:200])):
            filed[pair].update(str(row[at]) for at in kinds)
    return Profile(fields, names, names | _stems([cell for row in texts for cell in row[1:]]), dict(filed))


def _stems(cells: Sequence[Cell]) -> frozenset[str]:
    distinct = {word for cell in cells if cell for word in str(cell)[:2_000].lower().split()}
    return frozenset(terms(" ".join(distinct)))


def _field(column: Column, cells: Sequence[Cell]) -> Field:
    kind = _TYPES[column.kind]
    if kind == "number":
        return Field(column, kind, span=_span([Decimal(str(plain(cell))) for cell in cells if is_number(cell)]))
    if kind != "text":
        return Field(column, kind)
    texts = [str(cell) for cell in cells if cell is not None and str(cell).strip()]
    # A table that was loaded from CSV holds its numbers as text.
    if texts and all(NUMBER.fullmatch(text) and not re.match(r"0\d", text) for text in texts):
        return Field(column, "number", span=_span(list(map(Decimal, texts))))
    separator = next((mark for mark in ";|," if _lists(texts, mark)), "")
    items = [item.strip() for text in texts for item in text.split(separator)] if separator else texts
    values = tuple(value for value, _ in Counter(filter(None, items)).most_common())
    return Field(column, "list" if separator else "text", values, separator=separator)


def _lists(texts: Sequence[str], mark: str) -> bool:
    """A comma also stands in "Acme, Inc.", so it makes a list only where most cells have one."""
    marked = [text for text in texts if mark in text]
    short = all(len(item) <= _MAX_VALUE_LENGTH for text in marked for item in text.split(mark))
    return short and len(marked) > (len(texts) / 2 if mark == "," else 0)


def _span(numbers: Sequence[Decimal]) -> tuple[Decimal, Decimal] | None:
    finite = [number.normalize() for number in numbers if number.is_finite()]
    return (min(finite), max(finite)) if finite else None
