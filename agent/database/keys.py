"""Keys that a schema has in fact but does not declare, as in most warehouses: from settings, from dbt, or by name."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from agent.database.catalog import Catalog
from agent.database.dbt.project import Project
from agent.database.dbt.references import named_by
from agent.database.schema import Column, ForeignKey, Kind, Table, TableId
from agent.database.stated import Stated
from agent.text.inflection import singular
from agent.text.words import words

_KEY_WORDS = ("id", "key", "code", "uuid", "no", "number", "sk")
_LAYERS = ("dim", "fact", "fct", "stg", "tbl", "t", "d", "raw")
_OWN_TABLE = (("manager", "id"), ("parent", "id"), ("supervisor", "id"), ("reports", "to"))
_NUMBERS = {"integer", "decimal"}

Name = tuple[str, ...]


def with_keys(tables: Sequence[Table], catalog: Catalog, stated: Stated, project: Project) -> list[Table]:
    unique = _unique_keys(catalog, project)
    keyed = {
        table.id: replace(table, primary_key=own[0], unique=own[1]) for table in tables if (own := unique.get(table.id))
    }
    known = catalog.tables | keyed
    joins: dict[TableId, list[ForeignKey]] = defaultdict(list)
    for table, key in stated.joins():
        joins[table].append(key)
    settled = {(table, key.columns) for table, keys in joins.items() for key in keys}
    for table, key in _joins_of_dbt(catalog, project):
        if (
            (table, key.columns) not in settled
            and known[key.target].readable
            and _is_to_one(known[table], key, known[key.target])
        ):
            joins[table].append(key)
    tables = with_inferred_keys([_joined(table, joins[table.id]) if table.id in joins else table for table in tables])
    if not keyed:
        return tables
    # Last, since a key's column can also point to another table. What the keys tell is then inferred in its turn.
    return with_inferred_keys(
        [replace(keyed[table.id], foreign_keys=table.foreign_keys) if table.id in keyed else table for table in tables]
    )


def with_learned_keys(tables: Sequence[Table], keys: Iterable[tuple[TableId, ForeignKey]]) -> list[Table]:
    """A key is left out if its columns are gone, or point to a table already."""
    by_id = {table.id: table for table in tables}
    for owner, key in keys:
        table, target = by_id.get(owner), by_id.get(key.target)
        if table and target and _columns(table, key.columns) and _columns(target, key.target_columns):
            is_new = all(set(other.columns) != set(key.columns) for other in table.foreign_keys)
            by_id[owner] = _joined(table, [key] * is_new)
    return list(by_id.values())


def row_key(table: Table) -> str | None:
    """The one column that tells its rows apart. Warehouses seldom declare it, so there it is told by its name."""
    if table.primary_key or table.is_view:
        return table.primary_key[0] if len(table.primary_key) == 1 and table.column(table.primary_key[0]) else None
    return next((column.name for _, column in _key_names(table)), None)


def leading_key(table: Table) -> str | None:
    """Its first column, if that is named like a key and points nowhere: the `gst_id` of `guests`."""
    first = table.columns[0].name
    is_foreign = any(first in key.columns for key in table.foreign_keys)
    return first if is_named_like_a_key(first) and not (is_foreign or table.primary_key or table.is_view) else None


def is_named_like_a_key(column: str) -> bool:
    return "".join(words(column)[-1:]) in _KEY_WORDS


def _joined(table: Table, keys: Iterable[ForeignKey]) -> Table:
    return replace(table, foreign_keys=tuple(dict.fromkeys((*table.foreign_keys, *keys))))


def _columns(table: Table, names: Name) -> Name:
    """As the table spells them. Empty if one is not there, or is an expression."""
    found = [column.name for name in names if (column := table.column(name))]
    return tuple(found) if len(found) == len(names) else ()


def _unique_keys(catalog: Catalog, project: Project) -> dict[TableId, tuple[Name, tuple[Name, ...]]]:
    """The primary key and the other keys of each table of which dbt states some."""
    said: dict[TableId, dict[str, list[Name]]] = defaultdict(lambda: defaultdict(list))
    for one in project.manifest.constraints:
        if (at := project.table(one.node)) and (columns := _columns(catalog.tables[at], one.columns)):
            said[at][one.kind].append(columns)
    found = {}
    for at, kinds in said.items():
        table, filled = catalog.tables[at], {name for columns in kinds["not_null"] for name in columns}
        own = [(column.name,) for _, column in _key_names(table)]
        whole = sorted(
            (key for key in kinds["unique"] if filled >= set(key)), key=lambda key: (key not in own, len(key))
        )
        primary = table.primary_key or next(iter(kinds["primary_key"] or whole), ())
        others = dict.fromkeys((*table.unique, *kinds["primary_key"], *kinds["unique"]))
        found[at] = primary, tuple(key for key in others if key != primary)
    return found


def _joins_of_dbt(catalog: Catalog, project: Project) -> Iterator[tuple[TableId, ForeignKey]]:
    for one in project.manifest.constraints:
        if one.kind != "foreign_key" or not (source := project.table(one.node)):
            continue
        if one.target in project.nodes:
            targets = [catalog.tables[at] for at in [project.table(one.target)] if at]
        else:
            targets = catalog.find(*named_by(one.target), readable=True)
        if len(targets) == 1:
            columns = _columns(catalog.tables[source], one.columns)
            fields = _columns(targets[0], one.target_columns)
            if columns and len(columns) == len(fields) and (source, columns) != (targets[0].id, fields):
                yield source, ForeignKey(columns, targets[0].id, fields)


def _is_to_one(source: Table, key: ForeignKey, target: Table) -> bool:
    """A `relationships` test also passes from a customer to its orders, and such a join would repeat rows."""
    if keys := [set(one) for one in (target.primary_key, *target.unique) if one]:
        return any(one <= set(key.target_columns) for one in keys)
    points_back = {name for name, column in _key_names(source) if (column.name,) == key.columns}
    return _noun(source) == _noun(target) or tuple(words(key.target_columns[0])) not in points_back


def with_inferred_keys(tables: Sequence[Table]) -> list[Table]:
    """`orders.customer_id` and `orders.billing_customer_id` point to `customers`, if their types agree with its key."""
    targets: dict[Name, list[tuple[Table, Column]]] = defaultdict(list)
    for table in tables:
        for name, key in _key_names(table) if table.readable else ():
            targets[name].append((table, key))

    @cache  # Hundreds of tables can have a key of one name.
    def target_of(name: Name, kind: Kind, schema: str) -> tuple[Table, Column] | None:
        found = next((targets[name[at:]] for at in range(len(name) - 1) if name[at:] in targets), [])
        return _only(found, kind, schema)

    return [_joined(table, keys) if (keys := list(_inferred(table, target_of))) else table for table in tables]


def _noun(table: Table) -> Name:
    """What one row is: ("order", "line") for fct_order_lines."""
    name = words(table.id.name) or [table.id.name]
    return (*name[name[0] in _LAYERS : -1], singular(name[-1]))


def _key_names(table: Table) -> Iterator[tuple[Name, Column]]:
    """What another table would call this one's key."""
    noun = _noun(table)
    for column in table.columns:
        if table.primary_key and table.primary_key != (column.name,):
            continue
        own = tuple(words(column.name))
        if len(own) == 1 and own[0] in (_KEY_WORDS if table.primary_key else ("id",)):
            yield (*noun, own[0]), column
        elif own and own[-1] in _KEY_WORDS and (own[:-1] == noun or table.primary_key):
            yield own, column


