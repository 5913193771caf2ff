"""Learns from one source of past queries, on top of what the other sources gave."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from agent.core.errors import BadQuery, Refused
from agent.core.progress import Progress, quietly
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.engines.history import PastQuery
from agent.database.guard.scope import UnknownName
from agent.database.rights import UNRESTRICTED
from agent.database.schema import ColumnId, TableId
from agent.history.anonymous import Anonymiser
from agent.history.facts import Facts, facts_of
from agent.history.joins import joins_of
from agent.history.learned import Entry, Example, Learned, Proposal, TableUse, name_of
from agent.history.proposals import proposals_of
from agent.history.shapes import Shape, shapes_of
from agent.history.statements import BLANK, beginnings
from agent.history.store import LearnedStore

MAX_QUERIES = 10_000
"""Of a source, so many different queries are studied: those that ran most."""
_MAX_EXAMPLES = 2000
_MAX_EXAMPLE_LENGTH = 1000


@dataclass
class Tally:
    """What became of a source's statements."""

    statements: int = 0
    own: int = 0
    not_queries: int = 0
    different: int = 0
    """The queries that are left, once those that differ only in their values are merged. The rest count these."""
    used: int = 0
    cut: int = 0
    unknown: int = 0
    """They read no table, or a table or a column that Askrow does not have."""
    refused: int = 0
    beyond_limit: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    """The guard's, for those that are unknown or refused."""


class _Studied(NamedTuple):
    entry: Entry
    facts: Facts

    @property
    def runs(self) -> int:
        return max(self.entry.runs.values())


