"""A query that has passed the guard."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar, cast

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import Token

from agent.core.caching import cached_property
from agent.core.table import Cell
from agent.database.rights import Rights
from agent.database.schema import ColumnId, Table, TableId
from agent.sql.scopes import SelectScope

T = TypeVar("T")
E = TypeVar("E", bound=exp.Expr)

SOURCE = "stored"
"""The key in a node's `meta` that `CheckedQuery.source` and `CheckedQuery.table` read."""
SHOWS = "shows"


@dataclass(frozen=True)
class Statement:
    """What an engine is sent."""

    pieces: tuple[str, ...]
    """SQL and parameters' names, in turns."""
    values: Mapping[str, Cell]
    reads: frozenset[str] | None = None
    """The names of the tables that it may read, in lower case, where all are known."""
    expects: tuple[Table, ...] = field(default=(), compare=False)
    """The tables as they were when it was checked. It must not run if a name has come to mean something else."""
    time_zone: str = field(default="", compare=False)
    """For the session: a zone's name, or on MySQL its offset. Empty leaves the server's."""
    catalog: object = field(default=None, compare=False, repr=False)
    """The one that it was checked against."""


@dataclass(frozen=True, eq=False)
class CheckedQuery:
    database: str
    dialect: str
    rights: Rights
    parameters: Mapping[str, Cell]
    sql: str
    """The text to show, before the role's rules are written into it."""
    tree: exp.Expr = field(repr=False)
    """Of `sql`, with columns qualified and stars expanded. Names and literals keep their offsets in `meta`.

    Only a copy of it may be edited.
    """
    scopes: tuple[SelectScope, ...] = field(repr=False)
    """One for each SELECT of `tree`, inner ones first."""
    tables: tuple[TableId, ...]
    narrowed: tuple[TableId, ...]
    """The tables whose row filters applied."""
    lineage: tuple[frozenset[ColumnId] | None, ...]
    """For each result column, the columns of tables and views that can show in it. None if it cannot be traced."""
    statement: Statement = field(repr=False)
    headings: tuple[tuple[exp.Expr, frozenset[ColumnId] | None], ...] = field(default=(), repr=False)
    """The values that PIVOT makes names of, each with the lineage of the column that holds it."""

    @property
    def executed(self) -> str:
        """The text that is sent."""
        return "".join(f":{piece}" if at % 2 else piece for at, piece in enumerate(self.statement.pieces))

    @cached_property
    def nodes(self) -> Sequence[exp.Expr]:
        """Those of `tree`, breadth first. Dozens of checks look through them, and a walk costs more than most."""
        return tuple(self.tree.walk())

    @cached_property
    def tokens(self) -> Sequence[Token]:
        """Those of `sql`."""
        return sqlglot.tokenize(self.sql, self.dialect)

    @cached_property
    def literals(self) -> Sequence[exp.Literal]:
        """One for each that is written in `sql`. GROUP BY may hold a copy of one, and resolving may add others."""
        return tuple({each.meta["start"]: each for each in self.find_all(exp.Literal) if "start" in each.meta}.values())

    @cached_property
    def _worked_out(self) -> dict[str, object]:
        return {}

    def once(self, name: str, work: Callable[[], T]) -> T:
        """For a reading of the query that several checks need. They share it, so none may change it."""
        if name not in self._worked_out:
            self._worked_out[name] = work()
        return cast(T, self._worked_out[name])

    def find_all(self, *kinds: type[E]) -> Iterator[E]:
        return (node for node in self.nodes if isinstance(node, kinds))

    def source(self, column: exp.Column) -> ColumnId | None:
        """The stored column that a node of `tree` is, through aliases, subqueries and CTEs."""
        found: ColumnId | None = column.meta.get(SOURCE)
        return found

    def sources(self, column: exp.Column) -> list[ColumnId]:
        """Its `source`, or else the stored columns that can show in it."""
        source = self.source(column)
        return [source] if source else sorted(column.meta.get(SHOWS) or ())

    def table(self, node: exp.Expr) -> TableId | None:
        """The stored table or view that an item of FROM names. None for a CTE, a subquery or a function."""
        found: TableId | None = node.meta_get(SOURCE) if isinstance(node, exp.Table) else None
        return found
