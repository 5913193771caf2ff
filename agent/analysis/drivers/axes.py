"""Which of a figure's columns are worth slicing by."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import exp

from agent.core.table import Cell
from agent.database.schema import ColumnId, TableId
from agent.metrics.dimensions import Dimension
from agent.metrics.figure import Figure
from agent.sql.nodes import own_columns
from agent.text.formats import is_number, table_phrase
from agent.text.inflection import singular
from agent.text.words import words

_FEW, _MANY = 30, 200
"""More values than the first make a key an entity, such as an account. Past the second, any column is wide."""
_ALWAYS_FEW = 10
_NEARLY = 0.8
_CALENDAR = frozenset("year quarter month week weekday weekend day dow date hour minute time timestamp at".split())  # noqa: SIM905
_QUANTITIES = frozenset("amount cents cost count price qty quantity revenue total units".split())  # noqa: SIM905
_IDENTIFIERS = frozenset({"id", "key", "uuid", "sku"})
_NAMES = frozenset({"name", "title", "email"})
_GROUPS_PEOPLE = (None, "trait", "value")
"""The kinds of personal column by which people fall into groups."""


class Naming(NamedTuple):
    """What other parts know of a database's columns."""

    row_name: Callable[[TableId], tuple[str, ...]]
    personal_kind: Callable[[ColumnId], str | None]


@dataclass(frozen=True)
class Axis:
    """A dimension that is searched."""

    dimension: Dimension
    cardinality: int
    """How many values it has, at the least."""
    labels: tuple[Dimension, ...] = ()
    """The columns that name what its values are keys of."""
    is_entity: bool = False
    """Its values are single things, such as accounts, and not kinds of thing."""

    @classmethod
    def as_given(cls, dimension: Dimension, cardinality: int) -> "Axis":
        return cls(dimension, cardinality, is_entity=_tells_apart(dimension) and cardinality > _FEW)

    @property
    def is_wide(self) -> bool:
        """Only the values that moved most are looked at."""
        return self.is_entity or self.cardinality > _MANY

    @property
    def name(self) -> str:
        """What people call it: `customer` for `customer_id`, if its values go by their names."""
        if not self.labels:
            return self.dimension.name
        *said, last = words(self.dimension.column) or [""]
        table = self.labels[0].source.table.name if self.labels[0].source else self.dimension.name
        return " ".join(said) if said and last in _IDENTIFIERS else singular(table_phrase(table))

    def equals(self, figure: Figure, value: Cell) -> exp.Expr:
        column = figure.column(self.dimension)
        if value is None:
            return column.is_(exp.null())
        if isinstance(value, bool):
            return column.eq(exp.Boolean(this=value))
        return column.eq(exp.Literal.number(str(value)) if is_number(value) else exp.Literal.string(str(value)))


def plausible(figure: Figure) -> list[Dimension]:
    """Going by the schema: not what the figure is worked out from, nor what only tells the time. The nearest first."""
    value = figure.value()
    counted = {id(each.this) for each in value.find_all(exp.Count)}
    measured = {(each.table.casefold(), each.name.casefold()) for each in own_columns(value) if id(each) not in counted}
    tests = (each for each in own_columns(value) if isinstance(each.parent, exp.EQ | exp.NEQ | exp.In))
    tested = {(each.table.casefold(), each.name.casefold()) for each in tests}

    def is_plausible(one: Dimension) -> bool:
        road = [one.column, *(column for hop in one.hops for column in hop.key.columns)]
        if (one.alias.casefold(), one.column.casefold()) in measured or any(map(_tells_the_time, road)):
            return False
        if any((hop.origin.casefold(), key.casefold()) in tested for hop in one.hops for key in hop.key.columns):
            return False  # The name of a status says no more than the code that the figure tests.
        if figure.time and (one == figure.time or figure.time.column in road[1:]):
            return False
        if one.kind in ("integer", "other"):
            return one.is_key or _last_word(one) not in _QUANTITIES
        return one.kind in ("text", "boolean", "uuid") or (one.kind == "decimal" and one.is_key)

    roads: set[tuple[ColumnId | None, tuple[tuple[str, ...], ...]]] = set()
    found = []
    for one in figure.dimensions:
        steps = tuple(hop.key.columns for hop in one.hops)
        # An invoice's subscription's account is the invoice's account.
        is_detour = len(steps) > 1 and any((one.source, steps[at:]) in roads for at in range(1, len(steps) + 1))
        roads.add((one.source, steps))
        found += [one] * (is_plausible(one) and not is_detour)
    return found