def _inferred(
    table: Table, target_of: Callable[[Name, Kind, str], tuple[Table, Column] | None]
) -> Iterator[ForeignKey]:
    taken = {name for key in table.foreign_keys for name in key.columns}
    own_keys = [(table, column) for _, column in _key_names(table)]
    taken |= {column.name for _, column in own_keys}
    noun = _noun(table)
    for column in table.columns:
        name = tuple(words(column.name))
        if column.name in taken or name[:-1] == noun:
            continue
        found = target_of(name, column.kind, table.id.schema)
        if not found and name in _OWN_TABLE:
            found = _only(own_keys, column.kind, table.id.schema)
        if found:
            yield ForeignKey((column.name,), found[0].id, (found[1].name,), declared=False)


def _only(keys: Sequence[tuple[Table, Column]], kind: Kind, schema: str) -> tuple[Table, Column] | None:
    """The key that a column of this kind and schema means, if one stands out."""
    found = [pair for pair in keys if pair[1].kind == kind or {pair[1].kind, kind} <= _NUMBERS]
    found = [pair for pair in found if pair[0].id.schema == schema] or found
    found = [pair for pair in found if not pair[0].deprecated] or found
    found = [pair for pair in found if not pair[0].is_view] or found
    return found[0] if len(found) == 1 else None
