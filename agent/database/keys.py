"""Foreign keys that a schema has in fact but does not declare, as in most warehouses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agent.database.schema import Column, ForeignKey, Table
from agent.text.inflection import singular
from agent.text.words import words

_KEY_WORDS = ("id", "key", "code", "uuid", "no", "number", "sk")
_LAYERS = ("dim", "fact", "fct", "stg", "tbl", "t", "d", "raw")
_OWN_TABLE = (("manager", "id"), ("parent", "id"), ("supervisor", "id"), ("reports", "to"))
_NUMBERS = {"integer", "decimal"}

Name = tuple[str, ...]


def with_inferred_keys(tables: Sequence[Table]) -> list[Table]:
    """`orders.customer_id` and `orders.billing_customer_id` point to `customers`, if their types agree with its key."""
    targets: dict[Name, list[tuple[Table, Column]]] = defaultdict(list)
    for table in tables:
        for name, key in _key_names(table) if table.readable else ():
            targets[name].append((table, key))
    return [replace(table, foreign_keys=(*table.foreign_keys, *_inferred(table, targets))) for table in tables]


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


def _inferred(table: Table, targets: dict[Name, list[tuple[Table, Column]]]) -> Iterator[ForeignKey]:
    taken = {name for key in table.foreign_keys for name in key.columns}
    own_keys = {column.name for _, column in _key_names(table)}
    noun = _noun(table)
    for column in table.columns:
        name = tuple(words(column.name))
        if column.name in taken or column.name in own_keys or name[:-1] == noun:
            continue
        found = next((targets[name[at:]] for at in range(len(name) - 1) if name[at:] in targets), [])
        if not found and name in _OWN_TABLE:
            found = [(table, key) for _, key in _key_names(table)]
        found = [pair for pair in found if pair[1].kind == column.kind or {pair[1].kind, column.kind} <= _NUMBERS]
        found = [pair for pair in found if pair[0].id.schema == table.id.schema] or found
        found = [pair for pair in found if not pair[0].is_view] or found
        if len(found) == 1:
            [(target, key)] = found
            yield ForeignKey((column.name,), target.id, (key.name,), declared=False)
