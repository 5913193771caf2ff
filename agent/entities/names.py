"""Finds stored values however they are typed."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

from agent.config.names import NameSettings
from agent.core.backlog import Backlog
from agent.core.errors import BadQuery, Refused, SetupError, Unavailable
from agent.core.progress import Progress, quietly
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED, Rights
from agent.database.schema import ColumnId, Schema, TableId
from agent.entities import live, ranking
from agent.entities.index import discovery
from agent.entities.index.indexing import Report
from agent.entities.index.sources import Source
from agent.entities.index.store import Indexed, Store
from agent.entities.linking import Linker
from agent.entities.literals.list_forms import with_plain_lists
from agent.entities.outcomes import NOT_CHECKED, NOT_INDEXED, Absent, Ambiguous, Candidate, Linking, Mention, Repaired
from agent.entities.personal_words import masks_names, newer_than_index, stored_in
from agent.entities.question_words import QuestionWords, Role
from agent.entities.ranking import MAX_CANDIDATES, Scored
from agent.entities.repair.intent import Intent
from agent.entities.repair.repair import Repair
from agent.entities.repair.resolving import Resolver
from agent.entities.semantic import RELATED, SYNONYMOUS, SemanticValueSearch
from agent.entities.synonyms import Synonyms
from agent.llm.embeddings import Embedder
from agent.pii.personal import PersonalColumns
from agent.search.protocol import Index
from agent.text import lexicon
from agent.text.keys import keys
from agent.text.words import words

log = logging.getLogger(__name__)

_MAX_UNINDEXED = 100
"""Tables outside the index that are looked through for people. Whatever looks like a name is masked anyway."""
_MAX_CATEGORIES = 200
"""A whole question is compared by meaning only with columns of so few values, which are quick to embed."""


class Names:
    """Safe to share between threads. If the index is down, `link` and `repair` say so in a note and do not raise."""

    def __init__(
        self,
        databases: Mapping[str, Database],
        index: Index,
        personal: PersonalColumns,
        settings: NameSettings,
        home: Path,
        backlog: Backlog | None = None,
    ) -> None:
        self._databases, self._personal, self._settings = databases, personal, settings
        self._synonyms = Synonyms(settings.synonyms)
        backlog = backlog or Backlog()
        self._semantic = SemanticValueSearch(databases, personal, home / "index" / "meanings", backlog)
        self._store = lru_cache(maxsize=None)(
            lambda name: Store(databases[name], index, personal, settings, home, backlog)
        )

    def ensure(self, progress: Progress = quietly, only: str = "") -> None:
        """Index the tables that are not, or in a worker have that done. `only` may name one database."""
        for name in [only] if only else self._databases:
            self._store(name).lookup(UNRESTRICTED, progress)

    def refresh(self, progress: Progress = quietly, *, anew: bool = False) -> Report:
        """Read every column again and write what changed, or with `anew` everything."""
        report = Report()
        for name in self._databases:
            self._store(name).refresh(report, progress, anew=anew)
        return report

    def refresh_changed(self, database: str) -> Report:
        """Read only the tables that may have changed."""
        self._store(database).refresh(report := Report(), quietly, changed_only=True)
        return report

    def embed(self, database: str, embedder: Embedder) -> None:
        """Give the values of small columns their vectors, as far as they are indexed."""
        self._semantic.embed(database, self._store(database).sources(), embedder)

    def link(self, text: str, rights: Rights, embedder: Embedder | None = None) -> Linking:
        """The stored values that a text mentions."""
        question = self._question_words(text, rights)
        if not question.words:
            return Linking()
        linker = Linker(question, self._synonyms)
        notes: tuple[str, ...] = ()
        try:
            indexed = self._indexed(rights)
            for one in indexed:
                linker.search(one.lookup)
        except (Unavailable, SetupError) as error:
            log.warning("Names were not checked. %s", error)
            everything = [table.id for database in self._databases.values() for table in database.schema(rights).tables]
            notes, sources, pending = (NOT_CHECKED,), [], everything
        else:
            sources, pending = _sources(indexed), self._pending(indexed, rights)
        changeable = self._changeable(sources)
        things = [source for source in changeable if not source.person]
        # People whose names are typed exactly must still be recognised, or they would not be masked.
        people = [source for source in changeable if source.person][:5]
        if linker.strangers():
            people += islice(self._people(pending[:_MAX_UNINDEXED], rights), 20 if notes else 5)
        if people:
            linker.add(live.newcomers(linker.strangers(), people, self._databases, rights))
        visible = partial(live.visible, databases=self._databases, rights=rights)
        mentions = linker.mentions(visible)
        if things and (unexplained := linker.strangers(beside=mentions)):
            # Only columns that name their table's rows: a status column has few values, but may have billions of rows.
            own = (source for source in things if source.columns in self.name_columns(source.table)[:1])
            if new := live.newcomers(unexplained, own, self._databases, rights):
                linker.add(new)
                mentions = linker.mentions(visible)
        if embedder:
            categories = [source for source in sources if source.count <= _MAX_CATEGORIES]
            mentions += self._mentions_by_meaning(question, mentions, categories, rights, embedder)
        may_miss_people = bool(notes) or self._lacks_people(sources, pending)
        if pending and not notes and linker.strangers(beside=mentions):
            notes = (NOT_INDEXED,)
        return Linking(tuple(mentions), notes, may_miss_people)

    def personal_words(self, texts: Sequence[str]) -> dict[str, str] | None:
        """The words of many texts that are words of stored personal values, each with its kind. None if unknown.

        It is asked under no role, since a name that is hidden from the asker must not reach a model either.
        """
        try:
            indexed = self._indexed(UNRESTRICTED)
            if self._lacks_people(_sources(indexed), self._pending(indexed, UNRESTRICTED)):
                return None
            found = {word: kind for one in indexed for word, kind in stored_in(texts, one.lookup, self._personal)}
        except (Unavailable, SetupError) as error:
            log.warning("Names were not checked. %s", error)
            return None
        people = [source for source in self._changeable(_sources(indexed)) if masks_names(source, self._personal)]
        return found | dict.fromkeys(newer_than_index(texts, found, people, self._databases), "name")

    def is_one_name(self, text: str, rights: Rights) -> bool:
        """Whether the text looks like a name alone, for `search`, and not like a question."""
        roles = self._question_words(text, rights).roles
        return len(roles) == 1 or (0 < len(roles) <= 4 and min(roles) >= Role.PLAIN and "?" not in text)

    def search(self, text: str, rights: Rights, embedder: Embedder | None = None) -> tuple[Candidate, ...]:
        """The stored values nearest to one name. Raises `Unavailable` if the index is down."""
        typed, indexed = text.strip()[:1_000], self._indexed(rights)
        sources = _sources(indexed)
        found = [stored for one in indexed for stored in ranking.fetch(typed, one.lookup, self._synonyms)]
        ranked = ranking.rank(typed, found, self._synonyms)
        if typed and (not ranked or ranked[0].score < 0.94):
            new = live.newcomers([typed, *typed.split()[:4]], self._changeable(sources), self._databases, rights)
            ranked = ranking.best_first(ranked + ranking.rank(typed, new, self._synonyms))
        candidates = ranking.candidates(typed, self._visible(ranked, rights), self._synonyms, may_be_sure=True)
        if embedder and _is_english(typed) and not any(candidate.sure for candidate in candidates):
            [meant] = self._by_meaning([typed], sources, rights, embedder)
            spelled = {(candidate.value, candidate.columns) for candidate in candidates}
            more = [candidate for candidate in meant if (candidate.value, candidate.columns) not in spelled]
            candidates = tuple(sorted((*candidates, *more), key=lambda candidate: -candidate.score)[:MAX_CANDIDATES])
        return candidates

    def is_indexed(self, rights: Rights) -> bool:
        """Whether `search` covers every table."""
        return not self._pending(self._indexed(rights), rights)

    def repair(
        self,
        query: CheckedQuery,
        question: str,
        embedder: Embedder | None = None,
        *,
        exact: Collection[str] = (),
        everyone: bool | Collection[str] = False,
        same_column: bool = False,
        include: Collection[str] | None = None,
        defined: Collection[str] = (),
    ) -> Repaired | Ambiguous | Absent:
        """Check the query's text literals against the database, and repair those that can only be slips.

        The keyword arguments say what is meant, as `Intent` describes. Nothing is guessed from the question's wording.
        `include` is given for a query that gets default filters, and names those that are lifted.
        """

        def by_meaning(typed: str, source: Source) -> list[str]:
            found = (
                self._by_meaning([typed], [source], query.rights, embedder)[0]
                if embedder and _is_english(typed)
                else ()
            )
            return [candidate.value for candidate in found]

        database = self._databases[query.database]
        store, intent = self._store(query.database), Intent(exact, everyone, same_column, defined)
        resolver = Resolver(database, store, query.rights, self._settings, self._synonyms, intent, include)
        plain = query
        if (sql := with_plain_lists(query)) != query.sql:
            with suppress(BadQuery, Refused):
                plain = database.check(sql, query.rights, query.parameters)
        outcome = Repair(plain, question, resolver, self._personal, self.person_columns, by_meaning).outcome()
        return replace(outcome, sql=query.sql) if isinstance(outcome, Repaired) and outcome.sql == sql else outcome

    def person_columns(self, table_id: TableId) -> tuple[str, ...]:
        """The columns of the name of the person that a row is. Empty if the rows are not people."""
        table = self._databases[table_id.database].schema(UNRESTRICTED).by_id.get(table_id)
        for columns in self.name_columns(table_id) if table else ():
            is_person = len(columns) > 1 or self._personal.names_people(ColumnId(table_id, columns[0]))
            if table and is_person and discovery.is_own(table, columns[0]):
                return columns
        return ()

    def name_columns(self, table_id: TableId) -> tuple[tuple[str, ...], ...]:
        """The columns that may hold names, those that name the table's own rows first."""
        table = self._databases[table_id.database].schema(UNRESTRICTED).by_id.get(table_id)
        return discovery.name_columns(table) if table else ()

    def _question_words(self, text: str, rights: Rights) -> QuestionWords:
        return QuestionWords(text, _words_of(*(database.schema(rights) for database in self._databases.values())))

    def _indexed(self, rights: Rights) -> list[Indexed]:
        return [self._store(name).lookup(rights) for name in self._databases]

    def _pending(self, indexed: Iterable[Indexed], rights: Rights) -> list[TableId]:
        seen = (database.schema(rights).by_id for database in self._databases.values())
        return [table for one, tables in zip(indexed, seen, strict=True) for table in one.pending if table in tables]

    def _lacks_people(self, sources: Iterable[Source], pending: Iterable[TableId]) -> bool:
        """Text that has yet to be sampled counts as personal."""
        tables = (self._databases[table.database].schema(UNRESTRICTED).by_id.get(table) for table in pending)
        texts = (ColumnId(one.id, each.name) for one in tables if one for each in one.columns if each.kind == "text")
        return any(source.sampled and source.person for source in sources) or any(map(self._personal.kind, texts))

    def _people(self, tables: Iterable[TableId], rights: Rights) -> Iterator[Source]:
        for table in (self._databases[one.database].schema(rights).by_id.get(one) for one in tables):
            if not table or table.is_view:
                continue
            if (columns := self.person_columns(table.id)) and all(map(table.column, columns)):
                yield Source(table=table.id, columns=columns, person=True)

    def _changeable(self, sources: Sequence[Source]) -> list[Source]:
        current = {name for name in self._databases if self._store(name).is_current()}
        return [source for source in sources if source.table.database not in current]

    def _visible(self, ranked: Sequence[Scored], rights: Rights) -> list[Scored]:
        allowed = live.visible((item.stored for item in ranked), self._databases, rights)
        return [item for item in ranked if item.stored in allowed]

    def _by_meaning(
        self,
        texts: Sequence[str],
        sources: Sequence[Source],
        rights: Rights,
        embedder: Embedder,
        least: float = RELATED,
    ) -> list[tuple[Candidate, ...]]:
        found: list[list[Scored]] = [[] for _ in texts]
        with suppress(Unavailable):  # These are only suggestions.
            found = self._semantic.near(texts, sources, embedder, least)
        shown = (
            ranking.candidates(text, self._visible(ranked, rights), self._synonyms, may_be_sure=False)
            for text, ranked in zip(texts, found, strict=True)
        )
        return [tuple(replace(candidate, by_meaning=True) for candidate in candidates) for candidates in shown]

    def _mentions_by_meaning(
        self,
        question: QuestionWords,
        linked: Sequence[Mention],
        sources: Sequence[Source],
        rights: Rights,
        embedder: Embedder,
    ) -> list[Mention]:
        left = [
            word
            for at, word in enumerate(question.words)
            if question.roles[at] >= Role.PLAIN
            and not question.is_in_schema(at)
            and len(word.key) > 3
            and _is_english(word.key)
            and not word.key.endswith(("ed", "ly"))
            and not any(mention.start <= word.start < mention.end for mention in linked)
        ][:6]
        found = self._by_meaning([word.key for word in left], sources, rights, embedder, SYNONYMOUS)
        return [
            Mention(question.text[word.start : word.end], word.start, word.end, candidates)
            for word, candidates in zip(left, found, strict=True)
            if candidates
        ]


def _is_english(text: str) -> bool:
    """Only such text is embedded. Any other has no meaning to match, and may be a person's name."""
    found = keys(text)
    return bool(found) and all(lexicon.usage(word) > 100 and not lexicon.is_given_name(word) for word in found)


def _sources(indexed: Iterable[Indexed]) -> list[Source]:
    return [source for one in indexed for source in one.lookup.sources.values()]


@lru_cache(maxsize=64)
def _words_of(*schemas: Schema) -> frozenset[str]:
    tables = [table for schema in schemas for table in schema.tables]
    names = {name for table in tables for name in (table.id.name, *(column.name for column in table.columns))}
    return frozenset(word for name in names for word in (name.lower(), *words(name)))
