"""What curators have taught in chat. It is the company's knowledge, so it has no author and never expires."""

import hashlib
import logging
import uuid
from collections.abc import Callable, Collection
from functools import reduce
from typing import TypeVar

from pydantic import Field
from redis import Redis, RedisError

from agent.config.knowledge import Knowledge, SavedQuery
from agent.core.values import Section
from agent.text.words import term_key, words
from workers.redis.errors import explain
from workers.redis.keys import key
from workers.redis.records import Record, load, rewrite

_S = TypeVar("_S", bound=Section)

log = logging.getLogger("workers.lessons")


class Example(Section):
    """The question and the SQL that a saved query was made from."""

    question: str
    sql: str


class Lessons(Record, Knowledge):
    """Stored as JSON in Redis, and exported as TOML.

    Add no field here, or to `Knowledge`, `SavedQuery` or `Example`, that gets stored under `askrow:lessons`. The first
    release rejects unknown fields in this record, so during an upgrade its workers would fail every question. New data
    goes under a new Redis key.
    """

    model_config = Section.model_config  # People edit exports, so an unknown key in a file is a mistake to report.

    examples: dict[str, Example] = Field({})

    def plus(self, other: "Lessons") -> "Lessons":
        """Where a name is in both, `other` wins. A term is the same in any case, and in the plural."""
        kept = {name: example for name, example in self.examples.items() if name not in other.queries}
        terms = {term_key(term): (term, meaning) for term, meaning in (*self.terms.items(), *other.terms.items())}
        rules = {tuple(rule.casefold().rstrip(".").split()): rule for rule in self.rules + other.rules}
        return self.model_copy(
            update={
                "queries": self.queries | _keeping_same(other.queries, self.queries),
                "terms": dict(terms.values()),
                "rules": tuple(rules.values()),
                "examples": kept | _keeping_same(other.examples, self.examples),
            }
        )

    def meaning_of(self, term: str) -> str:
        return next((meaning for name, meaning in self.terms.items() if term_key(name) == term_key(term)), "")

    def without(self, named: str) -> "Lessons":
        """Without the query, term or rule of that name or text."""
        wanted, same = words(named), term_key(named)
        return self.model_copy(
            update={
                "queries": {name: query for name, query in self.queries.items() if words(name) != wanted},
                "terms": {term: meaning for term, meaning in self.terms.items() if term_key(term) != same},
                "rules": tuple(rule for rule in self.rules if words(rule) != wanted),
                "examples": {name: example for name, example in self.examples.items() if words(name) != wanted},
            }
        )


def _keeping_same(new: dict[str, _S], old: dict[str, _S]) -> dict[str, _S]:
    """An entry that comes again unchanged, as from an export, stays the stored one, with its unknown fields."""
    return {
        name: old[name] if name in old and old[name].model_dump() == entry.model_dump() else entry
        for name, entry in new.items()
    }


def name_for(query: SavedQuery) -> str:
    """The same for the same question, so that verifying it again replaces it.

    It has none of the question's words, since those can be a person's name and a query's name is not masked.
    """
    return "taught_" + hashlib.sha256(" ".join(words(query.asks[0])).encode()).hexdigest()[:8]


class LessonStore:
    def __init__(self, client: Redis) -> None:
        self._client = client
        self._key, self._revision = key(client, "lessons"), key(client, "lessons:revision")
        self._known: tuple[object, Lessons] = None, Lessons()

    def read(self) -> Lessons:
        """One small read while nothing has changed."""
        if self._client.get(self._revision) != self._known[0]:
            revision, record = self._client.mget(self._revision, self._key)
            self._known = revision, _read(record)
        return self._known[1]

    def latest(self) -> Lessons:
        """While Redis is down, what was last read."""
        try:
            return self.read()
        except RedisError as error:
            log.warning("What was taught in chat could not be read from Redis: %s", explain(error))
            return self._known[1]

    def add(self, lessons: Lessons, replacing: Collection[str] = ()) -> None:
        self._change(lambda known: reduce(Lessons.without, replacing, known).plus(lessons))

    def remove(self, named: str) -> bool:
        return self._change(lambda known: known.without(named))

    def _change(self, change: Callable[[Lessons], Lessons]) -> bool:
        return rewrite(self._client, self._key, _read, change, also={self._revision: uuid.uuid4().hex})


def _read(stored: str | bytes | None) -> Lessons:
    return load(Lessons, stored) if stored else Lessons()
