"""What `askrow init` proposes for a warehouse: its dbt project, its marts, and the rows to leave out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from agent.config.databases import DatabaseSettings, DefaultFilterSettings
from agent.core.errors import SetupError
from agent.database.database import Database
from agent.database.dbt.parsing import read_manifest
from agent.database.dbt.project import Project
from agent.database.rights import UNRESTRICTED
from agent.database.schema import TableId
from bot.setup.dbt_projects import loose_manifests, manifest_of, projects_around
from bot.setup.flags import proposed_filters, unfiltered_views
from bot.setup.layers import Layers, layers_of


@dataclass
class Proposal:
    manifest: Path | None = None
    layers: Layers = field(default_factory=Layers)
    filters: Mapping[str, tuple[DefaultFilterSettings, ...]] = field(default_factory=dict)
    unfiltered: Mapping[str, str] = field(default_factory=dict)
    """The views that the filters cannot reach into, each with what to use instead."""
    deprecated: tuple[TableId, ...] = ()
    """Those that dbt or a comment marks so already."""
    warnings: list[str] = field(default_factory=list)

    def settings(self, base: DatabaseSettings) -> DatabaseSettings:
        chosen = {"dbt_manifest": self.manifest, "allow": self.layers.allow, "default_filters": self.filters}
        return DatabaseSettings.model_validate({"url": base.url, **chosen})


def propose(plain: Database, dbt: Path | None) -> Proposal:
    """Each step reads the database as the steps before it would have it, since those change its keys."""
    proposal = Proposal()

    def reopened(database: Database) -> Database:
        settings = proposal.settings(plain.settings)
        return database if settings == database.settings else Database(plain.name, settings)

    proposal.manifest = _manifest(plain, dbt, proposal.warnings)
    database = reopened(plain)
    proposal.layers = layers_of(database)
    database = reopened(database)
    proposal.filters = {_rule(database, table): keep for table, keep in proposed_filters(database).items()}
    proposal.deprecated = tuple(table.id for table in database.schema(UNRESTRICTED).tables if table.deprecated)
    database = reopened(database)
    proposal.unfiltered = {_rule(database, view): cure for view, cure in unfiltered_views(database)}
    return proposal


def _rule(database: Database, table: TableId) -> str:
    """A bare name would also mean its namesakes in other schemas."""
    catalog = database.guard.catalog
    return table.label if len(catalog.tables_named(table.label)) == 1 else ".".join(catalog.parts(table))


def _manifest(database: Database, given: Path | None, warnings: list[str]) -> Path | None:
    """Of those that are found, the one that has the most of the database's tables."""

    def matches(path: Path) -> int:
        project = Project(read_manifest(path), database.guard.catalog)
        return sum(project.node(table) is not None for table in database.guard.catalog.tables)

    if given:
        if not matches(path := manifest_of(given)):
            warnings.append(f"No model of {path} is in this database. Check that it is the right project.")
        return path
    counts, problems = {}, []
    for path, project in _candidates():
        try:
            counts[path] = matches(path)
            problems.append(f"{path} is not used, as none of its models is in this database.")
        except SetupError as error:
            if project:
                uncompiled = f"The dbt project in {project} has no manifest. Run `dbt compile`, and set `dbt_manifest`."
                problems.append(str(error) if path.exists() else uncompiled)
    if any(counts.values()):
        return max(counts, key=counts.__getitem__)
    warnings += problems
    return None


def _candidates() -> Iterator[tuple[Path, Path | None]]:
    found: dict[Path, Path | None] = {manifest_of(project): project for project in projects_around(Path.cwd())}
    yield from (found | {path: None for path in loose_manifests(Path.cwd()) if path not in found}).items()
