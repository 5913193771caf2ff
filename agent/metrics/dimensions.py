"""What a figure can be sliced by: the columns of its tables, and of those that their rows point to."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from sqlglot import exp

from agent.core.errors import BadQuery
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.paths import to_one
from agent.database.schema import ColumnId, ForeignKey, Kind, Schema
from agent.database.spelling import nearest
from agent.sql.nodes import conjuncts, own_nodes
from agent.sql.scopes import Relation, SelectScope

KEY_WORD = re.compile(r"(?i)[_ ](?:id|key|code|uuid|no|number|sk|identifier)$|(?-i:(?<=[a-z])I[dD]$)")
_NOT_GROUPED = ("json", "binary")
_MAX_LISTED = 40
_Pairs: TypeAlias = set[frozenset[tuple[str, str]]]


@dataclass(frozen=True)
class Hop:
    """One many-to-one join that a dimension needs."""

    origin: str
    """The alias that it starts from."""
    key: ForeignKey
    alias: str


@dataclass(frozen=True)
class Dimension:
    name: str
    """The shortest that means it: `region`, `partners.region`, or `seller.region` where two roads reach one table."""
    alias: str
    """Of its table in the query."""
    column: str
    kind: Kind
    source: ColumnId | None
    """None for what a subquery works out."""
    hops: tuple[Hop, ...] = ()
    """Empty for a column of the figure's own tables."""
    is_key: bool = False
    spellings: tuple[str, ...] = ()
    """All the names that can mean it, the shortest first."""

    @property
    def is_time(self) -> bool:
        return self.kind in ("date", "timestamp")

    @property
    def is_number(self) -> bool:
        return self.kind in ("integer", "decimal", "float")


def identifier(database: Database, name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=database.quote(name) != name)


def plain(name: str) -> str:
    """What the ways to write one dimension have in common."""
    return re.sub(r'["`]', "", name.strip().casefold()).replace("__", ".")


def dimensions_of(query: CheckedQuery, scope: SelectScope, schema: Schema) -> tuple[Dimension, ...]:
    """The nearest first."""
    equal = _equalities(scope)
    taken = {relation.name.casefold() for relation in scope.relations}
    found: list[Dimension] = []
    origins = {relation: _origins(query, relation, schema) for relation in scope.relations}
    roads: dict[Relation, list[str]] = defaultdict(list)
    joins = scope.select.args.get("joins") or ()
    keeps_first = not any(join.side in ("FULL", "RIGHT") for join in joins)
    followed: list[tuple[Relation, ForeignKey]] = []
    for relation in scope.relations:
        for key in _keys(origins[relation], schema):
            if joined := next((one for one in scope.relations if _is_joined(relation, key, one, query, equal)), None):
                roads[joined].append(_step(key))
            elif not (keeps_first and any(_is_same(relation, key, *other, equal) for other in followed)):
                followed.append((relation, key))
                found += _beyond(relation.name, key, schema, taken)
    for relation in scope.relations:
        table = query.table(relation.node)
        owners = (*((table.name, table.label) if table else ()), *roads[relation], relation.name)
        found += (_dimension(relation.name, *column, (), owners, schema) for column in origins[relation].items())
    found = [one for one in found if one.column and one.kind not in _NOT_GROUPED]
    # Of two columns that a join makes equal, one will do.
    seen: set[tuple[str, str]] = set()
    kept = []
    for one in sorted(found, key=lambda one: len(one.hops)):
        own = (one.alias.casefold(), one.column.casefold())
        is_twin = any(frozenset((own, other)) in equal for other in seen if other[1] == own[1])
        kept.append(replace(one, spellings=one.spellings[1:]) if is_twin else one)
        seen |= set() if one.hops else {own}
    meanings = _meanings(kept)
    names = (next((s for s in one.spellings if meanings[plain(s)] == [one]), "") for one in kept)
    return tuple(replace(one, name=name) for one, name in zip(kept, names, strict=True) if name)


def named(dimensions: Sequence[Dimension], name: str, figure: str) -> Dimension:
    """Raises BadQuery, with what could be written instead."""
    found = _meanings(dimensions).get(plain(name), [])
    if len(found) > 1:
        raise BadQuery(f"For {figure}, {name} could be {' or '.join(one.name for one in found)}. Say which.")
    if not found:
        owned = (one for one in dimensions if any(plain(s) == plain(f"{name}.{one.column}") for s in one.spellings))
        if columns := [one.name for one in owned][:_MAX_LISTED]:
            raise BadQuery(f"For {figure}, {name} is a table. Name one of its columns: {', '.join(columns)}.")
        raise unknown(name, [one.name for one in dimensions], figure)
    return found[0]


def clear_names(dimensions: Sequence[Dimension]) -> Iterator[str]:
    """With its table wherever another table has such a column: `name` alone would not tell whose it is."""
    meanings, columns = _meanings(dimensions), Counter(one.column.casefold() for one in dimensions)
    for one in dimensions:
        longer = (each for each in one.spellings if "." in each and meanings[plain(each)] == [one])
        yield next(longer, one.name) if columns[one.column.casefold()] > 1 and "." not in one.name else one.name


def unknown(name: str, known: Sequence[str], figure: str) -> BadQuery:
    listed = f" It has {', '.join(known[:_MAX_LISTED])}{' and more' * (len(known) > _MAX_LISTED)}."
    return BadQuery(f"There is no dimension {name} for {figure}.{nearest(name, known) or (listed if known else '')}")


