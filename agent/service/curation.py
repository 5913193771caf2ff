"""What curators' work needs to know of rights, settings and saved queries."""

import re
from collections.abc import Callable
from functools import cache

from agent.config.knowledge import SavedQuery
from agent.core.answer import Draft
from agent.core.basis import Basis
from agent.core.errors import BadQuery, Refused
from agent.core.question import Asker, Question
from agent.database.rights import UNRESTRICTED, Rights
from agent.flows.resources import Resources
from agent.history.learned import Proposal, Status
from agent.saved.arguments import Asking
from agent.saved.matching import matches
from agent.text.words import term_key


class Curation:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def sight_of(self, reader: Asker) -> Callable[[Basis], bool]:
        """A test of whether this person may read what somebody else asked and was told, apart from its rows."""
        resources = self._resources
        rights, digest = resources.rights(reader), resources.rights_digest(reader)
        hidden = cache(lambda: self._hidden_names(rights))
        known: dict[tuple[str, str], bool] = {}

        def may_run(query: Draft) -> bool:
            if (key := (query.database, query.sql)) not in known:
                known[key] = self._reads_all_rows(query, rights)
            return known[key]

        def may_read(basis: Basis) -> bool:
            if basis.rights == digest:
                return True
            if basis.restricted:
                return False
            if not (rights.hide or rights.rows):
                return True
            if not all(map(may_run, basis.queries)):
                return False
            return hidden().isdisjoint(re.findall(r"\w+", basis.words.casefold()))

        return may_read

    def _reads_all_rows(self, query: Draft, rights: Rights) -> bool:
        """A query on rows that these rights do not all show may name one of them."""
        try:
            return not self._resources.check(query, rights).narrowed
        except (BadQuery, Refused):
            return False

    def _hidden_names(self, rights: Rights) -> set[str]:
        def names(under: Rights) -> set[str]:
            tables = (table for each in self._resources.databases.values() for table in each.schema(under).tables)
            return {
                name.casefold() for table in tables for name in (table.id.name, *(one.name for one in table.columns))
            }

        return names(UNRESTRICTED) - names(rights)

    def overruled(self, term: str) -> str:
        """Why a term cannot be taught in chat. Empty if it can."""
        if found := self._resources.library.configured_term(term):
            name, meaning = found
            return f"askrow.toml defines “{name}” as {meaning.rstrip('.')}, and the file wins. Change it there."
        for metric in self._resources.metrics.defined().values():
            if term_key(term) in map(term_key, metric.names):
                return f"“{term}” is a metric, and its definition comes first. Change it in {metric.home}."
        return ""

    def displaced(self, question: Question, new: SavedQuery) -> list[str]:
        """The taught queries that `new` must replace to answer the question. Raises Refused if settings answer it."""
        resources, asker = self._resources, question.asker
        asking = Asking(question.text, resources.rights(asker), resources.calendar(asker))
        templates = resources.library.templates(resources.library.knowledge())
        rivals = [each for each, _ in matches(templates, asking, resources.names, resources.settings.answers.currency)]
        if configured := next((each.name for each in rivals if not each.taught), ""):
            raise Refused(
                f"askrow.toml answers “{question.text}” with `queries.{configured}`, and the file wins. "
                "Put the SQL there."
            )
        return [each.name for each in rivals if len(each.types) <= len(new.blanks)]

    def proposals(self, reader: Asker) -> list[Proposal]:
        """Those of `askrow learn` that wait for a decision, and that this person may read."""
        return [
            one for one in self._resources.learned.proposals(self._resources.rights(reader)) if one.status == "waiting"
        ]

    def decide(self, proposal_id: str, status: Status) -> None:
        self._resources.learned.decide(proposal_id, status)
