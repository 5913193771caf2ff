"""Which tables each word of a question points to."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from rapidfuzz import process
from rapidfuzz.distance import OSA

from agent.database.schema import Table, TableId
from agent.retrieval.families import Family
from agent.retrieval.fields import fields_of
from agent.text.terms import alike, name_terms, question_terms, terms
from agent.text.words import words

_VAGUE = frozenset(terms("id name date time type number value text code key first last start end day year note"))
_STRUCTURAL = frozenset(terms("header detail line history master fact data info table"))
"""Words in a table's name that nobody says: sales orders are in SalesOrderHeader."""
_ASKS_WHO = re.compile(r"\b(?:who|whom|whose)\b", re.IGNORECASE)
_SURNAMES = frozenset(tuple(terms(name)) for name in ("last name", "surname", "family name", "full name", "lname"))


class _Place(NamedTuple):
    """A name or comment that holds a term."""

    table: TableId
    floor: float
    """What the term alone is worth there."""
    ceiling: float
    """What it is worth when the question has all of `whole`."""
    whole: tuple[str, ...]


Signal: TypeAlias = dict[TableId, float]
"""How strongly one thing in a question points to each table. About 1 for a word that is a table's whole name."""


class KeywordIndex:
    def __init__(
        self, tables: Iterable[Table], families: Mapping[TableId, Family], dialects: Mapping[str, str]
    ) -> None:
        tables = list(tables)
        names = {table.id.name for table in tables} | {column.name for table in tables for column in table.columns}
        spelled = {word for name in names for word in words(name)}
        known = spelled | set(terms(" ".join(spelled))) | _VAGUE
        of_name = cache(lambda name: tuple(name_terms(name, known)))
        of_comment = cache(lambda comment: terms(comment[:400]))

        self._places: dict[str, list[_Place]] = defaultdict(list)
        subjects = {name[0] for table in tables if len(name := of_name(table.id.name)) == 1}
        namesakes = Counter(of_name(table.id.name) for table in tables)
        for table in tables:
            name = of_name(table.id.name)
            whole = tuple(term for term in name if term not in _STRUCTURAL and not term.isdigit()) or name
            for term in name:
                # product_reviews is about reviews: products have a table of their own.
                ceiling = 0.55 if len(name) > 1 and term in subjects else 1.0 if whole == name else 0.9
                self._places[term].append(_Place(table.id, 0.3, ceiling, whole))
            # Of tables with one name, only the schema tells which is meant.
            self._add(table.id, of_name(table.id.schema), *((0.3, 0.5) if namesakes[name] > 1 else (0.15, 0.3)))
            if family := families.get(table.id):
                self._add(table.id, terms(" ".join(member.id.label for member in family.members)), 0.15, 0.15)
            self._add(table.id, of_comment(table.comment), 0.25, 0.25)
            pointers = {name for key in table.foreign_keys for name in key.columns}
            for column in table.columns:
                # department_id says where departments are joined, not that this table describes them.
                self._add(table.id, of_name(column.name), *((0.15, 0.35) if column.name in pointers else (0.25, 0.7)))
                for step in {
                    step for each in fields_of(column.type, dialects[table.id.database]) for step in each.path
                }:
                    self._add(table.id, of_name(step), 0.2, 0.55)
            self._add(table.id, {term for column in table.columns for term in of_comment(column.comment)}, 0.12, 0.12)
        self._people = [table.id for table in tables if any(of_name(each.name) in _SURNAMES for each in table.columns)]
        self._tables = len(tables)
        self._readings = lru_cache(maxsize=16)(self._read)
        self._named = sorted({term for name in names for term in of_name(name)})
        self._beginnings = {term[:end] for term in self._places for end in range(2, len(term) + 1)}
        self._names = {of_name(name) for name in names}

    def _add(self, table: TableId, found: Iterable[str], floor: float, ceiling: float) -> None:
        whole = tuple(found)
        for term in whole:
            self._places[term].append(_Place(table, floor, ceiling, whole if ceiling > floor else ()))

    def signals(self, text: str) -> list[Signal]:
        """One for each word of the text that the schema knows."""
        readings = self._readings(text)
        asked = {term for reading in readings for term in reading}
        who = [dict.fromkeys(self._people, 0.3)] if self._people and _ASKS_WHO.search(text) else []
        return [self._signal(reading, asked) for reading in readings] + who

    def asked(self, text: str) -> set[str]:
        """The schema's terms that the text may mean."""
        return {term for reading in self._readings(text) for term in reading}

    def names_something(self, text: str) -> bool:
        """Whether the text has the whole name of a table or a column, other than one such as `time` or `name`."""
        asked = {term for reading in self._readings(text) for term, trust in reading.items() if trust >= 0.7}
        return any(asked.issuperset(name) and not _VAGUE.issuperset(name) for name in self._names)

    def _read(self, text: str) -> list[dict[str, float]]:
        """For each word, the schema's terms that it may be, with how far each can be trusted."""
        found = question_terms(text)[:80]
        readings = [dict(sorted(self._variants(term), key=lambda variant: variant[1])) for term in found]
        plain = words(text)[:160]
        for first, second in pairwise(plain):  # "High schoolers" for highschooler.
            if first.isascii() and first + second[0] not in self._beginnings:
                continue
            readings += [{joined: 1.0} for joined in terms(first + second) if joined not in found and len(joined) > 5]
        return [known for reading in readings if (known := {t: w for t, w in reading.items() if t in self._places})]

    def _variants(self, term: str) -> Iterator[tuple[str, float]]:
        yield term, 1.0
        yield from ((other, 0.7) for other in alike(term))
        if len(term) < 4 or term.isdigit():
            return
        is_known = term in self._places
        for other in self._named:
            # Abbreviations (cust), and forms that the stemmer keeps apart (teach, teacher).
            if len(other) >= 4 and (term.startswith(other) or other.startswith(term)):
                yield other, 0.4 if is_known else 0.6
            elif len(other) > len(term) + 2 and other.endswith(term):
                yield other, 0.4
        if not is_known and len(term) >= 5:
            for other, _, _ in process.extract(term, self._named, scorer=OSA.distance, score_cutoff=1, limit=2):
                yield other, 0.65

    def _signal(self, reading: dict[str, float], asked: set[str]) -> Signal:
        signal: Signal = {}
        for term, trust in reading.items():
            for table, floor, ceiling, whole in self._places[term]:
                share = len(asked.intersection(whole)) / len(whole) if whole else 0
                signal[table] = max(signal.get(table, 0), trust * (floor + (ceiling - floor) * share**2))
        # A word that is at home in many tables says little about which is meant.
        best = max(signal.values())
        homes = sum((weight / best) ** 3 for weight in signal.values())
        rarity = math.log(1 + (self._tables + 8) / homes) / math.log(9 + self._tables)
        vague = (
            0.6 if _VAGUE.issuperset(term for term, trust in reading.items() if trust == max(reading.values())) else 1
        )
        return {table: weight * rarity * vague for table, weight in signal.items()}
