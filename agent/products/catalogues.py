"""All the configured catalogues. The database decides which rows qualify, and the index only their order."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from cachetools import TTLCache
from sqlglot import exp

from agent.config.databases import RoleSettings
from agent.config.products import CatalogueSettings
from agent.core.errors import BadQuery, Restricted, Unavailable
from agent.core.progress import Progress, quietly
from agent.core.table import Cell
from agent.database.database import Database
from agent.database.rights import EVERYONE, UNRESTRICTED, Rights, role_rights
from agent.database.spelling import nearest
from agent.entities.names import Names
from agent.entities.outcomes import Absent, Ambiguous, Repaired
from agent.llm.embeddings import Embedder
from agent.pii.personal import PersonalColumns
from agent.products.fields import Profile, profile_of
from agent.products.filters import MAX_FILTERS, Condition, Filter, condition_for
from agent.products.pictures import PictureFiles, PictureModel
from agent.products.ranking import Ranker, as_text
from agent.products.relaxing import what_to_relax
from agent.products.shelf import Shelf, open_shelf
from agent.search.passages import PassageIndex
from agent.text.formats import plain
from agent.text.terms import terms

_MAX_KEYS = 5_000
"""Filters that more rows pass are first tried on the best hits, which is quicker than listing every such row."""
_CANDIDATES = 100
_PROFILE_SECONDS = 300
_NEAR_ENOUGH = 0.75
"""The share of the best similarity that a row needs if it has none of the request's words."""


class Unmatched(BadQuery):
    """A filter's value is not stored, or could be one of several."""

    def __init__(self, about: Ambiguous | Absent) -> None:
        nearby = "; ".join(option.label for option in about.options if option.label not in about.text)
        super().__init__(f"{about.text} {nearby}".strip())
        self.about = about


@dataclass(frozen=True)
class Found:
    scores: dict[str, float]
    """By key, best first."""
    rows: dict[str, dict[str, Cell]]
    """By key: the searched columns, as they are now."""
    notes: tuple[str, ...] = ()
    similarities: Mapping[str, float] = field(default_factory=dict)
    """By key, where the text alone gave the order."""

    def names_saying(self, words: Set[str], shelf: Shelf) -> dict[str, str]:
        """By key, the names of the rows that are described with any of these stems."""
        texts = {key: as_text([self.rows[key][column.name] for column in shelf.text]) for key in self.scores}
        return {key: said.partition("\n")[0] for key, said in texts.items() if not words.isdisjoint(terms(said))}

    def without_padding(self, words: Set[str], shelf: Shelf) -> "Found":
        """Where one tent fits, a hat is not the second closest tent."""
        saying = self.names_saying(words, shelf)
        least = _NEAR_ENOUGH * max((self.similarities.get(key, 0) for key in saying), default=0)
        kept = [key for key in self.scores if not least or key in saying or self.similarities[key] >= least]
        return replace(self, scores={key: self.scores[key] for key in kept})


