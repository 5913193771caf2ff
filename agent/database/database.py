"""One database, as the rest of Askrow sees it."""

import math
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import MappingProxyType

from sqlglot import exp

from agent.config.databases import DatabaseSettings
from agent.core.caching import cached_property
from agent.core.errors import BadQuery, DailyLimit, Postponed, QueryFailed, QueryTimeout, Refused, SchemaChanged
from agent.core.files import digest
from agent.core.records import Records
from agent.core.table import Cell, Heading, ResultTable, Row
from agent.core.work import is_background
from agent.database.additions import Additions
from agent.database.catalog import Catalog
from agent.database.changes import Changes
from agent.database.checked import CheckedQuery
from agent.database.cost.limits import Limits
from agent.database.cost.meter import Meter, Metered, Metering, unmetered
from agent.database.cost.partitions import with_demanded_filters
from agent.database.dbt.last_good import LastGood
from agent.database.dbt.manifest import Manifest
from agent.database.dbt.manifest_file import ManifestFile
from agent.database.dbt.project import Project
from agent.database.descriptions import described
from agent.database.engines.engine import Engine
from agent.database.engines.history import PastQuery
from agent.database.engines.opening import open_engine
from agent.database.execution import capped, executing
from agent.database.guard.guard import Guard
from agent.database.guard.rewriter import FENCES
from agent.database.guard.scope import UnknownName
from agent.database.keys import with_keys, with_learned_keys
from agent.database.readings import SharedReading
from agent.database.rights import UNRESTRICTED, Rights
from agent.database.rules.memory import address_of
from agent.database.rules.rule import allowed
from agent.database.rules.watch import Review, RuleWatch
from agent.database.schema import Reading, Schema, Table, TableId
from agent.database.schema_cache import SchemaCache, WorkerSchemaCache
from agent.database.spelling import Spelling
from agent.database.stated import Stated

NO_PARAMETERS: Mapping[str, Cell] = MappingProxyType({})
_STAR = re.compile(r"\*(?!\))|(?<!\()\*")
"""Any but that of `count(*)`."""
_WAREHOUSE_SECONDS = 10
"""The least for a probe. A warehouse takes seconds to start one, and bills for it even if it is stopped."""


