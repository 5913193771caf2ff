"""What a model must know of the databases to answer one question, found with no model."""

import difflib
import logging
import re
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from pathlib import Path

from agent.core.backlog import Backlog
from agent.core.budget import SCHEMA_TOKENS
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
from agent.retrieval.columns import Interest
from agent.retrieval.keywords import Signal
from agent.retrieval.profiles import NO_PROFILE, Profile, Profiles
from agent.retrieval.profiling import ColumnProfile
from agent.retrieval.schema_index import SchemaIndex
from agent.retrieval.semantic import SemanticTableSearch
from agent.retrieval.standing import Usage, by_use, favoured
from agent.retrieval.suggestions import suggest
from agent.retrieval.tokens import within
from agent.text.words import ascii_words

_MAX_MATCHED = 8
_MAX_DESCRIBED = 8
_LIST_TOKENS = 1500
_FEW_ENTRIES = 200

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RetrievedSchema:
    text: str
    """For a small schema, all of it and the same for every question, so that providers can cache it."""
    focus: tuple[Table, ...]
    """Only the tables that this question needs and those that join them, best first."""
    shown: Mapping[TableId, Collection[str]] = field(default_factory=dict)
    """Each table that the text gives with columns, and those columns. It has every member of a family."""


class Retriever:
    def __init__(
        self,
        databases: Databases,
        personal: PersonalColumns,
        home: Path,
        usage: Callable[[], Usage] = dict,
        backlog: Backlog | None = None,
    ) -> None:
        """`usage` is called for each question, so it should keep what it has read."""
        self._usage = usage
        self._databases = databases
        self._personal = personal
        backlog = backlog or Backlog()
        self._profiles = Profiles(databases, personal, home / "grounding" / "profiles", backlog)
        self._semantic = SemanticTableSearch(home / "grounding", backlog)
        self._indexing = threading.Lock()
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
        tokens: int = SCHEMA_TOKENS,
    ) -> RetrievedSchema:
        """`matched` are the columns of values that the text mentions, and `earlier` the thread's last tables.

        Without `values`, nothing is told of what the tables hold.
        """
        index = self._index(rights)
        choice = self._choose(index, text, matched, earlier, embedder)
        contents = partial(self._contents, rights=rights, values=values)
        if index.is_small:
            written, columns = layout.whole_schema(index, choice.focus, contents)
        else:
            in_leads = {ColumnId(index.leads.get(table, table), name) for table, name in matched}
            interest = Interest(index.keywords.asked(text), in_leads, self._usage())
            choice = choice._replace(runners_up=(*choice.runners_up, *_unranked(index, choice)))
            written, columns = layout.chosen_tables(index, choice, contents, interest, tokens)
        if down := set(self._databases) - {schema.database for schema in index.schemas}:
            written += f"\n\nThese databases cannot be reached just now: {', '.join(sorted(down))}."
        pointed = [*earlier, *(column.table for column in matched)]
        focus = tuple(_meant(index, entry, text, pointed) for entry in choice.focus)
        self._personal.foresee(focus if values else ())
        shown = {member.id: names for entry, names in columns.items() for member in index.members(entry)}
        return RetrievedSchema(written, focus, shown)

    def shows_all(self, rights: Rights) -> bool:
        """Whether the schema is small enough for every prompt to hold all of it."""
        return self._index(rights).is_small

    def grouped(self, tables: Collection[TableId], rights: Rights) -> list[tuple[Table, list[TableId]]]:
        """Each table that stands alone, and each family as one table, beside its members."""
        index = self._index(rights)
        leads = dict.fromkeys(index.leads[table] for table in tables if table in index.leads)
        return [(index.entries[lead], [member.id for member in index.members(lead)]) for lead in leads]

    def reachable(self, rights: Rights) -> list[Database]:
        return [self._databases[schema.database] for schema in self._index(rights).schemas]

    def describe(self, labels: Sequence[str], rights: Rights, *, values: bool = True) -> str:
        """The named tables in full, each with its family. A hidden table gets the reply of one that does not exist."""
        index = self._index(rights)
        found: list[TableId] = []
        notes = []
        for label in labels[:_MAX_DESCRIBED]:
            named = _named(index, label)
            found += [index.leads[table] for table in named]
            if not named:
                names = {table.label.casefold(): table for table in index.tables}
                nearest = [
                    index.renderer.name(names[n]) for n in difflib.get_close_matches(label[:200].casefold(), names)
                ]
                notes.append(f"There is no table {label[:200]!r}." + f" Nearest: {', '.join(nearest)}." * bool(nearest))
        if len(labels) > _MAX_DESCRIBED:
            notes.append(f"Only the first {_MAX_DESCRIBED} tables are described.")
        profiles = self._contents(list(dict.fromkeys(found))[: 2 * _MAX_DESCRIBED], rights, values)
        rendered = {table: index.renderer.full(index.entries[table], profile) for table, profile in profiles.items()}
        notes += [layout.FAMILY_LEGEND] * any(table in index.families for table in rendered)
        return "\n\n".join(([layout.by_database(index, rendered)] if rendered else []) + notes) or "Name a table."

    def list_tables(self, rights: Rights, about: str = "") -> str:
        """Names and comments, those that suit `about` first, and deprecated ones last."""
        index = self._index(rights)
        choice = self._choose(index, about)
        tables = list(dict.fromkeys((*choice.focus, *choice.runners_up, *index.current, *index.entries)))
        lines = within(_LIST_TOKENS, (index.renderer.heading(index.entries[table]) for table in tables))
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
        for database in self._databases:
            self.profile(database, progress)
        self.embed(UNRESTRICTED, embedder, progress)

    def profile(self, database: str, progress: Progress = quietly) -> None:
        """The tables of one database that have no profile, or may have changed."""
        self._databases[database].changes.forget()
        tables = [table for table in self._index(UNRESTRICTED).entries if table.database == database]
        for done, table in enumerate(tables):
            progress("Profiling tables", done, len(tables))
            self._profiles.refresh(table)

    def warm_up(self, rights: Rights) -> None:
        """Works out all that a question would need of the schema alone."""
        index = self._index(rights)
        self._choose(index, "")
        _ = index.is_small, index.is_well_joined, index.outline_tokens, index.summaries

    def embed(self, rights: Rights, embedder: Embedder | None, progress: Progress = quietly) -> None:
        """Gives every table its vector now, where questions would each add some."""
        index = self._index(rights)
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
        with self._indexing:  # Or each question of a burst would work it out for itself.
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
        kept = list(dict.fromkeys(index.leads[table] for table in earlier if table in index.leads))
        if kept:
            signals.append(dict.fromkeys(kept, 0.5))
        if embedder and not index.is_small:
            try:
                signals += self._semantic.signals(text, index.summaries, embedder)
            except (Unavailable, SetupError) as error:
                log.warning("Tables were chosen by their words alone: %s", error)
        named, retired = index.deprecations.split(text, kept)
        used = by_use(self._usage(), index.leads)
        favour = {table: index.standing.get(table, 1) * used.get(table, 1) for table in index.entries}
        heirs = {old: index.successors(old) for old in retired}
        signals = [favoured(signal, favour, heirs) for signal in signals]
        if not any(signals):
            kept = sorted(index.current, key=lambda table: -favour[table])[:3]
        return choose(signals, index.entries, index.joins, index.kinship, [*kept, *named])


