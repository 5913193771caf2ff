"""A figure's dimensions as people speak of them: a person's two names are one field, and a row goes by its table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from agent.database.schema import ForeignKey, Table
from agent.flows.context import RunContext
from agent.flows.no_tools.plans.vocabulary import OF_ANY_TABLE, UNITS, stems_of
from agent.metrics.dimensions import KEY_WORD, Dimension, Hop
from agent.metrics.figure import Figure
from agent.metrics.joins import is_unique
from agent.text.formats import phrase, table_phrase
from agent.text.inflection import singular
from agent.text.words import words

_MAX_CATEGORY_LENGTH = 30


@dataclass(frozen=True)
class Field:
    label: str
    dimensions: tuple[Dimension, ...]
    called: frozenset[str]
    """The stems that ask for it."""
    of_owner: frozenset[str]
    """Those that name the row which it belongs to."""
    is_row: bool = False
    """It stands for that row: it is its name, or else its key."""
    key: Dimension | None = None
    """Of that row."""
    is_own: bool = False
    """That row is the figure's own."""
    has_role: bool = False
    """Only its role names it: a manager is an employee, but "employees" does not ask for managers."""

    @property
    def first(self) -> Dimension:
        return self.dimensions[0]

    @property
    def words(self) -> frozenset[str]:
        """All that it accounts for."""
        units = UNITS if self.first.kind == "integer" and not self.is_row else ()
        return self.called.union(self.of_owner, units, *(stems_of(one.column) for one in self.dimensions))

    @property
    def is_number(self) -> bool:
        return self.first.is_number and not self.is_row

    def categories(self, ctx: RunContext) -> tuple[str, ...]:
        """All that it holds, if those are a few short texts that are not personal."""
        source = self.first.source if self.first.kind == "text" else None
        values = ctx.resources.retriever.values(source, ctx.rights) if source else ()
        return values if all(len(value) <= _MAX_CATEGORY_LENGTH for value in values) else ()

    @property
    def is_time(self) -> bool:
        return self.first.is_time

    def grouping(self, figure: Figure) -> tuple[str, ...]:
        """The dimensions that keep its values apart. Rows that share a name also need their key."""
        columns, source = tuple(one.column for one in self.dimensions), self.first.source
        may_repeat = self.is_row and source and self.key not in self.dimensions
        repeats = may_repeat and source and not is_unique(ForeignKey(columns, source.table, columns), figure.database)
        return tuple(one.name for one in (*self.dimensions, *filter(None, [self.key] if repeats else [])))


def fields_of(ctx: RunContext, figure: Figure) -> list[Field]:
    """The nearest first. A table that several roads reach is taken by the first, and by each role of a single join."""
    tables, reached, found = figure.database.schema(figure.rights).by_id, set(), []
    stored = [one for one in figure.dimensions if one.source]
    order = list(dict.fromkeys(one.alias for one in stored))
    for _, group in groupby(sorted(stored, key=lambda one: order.index(one.alias)), lambda one: one.alias):
        dimensions = list(group)
        hops, source = dimensions[0].hops, dimensions[0].source
        if not source or (table := tables.get(source.table)) is None:
            continue
        role = _role(hops[-1]) if hops else ""
        if table.id in reached and not (role and len(hops) == 1):
            continue
        origin = next(
            (one.source.table for one in stored if hops and one.alias == hops[-1].origin and one.source), None
        )
        has_role = bool(role) and (table.id in reached or any(key.target == origin for key in table.foreign_keys))
        reached.add(table.id)
        owner = stems_of(role) | (set() if has_role else stems_of(table.id.name))
        # A key called ReportsTo goes by that word too.
        owner |= stems_of(" ".join(hops[-1].key.columns)) - stems_of(table.id.name) - OF_ANY_TABLE if role else set()
        label = role or singular(table_phrase(table.id.name))
        key = _key(figure, dimensions[0], table)
        fields = _of_table(ctx, table, dimensions, Field(label, (), frozenset(owner), frozenset(owner), True, key))
        # Of a manager, only the name: "salary" is the employee's own.
        found += [replace(one, is_own=not hops, has_role=has_role) for one in fields if one.is_row or not has_role]
    return found


def _role(hop: Hop) -> str:
    """`manager` for a key `manager_id` to employees. Empty for a key that is named for its table."""
    step = phrase(KEY_WORD.sub("", "_".join(hop.key.columns))).lower()
    if not stems_of(step) - stems_of(hop.key.target.name) - OF_ANY_TABLE:
        return ""
    return "manager" if step == "reports to" else step


def _key(figure: Figure, one: Dimension, table: Table) -> Dimension | None:
    alias, columns = (one.hops[-1].origin, one.hops[-1].key.columns) if one.hops else (one.alias, table.primary_key)
    return next((each for each in figure.dimensions if (each.alias, (each.column,)) == (alias, columns)), None)


def _of_table(ctx: RunContext, table: Table, dimensions: Sequence[Dimension], row: Field) -> Iterator[Field]:
    """`row` has all but its dimensions."""
    columns = ctx.resources.row_name(table.id)
    is_a_name = len(columns) > 1 or "".join(columns).lower().endswith(("name", "title", "label"))
    named = tuple(one for column in columns for one in dimensions if one.column == column and is_a_name)
    if identity := named or tuple(filter(None, [row.key])):
        yield replace(row, dimensions=identity)
    of_table = stems_of(table.id.name)
    for one in dimensions:
        if one not in named and not one.is_key:
            own = stems_of(one.column) - of_table or stems_of(one.column)
            label = " ".join(words(one.column))
            yield Field(label, (one,), frozenset(own - OF_ANY_TABLE or own), row.of_owner)
