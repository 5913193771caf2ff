"""Profiles of tables, kept in memory and on disk, and taken in the background or when a question first needs them."""

import threading
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias
from weakref import WeakValueDictionary

from pydantic import ValidationError

from agent.core.backlog import Backlog, Errands
from agent.core.errors import Unavailable
from agent.core.files import digest, save
from agent.core.values import Value
from agent.database.changes import Look, failed
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED, Rights
from agent.database.schema import Column, ColumnId, Table, TableId
from agent.pii.personal import PersonalColumns
from agent.retrieval.profiling import ColumnProfile, Profiler, worth_profiling

_FRESH_SECONDS = 2 * 3600
"""Longer than workers leave between refreshes, so that their questions seldom pay for one."""
_QUESTION_SECONDS = 3.0
"""How long a question waits for profiles that have never been taken. Later questions take the rest."""
_RENEWAL_SECONDS = 0.1
"""A question starts renewing no further old profile after this long."""
_PATIENCE_SECONDS = 0.3
"""In a worker, in place of both."""
_TABLE_SECONDS = 2.0
_REFRESH_TABLE_SECONDS = 30.0
_MAX_KEPT = 20_000

_Key: TypeAlias = tuple[TableId, Rights]


class Profile(Value):
    version: Literal[1] = 1
    basis: tuple[str, ...] = ()
    """The columns that were read. When they change, as when one is marked personal, the profile is void."""
    moved_at: float = 0
    """The database's, when they were read. After a later move, a name may hold another column's values."""
    expires: float = 0
    hurried: bool = True
    """Taken while a question waited, so a refresh may find more."""
    look: Look = Look()
    columns: dict[str, ColumnProfile] = {}


NO_PROFILE = Profile()


