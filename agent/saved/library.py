"""Everything that has been taught, in settings or in chat."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

from agent.config.knowledge import Knowledge, KnowledgeSettings, SavedQuery, Term
from agent.core.errors import BadQuery, Refused
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED
from agent.saved.templates import Template, prepare
from agent.sql.pasted import ODD_SPACE
from agent.text.normal_form import content_words
from agent.text.words import term_key

Taught = Callable[[], Knowledge]
"""What curators have taught in chat so far."""

_LEAST_OVERLAP = 0.4


@dataclass(frozen=True)
class _Prepared:
    saved: SavedQuery
    schemas: tuple[object, ...]
    outcome: Template | str


class Library:
    def __init__(self, configured: KnowledgeSettings, taught: Taught | None, databases: Databases) -> None:
        self._configured, self._taught, self._databases = configured, taught or Knowledge, databases
        self._terms = {
            name: Term(means=term) if isinstance(term, str) else term for name, term in configured.terms.items()
        }
        self._term_names = {
            term_key(each): name for name, term in self._terms.items() for each in (*term.synonyms, name)
        }
        self._prepared: dict[str, _Prepared] = {}

    def knowledge(self) -> Knowledge:
        """Where a name is in both, settings win: they have been through review."""
        own, taught = self._configured, self._taught()
        rules = tuple(dict.fromkeys(own.rules + taught.rules))
        latest = {term_key(name): (name, meaning) for name, meaning in taught.terms.items()}
        terms = dict(entry for key, entry in latest.items() if key not in self._term_names)
        terms |= {name: term.means for name, term in self._terms.items()}
        return Knowledge(queries=taught.queries | own.queries, terms=terms, rules=rules)

    def configured_term(self, term: str) -> tuple[str, str] | None:
        """The name and the meaning of the term in settings that this is a form or a synonym of."""
        name = self._term_names.get(term_key(term))
        return (name, self._terms[name].means) if name else None

    def glossary(self, knowledge: Knowledge) -> dict[str, Term]:
        """Its terms, with the synonyms that settings give."""
        return {name: self._terms.get(name) or Term(means=means) for name, means in knowledge.terms.items()}

    def templates(self, knowledge: Knowledge) -> "Templates":
        return Templates(knowledge.queries, self._outcome)

    def broken(self) -> dict[str, str]:
        """Why each saved query that no longer fits the schema does not."""
        outcomes = {name: self._outcome(name, saved) for name, saved in self.knowledge().queries.items()}
        return {name: why for name, why in outcomes.items() if isinstance(why, str)}

    def _outcome(self, name: str, saved: SavedQuery) -> Template | str:
        schemas = tuple(database.schema(UNRESTRICTED) for database in self._databases.values())
        known = self._prepared.get(name)
        if known is None or (known.saved, known.schemas) != (saved, schemas):
            try:
                template = prepare(name, saved, self._databases)
                known = _Prepared(saved, schemas, replace(template, taught=name not in self._configured.queries))
            except (BadQuery, Refused) as error:
                known = _Prepared(saved, schemas, str(error))
            # What was prepared for an earlier schema would keep that in memory.
            if (other := next(iter(self._prepared.copy().values()), None)) and other.schemas != schemas:
                self._prepared = {}
            self._prepared[name] = known
        return known.outcome


@dataclass(frozen=True)
class Templates:
    """The saved queries that still fit the schema. Checking one takes milliseconds, so each is only when it is met."""

    _queries: Mapping[str, SavedQuery]
    _outcome: Callable[[str, SavedQuery], Template | str]

    def __bool__(self) -> bool:
        return any(self._fitting(self._queries))

    def named(self, name: str) -> Template | None:
        return next(self._fitting([name] if name in self._queries else ()), None)

    def within(self, text: str) -> list[Template]:
        """Those with a question all of whose words the text has."""
        # "How much is" reads as a price only before a blank, so that word cannot be required yet.
        asked = {*content_words(text), "per", "by", "price"}
        return list(self._fitting(name for name, asks in self.words().items() if any(one <= asked for one in asks)))

    def similar(self, text: str, limit: int) -> list[Template]:
        """Those that share most of their words with the text, the most similar first."""
        asked = set(content_words(text))
        overlaps = {
            name: max((2 * len(asked & one) / (len(asked) + len(one) or 1) for one in asks), default=0)
            for name, asks in self.words().items()
        }
        names = (name for name, overlap in overlaps.items() if overlap >= _LEAST_OVERLAP)
        return list(islice(self._fitting(sorted(names, key=overlaps.__getitem__, reverse=True)), limit))

    def words(self) -> dict[str, list[frozenset[str]]]:
        """For each saved query, those of each of its questions."""
        return {name: list(map(_words, saved.asks)) for name, saved in self._queries.items()}

    def _fitting(self, names: Iterable[str]) -> Iterator[Template]:
        outcomes = (self._outcome(name, self._queries[name]) for name in names)
        return (outcome for outcome in outcomes if isinstance(outcome, Template))


@lru_cache(maxsize=100_000)
def _words(ask: str) -> frozenset[str]:
    return frozenset(word for word in content_words(ODD_SPACE.sub(" ", ask)) if word[0] != "{")