def sensible(figure: Figure, counts: Mapping[Dimension, int], rows: int, naming: Naming, *, sums: bool) -> list[Axis]:
    """Going by how many values each has in so many rows. With `sums`, a single named row may be large."""
    axes: dict[Dimension, Axis] = {}
    restated = set[Dimension]()
    for key in (each for each in counts if each.is_key and each not in restated):
        table, described = _described_by(figure, key)
        labels = _labels(key, described, naming.row_name(table) if table else (), counts)
        least = counts[key] * (_NEARLY if counts[key] > _FEW else 1)
        twins = [each for each in described if counts.get(each, 0) >= least]
        is_own = bool(key.source and key.source.table == table and not key.hops)
        is_row = is_own and counts[key] >= rows
        if not is_own and (labels or any(each.kind == "text" for each in twins)):
            # A depot goes by its town, not by its number of doors, which nearly tells depots apart too.
            restated |= {each for each in described if each.kind == "integer" and counts.get(each, 0) > least * _NEARLY}
        if labels or counts[key] > _FEW:
            restated |= {*labels, *twins}
        elif any(not each.is_key for each in twins):
            continue
        is_known = labels and any(labels == each.labels for each in axes.values())
        if counts[key] > 1 and not is_known and (not is_row or (labels and sums)):
            axes[key] = Axis(key, counts[key], labels, is_entity=counts[key] > _FEW or is_row)
    others = {each: count for each, count in counts.items() if not each.is_key and each not in restated and count > 1}
    axes |= {each.dimension: each for each in _attributes(others, rows, naming)}
    return [axes[each] for each in counts if each in axes]


def _attributes(counts: Mapping[Dimension, int], rows: int, naming: Naming) -> Iterator[Axis]:
    for one, count in counts.items():
        kind = naming.personal_kind(one.source) if one.source else None
        is_personal = kind not in _GROUPS_PEOPLE
        if is_personal and (one.hops or kind not in ("name", "email", "login")):
            continue
        if (_tells_apart(one) or is_personal) and count > _FEW:
            if count < rows or _last_word(one) in _NAMES:
                yield Axis(one, count, is_entity=True)
        elif count <= max(rows / 2, min(rows - 1, _ALWAYS_FEW)) and (one.kind != "integer" or count <= _FEW):
            yield Axis(one, count)


def _labels(
    key: Dimension, described: list[Dimension], names: tuple[str, ...], counts: Mapping[Dimension, int]
) -> tuple[Dimension, ...]:
    """The columns that name the key's row, if they tell its rows apart."""
    by_column = {each.column: each for each in described}
    if not names or not set(names) <= set(by_column):
        return ()
    labels = tuple(by_column[name] for name in names)
    differ = counts.get(labels[0], 0) >= counts[key] * _NEARLY
    return labels if labels[1:] or differ or _last_word(labels[0]) in _NAMES else ()


def _described_by(figure: Figure, key: Dimension) -> tuple[TableId | None, list[Dimension]]:
    """The table that a key picks one row of, and that row's columns."""
    beyond = [
        each
        for each in figure.dimensions
        if each.hops and (each.hops[-1].origin, each.hops[-1].key.columns) == (key.alias, (key.column,))
    ]
    if beyond:
        return beyond[0].hops[-1].key.target, beyond
    table = key.source and figure.database.schema(figure.rights).by_id.get(key.source.table)
    if not table or not key.source:
        return None, []
    if table.primary_key == (key.source.name,):
        return table.id, [each for each in figure.dimensions if each.alias == key.alias and each != key]
    target = next((each.target for each in table.foreign_keys if each.columns == (key.source.name,)), None)
    own = [each for each in figure.dimensions if not each.hops and each.source and each.source.table == target]
    return (target, own) if len({each.alias for each in own}) == 1 else (None, [])


def _last_word(one: Dimension) -> str:
    return "".join(words(one.column)[-1:])


def _tells_apart(one: Dimension) -> bool:
    return one.is_key or _last_word(one) in _IDENTIFIERS | _NAMES


def _tells_the_time(column: str) -> bool:
    said = [word for word in words(column) if word not in _IDENTIFIERS | _NAMES]
    return bool(said) and said[-1] in _CALENDAR
