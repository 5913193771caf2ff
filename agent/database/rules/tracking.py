"""Carries what each rule covers over from one reading of a schema to the next."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from agent.config.databases import DatabaseSettings
from agent.core.errors import AskrowError
from agent.database.catalog import Catalog
from agent.database.guard.closures import Closures
from agent.database.guard.resolving import resolve_filter
from agent.database.guard.views import Views
from agent.database.rules.following import Migration, covers_of, fingerprint
from agent.database.rules.memory import Cover, Coverage, Record
from agent.database.rules.rule import Rule, named_by
from agent.database.schema import ColumnId, TableId, Target

_MAX_LOST = 100


@dataclass(frozen=True)
class Standing:
    """How one rule fits one reading."""

    named: frozenset[Target]
    has_matched: bool
    """Now or at any earlier reading."""
    escaped: frozenset[Target] = frozenset()
    faults: dict[TableId, str] = field(default_factory=dict)
    """Why a filter is no condition on these tables."""


@dataclass(frozen=True)
class Tracked:
    record: Record
    standings: dict[Rule, Standing]

    @property
    def closures(self) -> Closures:
        escaped = {
            rule.key: (one.named if one.escaped else frozenset(one.faults)) if rule.kind == "filter" else one.escaped
            for rule, one in self.standings.items()
            if one.has_matched and (one.escaped or one.faults)
        }
        accepted = {key: frozenset(one.accepted) for key, one in self.record.rules.items() if one.accepted}
        harmless = ("opens", "describes", "reference")
        restricting = (one for rule, one in self.standings.items() if rule.kind not in harmless)
        return Closures(escaped, accepted, any(one.has_matched for one in restricting))


def track(database: str, rules: Sequence[Rule], catalog: Catalog, settings: DatabaseSettings, old: Record) -> Tracked:
    tracker = _Tracker(database, catalog, settings, old)
    standings = {rule: tracker.standing(rule) for rule in rules}
    # Processes with other settings share the record, as during a deployment, so their rules are carried over too.
    for key in old.rules.keys() - tracker.coverages.keys():
        tracker.carry_over(key)
    changes = {
        "tables": tuple(map(fingerprint, catalog.tables.values())) if tracker.coverages else (),
        "rules": dict(sorted(tracker.coverages.items())),
        "moved_at": time.time() if tracker.moved else old.moved_at,
    }
    return Tracked(old.model_copy(update=changes), standings)


@dataclass
class _Followed:
    stayed: set[Target] = field(default_factory=set)
    moved: set[Target] = field(default_factory=set)
    lost: list[Cover] = field(default_factory=list)

    @property
    def found(self) -> set[Target]:
        return self.stayed | self.moved


class _Tracker:
    def __init__(self, database: str, catalog: Catalog, settings: DatabaseSettings, old: Record) -> None:
        self._catalog, self._settings, self._old = catalog, settings, old.rules
        self._migration = Migration(database, old.tables, catalog.tables)
        self._functions = {function.lower() for function in settings.functions}
        self.coverages: dict[str, Coverage] = {}
        self.moved = False

    def standing(self, rule: Rule) -> Standing:
        named = named_by(rule, self._catalog, self._settings)
        covered, faults = self._read_by(rule, named) if rule.kind == "filter" else (named, {})
        is_wrong = faults.keys() == named or any(self._catalog.tables[table].readable for table in faults)
        if rule.key not in self._old and is_wrong:
            return Standing(frozenset(named), False, faults=faults)
        old = self._old.get(rule.key, Coverage())
        if rule.kind in ("opens", "describes"):
            self.coverages[rule.key] = old  # It protects nothing, so only that it has matched is worth keeping.
            return Standing(frozenset(named), True)
        matched, escaped = self._follow(old.matched), self._follow(old.escaped)
        back = self._follow(old.lost, guess=False)
        lost = [*back.lost, *escaped.lost]
        if rule.kind == "filter":
            # A filter that reads two columns is as wrong when they swap their names as when one goes.
            now = matched.moved | escaped.stayed | ((escaped.moved | back.found) - covered)
            now -= self._shown_by(covered)
        elif rule.is_implicit:
            # What keeps its name and no longer matches was let out by a change of settings.
            now = (matched.moved | escaped.found | back.found) - covered
        else:
            now = (matched.found | escaped.found | back.found) - covered
            lost += matched.lost
        if rule.kind == "reference" and named:
            # A view that takes a table's old name serves a feature as well as the table did.
            now -= self._shown_by(covered) | {one for one in now if isinstance(one, TableId)}
        self._keep(rule.key, old, covered, now, lost)
        return Standing(frozenset(named), True, frozenset(now), faults)

    def carry_over(self, key: str) -> None:
        old = self._old[key]
        matched, escaped = self._follow(old.matched), self._follow(old.escaped)
        self._keep(key, old, matched.stayed, matched.moved | escaped.found, [*old.lost, *escaped.lost, *matched.lost])

    def _keep(self, key: str, old: Coverage, matched: set[Target], escaped: set[Target], lost: list[Cover]) -> None:
        tables = self._catalog.tables
        self.coverages[key] = old.model_copy(
            update={
                "matched": covers_of(matched, tables),
                "escaped": covers_of(escaped, tables),
                "lost": tuple(lost[-_MAX_LOST:]),
            }
        )

    def _follow(self, covers: Iterable[Cover], *, guess: bool = True) -> _Followed:
        followed = _Followed()
        for cover, was, now in self._migration.follow(covers, guess=guess):
            followed.stayed |= now & {was}
            followed.moved |= now - {was}
            followed.lost += [] if now else [cover]
        self.moved |= bool(followed.moved)
        return followed

    def _read_by(self, rule: Rule, tables: set[Target]) -> tuple[set[Target], dict[TableId, str]]:
        """The columns that a filter reads, and its fault on each table where it has one."""
        columns: set[Target] = set()
        faults = {}
        for table in (self._catalog.tables[one] for one in tables if isinstance(one, TableId)):
            try:
                _, binding = resolve_filter(table, [rule.condition], self._catalog, self._functions)
            except AskrowError as error:
                faults[table.id] = str(error)
            else:
                columns |= {column for column in binding.steering if column.table in self._catalog.tables}
        return columns, faults

    def _shown_by(self, columns: set[Target]) -> set[Target]:
        """What lies under those that are views' columns: a filter that reads the one still reads the other."""
        views = Views(self._catalog, self._functions)
        return {*(views.lineage(one for one in columns if isinstance(one, ColumnId)) or ())} - columns
