"""Which tables an index of names should hold, and which of them it lacks."""

from agent.config.names import NameSettings
from agent.core.caching import cached_property
from agent.database.changes import Look
from agent.database.database import Database
from agent.database.engines import files
from agent.database.rights import UNRESTRICTED
from agent.database.schema import TableId
from agent.entities.index.sources import Catalog, digest, file_of


class Plan:
    """For one reading of the schema."""

    def __init__(self, database: Database, settings: NameSettings) -> None:
        self.schema, self.moved_at = database.schema(UNRESTRICTED), database.moved_at
        own = database.settings
        self._chosen = repr((settings.add, settings.skip, own.personal, own.not_personal, *own.free_text))
        self._kinds = ("text", "other") if settings.add else ("text",)

    @cached_property
    def digest(self) -> str:
        columns = (
            f"{table.id.label}.{column.name}"
            for table in self.schema.tables
            for column in table.columns
            if column.kind == "text"
        )
        return digest(self._chosen, *sorted(columns))

    @cached_property
    def outlines(self) -> dict[TableId, str]:
        """For each table that has text, a digest of all that decides which of its columns are indexed."""
        return {
            table.id: digest(self._chosen, table.id.schema, table.id.name, *names)
            for table in self.schema.tables
            if (names := [column.name for column in table.columns if column.kind in self._kinds])
        }

    def voids(self, catalog: Catalog) -> bool:
        return catalog.moved_at < self.moved_at

    def looks(self, catalog: Catalog | None) -> dict[TableId, Look]:
        """The last read of each table that the index holds."""
        if not catalog or self.voids(catalog):
            return {}
        if not catalog.tables and catalog.plan == self.digest:
            return dict.fromkeys(self.outlines, Look())
        return {table: catalog.tables[key] for table, key in self.outlines.items() if key in catalog.tables}

    def pending(self, catalog: Catalog | None) -> list[TableId]:
        looks = self.looks(catalog)
        return [table for table in self.outlines if table not in looks]


def stamp_of(database: Database) -> str:
    path = file_of(database)
    return files.stamp_of(path) if path else ""
