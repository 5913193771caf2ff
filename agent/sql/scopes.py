"""What each SELECT of a query reads, and what each column in it refers to.

Nothing here resolves a name. The guard's binder does that, and records what it found in these types.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import exp

_REFERENCE = "reference"


@dataclass(frozen=True, eq=False)
class Relation:
    """One item of a FROM clause."""

    name: str
    """What qualifies its columns. Empty for a subquery without an alias."""
    node: exp.Expr
    columns: tuple[str, ...]
    query: exp.Expr | None = None
    """That of a subquery or a CTE, except where a recursive CTE reads itself."""


class SharedColumn(NamedTuple):
    """A column on which USING or NATURAL joins two relations."""

    join: exp.Join
    name: str
    left: Relation
    right: Relation


@dataclass(frozen=True, eq=False)
class SelectScope:
    select: exp.Select
    relations: tuple[Relation, ...]
    shared: tuple[SharedColumn, ...]


class Output(NamedTuple):
    """A result column of a query or a subquery."""

    query: exp.Expr
    position: int


@dataclass(frozen=True)
class Reference:
    """What a column node refers to."""

    relation: Relation | None = None
    """None for the name of a result column, as in ORDER BY."""
    output: Output | None = None
    """Where it is defined. None for a column of a relation that has no query."""

    def __deepcopy__(self, memo: object) -> "Reference":
        """The copy of a node refers to the same thing, and must not copy the whole tree with it."""
        return self


def record(column: exp.Column, found: Reference) -> None:
    column.meta[_REFERENCE] = found


def reference(node: exp.Expr) -> Reference:
    """Empty for anything but a resolved column."""
    found: Reference = node.meta_get(_REFERENCE) or Reference()
    return found


def scope_of(node: exp.Expr, scopes: Iterable[SelectScope]) -> SelectScope | None:
    """That of the nearest SELECT around a node."""
    select = node.parent_select
    return next((scope for scope in scopes if scope.select is select), None)