def _unranked(index: SchemaIndex, choice: Choice) -> list[TableId]:
    """Tables that nothing points to are worth their lines only where there are few enough to show them all."""
    ranked = {*choice.focus, *choice.runners_up}
    return [table for table in index.current if table not in ranked] if len(index.entries) <= _FEW_ENTRIES else []


def _meant(index: SchemaIndex, entry: TableId, text: str, pointed: Collection[TableId]) -> Table:
    """Of a family, the member whose numbers the text has, else one that the thread or a value points to."""
    if entry not in index.families:
        return index.tables[entry]
    typed = set(ascii_words(text))

    def likelihood(member: Table) -> tuple[int, bool, bool]:
        return len(typed.intersection(ascii_words(member.id.label))), member.id in pointed, member.id == entry

    return max(reversed(index.members(entry)), key=likelihood)


def _value_signals(index: SchemaIndex, matched: Sequence[ColumnId]) -> list[Signal]:
    """Columns of one name are taken for rival homes of one value, as `city` of customers and of suppliers is."""
    signals: dict[tuple[str, str], Signal] = {}
    for column in [column for column in dict.fromkeys(matched) if column.table in index.tables][:_MAX_MATCHED]:
        name, lead = column.name.casefold(), index.leads[column.table]
        signals.setdefault((name, lead.name if name in ("name", "title") else ""), {})[lead] = 0.5
    return list(signals.values())


def _named(index: SchemaIndex, label: str) -> list[TableId]:
    """A family may be named as it was shown, or with `*` for its numbers."""
    wanted = label[:2000].translate(str.maketrans("", "", '"`[]')).strip().casefold()
    exact = [t for t in index.tables if wanted in (t.label.casefold(), f"{t.database}.{t.label}".casefold())]
    if found := exact or [table for table in index.tables if table.name.casefold() == wanted.rpartition(".")[2]]:
        return found
    pattern = re.sub(r"\{[^{}]*\}", "*", wanted).partition(",")[0]
    members = (member.id for family in index.families.values() for member in family.members)
    return [t for t in members if any(fnmatchcase(name.casefold(), pattern) for name in (t.label, t.name))]
