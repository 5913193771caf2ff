"""Comparisons gathered into the names that they filter on, and written anew for other values."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from sqlglot import exp

from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.schema import ColumnId, TableId
from agent.entities.index.discovery import name_pairs
from agent.entities.literals.comparisons import Comparison, comparisons
from agent.entities.literals.expressions import computed_comparisons
from agent.sql.splice import Edit
from agent.text.formats import phrase, table_phrase
from agent.text.keys import twin


class Target(NamedTuple):
    """Stored text to filter on: one column's value, or the parts of a person's name."""

    columns: tuple[str, ...]
    parts: tuple[str, ...]
    key: tuple[str, str] | None = None
    """A key column and its value as SQL, to tell one person from a namesake."""
    fragment: bool = False
    """It is some words of a value, to stand between the wildcards of a pattern."""

    @property
    def text(self) -> str:
        return self.parts[0] if len(self.parts) == 1 else " ".join(filter(None, map(str.strip, self.parts)))

    @classmethod
    def of(cls, columns: Sequence[str], parts: Sequence[str]) -> "Target":
        """Leaves out empty parts, which may be NULL."""
        filled = [(column, part) for column, part in zip(columns, parts, strict=True) if part]
        return cls(tuple(column for column, _ in filled), tuple(part for _, part in filled))


@dataclass(frozen=True, eq=False)
class Filter:
    """One comparison, or several that name one person together."""

    comparisons: tuple[Comparison, ...]
    pair: tuple[str, ...] = ()
    """The given-name and surname columns, if the compared ones are among them."""
    either: bool = False
    """The comparisons are joined by OR: they try one text in several columns."""

    @property
    def first(self) -> Comparison:
        return self.comparisons[0]

    @property
    def table(self) -> TableId:
        return self.first.table

    @property
    def columns(self) -> tuple[str, ...]:
        compared = [column for one in self.comparisons for column in one.columns]
        return tuple(column for column in self.pair or dict.fromkeys(compared) if column in compared)

    @property
    def origins(self) -> tuple[ColumnId, ...]:
        """Every stored column whose values can show in what is compared."""
        computed = self.first.computed
        return computed.operand.origins if computed else tuple(ColumnId(self.table, name) for name in self.columns)

    @property
    def test(self) -> str:
        return (" OR " if self.either else " AND ").join(one.test for one in self.comparisons)

    @property
    def members(self) -> tuple[str, ...]:
        """The names that it asks for."""
        if self.first.computed:
            return (self.first.computed.slot.text,)
        if len(self.comparisons) == 1 and not self.first.is_pattern:
            return tuple(dict.fromkeys(self.first.texts))
        ordered = sorted(self.comparisons, key=lambda one: self.columns.index(one.columns[0]))
        words = [word for one in ordered for word in one.texts[0].strip("%").split()]
        return (" ".join(words if len(ordered) == 1 else {twin(word): word for word in words}.values()),)

    @property
    def is_required(self) -> bool:
        return self.first.is_required if not self.either else isinstance(self.first.chain(exp.Or).parent, exp.Where)

    @property
    def alternatives(self) -> exp.Expr:
        """The run of OR that it is a member of, or else itself. The names that share this make one list."""
        branch = self.first.chain(exp.And)
        top = branch
        while isinstance(top.parent, exp.Or | exp.Paren):
            top = top.parent
        return self.first.node if top is branch else top

    @property
    def place(self) -> str:
        """Where it looks, in words."""
        table, column = table_phrase(self.table.name), phrase(self.columns[0])
        is_plain = self.pair or column.lower() in ("name", "nm", "title") or column.startswith(table[:-3] or table)
        computed = self.first.computed
        if computed and computed.operand.key:
            return f"“{computed.operand.key}” in the {column} column of {table}"
        if computed and (not computed.operand.is_whole or len(self.origins) > 1):
            return f"what the query makes of the {column} column of {table}"
        return table if is_plain else f"the {column} column of {table}"

    def as_typed(self, typed: str) -> Target:
        return Target(self.columns[-1:], (typed,))

    def edits(self, targets: Sequence[Target], database: Database, sql: str, *, listed: bool = False) -> list[Edit]:
        """Filter on these instead. With `listed` they are written with IN, which is never taken for one person."""
        if computed := self.first.computed:
            return [computed.slot.edit([target.text for target in targets], database, sql)] if targets else []
        condition = self._condition(list(dict.fromkeys(targets)), database, listed)
        joiner = "OR" if self.either else "AND"
        if all(sql[one.end : other.start].strip().upper() == joiner for one, other in pairwise(self.comparisons)):
            return [Edit(self.first.start, self.comparisons[-1].end, condition)]
        return [Edit(one.start, one.end, condition) for one in self.comparisons]

    def like(self, column: str, fragments: Sequence[Target], database: Database) -> str:
        """The pattern with these in place of its text. It ignores case if it did so before."""
        node, pattern = self.first.node, self.first.texts[0]
        before, after = "%" * pattern.startswith("%"), "%" * pattern.endswith("%")
        wrap = "LOWER({})" if node.find(exp.ILike, exp.Lower, exp.Upper, exp.Collate) else "{}"
        tests = [
            f"{wrap.format(column)} LIKE {wrap.format(database.literal(before + one.text + after))}"
            for one in fragments
        ]
        return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"

    def _condition(self, targets: Sequence[Target], database: Database, listed: bool) -> str:
        first = self.first

        def name(column: str) -> str:
            return first.written if column == first.columns[0] else first.prefix + database.quote(column)

        def among(column: str, values: Sequence[str], negated: bool = False) -> str:
            if len(values) == 1 and not listed:
                return f"{name(column)} {'<>' if negated else '='} {database.literal(values[0])}"
            return f"{name(column)} {'NOT IN' if negated else 'IN'} ({', '.join(map(database.literal, values))})"

        if targets[0].fragment:
            return self.like(first.written, targets, database)
        listed = listed or isinstance(first.node, exp.In)
        if len({target.columns for target in targets}) == len(targets[0].columns) == 1 and not targets[0].key:
            return among(targets[0].columns[0], [target.parts[0] for target in targets], first.negated)
        each = [
            " AND ".join(
                [among(column, [part]) for column, part in zip(target.columns, target.parts, strict=True)]
                + ([f"{name(target.key[0])} = {target.key[1]}"] if target.key else [])
            )
            for target in targets
        ]
        if first.negated:
            return f"NOT ({' OR '.join(each)})"
        is_in_a_conjunction = isinstance(first.node.parent, exp.Where | exp.And)
        return each[0] if len(each) == 1 and is_in_a_conjunction else f"({' OR '.join(each)})"


def filters(query: CheckedQuery, database: Database) -> Sequence[Filter]:
    return query.once("filters", lambda: _filters(query, database))


def _filters(query: CheckedQuery, database: Database) -> list[Filter]:
    tables = database.schema(query.rights).by_id
    found: list[Filter] = []
    halves: list[Filter] = []
    for one in comparisons(query, database):
        if one.is_pattern and one.negated:
            continue
        pairs = name_pairs(tables[one.table]) if one.alias else []
        pair = next((pair for pair in pairs if set(one.columns) <= set(pair)), ())
        if pair and one.is_equality and not one.has_inner_wildcard and len(one.columns) == 1:
            halves.append(Filter((one,), pair))
        elif pair or len(one.columns) == 1:
            found.append(Filter((one,), pair))
    together, halves = _gather(halves, lambda one: id(one.chain(exp.And)), either=False)
    either, halves = _gather(halves, lambda one: (id(one.chain(exp.Or)), twin(one.texts[0])), either=True)
    found += [*together, *either, *halves]
    plain = [one for each in found for one in each.comparisons]
    found += (Filter((one,)) for one in computed_comparisons(query, database, plain))
    return sorted(found, key=lambda each: each.first.start)


def _gather(
    halves: Sequence[Filter], bond: Callable[[Comparison], Hashable], *, either: bool
) -> tuple[list[Filter], list[Filter]]:
    """Joins those that test both parts of one row's name, and gives back the rest."""
    groups: dict[Hashable, list[Filter]] = defaultdict(list)
    for half in halves:
        groups[half.first.alias, half.pair, bond(half.first)].append(half)
    joined, rest = [], []
    for group in groups.values():
        if len({half.columns for half in group}) > 1:
            joined.append(Filter(tuple(half.first for half in group), group[0].pair, either))
        else:
            rest += group
    return joined, rest