class Catalogues:
    """Safe to share between threads. Each index is built on first use."""

    def __init__(
        self,
        settings: Mapping[str, CatalogueSettings],
        databases: Mapping[str, Database],
        personal: PersonalColumns,
        names: Names,
        passages: PassageIndex,
        home: Path,
        roles: Mapping[str, RoleSettings] = {},
    ) -> None:
        self._settings, self._databases, self._personal, self._names = settings, databases, personal, names
        self._roles = {EVERYONE: RoleSettings(), **roles}
        self._ranker = Ranker(passages, personal, PictureFiles(home / "index" / "pictures"))
        self._picture_model = cache(partial(PictureModel, models=home / "models"))
        self._profiles: TTLCache[object, Profile] = TTLCache(64, _PROFILE_SECONDS)
        self._lock = threading.Lock()

    def shelf(self, name: str, rights: Rights) -> Shelf:
        if name not in self._settings:
            visible = [shelf.name for shelf in self.shelves(rights)]
            raise BadQuery(f"There is no catalogue {name[:80]}.{nearest(name[:80], visible)}")
        return open_shelf(name, self._settings[name], self._databases, rights)

    def shelves(self, rights: Rights) -> Iterator[Shelf]:
        """Those that the rights can search."""
        for name in self._settings:
            with suppress(Restricted):
                yield self.shelf(name, rights)

    def profile(self, shelf: Shelf) -> Profile:
        key = shelf.name, shelf.table, shelf.rights if shelf.narrowed else None
        with self._lock:
            profile = self._profiles.get(key)
        if profile is None:
            profile = profile_of(shelf, self._personal)
            with self._lock:
                self._profiles[key] = profile
        return profile

    def validate(self) -> None:
        for shelf in self.shelves(UNRESTRICTED):
            self._pictures(shelf)

    def refresh(self, progress: Progress = quietly, embedder: Embedder | None = None) -> None:
        """Index what changed, once for each set of columns that some role sees."""
        with self._lock:
            self._profiles.clear()
        seen = (shelf for name, role in self._roles.items() for shelf in self.shelves(role_rights(name, role)))
        shelves = {(shelf.name, shelf.searched): shelf for shelf in seen}.values()
        for shelf in shelves:
            self._ranker.index_text(shelf, embedder, progress)
        for shelf in shelves:
            if model := self._pictures(shelf):
                self._ranker.index_pictures(shelf, model, progress)

    def ensure(self, shelf: Shelf, embedder: Embedder | None, progress: Progress) -> None:
        """Build what a first search would, where someone can watch. A model that is down is left for it to report."""
        with suppress(Unavailable):
            self._ranker.ensure_text(shelf, embedder, progress)
            if model := self._pictures(shelf):
                self._ranker.ensure_pictures(shelf, model, progress)

    def search(
        self,
        name: str,
        text: str,
        where: Sequence[str],
        rights: Rights,
        embedder: Embedder | None,
        limit: int = 10,
        tell: Callable[[str], object] = lambda note: None,
    ) -> list[dict[str, Any]]:
        """Hits as JSON, best first. `where` holds filters such as `price<100`. `tell` gets what a reader must know."""
        shelf = self.shelf(name, rights)
        conditions = self.conditions(shelf, [Filter.parse(each) for each in where], text, embedder)
        found = self.find(shelf, text, conditions, embedder, limit)
        notes = [f"Read “{one.mention}” as “{one.value}”." for each in conditions for one in each.repairs]
        notes += (*(note for each in conditions for note in each.notes), *found.notes)
        for note in filter(None, (*notes, "" if found.scores else what_to_relax(shelf, conditions))):
            tell(note)
        table = shelf.read(shelf.select_keyed(shelf.table.columns, [each.sql for each in conditions], [*found.scores]))
        rows = [dict(zip(table.names, row, strict=True)) for row in table.rows]
        return [
            {
                "source": shelf.table.id.label,
                "text": as_text([row[column.name] for column in shelf.text]),
                "score": round(found.scores.get(str(row[shelf.key.name]), 0), 4),
                "row": {column: plain(cell) for column, cell in row.items()},
            }
            for row in rows
        ]

    def conditions(
        self, shelf: Shelf, filters: Sequence[Filter], question: str, embedder: Embedder | None
    ) -> tuple[Condition, ...]:
        """The filters as SQL, with their values repaired. Raises BadQuery, or its kind `Unmatched`."""
        if len(filters) > MAX_FILTERS:
            raise BadQuery(f"A search takes at most {MAX_FILTERS} filters.")
        built = [condition_for(each, self.profile(shelf).fields, shelf) for each in filters]
        return tuple(self._repaired(shelf, each, question, embedder) for each in built)

    def find(
        self, shelf: Shelf, text: str, conditions: Sequence[Condition], embedder: Embedder | None, limit: int
    ) -> Found:
        """The best rows that meet the conditions. With no text, the first such rows."""
        where = [condition.sql for condition in conditions]
        keys_sql = shelf.select([shelf.key], where)
        if not text.strip():
            first = shelf.read(f"{keys_sql} ORDER BY {shelf.database.quote(shelf.key.name)}", _CANDIDATES + limit)
            return _best(shelf, {str(key): 0 for [key] in first.rows if key is not None}, where, limit)

        def best(among: set[str] | None) -> Found:
            hits, notes = self._ranker.rank(shelf, text, among, _CANDIDATES + limit, embedder, self._pictures(shelf))
            found = _best(shelf, {hit.passage.id: float(hit.score) for hit in hits}, where, limit)
            similarities = {} if self._pictures(shelf) else {hit.passage.id: hit.similarity for hit in hits}
            return replace(found, notes=tuple(notes), similarities=similarities)

        if not where and not shelf.narrowed:
            return best(None)
        passing = shelf.read(keys_sql, _MAX_KEYS)
        if not passing.truncated:
            return best({str(key) for [key] in passing.rows}) if passing.rows else Found({}, {})
        found = best(None)
        return found if len(found.scores) == limit else best({str(key) for [key] in shelf.stream(keys_sql)})

    def _repaired(self, shelf: Shelf, condition: Condition, question: str, embedder: Embedder | None) -> Condition:
        if condition.field.type != "text":
            return condition
        query = shelf.database.check(shelf.select([shelf.key], [condition.sql]), shelf.rights)
        outcome = self._names.repair(query, question, embedder)
        if not isinstance(outcome, Repaired):
            raise Unmatched(outcome)
        literals = shelf.database.check(outcome.sql, shelf.rights).tree.find_all(exp.Literal)
        sql = outcome.sql.removeprefix(f"{shelf.select([shelf.key])} WHERE ")
        return replace(
            condition,
            values=tuple(dict.fromkeys(literal.name for literal in literals if literal.is_string)),
            sql=f"({sql})" if " OR " in sql else sql,
            repairs=outcome.repairs,
            notes=outcome.notes,
        )

    def _pictures(self, shelf: Shelf) -> PictureModel | None:
        return self._picture_model(shelf.settings.image_model) if shelf.settings.image_model else None


def _best(shelf: Shelf, scores: Mapping[str, float], where: Sequence[str], limit: int) -> Found:
    """Rows that have gone or changed since they were indexed drop out here.

    One product in five colours would fill an answer, so rows that repeat a name are used only to fill it up.
    """
    columns = [shelf.key, *filter(None, shelf.searched)]
    table = shelf.read(shelf.select(columns, [*where, shelf.among([*scores])]))
    rows = {str(row[0]): {column.name: cell for column, cell in zip(columns, row, strict=True)} for row in table.rows}
    ranked = [key for key in scores if key in rows]
    by_name: dict[str, str] = {}
    for key in ranked:
        by_name.setdefault(str(rows[key][shelf.text[0].name]), key)
    chosen = list(dict.fromkeys((*by_name.values(), *ranked)))[:limit]
    return Found({key: scores[key] for key in ranked if key in chosen}, {key: rows[key] for key in chosen})
