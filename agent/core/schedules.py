"""Reports, alerts and digests, as the agent proposes them. Workers keep them and run them."""

from decimal import Decimal
from typing import Literal, TypeAlias

from agent.core.table import Format
from agent.core.values import Value

Side: TypeAlias = Literal["above", "below", "at least", "at most"]
Per: TypeAlias = Literal["day", "week", "month", "quarter"]
Direction: TypeAlias = Literal["falls", "rises", "changes"]


class Threshold(Value):
    side: Side
    limit: Decimal

    def __str__(self) -> str:
        return f"{self.side} {self.limit:,f}"


class Watched(Value):
    """A figure that code computes for any period."""

    label: str
    figure: str
    """A metric's name, or a SELECT of one figure."""
    time: str = ""
    database: str = ""
    format: Format = "plain"


class Watch(Value):
    """What code looks for at each run, beyond running a query."""

    kind: Literal["change", "unusual", "digest", "new rows", "drivers"]
    """`drivers` is for the moment when an alert has passed its limit."""
    figures: tuple[Watched, ...] = ()
    per: Per = "week"
    """The last complete one is what is looked at."""
    direction: Direction = "changes"
    percent: Decimal = Decimal(0)
    year_ago: bool = False
    """It is compared with the same period a year ago, and not with the one before."""
    key: tuple[str, ...] = ()
    """The columns that tell one row from another. Empty means all."""


class Reading(Value):
    """What a watch found."""

    state: str = ""
    """For the next run, so that nothing is told twice."""
    is_news: bool = False
