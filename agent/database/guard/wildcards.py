"""BigQuery's wildcard tables: `events_*` reads every table of a dataset whose name starts so."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import replace

from sqlglot import exp

from agent.core.errors import Restricted
from agent.database.catalog import Catalog
from agent.database.guard.scope import Field, UnknownTable, Wildcard
from agent.database.guard.shapes import of_column
from agent.database.schema import ColumnId, Table, Target
from agent.sql.nodes import conjuncts

SUFFIX = "_TABLE_SUFFIX"
_ENOUGH_ALIKE = 4
_TESTS: dict[type[exp.Expr], Callable[[str, str], bool]] = {
    exp.EQ: operator.eq, exp.GT: operator.gt, exp.GTE: operator.ge, exp.LT: operator.lt, exp.LTE: operator.le,
}  # fmt: skip


def wildcard_of(node: exp.Table, catalog: Catalog, hidden: Mapping[Target, str], home: str) -> Wildcard:
    prefix, schema = node.name.removesuffix("*"), node.db or home
    alike = [table for table in catalog.tables.values() if table.id.name.startswith(prefix) and not table.is_view]
    found = (table for table in alike if table in catalog.find(schema, table.id.name, catalog=node.catalog))
    first = min(found, key=lambda table: (table.id.schema != "", table.id), default=None)
    if first is None:
        raise UnknownTable(f"There is no table {'.'.join(part.name for part in node.parts)}. Mind the case of letters.")
    every = sorted((table for table in alike if table.id.schema == first.id.schema), key=lambda table: table.id)
    shown = [table for table in every if table.id not in hidden]
    if not shown:
        raise Restricted(hidden[every[-1].id])
    passes = _suffix_test(node)
    read = [table for table in every if passes(table.id.name.removeprefix(prefix))]
    shards = tuple(table for table in read if table.id not in hidden)
    if read and not shards:
        raise Restricted(hidden[read[-1].id])
    sql = catalog.spelling.quote(".".join(catalog.parts(first.id._replace(name=node.name))))
    return Wildcard(sql, prefix, shown[-1], shards or (shown[-1],), len(shards) < len(read), len(shown) < len(every))


def columns_of(wildcard: Wildcard, hidden: Mapping[Target, str], dialect: str) -> tuple[list[Field], list[Field]]:
    """Those of the last table, which `*` gives, and those that only other tables have.

    One that is hidden in any table that is read is hidden in all. None is a stored column, since no one table holds
    its values.
    """
    stored: dict[str, set[ColumnId]] = defaultdict(set)
    fields: dict[str, Field] = {}
    for table in (wildcard.last, *wildcard.shards):
        for column in table.columns:
            stored[key := column.name.casefold()].add(ColumnId(table.id, column.name))
            if key not in fields:
                fields[key] = Field(column.name, shape=of_column(column, dialect))
    shown = [
        replace(fields[key], shows=frozenset(columns), needs=frozenset(columns))
        for key, columns in stored.items()
        if not any(column in hidden for column in columns)
    ]
    own = {column.name for column in wildcard.last.columns}
    return [one for one in shown if one.name in own], [one for one in shown if one.name not in own]


def pinned(wildcard: Wildcard, shards: Iterable[Table], literal: Callable[[str], str]) -> str:
    """The condition that keeps out every other table, one that was made since the schema was read too."""
    return f"{SUFFIX} IN ({', '.join(literal(one.id.name.removeprefix(wildcard.prefix)) for one in shards)})"


def thinned(
    lineage: frozenset[ColumnId], wildcards: Iterable[Wildcard], rules: Sequence[Set[Target]]
) -> frozenset[ColumnId]:
    """Of a column of many shards that no rule tells apart, only a few, since each costs a sample for personal data."""
    prefixes = {table.id: wildcard.prefix for wildcard in wildcards for table in wildcard.shards}
    alike: dict[object, list[ColumnId]] = defaultdict(list)
    for column in sorted((one for one in lineage if one.table in prefixes), reverse=True):
        named = tuple((column in rule, column.table in rule) for rule in rules)
        alike[column.table.schema, re.sub(r"\d", "", column.table.name), column.name, named].append(column)
    kept = (one for group in alike.values() for one in (*group[:: -(-len(group) // _ENOUGH_ALIKE)], group[-1]))
    return frozenset((*(one for one in lineage if one.table not in prefixes), *kept))


def _suffix_test(node: exp.Table) -> Callable[[str], bool]:
    """What the WHERE of a SELECT from this table alone demands of a suffix, as far as it compares it with text."""
    select = node.parent_select
    others = (join.this for join in (select.args.get("joins") or () if select else ()))
    is_alone = isinstance(node.parent, exp.From) and all(isinstance(one, exp.Unnest) for one in others)
    tests = [
        test
        for test in conjuncts(select.args.get("where") if select and is_alone and not node.args.get("pivots") else None)
        if isinstance(test.this, exp.Column) and test.this.name.upper() == SUFFIX and not test.this.db
        if test.this.table.casefold() in ("", node.alias.casefold()) and not test.args.get("negate")
    ]
    return lambda suffix: all(_holds(test, suffix) for test in tests)


def _holds(test: exp.Expr, suffix: str) -> bool:
    """True where that cannot be told."""
    bounds = [one for one in test.iter_expressions() if one is not test.this]
    if not bounds or not all(one.is_string and one.name.replace("_", "").isalnum() for one in bounds):
        return True
    if isinstance(test, exp.Between):
        return test.text("low") <= suffix <= test.text("high")
    if isinstance(test, exp.In):
        return suffix in {one.name for one in bounds}
    return _TESTS[type(test)](suffix, bounds[0].name) if type(test) in _TESTS else True
