"""The long-lived parts that every question draws on. None of them connects to anything until it is used."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from agent.calendar.calendar import Calendar
from agent.config.settings import AgentSettings
from agent.core.answer import Draft
from agent.core.backlog import Backlog
from agent.core.budget import Budget
from agent.core.caching import cached_property
from agent.core.errors import SetupError
from agent.core.files import digest
from agent.core.progress import Progress, quietly
from agent.core.question import Asker
from agent.database.checked import CheckedQuery
from agent.database.databases import Databases
from agent.database.default_filters.definitions import validate_filters
from agent.database.freshness.freshness import Freshness
from agent.database.rights import UNRESTRICTED, Rights, rights_of
from agent.database.rules.memory import RuleStore
from agent.database.schema import TableId
from agent.documents.documents import Documents, Indexed
from agent.entities.names import Names
from agent.entities.outcomes import Linking
from agent.history.store import LearnedStore
from agent.llm.embeddings import HostedEmbedder, QuestionEmbedder, open_embedder
from agent.llm.models import Models
from agent.llm.pacing import Paces
from agent.llm.router import RouterCounts
from agent.masking.gate import Gate
from agent.metrics.metrics import Metrics
from agent.pii.personal import PersonalColumns
from agent.products.catalogues import Catalogues
from agent.retrieval.retriever import Retriever
from agent.saved.glossary import TermSearch
from agent.saved.library import Library, Taught
from agent.search.opening import open_index, open_passages

log = logging.getLogger(__name__)


class Resources:
    def __init__(
        self,
        settings: AgentSettings,
        counts: RouterCounts | None = None,
        taught: Taught | None = None,
        rules: RuleStore | None = None,
        paces: Paces | None = None,
    ) -> None:
        self.settings = settings
        self.backlog = backlog = Backlog(records := rules.learned if rules else None)
        self.databases = Databases.of(settings, rules)
        self.learned = LearnedStore(self.databases, settings.home, records)
        self.freshness = Freshness(self.databases)
        self.personal = PersonalColumns(self.databases, settings.catalogues, backlog, records)
        self.index = open_index(settings.home, settings.weaviate)
        self.passages = open_passages(settings.home, self.index)
        self.names = Names(self.databases, self.index, self.personal, settings.names, settings.home, backlog)
        self.retriever = Retriever(self.databases, self.personal, settings.home, self.learned.usage, backlog)
        self.metrics = Metrics(settings, self.databases, backlog)
        self.models = Models(settings.model, settings.models, settings.router, counts, paces)
        self.library = Library(settings, taught, self.databases)
        self.term_search = TermSearch(settings.home / "terms", backlog)
        self.embedder = open_embedder(settings.embeddings, settings.home, settings.budget, paces, backlog)
        self.documents = Documents(
            settings.documents, settings.roles, self.passages, settings.home, self.new_gate, backlog
        )
        self.catalogues = Catalogues(
            settings.catalogues,
            self.databases,
            self.personal,
            self.names,
            self.passages,
            settings.home,
            settings.roles,
            backlog,
        )

    def new_gate(self, budget: Budget | None = None, placeholders: Mapping[str, str] = {}, secret: str = "") -> Gate:
        """The way to the models for one question, or for one piece of indexing."""
        embedder = self.embedder
        if budget and isinstance(embedder, HostedEmbedder):
            embedder = QuestionEmbedder(embedder, budget)
        return Gate(
            self.models,
            self.personal,
            self.settings.privacy,
            budget or Budget(self.settings.budget),
            embedder=embedder,
            recognise=self._recognise,
            placeholders=placeholders,
            personal_words=self.names.personal_words,
            secret=secret,
            terms=self._terms,
        )

    @cached_property
    def _terms(self) -> frozenset[str]:
        """Only those of the settings, so that nothing that is said in chat can take a name out of masking."""
        defined = {**self.settings.metrics, **self.settings.terms}
        synonyms = (word for each in defined.values() if not isinstance(each, str) for word in each.synonyms)
        return frozenset(map(str.casefold, (*defined, *synonyms)))

    def _recognise(self, text: str) -> Linking:
        """Under no role: a name that is hidden from the asker must not reach a model either."""
        return self.names.link(text, UNRESTRICTED)

    def refresh_sources(self, progress: Progress = quietly) -> None:
        """Bring the index of documents and catalogues up to date, and log what was left out."""
        log_problems(self.documents.refresh(progress))
        self.catalogues.refresh(progress, self.new_gate().embedder)

    def require_database(self) -> None:
        """Documents alone will do."""
        if not self.databases and not self.settings.documents:
            raise SetupError("No database is set. Give --database URL, set ASKROW_DATABASE_URL, or run `askrow init`.")

    def validate(self) -> None:
        """Raises if a database cannot be reached, or a rule names something that it has never had."""
        self.require_database()
        self.databases.validate()
        self.documents.validate()
        for database in self.databases.values():
            database.schema(UNRESTRICTED)
            validate_filters(database)
        self.catalogues.validate()

    def check(self, draft: Draft, rights: Rights) -> CheckedQuery:
        """Through the guard alone: with no name repair and no default filters."""
        return self.databases.check(draft.sql, rights, draft.parameters, draft.database)

    def rights(self, asker: Asker) -> Rights:
        return replace(rights_of(asker, self.settings.roles), time_zone=asker.zone.key)

    def calendar(self, asker: Asker) -> Calendar:
        """The company's, as of the asker's today."""
        answers, today = self.settings.answers, datetime.now(asker.zone).date()
        return Calendar(today, answers.fiscal_year_start, answers.week_start, asker.zone, answers.periods)

    def rights_digest(self, asker: Asker) -> str:
        """The same for two askers, or for one at two times, only if settings let them see the same."""
        rights, settings = self.rights(asker), self.settings
        email = rights.email if any(":asker_email" in condition for _, condition in rights.rows) else ""
        lists = [
            (name, one.schemas, one.allow, one.deny, one.not_secret, one.personal, one.not_personal, *one.free_text)
            for name, one in settings.databases.items()
        ]
        sets = [name for name, one in settings.documents.items() if not one.roles or rights.role in one.roles]
        return digest(rights.hide, rights.rows, email, lists, sets)

    def row_name(self, table: TableId) -> tuple[str, ...]:
        """The columns that name a row of the table: a person's, or else its first name column."""
        return self.names.person_columns(table) or next(iter(self.names.name_columns(table)), ())

    def close(self) -> None:
        self.passages.close()
        self.index.close()
        self.databases.close()


def log_problems(sets: list[Indexed]) -> None:
    for indexed in sets:
        for problem in indexed.problems:
            log.warning("Documents in %s: %s", indexed.name, problem)
