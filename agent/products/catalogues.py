"""All the configured catalogues. The database decides which rows qualify, and the index only their order."""

import threading
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Literal, cast

from cachetools import LRUCache, TTLCache
from sqlglot import exp

from agent.config.databases import RoleSettings
from agent.config.products import CatalogueSettings
from agent.core.backlog import Backlog, Errands, ends_within
from agent.core.errors import BadQuery, Restricted, Unavailable
from agent.core.files import digest, save
from agent.core.progress import Progress, quietly
from agent.core.records import parsed
from agent.core.table import Cell
from agent.core.values import Value
from agent.database.changes import Look
from agent.database.databases import Databases
from agent.database.rights import EVERYONE, UNRESTRICTED, Rights, role_rights
from agent.database.spelling import nearest
from agent.entities.names import Names
from agent.entities.outcomes import Absent, Ambiguous, Repaired
from agent.llm.embeddings import Embedder
from agent.pii.personal import PersonalColumns
from agent.products.audiences import audience_in
from agent.products.fields import Profile, profile_of
from agent.products.filters import MAX_FILTERS, Condition, Filter, condition_for
from agent.products.pictures import PictureFiles, PictureModel
from agent.products.product_table import ProductTable, open_product_table
from agent.products.ranking import Ranker, as_text
from agent.search.passages import PassageIndex
from agent.text.terms import terms

_MAX_KEYS = 5_000
"""Filters that more rows pass are first tried on the best hits, which is quicker than listing every such row."""
_CANDIDATES = 100
_PROFILE_SECONDS = 300
_PATIENCE_SECONDS = 0.5
_MIN_SIMILARITY_SHARE = 0.75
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

    def names_saying(self, words: Set[str], products: ProductTable) -> dict[str, str]:
        """By key, the names of the rows that are described with any of these stems."""
        texts = {key: as_text([self.rows[key][column.name] for column in products.text]) for key in self.scores}
        return {key: said.partition("\n")[0] for key, said in texts.items() if not words.isdisjoint(terms(said))}

    def without_padding(self, words: Set[str], products: ProductTable) -> "Found":
        """Where one tent fits, a hat is not the second closest tent."""
        saying = self.names_saying(words, products)
        least = _MIN_SIMILARITY_SHARE * max((self.similarities.get(key, 0) for key in saying), default=0)
        kept = [key for key in self.scores if not least or key in saying or self.similarities[key] >= least]
        return replace(self, scores={key: self.scores[key] for key in kept})


class _Indexed(Value):
    version: Literal[1] = 1
    look: Look


