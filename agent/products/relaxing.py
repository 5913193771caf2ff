"""Which filter stands in the way when no row fits."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from agent.core.table import Heading
from agent.products.filters import Condition, number_sql
from agent.products.product_table import ProductTable
from agent.products.subjects import Subject
from agent.text.formats import is_number, phrase, show

_MAX_TIPS = 3
_MAX_DROPPED = 3


def what_to_relax(
    products: ProductTable, conditions: Sequence[Condition], subject: Subject | None, currency: str
) -> str:
    """The fewest filters to give up, counting only rows of the subject. Empty if the filters keep none of them out."""
    scopes = {"": ""} if subject is None else _scopes(subject)
    if not conditions or count_fitting(products, conditions, next(iter(scopes), "")):
        return ""
    for size in range(1, min(len(conditions), _MAX_DROPPED) + 1):
        for within, which in scopes.items():
            found = _tips(products, conditions, size, within, which, currency)
            if tips := list(islice(found, _MAX_TIPS if size == 1 else 1)):
                return " ".join(tips)
    return "Try fewer of them." if scopes else "Try other words, or fewer filters."


def count_fitting(products: ProductTable, conditions: Sequence[Condition], within: str = "") -> int:
    [[count]] = products.read(products.compute("COUNT(*)", _where(conditions, within))).rows
    return int(count) if is_number(count) else 0


def _where(conditions: Sequence[Condition], within: str) -> list[str]:
    return [each.sql for each in conditions] + [within] * bool(within)


def _scopes(subject: Subject) -> dict[str, str]:
    """The rows to count, the closest first, each with the words that say which they are."""
    scopes = dict.fromkeys(filter(None, (subject.exact, subject.kind)), "")
    if subject.mentioning:
        scopes.setdefault(subject.mentioning, " with such words")
    return scopes


def _tips(
    products: ProductTable, conditions: Sequence[Condition], size: int, within: str, which: str, currency: str
) -> Iterator[str]:
    for dropped in combinations(conditions, size):
        kept = [each for each in conditions if each not in dropped]
        if count := count_fitting(products, kept, within):
            named = " and ".join(f"“{each.said}”" for each in dropped)
            closest = _closest(products, dropped[0], _where(kept, within), currency) if size == 1 else ""
            yield f"Without {named}, {count:,}{which} would fit{closest}."


def _closest(products: ProductTable, limit: Condition, where: list[str], currency: str) -> str:
    if limit.field.type != "number" or limit.op in ("=", "!="):
        return ""
    function, word = ("MIN", "lowest") if limit.op.startswith("<") else ("MAX", "highest")
    number = number_sql(products, limit.field)
    if products.database.dialect == "sqlite":
        where.append(f"TYPEOF({number}) <> 'text'")
    [[value]] = products.read(products.compute(f"{function}({number})", where)).rows
    heading = Heading(name=limit.field.name, format="money" if limit.field.is_money else "plain", currency=currency)
    return f", and their {word} {phrase(heading.name)} is {show(value, heading)}" if is_number(value) else ""
