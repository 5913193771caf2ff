"""Everything that has been taught, in settings or in chat."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from agent.config.knowledge import Knowledge, KnowledgeSettings, SavedQuery, Term
from agent.core.errors import BadQuery, Refused
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED
from agent.saved.templates import Template, prepare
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

    def templates(self, knowledge: Knowledge) -> list[Template]:
        """The saved queries that still fit the schema."""
        return [outcome for outcome in self._outcomes(knowledge).values() if isinstance(outcome, Template)]

    def broken(self) -> dict[str, str]:
        """Why each of the others does not."""
        return {name: why for name, why in self._outcomes(self.knowledge()).items() if isinstance(why, str)}

    def _outcomes(self, knowledge: Knowledge) -> dict[str, Template | str]:
        schemas = (
            tuple(database.schema(UNRESTRICTED) for database in self._databases.values()) if knowledge.queries else ()
        )
        current = {}
        for name, saved in knowledge.queries.items():
            known = self._prepared.get(name)
            if known is None or (known.saved, known.schemas) != (saved, schemas):
                try:
                    template = prepare(name, saved, self._databases)
                    known = _Prepared(saved, schemas, replace(template, taught=name not in self._configured.queries))
                except (BadQuery, Refused) as error:
                    known = _Prepared(saved, schemas, str(error))
            current[name] = known
        self._prepared = current
        return {name: known.outcome for name, known in current.items()}


def similar(templates: list[Template], text: str) -> list[Template]:
    """Those that share most of their words with the text, the most similar first."""
    asked = set(content_words(text))

    def overlap(template: Template) -> float:
        asks = ({word for word in form.words if word[0] not in "{("} for form in template.normal_forms)
        return max(2 * len(asked & words) / (len(asked) + len(words) or 1) for words in asks)

    return sorted((each for each in templates if overlap(each) >= _LEAST_OVERLAP), key=overlap, reverse=True)
