"""Suggests values by what they mean, as Shoes for "footwear". Never for spelling, and never from personal columns."""

import json
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from itertools import islice, starmap
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from agent.core.backlog import Backlog
from agent.core.files import digest, version_of
from agent.database.database import Database
from agent.database.schema import TableId
from agent.entities.index.lookup import Stored
from agent.entities.index.reading import UNREADABLE, TableValues
from agent.entities.index.sources import Source, collection_of
from agent.entities.ranking import MAX_CANDIDATES, Scored, best_first
from agent.llm.embeddings import Embedder
from agent.pii.personal import PersonalColumns
from agent.search.vectors import Vectors, VectorStore, cosines

MAX_VALUES = 2_000
RELATED = 0.6
"""The cosine from which a value is worth offering to someone who looks for a word."""
SYNONYMOUS = 0.72
"""Below this are mostly associates, as Nile is of "river" and Cook of "cuisine"."""
_FORMAT = 2
_MAX_TEXTS = 50_000
"""Of one database, since each process holds their vectors. The smallest columns come first."""
_MAX_OFFERED = 3 * MAX_CANDIDATES
_WEIGHT = 0.8
"""Keeps a match by meaning below a good one by spelling."""


class _Meanings:
    """The values of one database's small columns, each embedded once."""

    def __init__(self, path: Path) -> None:
        self.version = version_of(path)
        self.store = VectorStore(path)
        self.settle(json.loads(self.store.fingerprint or "{}"))

    def settle(self, columns: Mapping[str, tuple[str, list[str] | None]]) -> None:
        self.columns = {group: (fingerprint, values) for group, (fingerprint, values) in columns.items()}
        """By group, the source's fingerprint and its values. None where it was personal or could not be read."""
        self.groups: dict[str, list[str]] = defaultdict(list)
        for group, (_, values) in columns.items():
            for value in values or ():
                self.groups[value].append(group)
        self.texts = list(self.groups)
        self.rows = self.store.rows(self.texts)

    def lacks(self, group: str, source: Source) -> bool:
        return group not in self.columns or self.columns[group][0] != source.fingerprint


