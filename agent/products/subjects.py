"""Which rows are the thing that a request asks for, whatever its filters: the tents, and not the tent pegs."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from agent.database.schema import Column
from agent.products.fields import Field, Profile
from agent.products.product_table import ProductTable
from agent.products.ranking import as_text
from agent.products.wording import category_heads, name_head
from agent.text.terms import terms

_MAX_ROWS = 500
"""With more, the database's rougher match of the word stands in for a list of keys."""
_MAX_WORDS = 6


@dataclass(frozen=True)
class Subject:
    """Each field is a condition in SQL, and is empty where no row would meet it."""

    exact: str = ""
    """Rows of the kind that also have the request's other words."""
    kind: str = ""
    """Rows that are named or filed as the kind."""
    listed: str = ""
    """Those, and rows that are described as the kind and filed beside them, as pumps are with heels."""
    mentioning: str = ""


@dataclass(frozen=True)
class _Row:
    key: str
    name: str
    filed: tuple[str, ...]
    stems: Set[str]


def subject_of(products: ProductTable, profile: Profile, kind: str, words: Set[str]) -> Subject | None:
    """`kind` is the thing's noun, and `words` the stems that no filter stands for. None if filters say it all."""
    head = name_head(kind)
    whole = terms(f"{products.name} {products.table.id.name}")  # In a table of shoes, every row is a shoe.
    if head and head not in whole and (subject := _of_kind(products, profile.kinds, head, words)):
        return subject
    wanted = sorted(words - set(whole))[:_MAX_WORDS]
    if not wanted:
        return None
    rough = _saying(products, products.text, wanted)
    rows = _read(products, (), rough)
    if rows is None:
        return Subject(mentioning=rough)
    return Subject(mentioning=_keyed(products, [row for row in rows if not row.stems.isdisjoint(wanted)]))


def _of_kind(products: ProductTable, kinds: Sequence[Field], head: str, words: Set[str]) -> Subject | None:
    quote, literal = products.database.quote, products.database.literal
    # "Tents & Hammocks" does not say which of the two a row is.
    filed = {value: field for field in kinds for value in field.values if category_heads(value) == {head}}
    in_category = [f"{quote(field.name)} = {literal(value)}" for value, field in filed.items()]
    by_name = _any([_saying(products, products.text[:1], [head]), *in_category])
    by_text = _any([_saying(products, products.text, [head]), *in_category])
    rows = _read(products, kinds, by_text)
    if rows is None:
        rows = _read(products, kinds, by_name)
    if rows is None:
        return Subject(kind=by_name, listed=by_name, mentioning=by_text)
    kind = [row for row in rows if name_head(row.name) == head or not filed.keys().isdisjoint(row.filed)]
    if not kind:
        return None
    keys, shelves = {row.key for row in kind}, {row.filed for row in kind}
    exact = [row for row in kind if words - {head} <= row.stems]
    others = [row for row in rows if row.key not in keys and {head, *words} <= row.stems]
    akin = [row for row in others if head not in terms(row.name) and (row.filed in shelves or not exact)]
    return Subject(*(_keyed(products, each) for each in (exact, kind, kind + akin, kind + others)))


def _read(products: ProductTable, kinds: Sequence[Field], condition: str) -> list[_Row] | None:
    """None if there are too many."""
    columns = [products.key, *(field.column for field in kinds), *products.text]
    table = products.read(products.select(columns, [condition]), _MAX_ROWS)
    if table.truncated:
        return None
    rows = []
    for key, *cells in table.rows:
        filed, texts = cells[: len(kinds)], cells[len(kinds) :]
        rows.append(_Row(str(key), as_text(texts[:1]), tuple(map(str, filed)), set(terms(as_text(cells)))))
    return rows


def _saying(products: ProductTable, columns: Sequence[Column], stems: Sequence[str]) -> str:
    """Rows with a word that starts as one of the stems does. The stem of "accessory" ends in i."""
    database = products.database
    texts = [
        f"LOWER({database.quote(each.name)})" for each in columns if each.kind == "text" or database.dialect == "sqlite"
    ]
    starts = [stem.removesuffix("i") for stem in stems]
    patterns = [database.literal(f"{before}{start}%") for start in starts for before in ("", "% ", "%-", "%>")]
    return _any([f"{text} LIKE {pattern}" for text in texts for pattern in patterns])


def _any(conditions: Sequence[str]) -> str:
    return f"({' OR '.join(conditions) or '1 = 0'})"


def _keyed(products: ProductTable, rows: Sequence[_Row]) -> str:
    return products.among([row.key for row in rows]) if rows else ""
