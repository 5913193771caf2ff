"""Holds one database's rules against each reading of its schema, and tells the operator when they part."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.config.databases import DatabaseSettings, RoleSettings
from agent.core.problems import RuleProblem
from agent.database.catalog import Catalog
from agent.database.guard.guard import Guard
from agent.database.rights import UNRESTRICTED
from agent.database.rules.memory import Coverage, Memory, RuleStore
from agent.database.rules.problems import problems_of
from agent.database.rules.rule import Rule, rules_of
from agent.database.rules.tracking import Standing, track

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Review:
    """One reading of a database, with how its rules fit it."""

    guard: Guard
    standings: Mapping[Rule, Standing]
    problems: tuple[RuleProblem, ...]
    moved_at: float

    def breaks(self, setting: str) -> bool:
        """Whether the setting, or one under it, no longer fits, or names what is closed to all for another rule."""
        own = {rule: one for rule, one in self.standings.items() if f"{rule.setting}.".startswith(f"{setting}.")}
        if any(problem.setting == rule.setting for problem in self.problems for rule in own):
            return True
        hidden = self.guard.policy(UNRESTRICTED).hidden if self.problems else {}
        return any(target in hidden for standing in own.values() for target in standing.named)


class RuleWatch:
    def __init__(
        self,
        name: str,
        settings: DatabaseSettings,
        roles: Mapping[str, RoleSettings] = {},
        references: Sequence[Rule] = (),
        home: Path | None = None,
        shared: RuleStore | None = None,
    ) -> None:
        self.rules = (*rules_of(name, settings, roles), *references)
        self._name, self._settings, self._roles, self._shared = name, settings, roles, shared
        self._memory = Memory(name, settings, home, shared)

    def review(self, catalog: Catalog, last: Review | None, is_own: bool = True) -> Review:
        """The last guard is kept if nothing has changed, since much is cached by it.

        Only a process's own reading is remembered: another's may be older than the memory, and look like a migration.
        """
        old, everywhere = self._memory.read()
        tracked = track(self._name, self.rules, catalog, self._settings, old)
        record, closures = tracked.record, tracked.closures
        if is_own and record.rules and (record != old or not everywhere):
            self._memory.write(record)
        same = last and (last.guard.catalog.tables, last.guard.closures) == (catalog.tables, closures)
        if last and same and last.moved_at == record.moved_at:
            guard = last.guard
        else:
            guard = Guard(self._name, catalog, self._settings, closures)
        problems = tuple(problems_of(self._name, tracked.standings, guard, self._roles))
        if is_own and self._shared:
            self._shared.report(self._name, problems)
        _log_changes(last.problems if last else (), problems)
        return Review(guard, tracked.standings, problems, record.moved_at)

    def accept(self, review: Review, name: str, matching: Collection[str]) -> None:
        """Forget what escaped the rule of this name, and leave open what lies under its views.

        `matching` holds the keys of the rules that match in some database. Any other has to be corrected.
        """
        record, _ = self._memory.read()
        rules = dict(record.rules)
        for rule, standing in review.standings.items():
            if rule.name != name:
                continue
            if rule.key not in rules or standing.faults or not (rule.is_implicit or rule.key in matching):
                continue
            if not standing.named:
                del rules[rule.key]
                continue
            own = (one for one in review.problems if (one.setting, one.rule) == (rule.setting, rule.name))
            old: Coverage = rules[rule.key]
            accepted = tuple(sorted({*old.accepted, *(label for problem in own for label in problem.closed)}))
            rules[rule.key] = old.model_copy(update={"escaped": (), "lost": (), "accepted": accepted})
        if rules != record.rules:
            self._memory.write(record.model_copy(update={"rules": rules}))


def _log_changes(before: Sequence[RuleProblem], now: Sequence[RuleProblem]) -> None:
    for problem in now:
        if problem not in before:
            log.error("rule_broken", extra=problem.model_dump())
    for setting, rule in {(one.setting, one.rule) for one in before} - {(one.setting, one.rule) for one in now}:
        log.info("rule_restored", extra={"database": before[0].database, "setting": setting, "rule": rule})