class SemanticValueSearch:
    """A column is embedded when it is first needed or in the background, and kept on disk until its values change."""

    def __init__(
        self, databases: Mapping[str, Database], personal: PersonalColumns, folder: Path, backlog: Backlog
    ) -> None:
        self._databases, self._personal, self._folder, self._backlog = databases, personal, folder, backlog
        self._loaded: dict[Path, _Meanings] = {}
        self._loading, self._embedding = threading.Lock(), threading.Lock()
        self._asked: LRUCache[tuple[str, str], Vectors] = LRUCache(4096)
        self._asking = threading.Lock()

    def near(
        self, texts: Sequence[str], sources: Sequence[Source], embedder: Embedder, least: float
    ) -> list[list[Scored]]:
        """For each text, the values nearest in meaning, down to a cosine of `least`. Raises `Unavailable`."""
        small: dict[str, dict[str, Source]] = defaultdict(dict)
        for source in filter(_is_small, sources if texts else ()):
            small[source.table.database][source.group] = source
        meanings = {name: self._ready(name, groups, embedder) for name, groups in small.items()}
        if not any(one.texts for one in meanings.values()):
            return [[] for _ in texts]
        found = []
        for query in self._embed(texts, embedder):
            near = []
            for name, one in meanings.items():
                similarity = cosines(one.rows, query) if one.texts else np.zeros(0)
                near += [
                    (float(similarity[at]), one.texts[at], small[name][group])
                    for at in np.flatnonzero(similarity >= least)
                    for group in one.groups[one.texts[at]]
                    if group in small[name] and not one.lacks(group, small[name][group])
                ]
            near.sort(key=lambda each: -each[0])
            found.append(list(islice((each for each in near if self._suits(each[2])), _MAX_OFFERED)))
        # This can cost a query, so it is asked only of the columns whose values are about to be offered.
        kinds = self._personal.current_kinds({source.column_ids[0] for near in found for _, _, source in near})
        return [
            best_first(
                Scored(_WEIGHT * cosine, Stored.of(source, [value]))
                for cosine, value, source in near
                if not kinds[source.column_ids[0]]
            )
            for near in found
        ]

    def embed(self, database: str, sources: Iterable[Source], embedder: Embedder, *, are_all: bool = True) -> None:
        """Reads only the columns whose values have changed. If the sources `are_all`, any other is dropped."""
        small = {source.group: source for source in sources if _is_small(source)}
        with self._embedding:
            path = self._path(database, embedder)
            old = self._load(path)
            columns = {group: one for group, one in old.columns.items() if group in small or not are_all}
            due: dict[TableId, list[Source]] = defaultdict(list)
            for group, source in sorted(small.items(), key=lambda item: item[1].count):
                if not self._suits(source):
                    columns[group] = source.fingerprint, None
                elif old.lacks(group, source) or columns[group][1] is None:
                    due[source.table].append(source)
            if not due and columns == old.columns:
                return
            new = _Meanings(path)
            with self._databases[database].kept_open() if due else nullcontext():
                for table, of_table in due.items():
                    for source, values in self._values(table, of_table):
                        missing = new.store.missing(values or ())
                        has_room = len(new.store) + len(missing) <= _MAX_TEXTS
                        if missing and has_room:
                            new.store.add(missing, embedder.embed(missing))
                        columns[source.group] = source.fingerprint, values if has_room else []
                    new.store.save_if_due(lambda: json.dumps(columns))
            new.settle(columns)
            new.store.keep_only(new.texts)
            new.store.save(json.dumps(columns))
            new.version = version_of(path)
            self._loaded[path] = new

    def _ready(self, database: str, small: Mapping[str, Source], embedder: Embedder) -> _Meanings:
        path = self._path(database, embedder)
        if not self._backlog.defers:
            self.embed(database, small.values(), embedder, are_all=False)
        elif any(starmap(self._load(path).lacks, small.items())):
            self._backlog.want("vectors")
        return self._load(path)

    def _embed(self, texts: Sequence[str], embedder: Embedder) -> list[Vectors]:
        """These are plain words, which recur from question to question."""
        with self._asking:
            known = {text: row for text in texts if (row := self._asked.get((embedder.name, text))) is not None}
        if new := [text for text in texts if text not in known]:
            known.update(zip(new, embedder.embed(new), strict=True))
            with self._asking:
                self._asked.update({(embedder.name, text): known[text] for text in new})
        return [known[text] for text in texts]

    def _suits(self, source: Source) -> bool:
        return not any(map(self._personal.kind, source.column_ids))

    def _values(self, table: TableId, sources: Sequence[Source]) -> list[tuple[Source, list[str] | None]]:
        database = self._databases[table.database]
        kinds = self._personal.current_kinds([source.column_ids[0] for source in sources])
        found: dict[str, list[str]] = {}
        with suppress(*UNREADABLE):
            if names := [column.name for column, kind in kinds.items() if not kind]:
                values = TableValues(database, table, names, database.settings.timeout_seconds)
                for name in names:
                    texts = (cell for [cell] in values.distinct([name], MAX_VALUES) if isinstance(cell, str))
                    found[name] = sorted(text for text in texts if 2 < len(text.strip()) <= 200)[:MAX_VALUES]
        return [(source, found.get(source.columns[0])) for source in sources]

    def _path(self, database: str, embedder: Embedder) -> Path:
        return self._folder / f"{digest(collection_of(self._databases[database]), embedder.name)}.v{_FORMAT}.npz"

    def _load(self, path: Path) -> _Meanings:
        with self._loading:
            if path not in self._loaded or self._loaded[path].version != version_of(path):
                self._loaded[path] = _Meanings(path)
            return self._loaded[path]


def _is_small(source: Source) -> bool:
    return 0 < source.count < MAX_VALUES and not source.person