class Profiles:
    """Askers who see all of a table's rows share its profile. Others get their own, which never reaches the disk."""

    def __init__(self, databases: Databases, personal: PersonalColumns, folder: Path, backlog: Backlog) -> None:
        self._backlog, self._errands = backlog, Errands("profiling", _PATIENCE_SECONDS)
        self._databases = databases
        self._personal = personal
        self._folder = folder
        self._kept: dict[_Key, Profile] = {}
        self._taking = threading.Lock()
        self._errand_locks: WeakValueDictionary[_Key, threading.Lock] = WeakValueDictionary()

    def of(self, tables: Iterable[TableId], rights: Rights) -> dict[TableId, Profile]:
        """Give the tables that matter most first. A profile may hold columns that the asker cannot see."""
        keys = [(table, rights if self._narrowed(table, rights) else UNRESTRICTED) for table in tables]
        found = {key: self._known(key) for key in keys}
        if self._backlog.defers:
            due = [key for key, profile in found.items() if profile.expires < time.time()]
            for key, errand in [(key, self._errands.start(key, partial(self._errand, key))) for key in due]:
                self._errands.wait(errand)
                found[key] = self._known(key)
            return {table: profile for (table, _), profile in found.items()}
        started = time.monotonic()
        for key, profile in found.items():
            if profile.expires < time.time():
                waited = time.monotonic() - started
                if profile is NO_PROFILE and waited < _QUESTION_SECONDS:
                    found[key] = self._renewed(key, _QUESTION_SECONDS - waited)
                elif waited < _RENEWAL_SECONDS:
                    found[key] = self._renewed(key, 0)
        return {table: profile for (table, _), profile in found.items()}

    def refresh(self, table: TableId) -> None:
        for key in [key for key in list(self._kept) if key[0] == table]:
            self._kept.pop(key, None)
        key, changes = (table, UNRESTRICTED), self._databases[table.database].changes
        known = self._known(key)
        if known is NO_PROFILE or (known.hurried and known.look.failures):
            self._take(key, hurried=False)
        elif not changes.is_due(table, known.look):
            self._keep(key, known.model_copy(update={"expires": max(known.expires, time.time() + _FRESH_SECONDS)}))
        elif known.hurried or known.expires < time.time() + _FRESH_SECONDS:  # Only a slow table has longer left.
            self._take(key, hurried=False)

    def _errand(self, key: _Key) -> None:
        """Each key is taken once, however many questions ask for it meanwhile."""
        with self._errand_locks.setdefault(key, threading.Lock()):
            if stored := self._stored(key):  # The background may have renewed it.
                self._kept[key] = stored
            known, database = self._known(key), self._databases[key[0].database]
            if known.expires >= time.time():
                return
            if known is NO_PROFILE or not database.is_billed or database.changes.is_due(key[0], known.look):
                self._take(key, hurried=False)
            else:
                self._keep(key, known.model_copy(update={"expires": time.time() + _FRESH_SECONDS}))

    def _narrowed(self, table: TableId, rights: Rights) -> bool:
        return self._databases[table.database].narrows(table, rights)

    def _known(self, key: _Key) -> Profile:
        profile = self._kept.get(key) or self._stored(key)
        if profile is None or profile.basis != tuple(column.name for column in self._readable(self._table(key))):
            return NO_PROFILE
        if profile.moved_at < self._databases[key[0].database].moved_at:
            return NO_PROFILE
        self._kept[key] = profile
        return profile

    def _stored(self, key: _Key) -> Profile | None:
        try:
            return Profile.model_validate_json(self._file(key[0]).read_bytes()) if key[1] is UNRESTRICTED else None
        except (OSError, ValidationError):
            return None

    def _renewed(self, key: _Key, patience: float) -> Profile:
        """One table at a time, so that a burst of questions is not a burst of scans."""
        if not self._taking.acquire(timeout=patience):
            return self._known(key)
        try:
            if stored := self._stored(key):  # Another process may have renewed it.
                self._kept[key] = stored
            profile = self._known(key)
            return profile if profile.expires >= time.time() else self._take(key, hurried=True)
        except Unavailable:
            return self._known(key)
        finally:
            self._taking.release()

    def _take(self, key: _Key, hurried: bool) -> Profile:
        with self._databases[key[0].database].kept_open():
            return self._read(key, hurried)

    def _read(self, key: _Key, hurried: bool) -> Profile:
        table_id, rights = key
        table = self._table(key)
        columns = self._readable(table)
        started, moved_at = time.monotonic(), self._databases[table_id.database].moved_at
        found, look = {}, self._databases[table_id.database].changes.look(table_id)
        if columns:
            seconds = _TABLE_SECONDS if hurried else _REFRESH_TABLE_SECONDS
            of_people = any(self._personal.kind(ColumnId(table_id, column.name)) for column in table.columns)
            profiler = Profiler(self._databases[table_id.database], table, rights, seconds)
            found = profiler.read(columns, of_people)
            look = failed(look, self._known(key).look) if profiler.has_failed else look
        # A table that is slow to read is read less often: a second of reading lasts for about six hours.
        lifetime = min(max(_FRESH_SECONDS, (time.monotonic() - started) * 20_000), 86_400)
        # Last, since the table may have filled with names after it was last looked into.
        kinds = self._personal.current_kinds([ColumnId(table_id, name) for name in found])
        personal = {column.name for column, kind in kinds.items() if kind}
        found = {name: one for name, one in found.items() if name not in personal}
        basis = tuple(column.name for column in columns if column.name not in personal)
        profile = Profile(
            basis=basis, moved_at=moved_at, expires=time.time() + lifetime, hurried=hurried, look=look, columns=found
        )
        return self._keep(key, profile)

    def _keep(self, key: _Key, profile: Profile) -> Profile:
        if len(self._kept) >= _MAX_KEPT:
            self._kept.clear()
        self._kept[key] = profile
        if key[1] is UNRESTRICTED:
            save(self._file(key[0]), profile.model_dump_json().encode())
        return profile

    def _table(self, key: _Key) -> Table:
        table, rights = key
        return self._databases[table.database].schema(rights).by_id.get(table) or Table(table, ())

    def _readable(self, table: Table) -> list[Column]:
        pointing_to_personal = {
            name
            for key in table.foreign_keys
            for name, target in zip(key.columns, key.target_columns, strict=False)
            if self._personal.kind(ColumnId(key.target, target))
        }
        return [
            column
            for column in table.columns
            if worth_profiling(column, table)
            and column.name not in pointing_to_personal
            and not self._personal.kind(ColumnId(table.id, column.name))
        ]

    def _file(self, table: TableId) -> Path:
        url = self._databases[table.database].settings.url.get_secret_value()
        return self._folder / f"{digest(url, table.schema, table.name)}.json"
