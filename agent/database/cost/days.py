"""The stored record of what was scanned in one day."""

from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime
from typing import Literal

from agent.core.records import Records, parsed_or_empty
from agent.core.values import Extensible


class Spender(Extensible):
    """Who ran queries on a database, and what they came to."""

    database: str
    background: bool = False
    user: str = ""
    """Empty for background work, and for a terminal."""
    email: str = ""
    queries: int = 0
    refused: int = 0
    bytes: int = 0
    """It includes what is reserved for queries that are running."""
    seconds: float = 0

    @property
    def key(self) -> tuple[str, bool, str]:
        return self.database, self.background, self.user

    def plus(self, other: "Spender") -> "Spender":
        sums = {name: getattr(self, name) + getattr(other, name) for name in ("queries", "refused", "bytes", "seconds")}
        return self.model_copy(update=sums | {"email": other.email or self.email})


class Reservation(Extensible):
    database: str
    background: bool
    bytes: int
    until: float
    """If it is not settled by then, its process has died, and all of it stays spent."""


class Day(Extensible):
    version: Literal[1] = 1
    spenders: tuple[Spender, ...] = ()
    reservations: dict[str, Reservation] = {}

    def plus(self, *more: Spender) -> "Day":
        return self.model_copy(update={"spenders": summed((*self.spenders, *more))})


def summed(spenders: Iterable[Spender]) -> tuple[Spender, ...]:
    sums: dict[tuple[str, bool, str], Spender] = {}
    for one in spenders:
        sums[one.key] = sums[one.key].plus(one) if one.key in sums else one
    return tuple(sums.values())


def today() -> date:
    return datetime.now(UTC).date()


def read_day(records: Records, day: date) -> Day:
    return _parsed(records.read(day.isoformat()), day)


def change_day(records: Records, day: date, change: Callable[[Day], Day]) -> None:
    records.change(day.isoformat(), lambda text: change(_parsed(text, day)).model_dump_json())


def _parsed(text: str | None, day: date) -> Day:
    cure = f"Delete askrow:scans:{day} in Redis, or else scans/{day}.json in ASKROW_HOME."
    return parsed_or_empty(Day, text, f"The count of scans on {day}", cure)
