"""All the configured databases."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from agent.config.databases import DatabaseSettings, RoleSettings
from agent.config.settings import AgentSettings
from agent.core.errors import AskrowError, BadQuery, Refused, SetupError, Unavailable
from agent.core.problems import RuleProblem
from agent.core.records import FolderRecords
from agent.core.table import Cell
from agent.database.checked import CheckedQuery
from agent.database.database import NO_PARAMETERS, Database
from agent.database.guard.scope import UnknownTable
from agent.database.rights import EVERYONE, Rights, role_rights
from agent.database.rules.memory import RuleStore
from agent.database.rules.problems import never_matched
from agent.database.rules.rule import Rule, references_of
from agent.database.rules.watch import Review, RuleWatch
from agent.database.spelling import nearest

_LIKE_EVERYONE = ("everybody", "anyone", "all", "default", "*")


class Databases(Mapping[str, Database]):
    def __init__(
        self,
        settings: Mapping[str, DatabaseSettings],
        roles: Mapping[str, RoleSettings],
        references: Sequence[Rule] = (),
        home: Path | None = None,
        shared: RuleStore | None = None,
    ) -> None:
        """With neither `home` nor `shared`, what the rules covered is remembered only by this process."""
        records = shared.learned if shared else None
        scans = shared.scans if shared else FolderRecords(home / "scans") if home else None
        self._databases = {
            name: Database(
                name,
                one,
                RuleWatch(name, one, roles, references, home, shared),
                self._validate_once,
                home,
                records,
                scans,
            )
            for name, one in settings.items()
        }
        self._roles = roles
        self._checked: set[str] = set()

    @classmethod
    def of(cls, settings: AgentSettings, shared: RuleStore | None = None) -> "Databases":
        return cls(settings.databases, settings.roles, references_of(settings), settings.home, shared)

    def __getitem__(self, name: str) -> Database:
        return self._databases[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._databases)

    def __len__(self) -> int:
        return len(self._databases)

    def check(
        self, sql: str, rights: Rights, parameters: Mapping[str, Cell] = NO_PARAMETERS, database: str = ""
    ) -> CheckedQuery:
        """Check a query against the named database, or else the one that holds its tables."""
        if not self:
            raise SetupError("No database is set. Pass --database URL, set ASKROW_DATABASE_URL, or run `askrow init`.")
        if database and database not in self:
            raise BadQuery(f"There is no database {database}. The databases are: {', '.join(self)}.")
        passed: list[CheckedQuery] = []
        errors: list[AskrowError] = []
        for name in [database] if database else self:
            try:
                passed.append(self[name].check(sql, rights, parameters))
            except AskrowError as error:
                errors.append(error)
        if len(passed) > 1 and passed[0].tables:
            choices = " or ".join(f"{query.database}.{query.tables[0].name}" for query in passed)
            raise BadQuery(f"Several databases have these tables. Say which one, as in {choices}.")
        if passed:
            return passed[0]
        if len(errors) > 1 and all(isinstance(error, UnknownTable) for error in errors):
            each = " ".join(f"In {name}: {error}" for name, error in zip(self, errors, strict=True))
            raise UnknownTable(f"A query reads one database, and none has all of these tables. {each}")
        raise min(errors, key=_rank)

    def validate(self) -> None:
        """Raises SetupError for a rule that has never named a real table or column, as it would protect nothing."""
        for name, role in self._roles.items():
            is_meant_for_all = name.casefold() in _LIKE_EVERYONE or nearest(name, [EVERYONE])
            if name != EVERYONE and not role.members and is_meant_for_all:
                raise SetupError(f"The role {name} has no members, so it applies to nobody. Did you mean {EVERYONE}?")
        homes: dict[Rule, list[Database]] = defaultdict(list)
        for database in self.values():
            for rule in filter(lambda rule: rule.must_match, database.watch.rules):
                homes[rule].append(database)
        reviews: dict[str, Review] = {}
        down: Unavailable | None = None
        for name in {database.name for databases in homes.values() for database in databases}:
            try:
                reviews[name] = self[name].review
            except Unavailable as error:
                down = error
        for rule, databases in homes.items():
            read = [reviews[database.name] for database in databases if database.name in reviews]
            if not any(review.standings[rule].has_matched for review in read):
                if len(read) == len(databases):
                    raise never_matched(rule, (review.guard.catalog for review in read))
                if rule.role and down:
                    raise down  # It may be meant for the database that is down, or be misspelled.
        for name, role in self._roles.items():
            for review in reviews.values() if role.rows else ():
                review.guard.check_filters(role_rights(name, role))
        self._checked |= reviews.keys()

    def problems(self) -> list[RuleProblem]:
        """The rules that have matched, and no longer fit."""
        return [problem for database in self.values() for problem in database.review.problems]

    def is_broken(self, setting: str) -> bool:
        """Whether a migration has broken this setting, or one in this table of settings."""
        for database in self.values():
            with suppress(Unavailable):
                if database.review.breaks(setting):
                    return True
        return False

    def accept(self, name: str) -> None:
        """Take the schemas as they are now for what this rule means, and reopen what was closed for it in doubt."""
        standings = (pair for database in self.values() for pair in database.review.standings.items())
        matching = {rule.key for rule, standing in standings if standing.named}
        for database in self.values():
            database.watch.accept(database.review, name, matching)
            database.refresh()

    def close(self) -> None:
        for database in self.values():
            database.close()

    def _validate_once(self, name: str) -> None:
        """A misspelled rule hides nothing, so no database is used until its rules have been checked."""
        if name not in self._checked:
            self.validate()
            self._checked.add(name)


def _rank(error: AskrowError) -> int:
    """The error of the database that the query was most likely meant for comes first."""
    if isinstance(error, UnknownTable):
        return 3
    if isinstance(error, Unavailable | SetupError):
        return 2
    return 0 if isinstance(error, Refused) else 1
