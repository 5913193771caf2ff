"""How metrics are to be sliced. Nothing here is SQL."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from agent.calendar.periods import NamedPeriod
from agent.metrics.grains import Grain

Operator: TypeAlias = Literal["=", "!=", "<", "<=", ">", ">=", "contains"]
Scalar: TypeAlias = str | int | float | bool | None


@dataclass(frozen=True)
class Filter:
    dimension: str
    values: tuple[Scalar, ...]
    """`=` keeps the rows with any of them and `!=` all the others, blanks too. None is a blank."""
    operator: Operator = "="


@dataclass(frozen=True)
class Slice:
    by: tuple[str, ...] = ()
    """Dimensions. A date may have a grain after two underscores, as in `due_date__month`."""
    grain: Grain | None = None
    """Of each figure's own time. It is the first column, and is named for the grain."""
    where: tuple[Filter, ...] = ()
    during: NamedPeriod | None = None
    order: tuple[str, ...] = ()
    """Columns of the result, with a minus sign before those that descend. By default time, then the largest first."""
    limit: int | None = None
