"""Holds each query to its limit and to the day's budget: it reserves before the query runs, and settles after."""

import logging
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeAlias

from agent.core.errors import AskrowError, DailyLimit, OverLimit, QueryFailed, SetupError, TooCostly, Unavailable
from agent.core.question import Asker
from agent.core.records import Records
from agent.core.work import current_tag
from agent.database.cost.days import Day, Reservation, Spender, change_day, today
from agent.database.cost.limits import GIB, Limits, size
from agent.database.cost.partitions import how_to_narrow
from agent.database.schema import Table

_SETTLING_SECONDS = 60

log = logging.getLogger(__name__)


@dataclass
class Payer:
    asker: Asker
    skipped_checks: bool = False
    """Some of Askrow's own queries for this question would have scanned too much."""


_payer: ContextVar[Payer | None] = ContextVar("payer", default=None)


@contextmanager
def charged_to(asker: Asker) -> Iterator[Payer]:
    token = _payer.set(payer := Payer(asker))
    try:
        yield payer
    finally:
        _payer.reset(token)


@dataclass(frozen=True)
class Metered:
    """What the meter knows of a query."""

    tables: Sequence[Table]
    dialect: str
    seconds: float
    asked_for: bool
    """False for a check, a probe or a sample of Askrow's own."""
    hides_rows: bool = False
    """A row filter applies, so the estimate would tell of rows that the asker may not see."""


@dataclass
class Scan:
    """What the meter and the engine tell each other about one query."""

    limit: int | None = None
    """For the server to enforce."""
    started: bool = False
    bytes: int | None = None
    """What the server says that it scanned."""


Metering: TypeAlias = Callable[[Callable[[], int | None]], AbstractContextManager[Scan]]


def unmetered(estimate: Callable[[], int | None]) -> AbstractContextManager[Scan]:
    return nullcontext(Scan())


class Meter:
    def __init__(self, database: str, limits: Limits, records: Records | None) -> None:
        """Without `records`, only the limit on each query holds."""
        self.limits = limits
        self._database = database
        self._records = records

    @contextmanager
    def metering(self, query: Metered, estimate: Callable[[], int | None]) -> Iterator[Scan]:
        """Around one query. Raises OverLimit or DailyLimit."""
        background, payer = current_tag().background, _payer.get()
        asker = payer.asker if payer and not background else Asker()
        who = Spender(database=self._database, background=background, user=asker.id or asker.email, email=asker.email)
        try:
            yield from _Bill(self._records, self.limits, who, query).paying(estimate)
        except TooCostly:
            if payer and not query.asked_for and not background:
                payer.skipped_checks = True
            raise


