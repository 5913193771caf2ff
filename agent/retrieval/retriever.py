"""What a model must know of the databases to answer one question, found with no model."""

import difflib
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache, partial
from pathlib import Path

from agent.core.errors import SetupError, Unavailable
from agent.core.progress import Progress, quietly
from agent.database.database import Database
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED, Rights
from agent.database.schema import ColumnId, Table, TableId
from agent.llm.embeddings import Embedder
from agent.pii.personal import PersonalColumns
from agent.retrieval import layout
from agent.retrieval.choosing import Choice, choose
from agent.retrieval.keywords import Signal
from agent.retrieval.profiles import NO_PROFILE, Profile, Profiles
from agent.retrieval.profiling import ColumnProfile
from agent.retrieval.schema_index import SchemaIndex
from agent.retrieval.semantic import SemanticTableSearch
from agent.retrieval.standing import Usage, by_use
from agent.retrieval.suggestions import suggest

_MAX_MATCHED = 8
_MAX_DESCRIBED = 8
_LIST_TOKENS = 1500

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RetrievedSchema:
    text: str
    """For a small schema, all of it and the same for every question, so that providers can cache it."""
    focus: tuple[Table, ...]
    """Only the tables that this question needs and those that join them, best first."""


class Retriever:
    def __init__(
        self, databases: Databases, personal: PersonalColumns, home: Path, usage: Callable[[], Usage] = dict
    ) -> None:
        """`usage` is called for each question, so it should keep what it has read."""
        self._usage = usage
        self._databases = databases
        self._personal = personal
        self._profiles = Profiles(databases, personal, home / "grounding" / "profiles")
        self._semantic = SemanticTableSearch(home / "grounding")
        self._index_of = lru_cache(maxsize=32)(partial(SchemaIndex, databases))

    def ground(
        self,
        text: str,
        rights: Rights,
        *,
        matched: Sequence[ColumnId] = (),
        earlier: Sequence[TableId] = (),
        embedder: Embedder | None = None,
        values: bool = True,
    ) -> RetrievedSchema:
        """`matched` are the columns of values that the text mentions, and `earlier` the thread's last tables.

        Without `values`, nothing is told of what the tables hold.
        """
        index = self._index(rights)
        choice = self._choose(index, text, matched, earlier, embedder)
        if index.is_small:
            profiles = self._contents(dict.fromkeys((*choice.focus, *index.tables)), rights, values)
            written = layout.whole_schema(index, profiles)
        else:
            profiles = self._contents(choice.focus, rights, values)
            written = layout.chosen_tables(index, choice, profiles, index.keywords.asked(text), matched)
        if down := set(self._databases) - {schema.database for schema in index.schemas}:
            written += f"\n\nThese databases cannot be reached just now: {', '.join(sorted(down))}."
        return RetrievedSchema(written, tuple(index.tables[table] for table in choice.focus))

    def shows_all(self, rights: Rights) -> bool:
        """Whether the schema is small enough for every prompt to hold all of it."""
        return self._index(rights).is_small

    def reachable(self, rights: Rights) -> list[Database]:
        return [self._databases[schema.database] for schema in self._index(rights).schemas]

    def describe(self, labels: Sequence[str], rights: Rights, *, values: bool = True) -> str:
        """The named tables in full. A hidden table gets the same reply as one that does not exist."""
        index = self._index(rights)
        found: list[TableId] = []
        notes = []
        for label in labels[:_MAX_DESCRIBED]:
            named = _named(index, label)
            found += named
            if not named:
                names = {table.label.casefold(): table for table in index.tables}
                nearest = [
                    index.renderer.name(names[n]) for n in difflib.get_close_matches(label[:200].casefold(), names)
                ]
                notes.append(f"There is no table {label[:200]!r}." + f" Nearest: {', '.join(nearest)}." * bool(nearest))
        if len(labels) > _MAX_DESCRIBED:
            notes.append(f"Only the first {_MAX_DESCRIBED} tables are described.")
        profiles = self._contents(found[: 2 * _MAX_DESCRIBED], rights, values)
        rendered = {table: index.renderer.full(index.tables[table], profile) for table, profile in profiles.items()}
        return "\n\n".join(([layout.by_database(index, rendered)] if rendered else []) + notes) or "Name a table."

    def list_tables(self, rights: Rights, about: str = "") -> str:
        """Names and comments, those that suit `about` first."""
        index = self._index(rights)
        choice = self._choose(index, about)
        tables = list(dict.fromkeys((*choice.focus, *choice.runners_up, *index.central_first)))
        lines = layout.within(_LIST_TOKENS, (index.renderer.heading(index.tables[table]) for table in tables))
        left = len(tables) - len(lines)
        more = f"\n\nThere are {left:,} more tables. Give other words to find them." if left else ""
        return layout.by_database(index, dict(zip(tables, lines, strict=False))) + more

    def date_range(self, column: ColumnId, rights: Rights) -> tuple[date, date] | None:
        """Among the rows that the asker sees, as read up to a day ago. None for a personal or hidden column."""
        profile = self._profile(column, rights)
        try:
            return (date.fromisoformat(profile.first[:10]), date.fromisoformat(profile.last[:10])) if profile else None
        except ValueError:  # Not a column of dates, or MySQL's 0000-00-00.
            return None

    def values(self, column: ColumnId, rights: Rights) -> tuple[str, ...]:
        """All that a small column holds among the rows that the asker sees. None of a personal or hidden one."""
        profile = self._profile(column, rights)
        return tuple(map(str, profile.values)) if profile and profile.complete else ()

    def concerns_data(self, text: str, rights: Rights) -> bool:
        return self._index(rights).keywords.names_something(text)

    def suggestions(self, rights: Rights) -> tuple[str, ...]:
        return suggest(self._index(rights), lambda column: self._personal.kind(column) is not None)

    def refresh(self, progress: Progress = quietly, embedder: Embedder | None = None) -> None:
        """Takes profiles again, with more patience than a question has. A slow table is left until its turn."""
        index = self._index(UNRESTRICTED)
        for done, table in enumerate(index.tables):
            progress("Profiling tables", done, len(index.tables))
            self._profiles.refresh(table)
        if embedder and not index.is_small:
            self._semantic.embed(index.summaries, embedder, progress)

    def _contents(self, tables: Collection[TableId], rights: Rights, values: bool) -> Mapping[TableId, Profile]:
        return self._profiles.of(tables, rights) if values else dict.fromkeys(tables, NO_PROFILE)

    def _profile(self, column: ColumnId, rights: Rights) -> ColumnProfile | None:
        table = self._index(rights).tables.get(column.table)
        visible = table.column(column.name) if table else None
        return self._profiles.of([column.table], rights)[column.table].columns.get(visible.name) if visible else None

    def _index(self, rights: Rights) -> SchemaIndex:
        """One database that is down does not stop questions about the others."""
        schemas = []
        failure = None
        for database in self._databases.values():
            try:
                schemas.append(database.schema(rights))
            except Unavailable as error:
                failure = error
        if failure and not schemas:
            raise failure
        return self._index_of(tuple(schemas))

    def _choose(
        self,
        index: SchemaIndex,
        text: str,
        matched: Sequence[ColumnId] = (),
        earlier: Sequence[TableId] = (),
        embedder: Embedder | None = None,
    ) -> Choice:
        signals = index.keywords.signals(text) + _value_signals(index, matched)
        kept = [table for table in earlier if table in index.tables]
        if kept:
            signals.append(dict.fromkeys(kept, 0.5))
        if embedder and not index.is_small:
            try:
                signals += self._semantic.signals(text, index.summaries, embedder)
            except (Unavailable, SetupError) as error:
                log.warning("Tables were chosen by their words alone: %s", error)
        if not signals:
            kept = index.central_first[:3]
        used = by_use(self._usage(), index.tables)
        signals = [{table: weight * used.get(table, 1) for table, weight in signal.items()} for signal in signals]
        return choose(signals, index.tables, index.joins, kept)


def _value_signals(index: SchemaIndex, matched: Sequence[ColumnId]) -> list[Signal]:
    """Columns of one name are taken for rival homes of one value, as `city` of customers and of suppliers is."""
    signals: dict[tuple[str, str], Signal] = {}
    for column in [column for column in dict.fromkeys(matched) if column.table in index.tables][:_MAX_MATCHED]:
        name = column.name.casefold()
        signals.setdefault((name, column.table.name if name in ("name", "title") else ""), {})[column.table] = 0.5
    return list(signals.values())


def _named(index: SchemaIndex, label: str) -> list[TableId]:
    wanted = label.translate(str.maketrans("", "", '"`[]')).strip().casefold()
    exact = [t for t in index.tables if wanted in (t.label.casefold(), f"{t.database}.{t.label}".casefold())]
    return exact or [table for table in index.tables if table.name.casefold() == wanted.rpartition(".")[2]]
