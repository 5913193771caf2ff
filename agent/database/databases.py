"""All the configured databases."""

from collections.abc import Iterator, Mapping

from agent.config.databases import DatabaseSettings, RoleSettings
from agent.core.errors import AskrowError, BadQuery, Refused, SetupError, Unavailable
from agent.core.table import Cell
from agent.database.checked import CheckedQuery
from agent.database.database import NO_PARAMETERS, Database
from agent.database.guard.scope import UnknownTable
from agent.database.rights import EVERYONE, Rights, role_rights
from agent.database.schema import TableId
from agent.database.spelling import nearest

_LIKE_EVERYONE = ("everybody", "anyone", "all", "default", "*")


class Databases(Mapping[str, Database]):
    def __init__(self, settings: Mapping[str, DatabaseSettings], roles: Mapping[str, RoleSettings]) -> None:
        self._databases = {name: Database(name, one) for name, one in settings.items()}
        self._roles = roles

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
        """Raises SetupError for a rule that names no real table or column, as it would protect nothing."""
        for database in self.values():
            _validate_settings(database)
        for name, role in self._roles.items():
            is_meant_for_all = name.casefold() in _LIKE_EVERYONE or nearest(name, [EVERYONE])
            if name != EVERYONE and not role.members and is_meant_for_all:
                raise SetupError(f"The role {name} has no members, so it applies to nobody. Did you mean {EVERYONE}?")
            catalogs = [database.guard.catalog for database in self.values()] if role.hide or role.rows else []
            unknown = [("hide", rule) for rule in role.hide if not any(one.named(rule) for one in catalogs)]
            unknown += [("rows", rule) for rule in role.rows if not any(one.tables_named(rule) for one in catalogs)]
            for setting, rule in unknown if catalogs else ():
                hint = next(filter(None, (catalog.hint(rule) for catalog in catalogs)), "")
                raise _names_nothing(f"roles.{name}.{setting}", rule, hint)
            for database in self.values() if role.rows else ():
                database.guard.check_filters(role_rights(name, role))

    def close(self) -> None:
        for database in self.values():
            database.close()


def _rank(error: AskrowError) -> int:
    """The error of the database that the query was most likely meant for comes first."""
    if isinstance(error, UnknownTable):
        return 3
    if isinstance(error, Unavailable | SetupError):
        return 2
    return 0 if isinstance(error, Refused) else 1


def _validate_settings(database: Database) -> None:
    settings = database.settings
    for setting in ("allow", "deny", "descriptions", "not_secret", "personal", "not_personal"):
        for rule in getattr(settings, setting):
            catalog = database.guard.catalog
            named = catalog.named(rule, opens=setting in ("allow", "not_secret", "not_personal"))
            if setting == "allow":
                named = [one for one in named if isinstance(one, TableId) and catalog.tables[one].readable]
            if not named:
                tables_only = nearest(rule, (table.label for table in catalog.tables))
                if any(not catalog.tables[table].readable for table in catalog.tables_named(rule, opens=True)):
                    tables_only = " Grant it to the account, and list its schema if `schemas` is set."
                hint = tables_only if setting == "allow" else catalog.hint(rule)
                raise _names_nothing(f"databases.{database.name}.{setting}", rule, hint)


def _names_nothing(setting: str, rule: str, hint: str) -> SetupError:
    kind = "table" if setting.endswith((".rows", ".allow")) else "table or column"
    return SetupError(f"`{setting}` names {rule}, but there is no such {kind}.{hint or ' Correct it or remove it.'}")
