"""What names can mean at one place in a query, and what is known once all are resolved."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from agent.core.errors import BadQuery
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


def blend(name: str, fields: Sequence[Field]) -> Field:
    """A column whose values come from any of these."""
    origins = {one.origin for one in fields}
    return Field(
        name,
        origins.pop() if len(origins) == 1 else None,
        frozenset().union(*(one.shows for one in fields)),
        frozenset().union(*(one.needs for one in fields)),
    )


def renamed(fields: Iterable[Field], names: Sequence[str]) -> list[Field]:
    return [replace(one, name=names[at]) if at < len(names) else one for at, one in enumerate(fields)]


@dataclass
class Source:
    """One item of a FROM clause."""

    relation: Relation
    fields: list[Field]
    table: Table | None = None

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


@dataclass
class Scope:
    parent: "Scope | None" = None
    ctes: list[Cte] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    columns: list[Field] = field(default_factory=list)
    """What `*` gives: the sources' fields, with those of USING merged."""
    aliases: list[Field] = field(default_factory=list)
    shared: list[SharedColumn] = field(default_factory=list)

    def outwards(self) -> list["Scope"]:
        return [self, *self.parent.outwards()] if self.parent else [self]


@dataclass
class Binding:
    """A query's names, resolved."""

    outputs: list[Field] = field(default_factory=list)
    scopes: list[SelectScope] = field(default_factory=list)
    tables: list[tuple[exp.Table, Table]] = field(default_factory=list)
    ctes: list[Cte] = field(default_factory=list)
    cte_uses: list[tuple[exp.Table, Cte]] = field(default_factory=list)
    columns: list[tuple[exp.Column, Field]] = field(default_factory=list)
    stars: list[tuple[exp.Expr, list[Field]]] = field(default_factory=list)
    texts: list[exp.Column] = field(default_factory=list)
    """Text in double quotes, which SQLite accepts."""
    steering: set[ColumnId] = field(default_factory=set)
    """The stored columns that decide which rows there are, or their order."""
    respellings: list[Edit] = field(default_factory=list)
    """What must change for the server to find the same tables and columns."""
