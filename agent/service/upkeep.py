"""A worker's background work, and how its answering processes keep up with it."""

import logging
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from agent.config.databases import RoleSettings
from agent.core.backlog import Chore
from agent.core.errors import AskrowError, Postponed, Unavailable
from agent.core.work import in_background
from agent.database.rights import EVERYONE, UNRESTRICTED, Rights, role_rights
from agent.flows.resources import Resources, log_problems

_FOLLOW_SECONDS = 0.5
_RETRY_SECONDS = 10

log = logging.getLogger(__name__)


class Upkeep:
    """Make it before the resources are used."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        for database in resources.databases.values():
            database.follow()

    @property
    def chores(self) -> Collection[Chore]:
        """Those that the settings call for."""
        resources, settings = self._resources, self._resources.settings
        needs: dict[Chore, object] = {
            "names": settings.databases,
            "documents": settings.documents,
            "catalogues": settings.catalogues,
            "vectors": resources.embedder is not None,
            "profiles": settings.databases and settings.privacy.show_rows,
        }
        return [chore for chore, needed in needs.items() if needed]

    def wanted(self, chore: Chore) -> str:
        """Another whenever a question finds some of it missing. Empty if none has."""
        return self._resources.backlog.revision(chore)

    def is_in_use(self) -> bool:
        """Whether a question has just woken a warehouse."""
        return any(database.changes.is_in_use() for database in self._resources.databases.values())

    def do(self, chore: Chore, *, changed: bool) -> None:
        """What is missing, and with `changed` also what is out of date. Raises Postponed if some of it has to wait."""
        resources = self._resources
        with in_background():
            gate = resources.new_gate()
            match chore:
                case "names":
                    self._each_database(lambda name: self._index_names(name, changed))
                case "documents":
                    log_problems(resources.documents.refresh() if changed else resources.documents.catch_up())
                case "catalogues":
                    resources.catalogues.catch_up(gate.embedder)
                    if changed:
                        resources.catalogues.refresh(embedder=gate.embedder, changed_only=True)
                case "vectors" if gate.embedder:
                    library, metrics = resources.library, resources.metrics
                    resources.term_search.catch_up(library.glossary(library.knowledge()), gate.embedder)
                    metrics.search.catch_up(lambda: metrics.defined().values(), gate.embedder)
                    resources.retriever.embed(UNRESTRICTED, gate.embedder)
                    for rights in self._roles():
                        resources.retriever.embed(rights, gate.embedder)
                    if embedder := gate.value_embedder:
                        self._each_database(lambda name: resources.names.embed(name, embedder))
                case "profiles":
                    self._each_database(resources.retriever.profile)

    def take_up(self) -> None:
        """What other processes have read."""
        with in_background():
            self._keep_up(False)

    def follow(self, *, unasked: bool) -> None:
        """Runs beside an answering process's questions. With `unasked`, what is missing is made before one needs it."""
        warm = object()
        with in_background():
            while True:
                try:
                    if (guards := self._keep_up(unasked)) != warm and (any(guards) or not guards):
                        warm = guards
                        self._warm_up(unasked)
                except AskrowError:
                    time.sleep(_RETRY_SECONDS)  # A question meets the same trouble, and reports it.
                except Exception:
                    log.exception("refresh_failed")
                    time.sleep(_RETRY_SECONDS)
                time.sleep(_FOLLOW_SECONDS)

    def _keep_up(self, unasked: bool) -> list[object]:
        for name in self._resources.databases:
            self._resources.personal.take_up(name)
        return [database.keep_up(unasked=unasked) for database in self._resources.databases.values()]

    def _warm_up(self, unasked: bool) -> None:
        resources = self._resources
        for rights in self._roles():
            resources.retriever.warm_up(rights)
        resources.library.templates(resources.library.knowledge()).words()
        with suppress(Unavailable):
            resources.personal.vocabularies()
            if unasked:
                resources.names.ensure()

    def _roles(self) -> list[Rights]:
        roles = {EVERYONE: RoleSettings(), **self._resources.settings.roles}
        return [role_rights(name, role) for name, role in roles.items()]

    def _index_names(self, name: str, changed: bool) -> None:
        resources = self._resources
        database = resources.databases[name]
        if changed:
            database.renew()
            for problem in resources.names.refresh_changed(name).problems:
                log.warning("Names in %s: %s", name, problem)
        else:
            resources.names.ensure(only=name)
        resources.personal.sample_missing(name)
        if resources.embedder is not None:
            resources.backlog.want("vectors")

    def _each_database(self, work: Callable[[str], object]) -> None:
        """One that is down or asleep does not keep the others waiting."""
        errors = []
        for name in self._resources.databases:
            try:
                work(name)
            except AskrowError as error:
                errors.append(error)
        if errors:
            raise min(errors, key=lambda error: isinstance(error, Postponed))
