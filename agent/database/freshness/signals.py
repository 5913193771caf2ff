"""What a check found out about one source, model or test."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Literal, TypeAlias

from agent.database.dbt.manifest import DataTest
from agent.database.upstream import Origin

State: TypeAlias = Literal["fresh", "late", "unknown", "not_built", "failed_test"]


@dataclass(frozen=True)
class Signal:
    state: State
    """When it was checked."""
    name: str
    """Of the source or the model. It may be empty."""
    about: frozenset[Origin] | None
    """It bears on these and on all that is built from them. None stands for the whole database."""
    checked_at: datetime
    loaded_at: datetime | None = None
    holds_for: timedelta | None = None
    """After so long, that a source was fresh no longer shows that it is."""
    test: DataTest | None = None
    from_query: bool = False

    def state_at(self, now: datetime) -> State:
        is_old = self.holds_for is not None and now - self.checked_at > self.holds_for
        return "unknown" if self.state == "fresh" and is_old else self.state


def moment_of(value: object, zone: tzinfo = UTC) -> datetime:
    """A day alone stands for its end. Raises ValueError for what is no time."""
    if isinstance(value, str):
        value = date.fromisoformat(text) if len(text := value.strip()) == 10 else datetime.fromisoformat(text)
    if not isinstance(value, date):
        raise ValueError("It is no time.")
    moment = value if isinstance(value, datetime) else datetime.combine(value, time(23, 59, 59))
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)