class _Bill:
    """One query's. It belongs to the day on which the query began."""

    def __init__(self, records: Records | None, limits: Limits, who: Spender, query: Metered) -> None:
        self._records, self._who, self._query = records, who, query
        self._limit = limits.query if query.asked_for and not who.background else limits.own_query
        self._budgets = {"per_day": limits.day, "background_per_day": limits.background_day if who.background else None}
        self._day, self._id = today(), uuid.uuid4().hex
        self._reserved = 0

    def paying(self, estimate: Callable[[], int | None]) -> Iterator[Scan]:
        has_budget = bool(self._records and any(self._budgets.values()))
        expected = estimate() if self._limit or has_budget else None
        scan, began, refused = Scan(self._limit), time.monotonic(), 0
        try:
            if self._limit and expected and expected > self._limit:
                raise self._over(self._would_scan(expected), self._limit)
            if has_budget:
                scan.limit = self._reserve(expected)
            try:
                yield scan
            except QueryFailed:
                scan.bytes = scan.bytes or 0  # Most are rejected before they read anything.
                raise
            except OverLimit:
                raise self._over("was stopped for scanning too much", scan.limit or 0) from None
        except TooCostly:
            refused = 1
            raise
        finally:
            # A query of which nothing is known may have used all that it was allowed.
            known = (each for each in (scan.bytes, expected) if each is not None)
            used = next(known, self._reserved) if scan.started else 0
            took = time.monotonic() - began if scan.started else 0
            self._settle(queries=int(scan.started and not refused), refused=refused, bytes=used, seconds=round(took, 3))

    def _reserve(self, expected: int | None) -> int:
        reserved = 0

        def reserving(day: Day) -> Day:
            nonlocal reserved
            now = time.time()
            running = {key: each for key, each in day.reservations.items() if each.until > now}
            reserved = self._allowance(day.spenders, list(running.values()), expected)
            running[self._id] = Reservation(
                database=self._who.database,
                background=self._who.background,
                bytes=reserved,
                until=now + self._query.seconds + _SETTLING_SECONDS,
            )
            return day.plus(self._who.model_copy(update={"bytes": reserved})).model_copy(
                update={"reservations": running}
            )

        assert self._records is not None
        change_day(self._records, self._day, reserving)
        self._reserved = reserved
        return reserved

    def _allowance(self, spenders: Sequence[Spender], running: Sequence[Reservation], expected: int | None) -> int:
        def total(entries: Sequence[Spender | Reservation], setting: str) -> int:
            ours = (each for each in entries if each.database == self._who.database)
            return sum(each.bytes for each in ours if each.background or setting == "per_day")

        budgets = {setting: budget for setting, budget in self._budgets.items() if budget}
        lefts = {setting: budget - total(spenders, setting) for setting, budget in budgets.items()}
        needed = expected or 1
        for setting, left in lefts.items():
            if (unspent := left + total(running, setting)) < needed:
                raise self._beyond_budget(setting, budgets[setting], unspent, expected)
        left = min(lefts.values())
        if left < needed:
            raise Unavailable(
                f"Running queries have reserved the rest of today's budget for {self._who.database}. Try again soon."
            )
        if expected is None:
            return min(left, self._limit or max(min(budgets.values()) // 10, 1))
        # Tables grow, and a bill is rounded up for each. But others may need what is left at the same moment.
        wanted = expected + min(expected // 10 + GIB // 4, (left - expected + 1) // 2)
        return min(max(wanted, 1), self._limit or wanted or 1)

    def _settle(self, **used: float) -> None:
        def settling(day: Day) -> Day:
            others = {key: each for key, each in day.reservations.items() if key != self._id}
            change = self._who.model_copy(update=used | {"bytes": used["bytes"] - self._reserved})
            return day.plus(change).model_copy(update={"reservations": others})

        try:
            if self._records and (self._reserved or any(used.values())):
                change_day(self._records, self._day, settling)
        except (Unavailable, SetupError) as error:
            log.warning("scan_not_counted", extra={"database": self._who.database, "reason": str(error)})

    def _over(self, what: str, limit: int) -> OverLimit:
        if limit == self._limit:
            rule, setting = f"the limit is {size(limit)}", "per_query"
        else:
            rule, setting = f"{size(limit)} of today's budget was reserved for it", "per_day"
        return OverLimit(f"The query {what}, and {rule}. {self._cure(setting)}")

    def _beyond_budget(self, setting: str, budget: int, left: int, expected: int | None) -> AskrowError:
        name = f"today's {'background ' * (setting != 'per_day')}budget of {size(budget)} for {self._who.database}"
        if expected and left > budget // 1000 and not self._who.background:
            return OverLimit(
                f"The query {self._would_scan(expected)}, and only {size(left)} is left of {name}. "
                f"{self._cure(setting)}"
            )
        return DailyLimit(
            f"Too little is left of {name}. It starts again at midnight UTC. "
            f"An operator can raise `databases.{self._who.database}.cost.{setting}`."
        )

    def _would_scan(self, expected: int) -> str:
        return "would scan too much" if self._query.hides_rows else f"would scan about {size(expected)}"

    def _cure(self, setting: str) -> str:
        narrower = how_to_narrow(self._query.tables, self._query.dialect)
        return f"{narrower} An operator can raise `databases.{self._who.database}.cost.{setting}`."
