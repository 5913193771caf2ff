"""What curators have taught in chat. It is the company's knowledge, so it has no author and never expires."""

import hashlib
import logging
import uuid
from collections.abc import Callable
from typing import Literal

from pydantic import Field
from redis import Redis, RedisError
from redis.client import Pipeline

from agent.config.knowledge import Knowledge, SavedQuery
from agent.core.values import Section
from agent.text.words import words

_KEY, _REVISION = "askrow:lessons", "askrow:lessons:revision"

log = logging.getLogger("workers.lessons")


class Example(Section):
    """The question and the SQL that a saved query was made from."""

    question: str
    sql: str


class Lessons(Knowledge):
    """Stored as JSON in Redis, and exported as TOML."""

    version: Literal[1] = 1
    examples: dict[str, Example] = Field({})

    def plus(self, other: "Lessons") -> "Lessons":
        """Where a name is in both, `other` wins."""
        kept = {name: example for name, example in self.examples.items() if name not in other.queries}
        return Lessons(
            queries=self.queries | other.queries,
            terms=self.terms | other.terms,
            rules=tuple(dict.fromkeys(self.rules + other.rules)),
            examples=kept | other.examples,
        )

    def without(self, named: str) -> "Lessons":
        """Without the query, term or rule of that name or text."""
        wanted = words(named)
        return Lessons(
            queries={name: query for name, query in self.queries.items() if words(name) != wanted},
            terms={term: meaning for term, meaning in self.terms.items() if words(term) != wanted},
            rules=tuple(rule for rule in self.rules if words(rule) != wanted),
            examples={name: example for name, example in self.examples.items() if words(name) != wanted},
        )


def name_for(query: SavedQuery) -> str:
    """The same for the same question, so that verifying it again replaces it.

    It has none of the question's words, since those can be a person's name and a query's name is not masked.
    """
    return "taught_" + hashlib.sha256(" ".join(words(query.asks[0])).encode()).hexdigest()[:8]


class LessonStore:
    def __init__(self, client: Redis) -> None:
        self._client = client
        self._known: tuple[object, Lessons] = None, Lessons()

    def read(self) -> Lessons:
        """One small read while nothing has changed."""
        if self._client.get(_REVISION) != self._known[0]:
            revision, record = self._client.mget(_REVISION, _KEY)
            self._known = revision, Lessons.model_validate_json(record) if record else Lessons()
        return self._known[1]

    def latest(self) -> Lessons:
        """While Redis is down, what was last read."""
        try:
            return self.read()
        except RedisError as error:
            log.warning("What was taught in chat could not be read from Redis: %s", type(error).__name__)
            return self._known[1]

    def add(self, lessons: Lessons) -> None:
        self._change(lambda known: known.plus(lessons))

    def remove(self, named: str) -> bool:
        return self._change(lambda known: known.without(named))

    def _change(self, change: Callable[[Lessons], Lessons]) -> bool:
        def swap(pipeline: Pipeline) -> bool:
            record = pipeline.get(_KEY)
            before = Lessons.model_validate_json(str(record)) if record else Lessons()
            after = change(before)
            pipeline.multi()
            pipeline.mset({_KEY: after.model_dump_json(), _REVISION: uuid.uuid4().hex})
            return after.model_dump() != before.model_dump()

        return bool(self._client.transaction(swap, _KEY, value_from_callable=True))  # type: ignore[arg-type]
