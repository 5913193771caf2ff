"""The index of each database: built on first use or in the background, and searched under the asker's rights."""

import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from agent.config.names import NameSettings
from agent.core.backlog import Backlog
from agent.core.caching import cached_property
from agent.core.errors import Unavailable
from agent.core.progress import Progress, quietly
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED, Rights
from agent.database.schema import Schema, TableId
from agent.entities.index.indexing import Indexer, Report
from agent.entities.index.lookup import Lookup
from agent.entities.index.plans import Plan, stamp_of
from agent.entities.index.sources import CATALOG, Catalog, Source, collection_of
from agent.pii.personal import PersonalColumns
from agent.search.protocol import Index

_QUICK_SECONDS = 5
"""A database file that is indexed this quickly is read again whenever a new process finds it changed."""
_POLL_SHARE = 0.01
"""The most of its time that a worker spends on seeing whether the index has moved on."""


class Indexed(NamedTuple):
    lookup: Lookup
    pending: Collection[TableId]
    """The tables that it lacks so far, hidden ones included."""


class _State:
    """One state of an index. Another process may move the index on at any time, which makes a new one of these."""

    def __init__(self, index: Index, collection: str, text: str) -> None:
        self.text = text
        self.catalog = Catalog.model_validate_json(text) if text else None
        self.seen_in = lru_cache(maxsize=256)(self._seen_in)
        self.pending = lru_cache(maxsize=2)(lambda plan: dict.fromkeys(plan.pending(self.catalog)))
        self._over = lru_cache(maxsize=64)(lambda sources: Lookup(index, collection, sources))

    @cached_property
    def is_complete(self) -> bool:
        return bool(self.catalog and all(source.complete for source in self.catalog.sources))

    def _seen_in(self, schema: Schema) -> Lookup:
        return self._over(
            tuple(
                source
                for source in (self.catalog.sources if self.catalog else ())
                if (table := schema.by_id.get(source.table)) and all(map(table.column, source.columns))
            )
        )


class Store:
    def __init__(
        self,
        database: Database,
        index: Index,
        personal: PersonalColumns,
        settings: NameSettings,
        home: Path,
        backlog: Backlog,
    ) -> None:
        self._database, self._index, self._personal, self._settings = database, index, personal, settings
        self._backlog = backlog
        self._collection = collection_of(database)
        self._lock = home / "index" / f"{self._collection}.building"
        self._state = self._empty = _State(index, self._collection, "")
        self._plan: Plan | None = None
        self._settled: Plan | None = None
        """The plan for which the database's file was last compared with the index."""
        self._next_poll = 0.0
        self._parsing = threading.Lock()

    def lookup(self, rights: Rights, progress: Progress = quietly) -> Indexed:
        """Over the columns that the asker may see. Row filters are left to the caller."""
        state = self._as_it_is() if self._backlog.defers else self._ready(progress)
        pending = state.pending(self._planned()) if self._backlog.defers else ()
        return Indexed(state.seen_in(self._database.schema(rights)), pending)

    def sources(self) -> Sequence[Source]:
        """Those that are indexed now."""
        catalog = self._current().catalog
        return catalog.sources if catalog and not self._planned().voids(catalog) else ()

    def want(self, table: TableId) -> None:
        self._backlog.want("names", table.label)

    def is_current(self) -> bool:
        """No row can be newer than the index: the database is a file that has not changed since."""
        state = self._state
        return bool(state.catalog and state.is_complete and "" != state.catalog.stamp == stamp_of(self._database))

    def refresh(self, report: Report, progress: Progress, *, anew: bool = False, changed_only: bool = False) -> None:
        changes = self._database.changes
        with self._alone():
            changes.forget()
            old = None if anew else self._current().catalog
            is_due = changes.is_due if changed_only else lambda table, look: True
            self._indexer(progress, report).update(old, is_due, anew=anew)

    def _as_it_is(self) -> _State:
        if (began := time.monotonic()) >= self._next_poll:
            cpu = time.thread_time()
            self._current()
            self._next_poll = began + min((time.thread_time() - cpu) / _POLL_SHARE, 5)
        state, plan = self._state, self._planned()
        if self._is_behind(state, plan):
            self._backlog.want("names")
        self._settled = plan
        return self._empty if state.catalog and plan.voids(state.catalog) else state

    def _ready(self, progress: Progress) -> _State:
        state, plan = self._current(), self._planned()
        if self._is_behind(state, plan):
            with self._alone():
                if self._is_behind(state := self._current(), plan):
                    self._database.changes.forget()
                    is_due = self._database.changes.is_due if self._has_changed(state.catalog) else None
                    self._indexer(progress, Report()).update(state.catalog, is_due, anew=False)
                    state = self._current()
            if not state.catalog:
                raise Unavailable("The index of names was removed while it was being built. Run `askrow index`.")
        self._settled = plan
        return state

    def _planned(self) -> Plan:
        plan = self._plan
        if not plan or plan.schema is not self._database.schema(UNRESTRICTED):
            plan = self._plan = Plan(self._database, self._settings)
        return plan

    def _is_behind(self, state: _State, plan: Plan) -> bool:
        catalog = state.catalog
        if not catalog or plan.voids(catalog) or catalog.plan != plan.digest or state.pending(plan):
            return True
        return self._settled is not plan and self._has_changed(catalog)

    def _has_changed(self, catalog: Catalog | None) -> bool:
        return bool(catalog and catalog.seconds < _QUICK_SECONDS and catalog.stamp != stamp_of(self._database))

    def _current(self) -> _State:
        found = self._index.find(self._collection, [[CATALOG]], [CATALOG], 10)
        text = found[-1].text if found else ""
        with self._parsing:
            if self._state.text != text:
                self._state = _State(self._index, self._collection, text)
            return self._state

    def _indexer(self, progress: Progress, report: Report) -> Indexer:
        wanted = partial(self._backlog.first, "names")
        return Indexer(self._database, self._index, self._personal, self._settings, progress, report, wanted)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Keeps the processes of one machine from all doing the same work. The index is safe without it."""
        with ExitStack() as stack:
            with suppress(OSError):
                self._lock.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                stack.enter_context(FileLock(self._lock))
            yield