class Database:
    """Connects only when it must. Safe to share between threads and to use after a fork."""

    def __init__(
        self,
        name: str,
        settings: DatabaseSettings,
        watch: RuleWatch | None = None,
        before_use: Callable[[str], None] = lambda name: None,
        home: Path | None = None,
        shared: Records | None = None,
        scans: Records | None = None,
    ) -> None:
        self.name = name
        self.settings = settings
        self.watch = watch or RuleWatch(name, settings)
        self.manifest_file: ManifestFile | None = None
        if path := settings.dbt_manifest:
            owner = digest(address_of(name, settings), str(path.expanduser().absolute()))
            self.manifest_file = ManifestFile(path, LastGood(owner, home, shared))
        self.additions: Callable[[], Additions] = Additions
        self._before_use = before_use
        self._home = home
        self._scans = scans
        self._shared = shared
        self._follows = False
        self._project: Project

    @cached_property
    def _engine(self) -> Engine:
        return open_engine(self.name, self.settings, self._home)

    @cached_property
    def meter(self) -> Meter | None:
        """None where scans are neither billed nor measured."""
        engine = self._engine
        if not (engine.billing or engine.limits_scans):
            return None
        return Meter(self.name, Limits.of(engine.settings.cost, bills_bytes=engine.billing == "bytes"), self._scans)

    @property
    def is_billed(self) -> bool:
        return bool(self._engine.billing)

    @cached_property
    def _schema_cache(self) -> SchemaCache:
        if not self._shared:
            return SchemaCache(self._engine, self._review, None)
        shared = SharedReading(self._shared, self.name, self.settings, [rule.key for rule in self.watch.rules])
        if self._follows:
            return WorkerSchemaCache(self._engine, self._review, shared, self.changes.require_awake)
        return SchemaCache(self._engine, self._review, shared)

    @cached_property
    def changes(self) -> Changes:
        return Changes(self._engine, lambda: self.guard, self._count, self._shared)

    @cached_property
    def _spelling(self) -> Spelling:
        return Spelling(self.dialect, self._engine.reserved_words())

    @property
    def dialect(self) -> str:
        """sqlglot's name for it."""
        return self._engine.dialect

    @property
    def guard(self) -> Guard:
        guard = self.review.guard
        self._before_use(self.name)
        return guard

    @property
    def review(self) -> Review:
        """How the rules fit the schema. Unlike all else here, it is given even if a rule has never matched."""
        return self._schema_cache.review()

    @property
    def dbt(self) -> Project:
        """Read with the schema, and empty where there is no manifest. Rights do not apply to it."""
        self._schema_cache.review()
        return self._project

    @property
    def has_default_filters(self) -> bool:
        return bool(self.settings.default_filters or self.additions().filters)

    @property
    def moved_at(self) -> float:
        """When something restricted last changed its name. Values that were kept by name before then are void."""
        return self.review.moved_at

    def schema(self, rights: Rights) -> Schema:
        """What these rights can see. It is the same object until the database's schema changes."""
        return self.guard.policy(rights).schema

    def refresh(self) -> None:
        self._schema_cache.refresh()

    def renew(self) -> None:
        """Like `refresh`, but in a worker a reading that any process has just taken will do, or any that was billed."""
        self._schema_cache.renew()

    def follow(self) -> None:
        """For a worker's process, before first use: share readings of the schema, and keep questions from waiting."""
        self._follows = True

    def keep_up(self, *, unasked: bool) -> Guard | None:
        """Gives the guard, which is another after a change. None until there is a reading."""
        self._schema_cache.keep_up(unasked=unasked)
        return review.guard if (review := self._schema_cache.current) else None

    def narrows(self, table: TableId, rights: Rights) -> bool:
        """Whether a row filter applies, to the table or to one under the view."""
        return table in self.guard.policy(rights).narrowed

    def quote(self, name: str) -> str:
        return self._spelling.quote(name)

    def table_sql(self, table: TableId) -> str:
        return ".".join(map(self.quote, table.parts))

    def literal(self, text: str) -> str:
        return self._spelling.literal(text)

    def check(self, sql: str, rights: Rights, parameters: Mapping[str, Cell] = NO_PARAMETERS) -> CheckedQuery:
        """Raises Refused, Restricted or BadQuery. Sends nothing of the query to the server."""
        guard = self.guard
        try:
            return guard.check(sql, rights, parameters)
        except UnknownName as error:
            newer = self._schema_cache.after_unknown_name()
            if newer is None:
                error.args = (f"{error} If it was made just now, ask again in a moment: the schema is being read.",)
            if newer is None or newer.guard is guard:
                raise
        return newer.guard.check(sql, rights, parameters)

    def run(
        self,
        query: CheckedQuery,
        *,
        rows: int | None = None,
        seconds: float | None = None,
        cancelled: threading.Event | None = None,
        asked_for: bool = True,
    ) -> ResultTable:
        """`rows` and `seconds` can only tighten the limits in settings. What is not `asked_for` may scan less."""
        most = min(self.settings.max_rows, self.settings.max_rows if rows is None else rows)
        seconds = min(self.settings.timeout_seconds, self.settings.timeout_seconds if seconds is None else seconds)
        with self._executing(query, seconds, cancelled, most + 1, asked_for) as (names, stream):
            kept, truncated = capped(stream, most, self.settings.max_bytes)
        headings = tuple(Heading(name=_heading(name, query, at)) for at, name in enumerate(names))
        return ResultTable(headings=headings, rows=tuple(kept), truncated=truncated)

    def run_or_check_again(
        self, query: CheckedQuery, *, rows: int | None, seconds: float | None, cancelled: threading.Event | None
    ) -> tuple[CheckedQuery, ResultTable]:
        """Gives the query that ran: after a migration, its columns may have another lineage."""
        with suppress(SchemaChanged):
            return query, self.run(query, rows=rows, seconds=seconds, cancelled=cancelled)
        query = self.check(query.sql, query.rights, query.parameters)
        return query, self.run(query, rows=rows, seconds=seconds, cancelled=cancelled)

    def query(
        self,
        sql: str,
        rights: Rights,
        *,
        parameters: Mapping[str, Cell] = NO_PARAMETERS,
        rows: int | None = None,
        seconds: float | None = None,
    ) -> ResultTable:
        """For Askrow's own checks, probes and samples."""
        if seconds is not None and self.is_billed:
            seconds = max(seconds, _WAREHOUSE_SECONDS)
        with suppress(SchemaChanged, UnknownName):
            query = self.check(sql, rights, parameters) if parameters else self.guard.check_shared(sql, rights)
            return self.run(query, rows=rows, seconds=seconds, asked_for=False)
        return self.run(self.check(sql, rights, parameters), rows=rows, seconds=seconds, asked_for=False)

    def probe(
        self, sql: str, rights: Rights, *, parameters: Mapping[str, Cell] = NO_PARAMETERS, rows: int = 1, seconds: float
    ) -> tuple[Row, ...] | None:
        """The rows of a `query` that the caller can do without. None if it is refused, fails or is too slow."""
        try:
            return self.query(sql, rights, parameters=parameters, rows=rows, seconds=seconds).rows
        except (BadQuery, Refused, QueryTimeout):
            return None

    def stream(self, query: CheckedQuery, *, seconds: float) -> Iterator[Row]:
        """Every row, for indexing. The limits in settings do not apply."""
        with self._executing(query, seconds, None, None, False) as (_, rows):
            yield from rows

    def kept_open(self) -> AbstractContextManager[object]:
        """Around many queries in a row. Each still has a session of its own."""
        return self._engine.kept_open()

    def account_warnings(self) -> list[str]:
        """What the account can do beyond reading, each with its cure."""
        return self._engine.account_warnings()

    def history(self) -> Iterable[PastQuery] | None:
        """The queries that the server remembers. None if it keeps none."""
        return self._engine.history()

    def close(self) -> None:
        """Forget the schema, and close the idle connections."""
        if "_engine" in vars(self):
            self._engine.pool.close_idle()
        vars(self).pop("_schema_cache", None)

    def _review(self, reading: Reading, last: Review | None, is_own: bool) -> Review:
        def catalog(tables: list[Table]) -> Catalog:
            return Catalog(
                tables, self._spelling, reading.default_schema, (self.name, reading.database), reading.catalog
            )

        tables = sorted(reading.tables, key=lambda table: table.id)
        if self.settings.allow:
            tables = _allowed(catalog(tables), self.settings)
        found = catalog(tables)
        stated = Stated(self.name, self.settings, found)
        project = Project(self.manifest_file.read() if self.manifest_file else Manifest(), found, stated.origins())
        tables = with_keys(described(tables, found, self.settings, stated, project), found, stated, project)
        tables = with_learned_keys(tables, self.additions().keys)
        self._project = project
        return self.watch.review(catalog(tables), last, is_own)

    def _count(self, table: TableId) -> float:
        """Infinite if counting takes too much."""
        sql = f"SELECT count(*) FROM {self.table_sql(table)}"
        try:
            [(rows,)] = self.query(sql, UNRESTRICTED, seconds=_WAREHOUSE_SECONDS).rows
        except (BadQuery, QueryTimeout):
            return math.inf
        return float(str(rows))

    def _hold_to_fresh_schema(self, query: CheckedQuery) -> None:
        """A worker checks queries against a reading of any age, but runs none that an overdue one could let through."""
        guard = self.guard
        tables = (guard.catalog.tables.get(table) for table in query.tables)
        # With no rule, only a view or a star can come to show what the query's text does not name.
        if guard.closures.any_rule or _STAR.search(query.sql) or any(not one or one.is_view for one in tables):
            self._schema_cache.await_if_overdue()
        if query.statement.catalog is not self.guard.catalog:
            again = self.guard.check(query.sql, query.rights, query.parameters)
            if (again.statement, again.lineage) != (query.statement, query.lineage):
                raise SchemaChanged("The schema changed while the query was on its way. Run it again.")

    @contextmanager
    def _executing(
        self, query: CheckedQuery, seconds: float, cancelled: threading.Event | None, limit: int | None, asked_for: bool
    ) -> Iterator[tuple[list[str], Iterator[Row]]]:
        self.changes.require_awake()
        if self._follows:
            self._hold_to_fresh_schema(query)
        if not is_background():
            self.changes.note_use()
        metering: Metering = unmetered
        if self.meter:
            visible = self.schema(query.rights).by_id
            tables = [visible[table] for table in query.tables if table in visible]
            if not asked_for and (sql := with_demanded_filters(query, tables)) != query.sql:
                query = self.check(sql, query.rights, query.parameters)
            metering = partial(
                self.meter.metering, Metered(tables, self.dialect, seconds, asked_for, bool(query.narrowed))
            )
        try:
            with executing(self._engine, query.statement, seconds, cancelled, limit, metering) as (names, rows):
                # A column that was added since the schema was read has not been held to any rule.
                if len(names) != len(query.lineage):
                    raise SchemaChanged("The result has other columns than expected. Run it again, or list them.")
                yield names, rows
        except SchemaChanged:
            if not self._follows or query.statement.catalog is self.guard.catalog:
                self.refresh()
            raise
        except DailyLimit as error:
            if is_background():
                raise Postponed(str(error)) from None
            raise
        except QueryFailed:
            if query.narrowed and self.dialect not in FENCES:
                message = "The database rejected the query. Its message is withheld, as it may quote hidden rows."
                raise QueryFailed(message) from None
            raise


def _allowed(catalog: Catalog, settings: DatabaseSettings) -> list[Table]:
    listed = allowed(catalog, settings)
    return [table if table.id in listed else replace(table, readable=False) for table in catalog.tables.values()]


def _heading(name: str, query: CheckedQuery, position: int) -> str:
    """Engines name an unnamed subquery by its text, which would show the rewriting."""
    if "select " in name.lower() and name not in query.sql and isinstance(query.tree, exp.Query):
        selected = query.tree.selects[position]
        return selected.output_name or selected.sql(query.dialect)
    return name
