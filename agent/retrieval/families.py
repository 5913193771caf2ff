"""Shards and yearly copies: tables whose names differ in their numbers, and whose columns are much the same."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from agent.core.caching import cached_property
from agent.database.schema import Column, Table, TableId

_MIN_MEMBERS = 3
_MIN_LIKENESS = 0.6
_FEW = 12
"""So few tables are a family only if their comments agree: t1, t2 and t3 may be three things."""
_NUMBER = re.compile(r"\d+")
_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")
_NUMBERED_ENDING = re.compile(r"[\W_]*(?:(?<=[\W_])[a-z]{1,2})?\d[\d\W_]*$", re.IGNORECASE)


@dataclass(frozen=True)
class Family:
    members: tuple[Table, ...]
    """In the order of their numbers."""

    @cached_property
    def lead(self) -> Table:
        """The member that stands for all: the one with no number, which is the current one, or else the last."""
        ending = _NUMBERED_ENDING.sub("", self.members[-1].id.name)
        return next((each for each in reversed(self.members) if each.id.name == ending), self.members[-1])

    @cached_property
    def merged(self) -> Table:
        """The lead, with the columns of every member."""
        columns: dict[str, Column] = {}
        for member in (self.lead, *reversed(self.members)):
            for column in member.columns:
                known = columns.setdefault(column.name.casefold(), column)
                if column.comment and not known.comment:
                    columns[column.name.casefold()] = replace(known, comment=column.comment)
        described = next((each for each in (self.lead, *reversed(self.members)) if each.comment), self.lead)
        is_shared = not described.comment or all(each.comment == described.comment for each in self.members)
        comment = described.comment if is_shared else f"Of {described.id.label}: {described.comment}"
        return replace(self.lead, columns=tuple(columns.values()), comment=comment)

    @cached_property
    def holders(self) -> dict[str, tuple[TableId, ...]]:
        """For each column that some members lack, those that have it."""
        found = defaultdict(list)
        for member in self.members:
            for name in _column_names(member):
                found[name].append(member.id)
        held = {column.name: tuple(found[column.name.casefold()]) for column in self.merged.columns}
        return {name: members for name, members in held.items() if len(members) < len(self.members)}

    @cached_property
    def retyped(self) -> frozenset[str]:
        """The columns that hold one kind of value in some members and another kind in others."""
        kinds = {(column.name.casefold(), column.kind) for member in self.members for column in member.columns}
        counts = Counter(name for name, _ in kinds)
        return frozenset(column.name for column in self.merged.columns if counts[column.name.casefold()] > 1)


def find_families(tables: Iterable[Table]) -> list[Family]:
    """Tables in one schema, or those of one name in numbered schemas, as of one tenant each."""
    left = {table.id: table for table in tables}
    groups: list[list[Table]] = []
    for across_schemas in (False, True):
        named_alike = defaultdict(list)
        for table in left.values():
            _, schema, name = table.id
            pattern = (_NUMBER.sub("0", schema), name) if across_schemas else (schema, _NUMBER.sub("0", name))
            named_alike[table.id.database, pattern, _status(table)].append(table)
        for group in (group for candidates in named_alike.values() for group in _alike(candidates)):
            groups.append(group)
            for member in group:
                del left[member.id]
    by_schema = defaultdict(list)
    for table in left.values():
        by_schema[table.id[:2], _status(table)].append(table)
    for group in groups:
        others = by_schema[group[-1].id[:2], _status(group[-1])]
        for table in _unnumbered(group, others):
            others.remove(table)
            group.insert(0, table)
    return [Family(tuple(group)) for group in groups]


def _status(table: Table) -> tuple[bool, bool]:
    return bool(table.deprecated), table.preferred


def _alike(tables: Sequence[Table]) -> Iterator[list[Table]]:
    if len(tables) < _MIN_MEMBERS:
        return
    groups: list[tuple[str, frozenset[str], list[Table]]] = []
    for table in sorted(tables, key=lambda table: [*map(int, _NUMBER.findall(table.id.label))], reverse=True):
        about, columns = _about(table) if len(tables) <= _FEW else "", _column_names(table)
        for said, own, members in groups:
            if (said == about or not (said and about)) and _likeness(own, columns) >= _MIN_LIKENESS:
                members.append(table)
                break
        else:
            groups.append((about, columns, [table]))
    yield from (members[::-1] for _, _, members in groups if len(members) >= _MIN_MEMBERS)


def _unnumbered(group: Sequence[Table], others: Sequence[Table]) -> list[Table]:
    """`sales` beside sales_2024, and shard_x beside shard_22."""
    last = group[-1]
    plain, columns = _NUMBERED_ENDING.sub("", last.id.name), _column_names(last)
    lettered = re.compile("[A-Za-z]{1,2}".join(map(re.escape, _LAST_NUMBER.split(last.id.name))))
    return [
        table
        for table in others
        if (table.id.name == plain and _likeness(columns, _column_names(table)) >= _MIN_LIKENESS)
        or (lettered.fullmatch(table.id.name) and _column_names(table) == columns)
    ]


def _about(table: Table) -> str:
    return _NUMBER.sub("0", table.comment)


def _column_names(table: Table) -> frozenset[str]:
    return frozenset(column.name.casefold() for column in table.columns)


def _likeness(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / (len(one | other) or 1)