def _meanings(dimensions: Sequence[Dimension]) -> dict[str, list[Dimension]]:
    """By spelling, the nearest dimensions that go by it."""
    meanings: dict[str, list[Dimension]] = defaultdict(list)
    for one in dimensions:
        for spelling in dict.fromkeys(map(plain, one.spellings)):
            if not meanings[spelling] or len(meanings[spelling][0].hops) == len(one.hops):
                meanings[spelling].append(one)
    return meanings


def _dimension(
    alias: str, name: str, origin: ColumnId | None, hops: tuple[Hop, ...], owners: Sequence[str], schema: Schema
) -> Dimension:
    table = schema.by_id.get(origin.table) if origin else None
    column = table.column(origin.name) if table and origin else None
    keys = (*table.primary_key, *(each for key in table.foreign_keys for each in key.columns)) if table else ()
    kind: Kind = "other" if column is None else "json" if column.is_array else column.kind
    spellings = (name, *(f"{owner}.{name}" for owner in dict.fromkeys(owners) if owner))
    return Dimension("", alias, name, kind, origin, hops, bool(column and column.name in keys), spellings)


def _origins(query: CheckedQuery, relation: Relation, schema: Schema) -> dict[str, ColumnId | None]:
    """Its columns that the asker sees, each with the stored one that it is."""
    if (table := query.table(relation.node)) and table in schema.by_id:
        return {column.name: ColumnId(table, column.name) for column in schema.by_id[table].columns}
    origins: dict[str, ColumnId | None] = dict.fromkeys(relation.columns)
    inner = relation.query.unnest() if relation.query else None
    for name, selected in zip(relation.columns, inner.selects if isinstance(inner, exp.Select) else (), strict=False):
        column = selected.unalias()
        origins[name] = query.source(column) if isinstance(column, exp.Column) else None
    return origins


def _keys(origins: dict[str, ColumnId | None], schema: Schema) -> Iterator[ForeignKey]:
    """The keys that lead on from these columns, under the names that they have here."""
    here = {origin: name for name, origin in origins.items() if origin and origin.table in schema.by_id}
    for table in (schema.by_id[each] for each in dict.fromkeys(origin.table for origin in here)):
        keys = list(table.foreign_keys)
        if table.primary_key and any(ColumnId(table.id, column.name) not in here for column in table.columns):
            keys.append(ForeignKey(table.primary_key, table.id, table.primary_key))  # Back to what a subquery left out.
        for key in keys:
            names = tuple(here.get(ColumnId(table.id, column), "") for column in key.columns)
            if all(names) and key.target in schema.by_id:
                yield replace(key, columns=names)


def _step(key: ForeignKey) -> str:
    """`seller` for `seller_id`."""
    return KEY_WORD.sub("", "_".join(key.columns))


def _beyond(origin: str, first: ForeignKey, schema: Schema, taken: set[str]) -> Iterator[Dimension]:
    roads: dict[tuple[ForeignKey, ...], tuple[Hop, ...]] = {(): ()}
    for path in to_one(schema, first.target, joins=2):
        *before, key = keys = (first, *path.keys)
        table = schema.by_id[key.target]
        if (earlier := roads.get(tuple(before))) is None or not all(map(table.column, key.target_columns)):
            continue
        if before and not all(map(schema.by_id[before[-1].target].column, key.columns)):
            continue
        steps = [_step(each) for each in keys]
        alias = stem = re.sub(r"[^a-z0-9]+", "_", "_".join(steps).lower()).strip("_")[-28:] or "joined"
        while alias in taken:
            alias = f"{stem}_{len(taken)}" if alias == stem else f"{alias}_"
        taken.add(alias)
        roads[keys] = hops = (*earlier, Hop(earlier[-1].alias if earlier else origin, key, alias))
        road = ".".join(steps)
        owners = (table.id.name, table.id.label, steps[-1], road, f"{origin}.{road}")
        for column in table.columns:
            if column.name not in key.target_columns:
                yield _dimension(alias, column.name, ColumnId(table.id, column.name), hops, owners, schema)


def _equalities(scope: SelectScope) -> _Pairs:
    """The pairs of columns that its joins compare, in lower case."""
    clauses = (scope.select.args.get("where"), *(join.args.get("on") for join in scope.select.args.get("joins") or ()))
    pairs = [
        [(side.table, side.name) for side in own_nodes(condition) if isinstance(side, exp.Column)]
        for clause in clauses
        for condition in conjuncts(clause)
        if isinstance(condition, exp.EQ)
    ]
    pairs += [[(one.left.name, one.name), (one.right.name, one.name)] for one in scope.shared]
    return {frozenset((alias.casefold(), name.casefold()) for alias, name in pair) for pair in pairs}


def _is_joined(relation: Relation, key: ForeignKey, other: Relation, query: CheckedQuery, equal: _Pairs) -> bool:
    """Whether the figure itself follows this key."""
    return query.table(other.node) == key.target and _are_equal(relation, key.columns, other, key.target_columns, equal)


def _is_same(relation: Relation, key: ForeignKey, other: Relation, theirs: ForeignKey, equal: _Pairs) -> bool:
    """Whether a join makes two keys point to one row."""
    return key.target == theirs.target and _are_equal(relation, key.columns, other, theirs.columns, equal)


def _are_equal(left: Relation, ours: Sequence[str], right: Relation, theirs: Sequence[str], equal: _Pairs) -> bool:
    return all(
        frozenset(((left.name.casefold(), one.casefold()), (right.name.casefold(), other.casefold()))) in equal
        for one, other in zip(ours, theirs, strict=False)
    )