@dataclass
class Learner:
    database: Database
    store: LearnedStore
    anonymiser: Anonymiser
    metrics: Mapping[str, str]
    """Those that are defined, with their SQL where it is known."""
    progress: Progress = quietly

    def learn(self, source: str, queries: Iterable[PastQuery]) -> Tally:
        """What `source` gave before is replaced, unless it now gives nothing."""
        name = self.database.name
        earlier, ledger = self.store.read(name), self.store.ledger(name)
        shapes = shapes_of(queries, self.database.dialect)
        tally = Tally(shapes.read, shapes.own, shapes.other, len(shapes.by_id))
        studied = dict(self._study(source, shapes.by_id, tally))
        if not studied:
            return tally
        entries = {}
        for done, (shape, entry) in enumerate(ledger.entries.items()):
            self.progress("Reading earlier queries", done, len(ledger.entries))
            others = {other: runs for other, runs in entry.runs.items() if other != source}
            best = entry
            if others and (new := studied.get(shape)):
                # The text that has a title, or more of its values, tells more.
                best = min(new.entry, entry, key=lambda one: (one.cut, not one.title, one.sql.count(BLANK)))
                others |= new.entry.runs
            if others:
                entries[shape] = kept = best.model_copy(update={"runs": others})
                if query := self._checked(kept.sql, Tally()):
                    studied[shape] = _Studied(kept, facts_of(query, self.database))
        entries |= {shape: one.entry for shape, one in studied.items()}
        found = self._summary([one for _, one in sorted(studied.items())], earlier)
        self.store.keep_ledger(name, ledger.model_copy(update={"entries": entries}))
        self.store.change(
            name,
            lambda old: old.model_copy(update={**dict(found), "proposals": _merged(old.proposals, found.proposals)}),
        )
        return tally

    def _study(self, source: str, shapes: dict[str, Shape], tally: Tally) -> Iterator[tuple[str, _Studied]]:
        ranked = sorted(shapes.items(), key=lambda item: (-item[1].runs, not item[1].first.title, item[0]))
        tally.beyond_limit = max(0, len(ranked) - MAX_QUERIES)
        for done, (key, shape) in enumerate(ranked[:MAX_QUERIES]):
            self.progress("Reading queries", done, min(len(ranked), MAX_QUERIES))
            starts = (self._checked(text, Tally()) for text in beginnings(shape.sql)) if shape.cut else iter(())
            query = next(filter(None, starts), None) or self._checked(shape.sql, tally)
            if query is None:
                continue
            sql, removed = self.anonymiser.sql(query)
            # Facts are taken from the text that is kept, so that no proposal can hold a personal value either.
            query = query if sql == query.sql else self._checked(sql, tally)
            if query is None:
                continue
            title = self.anonymiser.title(shape.first.title, removed)
            tally.used += 1
            tally.cut += shape.cut
            entry = Entry(sql=query.sql, title=title, cut=shape.cut, runs={source: shape.runs})
            yield key, _Studied(entry, facts_of(query, self.database))

    def _checked(self, sql: str, tally: Tally) -> CheckedQuery | None:
        try:
            query = self.database.guard.check(sql, UNRESTRICTED, {})
        except UnknownName as error:
            tally.unknown += 1
            tally.reasons[str(error)] += 1
            return None
        except (BadQuery, Refused) as error:
            tally.refused += 1
            tally.reasons[str(error)] += 1
            return None
        tally.unknown += not query.tables
        return query if query.tables else None

    def _summary(self, studied: list[_Studied], earlier: Learned) -> Learned:
        links = Counter(link for one in studied for link in one.facts.links)
        whole = [one for one in studied if not one.entry.cut]
        joins = joins_of(links, self.database, earlier.joins, self.progress)
        # Figures are judged along the keys that have just been found.
        self.store.change(self.database.name, lambda old: old.model_copy(update={"joins": tuple(joins)}))
        if any(join.kind == "key" for join in (*joins, *earlier.joins)):
            self.database.refresh()
        return Learned(
            sources=tuple(sorted({source for one in studied for source in one.entry.runs})),
            queries=len(studied),
            tables=tuple(_uses(studied)),
            joins=tuple(joins),
            examples=tuple(self._examples(whole)),
            proposals=tuple(proposals_of([one.facts for one in whole], self.database, self.metrics)),
        )

    def _examples(self, studied: list[_Studied]) -> Iterator[Example]:
        """Those with titles first, and then those that ran most."""
        tables = self.database.schema(UNRESTRICTED).by_id
        fit = [
            one
            for one in studied
            if one.facts.instructive
            and len(one.entry.sql) <= _MAX_EXAMPLE_LENGTH
            and all(table in tables and not tables[table].deprecated for table in one.facts.tables)
        ]
        for one in sorted(fit, key=lambda one: (not one.entry.title, -one.runs))[:_MAX_EXAMPLES]:
            names = tuple(sorted(map(name_of, one.facts.tables)))
            yield Example(sql=one.entry.sql, title=one.entry.title, tables=names, runs=one.runs)


def _uses(studied: list[_Studied]) -> list[TableUse]:
    runs: dict[TableId, list[int]] = defaultdict(list)
    columns: dict[TableId, dict[str, int]] = defaultdict(dict)
    for one in studied:
        for table in one.facts.tables:
            runs[table].append(one.runs)
    named: Counter[ColumnId] = Counter(column for one in studied for column in one.facts.columns)
    for column, count in sorted(named.items()):
        columns[column.table][column.name] = count
    uses = (
        TableUse(
            table=name_of(table),
            queries=len(each),
            runs=sum(each),
            weight=round(sum(1 + math.log10(count) for count in each), 2),
            columns=columns[table],
        )
        for table, each in runs.items()
    )
    return sorted(uses, key=lambda use: (-use.weight, use.table))


def _merged(old: Collection[Proposal], new: Collection[Proposal]) -> tuple[Proposal, ...]:
    """A decision stands whatever later queries show, and so does the name of a metric that was accepted."""
    decided = {one.id: one for one in old if one.status != "waiting"}
    names = {one.name for one in decided.values() if (one.kind, one.status) == ("metric", "accepted")}
    waiting = (one for one in new if one.id not in decided and not (one.kind == "metric" and one.name in names))
    return (*decided.values(), *waiting)
