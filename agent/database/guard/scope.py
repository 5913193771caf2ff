"""What names can mean at one place in a query, and what is known once all are resolved."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from agent.core.errors import BadQuery
from agent.database.guard.shapes import Shape
from agent.database.schema import ColumnId, Table, TableId
from agent.sql.scopes import Output, Relation, SelectScope, SharedColumn
from agent.sql.splice import Edit

UNTRACED = ColumnId(TableId("", "", ""), "")
"""Stands for whatever a company's own function reads."""


class UnknownName(BadQuery):
    """The query names something that the schema lacks."""


class UnknownTable(UnknownName):
    pass


@dataclass(frozen=True, slots=True)
class Field:
    """A column of a table, of a subquery or of the result."""

    name: str = ""
    origin: ColumnId | None = None
    """The stored column that it is, if it is just that."""
    shows: frozenset[ColumnId] = frozenset()
    """The stored columns whose values can show in it."""
    needs: frozenset[ColumnId] = frozenset()
    """Those, and the ones that it counts, ranks or tests."""
    owner: str = ""
    """The name that qualifies it."""
    relation: Relation | None = field(default=None, compare=False)
    output: Output | None = field(default=None, compare=False)
    """This and `relation` are recorded for readers of the checked query. No right depends on them."""
    shape: Shape | None = field(default=None, compare=False)
    spreads: bool = False
    """It may stand for several columns, whose names are not known: the fields of a struct of unknown type."""


def blend(name: str, fields: Sequence[Field]) -> Field:
    """A column whose values come from any of these."""
    origins = {one.origin for one in fields}
    return Field(
        name,
        origins.pop() if len(origins) == 1 else None,
        frozenset().union(*(one.shows for one in fields)),
        frozenset().union(*(one.needs for one in fields)),
        shape=fields[0].shape if fields else None,
        spreads=any(one.spreads for one in fields),
    )


def widened(one: Field, others: Sequence[Field]) -> Field:
    """The same column, where the server might take its name or its place for that of one of the others."""
    if not others:
        return one
    whole = blend("", (one, *others))
    return replace(one, shows=whole.shows, needs=whole.needs)


def by_position(fields: Iterable[Field]) -> list[Field]:
    """For where columns are told by their places. After one that spreads, a place may hold any since that one."""
    found, since = list[Field](), list[Field]()
    for one in fields:
        found.append(widened(one, since))
        since += [one] * bool(since or one.spreads)
    return found


def renamed(fields: Iterable[Field], names: Sequence[str]) -> list[Field]:
    found = by_position(fields) if names else list(fields)
    if len(names) > len(found) and any(one.spreads for one in found):
        found = [replace(one, spreads=False) for one in (*found, *found[-1:] * (len(names) - len(found)))]
    return [replace(one, name=names[at]) if at < len(names) else one for at, one in enumerate(found)]


def read_from(fields: list[Field], query: exp.Expr | None, relation: Relation | None = None) -> list[Field]:
    """The columns as they are seen from outside the query, if any, that gives them."""
    owner = relation.name if relation else ""
    return [
        replace(one, owner=owner, relation=relation, output=Output(query, at) if query else None)
        for at, one in enumerate(fields)
    ]


@dataclass(frozen=True)
class Wildcard:
    """The tables that a name such as `events_*` stands for."""

    sql: str
    prefix: str
    last: Table
    """The last by name that is not hidden. BigQuery takes the columns from the newest."""
    shards: tuple[Table, ...]
    """Those that the query can read rows of, less the hidden ones."""
    skips: bool
    """The query asks for rows of a hidden one."""
    covers_hidden: bool


@dataclass
class Source:
    """One item of a FROM clause."""

    relation: Relation
    fields: list[Field]
    table: Table | None = None
    extras: list[Field] = field(default_factory=list)
    """Columns that can be named, and that `*` does not give."""

    @property
    def name(self) -> str:
        return self.relation.name


@dataclass
class Cte:
    name: str
    declared: exp.Expr
    """The identifier in its WITH clause."""
    columns: list[str]
    fields: list[Field] | None = None
    """None until the first branch of its query is resolved."""
    query: exp.Expr | None = None
    """None until all of it is resolved, so that no column is defined by itself."""


@dataclass(eq=False)
class Formula:
    """One of ClickHouse's aliases."""

    name: str
    node: exp.Expr
    home: "Scope | None" = None
    """None for one of WITH, whose names mean what they do where it is used."""
    output: Output | None = None
    field: Field | None = None
    used_in: exp.Expr | None = None


@dataclass
class Scope:
    parent: "Scope | None" = None
    ctes: list[Cte] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    columns: list[Field] = field(default_factory=list)
    """What `*` gives: the sources' fields, with those of USING merged."""
    aliases: list[Field] = field(default_factory=list)
    shared: list[SharedColumn] = field(default_factory=list)
    formulas: list[Formula] = field(default_factory=list)

    def outwards(self) -> list["Scope"]:
        return [self, *self.parent.outwards()] if self.parent else [self]


@dataclass
class Binding:
    """A query's names, resolved."""

    outputs: list[Field] = field(default_factory=list)
    scopes: list[SelectScope] = field(default_factory=list)
    tables: list[tuple[exp.Table, Table]] = field(default_factory=list)
    wildcards: dict[int, Wildcard] = field(default_factory=dict)
    """By the id of a node in `tables`, where the last of its tables stands for it."""
    extras: dict[int, list[str]] = field(default_factory=dict)
    """By the id of a table's node, the columns that the query names and that `*` does not give, as SQL."""
    ctes: list[Cte] = field(default_factory=list)
    cte_uses: list[tuple[exp.Table, Cte]] = field(default_factory=list)
    columns: list[tuple[exp.Column, Field]] = field(default_factory=list)
    stars: list[tuple[exp.Expr, list[Field]]] = field(default_factory=list)
    rewritten: dict[int, exp.Expr] = field(default_factory=dict)
    """By the id of one of a star's fields, what REPLACE or RENAME puts in its place."""
    with_schemas: list[exp.Column] = field(default_factory=list)
    """The columns that name their table's schema."""
    headings: list[tuple[exp.Expr, Field]] = field(default_factory=list)
    """The values that PIVOT makes names of, each with the column that holds it."""
    arrays: list[tuple[Edit, str]] = field(default_factory=list)
    """The places of the bare paths to arrays in FROM, each with the alias that it only implies."""
    constants: list[str] = field(default_factory=list)
    """The names that ClickHouse's WITH gives to values."""
    shapes: dict[int, Shape | None] = field(default_factory=dict)
    """Of columns and subqueries, by their nodes' ids."""
    texts: list[exp.Column] = field(default_factory=list)
    """Text in double quotes, which SQLite accepts."""
    steering: set[ColumnId] = field(default_factory=set)
    """The stored columns that decide which rows there are, or their order."""
    respellings: list[Edit] = field(default_factory=list)
    """What must change for the server to find the same tables and columns."""
    seen: set[int] = field(default_factory=set)
    """The tables and columns that were resolved. One that was passed over would have escaped the rights."""

    def steer(self, fields: Iterable[Field]) -> None:
        for one in fields:
            self.steering |= one.needs

    def tables_of(self, node: exp.Table, table: Table) -> tuple[Table, ...]:
        """Those that an entry of `tables` reads."""
        return self.wildcards[id(node)].shards if id(node) in self.wildcards else (table,)

    @property
    def read(self) -> list[TableId]:
        return list(dict.fromkeys(one.id for pair in self.tables for one in self.tables_of(*pair)))