class Catalogues:
    """Safe to share between threads. Each index is built on first use, or in the background."""

    def __init__(
        self,
        settings: Mapping[str, CatalogueSettings],
        databases: Databases,
        personal: PersonalColumns,
        names: Names,
        passages: PassageIndex,
        home: Path,
        roles: Mapping[str, RoleSettings],
        backlog: Backlog,
    ) -> None:
        self._backlog, self._errands = backlog, Errands("catalogues", _PATIENCE_SECONDS)
        self._folder = home / "index" / "catalogues"
        self._last: LRUCache[object, Profile] = LRUCache(64)
        self._settings, self._databases, self._personal, self._names = settings, databases, personal, names
        self._roles = {EVERYONE: RoleSettings(), **roles}
        self._ranker = Ranker(passages, personal, PictureFiles(home / "index" / "pictures"), backlog)
        self._picture_model = cache(partial(PictureModel, models=home / "models", backlog=backlog))
        self._profiles: TTLCache[object, Profile] = TTLCache(64, _PROFILE_SECONDS)
        self._lock = threading.Lock()

    def product_table(self, name: str, rights: Rights) -> ProductTable:
        if name not in self._settings:
            visible = [products.name for products in self.product_tables(rights)]
            raise BadQuery(f"There is no catalogue {name[:80]}.{nearest(name[:80], visible)}")
        if self._databases.is_broken(f"catalogues.{name}"):
            raise Restricted(f"The catalogue {name} is closed until its settings are corrected to fit the database.")
        return open_product_table(name, self._settings[name], self._databases, rights)

    def product_tables(self, rights: Rights) -> Iterator[ProductTable]:
        """Those that the rights can search."""
        for name in self._settings:
            with suppress(Restricted):
                yield self.product_table(name, rights)

    def profile(self, products: ProductTable, *, needed: bool = True) -> Profile:
        """In a worker the last one serves while the next is taken. Unless it is `needed`, so does one of no rows."""
        key = products.name, products.table, products.database.moved_at, products.rights if products.narrowed else None

        def take() -> Profile:
            with self._lock:
                profile = self._profiles.get(key)
            if profile is None:
                profile = profile_of(products, self._personal)
                with self._lock:
                    self._profiles[key] = self._last[key] = profile
            return profile

        with self._lock:
            is_fresh, last = key in self._profiles, self._last.get(key)
        if is_fresh or not self._backlog.defers:
            return take()
        errand = self._errands.start(key, take)
        if needed and not last:
            ends_within(errand)
        self._errands.wait(errand)
        if errand.done():
            return cast(Profile, errand.result())
        return last or profile_of(products, self._personal, from_rows=False)

    def validate(self) -> None:
        for products in self.product_tables(UNRESTRICTED):
            self._pictures(products)

    def refresh(
        self, progress: Progress = quietly, embedder: Embedder | None = None, *, changed_only: bool = False
    ) -> None:
        """Index what changed. With `changed_only`, a table that its database says is unchanged is not even read."""
        with self._lock:
            self._profiles.clear()
        for products in self._as_roles_see_them():
            changes, table = products.database.changes, products.table.id
            changes.forget()
            file = self._folder / f"{digest(products.name, table, products.searched, embedder and embedder.name)}.json"
            last = None
            with suppress(OSError):
                last = parsed(_Indexed, file.read_bytes())
            if changed_only and last and not changes.is_due(table, last.look):
                self.ensure(products, embedder, progress)
                continue
            look = changes.look(table)
            self._ranker.index_text(products, embedder, progress)
            if model := self._pictures(products):
                self._ranker.index_pictures(products, model, progress)
            save(file, _Indexed(look=look).model_dump_json().encode())

    def catch_up(self, embedder: Embedder | None) -> None:
        """Only what has no index. While the embedding model is down, words alone will do."""
        for products in self._as_roles_see_them():
            try:
                self._ranker.ensure_text(products, embedder)
            except Unavailable:
                self._ranker.ensure_text(products, None)
                raise
            self.ensure(products, embedder, quietly)

    def _as_roles_see_them(self) -> list[ProductTable]:
        """Once for each set of columns that some role sees."""
        seen = (
            products for name, role in self._roles.items() for products in self.product_tables(role_rights(name, role))
        )
        return list({(products.name, products.searched): products for products in seen}.values())

    def ensure(self, products: ProductTable, embedder: Embedder | None, progress: Progress) -> None:
        """Build what a first search would, where someone can watch. A model that is down is left for it to report."""
        with suppress(Unavailable):
            self._ranker.ensure_text(products, embedder, progress)
            if model := self._pictures(products):
                self._ranker.ensure_pictures(products, model, progress)

    def conditions(
        self, products: ProductTable, filters: Sequence[Filter], question: str, embedder: Embedder | None
    ) -> tuple[Condition, ...]:
        """The filters as SQL, with their values repaired. Raises BadQuery, or its kind `Unmatched`."""
        if len(filters) > MAX_FILTERS:
            raise BadQuery(f"A search takes at most {MAX_FILTERS} filters.")
        built = [condition_for(each, self.profile(products).fields, products) for each in filters]
        return tuple(self._repaired(products, each, question, embedder) for each in built)

    def find(
        self,
        products: ProductTable,
        text: str,
        conditions: Sequence[Condition],
        embedder: Embedder | None,
        limit: int,
        within: str = "",
    ) -> Found:
        """The best rows that meet the conditions, and any SQL in `within`. With no text, the first such rows."""
        where = [condition.sql for condition in conditions] + [within] * bool(within)
        keys_sql = products.select([products.key], where)
        if not text.strip():
            first = products.read(
                f"{keys_sql} ORDER BY {products.database.quote(products.key.name)}", _CANDIDATES + limit
            )
            return _best(products, {str(key): 0 for [key] in first.rows if key is not None}, where, limit)

        def best(among: set[str] | None) -> Found:
            hits, notes = self._ranker.rank(
                products, text, among, _CANDIDATES + limit, embedder, self._pictures(products)
            )
            found = _best(products, {hit.passage.id: float(hit.score) for hit in hits}, where, limit)
            similarities = {} if self._pictures(products) else {hit.passage.id: hit.similarity for hit in hits}
            return replace(found, notes=tuple(notes), similarities=similarities)

        if not where and not products.narrowed:
            return best(None)
        passing = products.read(keys_sql, _MAX_KEYS)
        if not passing.truncated:
            return best({str(key) for [key] in passing.rows}) if passing.rows else Found({}, {})
        found = best(None)
        return found if len(found.scores) == limit else best({str(key) for [key] in products.stream(keys_sql)})

    def _repaired(
        self, products: ProductTable, condition: Condition, question: str, embedder: Embedder | None
    ) -> Condition:
        # To name repair, "women" is a slip for "men".
        settled = all(audience_in(condition.field, value) is not None for value in condition.values)
        if condition.field.type != "text" or settled:
            return condition
        query = products.database.check(products.select([products.key], [condition.sql]), products.rights)
        outcome = self._names.repair(query, question, embedder)
        if not isinstance(outcome, Repaired):
            raise Unmatched(outcome)
        literals = products.database.check(outcome.sql, products.rights).tree.find_all(exp.Literal)
        sql = outcome.sql.removeprefix(f"{products.select([products.key])} WHERE ")
        return replace(
            condition,
            values=tuple(dict.fromkeys(literal.name for literal in literals if literal.is_string)),
            sql=f"({sql})" if " OR " in sql else sql,
            repairs=(*condition.repairs, *outcome.repairs),
            notes=outcome.notes,
        )

    def _pictures(self, products: ProductTable) -> PictureModel | None:
        return self._picture_model(products.settings.image_model) if products.settings.image_model else None


def _best(products: ProductTable, scores: Mapping[str, float], where: Sequence[str], limit: int) -> Found:
    """Rows that have gone or changed since they were indexed drop out here.

    One product in five colours would fill an answer, so rows that repeat a name are used only to fill it up.
    """
    columns = [products.key, *filter(None, products.searched)]
    table = products.read(products.select(columns, [*where, products.among([*scores])]))
    rows = {str(row[0]): {column.name: cell for column, cell in zip(columns, row, strict=True)} for row in table.rows}
    ranked = [key for key in scores if key in rows]
    by_name: dict[str, str] = {}
    for key in ranked:
        by_name.setdefault(str(rows[key][products.text[0].name]), key)
    chosen = list(dict.fromkeys((*by_name.values(), *ranked)))[:limit]
    return Found({key: scores[key] for key in ranked if key in chosen}, {key: rows[key] for key in chosen})
