"""The index of each database: built on first use, kept fresh, and searched under the asker's rights."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from agent.config.names import NameSettings
from agent.core.errors import Unavailable
from agent.core.progress import Progress, quietly
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED, Rights
from agent.database.schema import Schema
from agent.entities.indexing import Indexer, Report, plan_of, stamp_of
from agent.entities.lookup import Lookup
from agent.entities.sources import CATALOG, Catalog, collection_of
from agent.pii.personal import PersonalColumns
from agent.search.protocol import Index

_QUICK_SECONDS = 5
"""A database file that is indexed this quickly is read again whenever a new process finds it changed."""


class _State:
    """One state of an index. Another process may move the index on at any time, which makes a new one of these."""

    def __init__(self, index: Index, collection: str, text: str) -> None:
        self.text, self.catalog = text, Catalog.model_validate_json(text)
        self.seen_in = lru_cache(maxsize=256)(self._seen_in)
        self._over = lru_cache(maxsize=64)(lambda sources: Lookup(index, collection, sources))

    def _seen_in(self, schema: Schema) -> Lookup:
        return self._over(
            tuple(
                source
                for source in self.catalog.sources
                if (table := schema.by_id.get(source.table)) and all(map(table.column, source.columns))
            )
        )


class Store:
    def __init__(
        self, database: Database, index: Index, personal: PersonalColumns, settings: NameSettings, home: Path
    ) -> None:
        self._database, self._index, self._personal, self._settings = database, index, personal, settings
        self._collection = collection_of(database)
        self._lock = home / "index" / f"{self._collection}.building"
        self._state: _State | None = None
        self._planned_for: Schema | None = None

    def lookup(self, rights: Rights, progress: Progress = quietly) -> Lookup:
        """Over the columns that the asker may see. Row filters are left to the caller."""
        return self._ready(progress).seen_in(self._database.schema(rights))

    def is_current(self) -> bool:
        """No row can be newer than the index: the database is a file that has not changed since."""
        catalog = self._state.catalog if self._state else None
        if not catalog or not all(source.complete for source in catalog.sources):
            return False
        return bool(catalog.stamp) and catalog.stamp == stamp_of(self._database)

    def refresh(self, report: Report, progress: Progress, *, anew: bool) -> None:
        with self._alone():
            state = None if anew else self._current()
            self._indexer(progress, report).update(state.catalog if state else None, reread=True)

    def _ready(self, progress: Progress) -> _State:
        state, schema = self._current(), self._database.schema(UNRESTRICTED)
        if state and (self._planned_for is schema or not self._is_behind(state.catalog)):
            self._planned_for = schema
            return state
        with self._alone():
            state = self._current()
            if not state or self._is_behind(state.catalog):
                old = state.catalog if state else None
                self._indexer(progress, Report()).update(old, reread=not old or self._has_changed(old))
                state = self._current()
        if not state:
            raise Unavailable("The index of names was removed while it was being built. Run `askrow index`.")
        self._planned_for = schema
        return state

    def _is_behind(self, catalog: Catalog) -> bool:
        if catalog.moved_at < self._database.moved_at:
            return True
        return catalog.plan != plan_of(self._database, self._settings) or self._has_changed(catalog)

    def _has_changed(self, catalog: Catalog) -> bool:
        return catalog.seconds < _QUICK_SECONDS and catalog.stamp != stamp_of(self._database)

    def _current(self) -> _State | None:
        found = self._index.find(self._collection, [[CATALOG]], [CATALOG], 10)
        if not found:
            return None
        state = self._state
        if not state or state.text != found[-1].text:
            state = self._state = _State(self._index, self._collection, found[-1].text)
        return state

    def _indexer(self, progress: Progress, report: Report) -> Indexer:
        return Indexer(self._database, self._index, self._personal, self._settings, progress, report)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Keeps the processes of one machine from all doing the same work. The index is safe without it."""
        with ExitStack() as stack:
            with suppress(OSError):
                self._lock.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                stack.enter_context(FileLock(self._lock))
            yield
