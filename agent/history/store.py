"""Where what was learned is kept, and what it adds to each database."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from agent.config.metrics import MetricSettings
from agent.core.caching import cached_property
from agent.core.errors import AskrowError, BadQuery, Refused, SetupError, Unavailable
from agent.core.records import FolderRecords, Records, parsed_or_empty
from agent.database.additions import Additions
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED, Rights
from agent.database.rules.memory import address_of
from agent.database.schema import ColumnId, TableId, Target
from agent.history.examples import ExampleIndex
from agent.history.learned import Learned, Ledger, Proposal, Status

_RECHECK_SECONDS = 2

_R = TypeVar("_R", Learned, Ledger)

log = logging.getLogger(__name__)


@dataclass
class _Known:
    database: str
    learned: Learned
    revision: object = None
    checked_at: float = -math.inf

    @cached_property
    def additions(self) -> Additions:
        name, filters, metrics = self.database, self.learned.accepted("filter"), self.learned.accepted("metric")
        return Additions(
            tuple((TableId(name, *join.table), join.key(name)) for join in self.learned.joins if join.kind == "key"),
            tuple((TableId(name, *one.table), one.condition) for one in filters),
            tuple((one.name, MetricSettings(sql=one.sql, time=one.time, database=name)) for one in metrics),
        )

    @cached_property
    def examples(self) -> ExampleIndex:
        return ExampleIndex(self.learned.examples)

    @cached_property
    def usage(self) -> dict[Target, float]:
        usage: dict[Target, float] = {}
        for use in self.learned.tables:
            table = TableId(self.database, *use.table)
            usage[table] = use.weight
            usage |= {ColumnId(table, name): use.weight * count / use.queries for name, count in use.columns.items()}
        return usage


class LearnedStore:
    """With `shared` records, the home folder keeps a copy for the times when those cannot be reached."""

    def __init__(self, databases: Databases, home: Path, shared: Records | None = None) -> None:
        self._databases = databases
        self._folder = FolderRecords(home / "learned")
        self._records = shared or self._folder
        self._known: dict[str, _Known] = {}
        for name, database in databases.items():
            database.additions = partial(self._additions, name)

    def of(self, database: str) -> Learned:
        """Never fails, and is the same object until something is learned or decided."""
        return self._current(database).learned

    def examples(self, database: str) -> ExampleIndex:
        return self._current(database).examples

    def usage(self) -> Mapping[Target, float]:
        each = [self._current(name).usage for name in self._databases]
        return each[0] if len(each) == 1 else {target: weight for one in each for target, weight in one.items()}

    def proposals(self, rights: Rights) -> list[Proposal]:
        """Whatever their status, but only those that these rights may read."""
        return [one for name in self._databases for one in self.of(name).proposals if self._is_open(one, rights)]

    def decide(self, proposal_id: str, status: Status) -> Proposal:
        """Takes effect in every process within seconds, and can be decided again. Raises Refused for an unknown id."""

        def decided(learned: Learned) -> Learned:
            changed = (
                one.model_copy(update={"status": status}) if one.id == proposal_id else one for one in learned.proposals
            )
            return learned.model_copy(update={"proposals": tuple(changed)})

        for name in self._databases:
            if proposal := next((one for one in self.read(name).proposals if one.id == proposal_id), None):
                self.change(name, decided)
                return proposal.model_copy(update={"status": status})
        raise Refused(f"There is no proposal {proposal_id}. `askrow learn --show` lists them.")

    def read(self, database: str) -> Learned:
        return _parsed(Learned, self._records.read(self._key(database)), database)

    def change(self, database: str, change: Callable[[Learned], Learned]) -> None:
        self._records.change(self._key(database), lambda old: change(_parsed(Learned, old, database)).model_dump_json())
        self._known.pop(database, None)

    def ledger(self, database: str) -> Ledger:
        return _parsed(Ledger, self._records.read(f"{self._key(database)}-queries"), database)

    def keep_ledger(self, database: str, ledger: Ledger) -> None:
        self._records.change(f"{self._key(database)}-queries", lambda _: ledger.model_dump_json())

    def forget(self, database: str) -> None:
        """Decisions too."""
        self.keep_ledger(database, Ledger())
        self._records.change(self._key(database), lambda _: Learned().model_dump_json())
        self._known.pop(database, None)

    def _is_open(self, proposal: Proposal, rights: Rights) -> bool:
        """One that was accepted and that a migration has broken is too, so that it can be dismissed."""
        database = self._databases[proposal.database]

        def passes(under: Rights) -> bool:
            with suppress(Refused, BadQuery):
                return not database.check(proposal.sql, under).narrowed
            return False

        is_visible = TableId(proposal.database, *proposal.table) in database.schema(rights).by_id
        return passes(rights) or (proposal.status == "accepted" and is_visible and not passes(UNRESTRICTED))

    def _key(self, database: str) -> str:
        return address_of(database, self._databases[database].settings)

    def _current(self, database: str) -> _Known:
        known = self._known.get(database) or _Known(database, Learned())
        if time.monotonic() - known.checked_at < _RECHECK_SECONDS:
            return known
        try:
            if (revision := self._records.revision(self._key(database))) != known.revision:
                known = _Known(database, self._fetch(database), revision)
        except (Unavailable, SetupError) as error:
            log.warning("What is learned about %s stays as it was last read. %s", database, error)
            with suppress(AskrowError):
                if database not in self._known:
                    known = _Known(database, _parsed(Learned, self._folder.read(self._key(database)), database))
        known.checked_at = time.monotonic()
        self._known[database] = known
        return known

    def _fetch(self, database: str) -> Learned:
        learned = self.read(database)
        if self._records is not self._folder:
            with suppress(SetupError):
                self._folder.change(self._key(database), lambda _: learned.model_dump_json())
        return learned

    def _additions(self, database: str) -> Additions:
        return self._current(database).additions


def _parsed(kind: type[_R], text: str | None, database: str) -> _R:
    cure = "Run `askrow learn --forget`, and learn again."
    return parsed_or_empty(kind, text, f"What is learned about {database}", cure)
