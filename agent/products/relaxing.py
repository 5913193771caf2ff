"""Which filter stands in the way when no row fits."""

from collections.abc import Sequence
from itertools import combinations

from agent.core.table import Heading
from agent.products.filters import Condition, number_sql
from agent.products.product_table import ProductTable
from agent.text.formats import is_number, phrase, show

_MAX_TIPS = 3
_MAX_DROPPED = 3


def what_to_relax(products: ProductTable, conditions: Sequence[Condition]) -> str:
    """The fewest filters to give up. Empty if the filters are not what leaves nothing."""
    if not conditions or count_fitting(products, conditions):
        return ""
    for size in range(1, min(len(conditions), _MAX_DROPPED) + 1):
        tips = []
        for dropped in combinations(conditions, size):
            kept = [each for each in conditions if each not in dropped]
            if count := count_fitting(products, kept):
                named = " and ".join(f"“{each.said}”" for each in dropped)
                closest = _closest(products, dropped[0], kept) if size == 1 else ""
                tips.append(f"Without {named}, {count:,} would fit{closest}.")
            if tips and (size > 1 or len(tips) == _MAX_TIPS):
                break
        if tips:
            return " ".join(tips)
    return "Try fewer of them."


def count_fitting(products: ProductTable, conditions: Sequence[Condition]) -> int:
    [[count]] = products.read(products.compute("COUNT(*)", [each.sql for each in conditions])).rows
    return int(count) if is_number(count) else 0


def _closest(products: ProductTable, limit: Condition, kept: Sequence[Condition]) -> str:
    if limit.field.type != "number" or limit.op in ("=", "!="):
        return ""
    function, word = ("MIN", "lowest") if limit.op.startswith("<") else ("MAX", "highest")
    number, where = number_sql(products, limit.field), [each.sql for each in kept]
    if products.database.dialect == "sqlite":
        where.append(f"TYPEOF({number}) <> 'text'")
    [[value]] = products.read(products.compute(f"{function}({number})", where)).rows
    heading = Heading(name=limit.field.name, format="money" if limit.field.is_named("price") else "plain")
    return f", and their {word} {phrase(heading.name)} is {show(value, heading)}" if is_number(value) else ""
