"""The people that a name fits, told apart."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from agent.core.table import Cell, Heading
from agent.database.checked import CheckedQuery
from agent.database.keys import leading_key, row_key
from agent.database.schema import ColumnId, Table
from agent.entities.index.reading import UNREADABLE
from agent.entities.literals.filters import Filter, Target
from agent.entities.live import LiveTable
from agent.pii.personal import PersonalColumns
from agent.sql.dialects import with_colon_parameters
from agent.text.formats import phrase, show
from agent.text.keys import twin

_MAX_READ = 200


class Person(NamedTuple):
    name: str
    label: str
    target: Target
    personal: tuple[str, ...]
    """The personal values in the label."""


@dataclass
class People:
    query: CheckedQuery
    found: Filter
    live: LiveTable
    personal: PersonalColumns
    columns: tuple[str, ...]
    """Those of a whole name."""
    one_a_row: bool
    """Each row is a person, so two rows with one name are two people."""
    _named: dict[tuple[Target, ...], list[Person]] = field(default_factory=dict)

    @property
    def _table(self) -> Table:
        return self.live.database.schema(self.query.rights).by_id[self.found.table]

    @property
    def _key(self) -> str | None:
        return (row_key(self._table) or leading_key(self._table)) if self.one_a_row else None

    def named(self, targets: Sequence[Target], *, labelled: bool = False) -> list[Person]:
        """With `labelled`, namesakes are told apart by more than their keys."""
        known = self._named.get(tuple(targets))
        if labelled and (known is None or len(known) >= _MAX_READ or any(one.target.key for one in known)):
            return self._read(targets, labelled=True)
        if known is None:
            known = self._named[tuple(targets)] = self._read(targets, labelled=False)
        return known

    def _read(self, targets: Sequence[Target], *, labelled: bool) -> list[Person]:
        key = self._key
        details = self._details() if key and labelled else []
        columns = [*self.columns, *([key] if key and key not in self.columns else []), *details]
        condition = self._condition(targets)
        rows = [
            dict(zip(columns, row, strict=True)) for row in self.live.select(columns, condition, rows=_MAX_READ).rows
        ]
        names = [Target.of(self.columns, [str(row[column] or "") for column in self.columns]) for row in rows]
        counts = Counter(twin(name.text) for name in names)
        people: dict[object, Person] = {}
        for row, name in zip(rows, names, strict=True):
            if key and counts[twin(name.text)] > 1:
                others = [other for other, same in zip(rows, names, strict=True) if twin(same.text) == twin(name.text)]
                telling = [c for c in details if row[c] is not None and any(row[c] != other[c] for other in others)]
                label = ", ".join(f"{phrase(column)} {_shown(row[column])}" for column in (*telling[:2], key))
                pinned = name._replace(key=(key, self._literal(row[key])))
                private_key = [_shown(row[key])] if self.personal.kind(ColumnId(self.found.table, key)) else []
                people[row[key]] = Person(name.text, f"{name.text} ({label})", pinned, (name.text, *private_key))
            else:
                people.setdefault((twin(name.text),), Person(name.text, name.text, name, (name.text,)))
        return sorted(people.values(), key=lambda person: person.label)

    def count(self, targets: Sequence[Target]) -> int:
        """`named` stops at some hundreds."""
        if len(named := self.named(targets)) < _MAX_READ:
            return len(named)
        database = self.live.database
        identity = ", ".join(map(database.quote, [self._key] if self._key else self.columns))
        where = self.live.where(self._condition(targets))
        rows = f"SELECT DISTINCT {identity} FROM {database.table_sql(self.found.table)}{where}"
        [[count]] = database.query(
            f"SELECT count(*) FROM ({rows}) t", self.query.rights, seconds=self.live.seconds
        ).rows
        return int(str(count))

    def _condition(self, targets: Sequence[Target]) -> str:
        lone: dict[str, list[str]] = {}
        tests = []
        for one in targets:
            if len(one.columns) == 1:
                lone.setdefault(one.columns[0], []).append(one.parts[0])
            else:
                pairs = zip(one.columns, one.parts, strict=True)
                tests.append(" AND ".join(self.live.among(column, [part]) for column, part in pairs))
        return " OR ".join([*tests[:_MAX_READ], *(self.live.among(*each) for each in lone.items())])

    def is_narrowed_to_one(self, edited: CheckedQuery | None) -> bool:
        """The query's other filters leave one of them, as in "King in Sales". `edited` has the name repaired."""
        select = self.found.first.node.parent_select
        others = [
            node
            for node in self.found.first.chain(exp.And).find_all(exp.EQ, exp.In)
            if node.find(exp.Literal, exp.Placeholder) and all(node is not one.node for one in self.found.comparisons)
        ]
        key = self._key and ColumnId(self.found.table, self._key)
        for column in (column for node in others for column in node.find_all(exp.Column)):
            if key and column.table == self.found.first.alias and self.query.source(column) == key:
                return True
        if (
            not edited
            or not select
            or not any(text.is_string for node in others for text in node.find_all(exp.Literal))
        ):
            return False
        position = [id(one) for one in self.query.tree.find_all(exp.Select, bfs=False)].index(id(select))
        probe = list(edited.tree.find_all(exp.Select, bfs=False))[position].copy()
        for clause in ("group", "having", "order", "limit", "offset", "qualify"):
            probe.set(clause, None)
        identity = [self._key] if self._key else self.columns
        probe.set("expressions", [exp.column(name, self.found.first.alias, quoted=True) for name in identity])
        bound = {node.name: self.query.parameters.get(node.name) for node in probe.find_all(exp.Placeholder)}
        try:
            sql, database = with_colon_parameters(probe.distinct()).sql(self.query.dialect), self.live.database
            rows = database.query(sql, self.query.rights, parameters=bound, rows=2, seconds=self.live.seconds).rows
        except UNREADABLE:
            return False
        return len(rows) <= 1

    def _details(self) -> list[str]:
        """Columns that can tell namesakes apart on a button, which others may read: so none that is personal."""
        columns = [
            column
            for column in self._table.columns
            if column.kind in ("text", "date", "timestamp")
            and column.name not in (*self.columns, self._key)
            and "lob" not in column.type.lower()
            and not self.personal.current_kind(ColumnId(self.found.table, column.name))
        ]
        return [column.name for column in sorted(columns, key=lambda column: column.kind != "text")][:8]

    def _literal(self, cell: Cell) -> str:
        return (
            str(cell)
            if re.fullmatch(r"-?\d+", str(cell)) and not isinstance(cell, str)
            else self.live.database.literal(str(cell))
        )


def _shown(cell: Cell) -> str:
    text = " ".join(show(cell, Heading(name="", format="identifier")).split())
    return text if len(text) <= 36 else text[:35] + "…"
