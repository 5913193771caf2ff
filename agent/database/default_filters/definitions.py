"""The filters in settings, worked out for one reading of a database."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from agent.config.databases import DefaultFilterSettings
from agent.core.errors import AskrowError, BadQuery, QueryFailed, QueryTimeout, Refused, SetupError, TooCostly
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.default_filters.wording import left_out_by
from agent.database.guard.guard import Guard
from agent.database.guard.resolving import check_condition
from agent.database.guard.scope import UnknownName
from agent.database.rights import UNRESTRICTED
from agent.database.schema import TableId
from agent.sql.spans import Spans


@dataclass(frozen=True)
class DefaultFilter:
    """One condition on one table. Each part of `a AND b` is its own, so that it can be lifted alone."""

    table: TableId
    condition: str
    """For the rows that stay. It can stand beside others after AND."""
    name: str
    """The rows that it leaves out, such as "test accounts"."""
    follow: bool = True
    columns: frozenset[str] = frozenset()
    """Those of its table that it tests."""
    query: CheckedQuery | None = field(default=None, compare=False)
    """For the rows that stay. It ends with `condition`."""
    fault: str = ""
    """Why it cannot be applied. No query that it bears on runs until that is cured."""


def filters_of(database: Database) -> tuple[DefaultFilter, ...]:
    return _read(database, database.guard, database.additions().filters) if database.has_default_filters else ()


def validate_filters(database: Database) -> None:
    """Raises SetupError for a filter that does not fit the schema, or that the server rejects."""
    for one in filters_of(database):
        if one.query is None:
            raise SetupError(one.fault)
        try:
            with suppress(QueryTimeout, TooCostly):
                if database.is_billed:  # With no rows to give, the query is compiled and scans nothing.
                    database.query(f"SELECT 1 FROM ({one.query.sql}\n) kept LIMIT 0", one.query.rights, seconds=3)
                else:
                    database.run(one.query, rows=1, seconds=3)
        except QueryFailed as error:
            raise SetupError(_wrong(database, one.table.label, error)) from None


@lru_cache(maxsize=16)
def _read(database: Database, guard: Guard, accepted: tuple[tuple[TableId, str], ...]) -> tuple[DefaultFilter, ...]:
    found: list[DefaultFilter] = []
    for rule, given in database.settings.default_filters.items():
        tables = [one for one in guard.catalog.tables_named(rule) if one in database.schema(UNRESTRICTED).by_id]
        if not tables:
            hint = guard.catalog.hint(rule) if not guard.catalog.tables_named(rule) else ""
            fault = f"`{_setting(database)}` names {rule}, but Askrow can read no such table."
            fault += hint or " Correct it or remove it."
            found.append(DefaultFilter(TableId(database.name, "", rule), "", rule, fault=fault))
        for settings in given if tables else ():
            found += _on_tables(database, tables, settings, is_pattern="*" in rule)
    for table, condition in accepted:
        if table in database.schema(UNRESTRICTED).by_id:
            fault = f"The accepted filter on {table.label} no longer fits it. Dismiss it: see `askrow learn --show`."
            filters = _on_tables(database, [table], DefaultFilterSettings(keep=condition), is_pattern=False)
            found += (replace(one, fault=fault) if one.fault else one for one in filters)
    return tuple(dict.fromkeys(found))


def _on_tables(
    database: Database, tables: list[TableId], settings: DefaultFilterSettings, is_pattern: bool
) -> list[DefaultFilter]:
    """A pattern means those of its tables that have the condition's columns."""
    found: list[DefaultFilter] = []
    unfit: list[DefaultFilter] = []
    for table in tables:
        try:
            found += list(_on_table(database, table, settings))
        except (BadQuery, Refused) as error:
            broken = DefaultFilter(table, "", table.label, settings.follow, fault=_wrong(database, table.label, error))
            (unfit if is_pattern and isinstance(error, UnknownName) else found).append(broken)
    return found or unfit


def _on_table(database: Database, table: TableId, settings: DefaultFilterSettings) -> Iterator[DefaultFilter]:
    check_condition(settings.keep, database.guard.catalog.spelling)
    start = f"SELECT 1 FROM {database.table_sql(table)} WHERE "
    whole = database.guard.check(start + settings.keep, UNRESTRICTED, {})
    if any(value for key, value in whole.tree.args.items() if key not in ("expressions", "from_", "where")):
        raise BadQuery("Write a condition alone, such as NOT is_test.")
    if whole.tree.find(exp.Placeholder):
        raise BadQuery("It is the same for everyone, so it takes no parameter. Use a role's `rows` for that.")
    top = whole.tree.args["where"].this
    splits = isinstance(top, exp.And) and not settings.leaves_out
    for text in _parts(whole.sql[len(start) :], database.dialect, splits):
        query = database.guard.check(start + (f"({text})" if isinstance(top, exp.Or) else text), UNRESTRICTED, {})
        condition = query.tree.args["where"].this
        tested = (query.source(column) for column in condition.find_all(exp.Column))
        columns = frozenset(column.name for column in tested if column and column.table == table)
        name = settings.leaves_out or left_out_by(condition, table, text)
        yield DefaultFilter(table, query.sql[len(start) :], name, settings.follow, columns, query)


def _parts(condition: str, dialect: str, splits: bool) -> Iterator[str]:
    """Without the comments around them, which would swallow the SQL that follows."""
    spans, start, in_between = Spans(condition, dialect), 0, False
    for at in spans.level(0) if splits else ():
        if spans.kind(at) == TokenType.BETWEEN:
            in_between = True
        elif spans.kind(at) == TokenType.AND:
            if not in_between:
                yield spans.text(range(start, at))
                start = at + 1
            in_between = False
    yield spans.text(range(start, len(spans.tokens)))


def _setting(database: Database) -> str:
    return f"databases.{database.name}.default_filters"


def _wrong(database: Database, table: str, error: AskrowError) -> str:
    return f"The filter on {table} in `{_setting(database)}` is wrong. {error}"
