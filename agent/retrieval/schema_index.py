"""What is worked out once from the schemas that a role can see."""

from collections.abc import Sequence
from dataclasses import replace

from agent.core.caching import cached_property
from agent.database.databases import Databases
from agent.database.schema import Schema, Table, TableId
from agent.retrieval.columns import COLUMNS
from agent.retrieval.families import find_families
from agent.retrieval.joins import Joins
from agent.retrieval.keywords import KeywordIndex
from agent.retrieval.kinship import Kinship
from agent.retrieval.profiles import NO_PROFILE
from agent.retrieval.rendering import TableRenderer
from agent.retrieval.semantic import summary
from agent.retrieval.standing import Deprecations, by_role
from agent.retrieval.tokens import estimate_tokens

_SMALL_TABLES = 32
_SMALL_TOKENS = 2400
_WELL_JOINED_TABLES = 100


class SchemaIndex:
    def __init__(self, databases: Databases, schemas: Sequence[Schema]) -> None:
        self.schemas = schemas
        self.dialects = {schema.database: schema.dialect for schema in schemas}
        self.tables: dict[TableId, Table] = {table.id: table for schema in schemas for table in schema.tables}
        self.families = {family.lead.id: family for family in find_families(self.tables.values())}
        self.leads = {table: table for table in self.tables}
        """For each table, the entry that it is shown under."""
        self.leads |= {member.id: lead for lead, family in self.families.items() for member in family.members}
        self.entries: dict[TableId, Table] = {
            lead: self.families[lead].merged if lead in self.families else self.tables[lead]
            for lead in self.leads.values()
        }
        """What is ranked and shown: each table that stands alone, and each family as one table."""
        self.renderer = TableRenderer(databases, self.tables, self.families)
        self.joins = Joins({lead: self._joined(entry) for lead, entry in self.entries.items() if not entry.deprecated})

    def members(self, entry: TableId) -> Sequence[Table]:
        return self.families[entry].members if entry in self.families else (self.tables[entry],)

    def successors(self, entry: TableId) -> list[TableId]:
        return [self.leads[table] for table in self.entries[entry].successors if table in self.leads]

    @cached_property
    def keywords(self) -> KeywordIndex:
        return KeywordIndex(self.entries.values(), self.families, self.dialects)

    @cached_property
    def kinship(self) -> Kinship:
        return Kinship({table: self.entries[table] for table in self.current})

    @cached_property
    def summaries(self) -> dict[TableId, str]:
        return {table.id: summary(table) for table in self.entries.values()}

    @cached_property
    def standing(self) -> dict[TableId, float]:
        return by_role(self.entries.values())

    @cached_property
    def deprecations(self) -> Deprecations:
        return Deprecations(self.entries.values())

    @cached_property
    def current(self) -> list[TableId]:
        """The entries that are not deprecated: preferred ones first, then those that are joined to the most others."""

        def order(table: TableId) -> tuple[float, bool, int]:
            return -self.standing.get(table, 1), self.entries[table].is_view, -len(self.joins.neighbours(table))

        return sorted((table.id for table in self.entries.values() if not table.deprecated), key=order)

    @cached_property
    def one_of_each_database(self) -> list[TableId]:
        return [schema.tables[0].id for schema in self.schemas if schema.tables]

    @cached_property
    def is_small(self) -> bool:
        """Whether every question can be shown all of it."""
        rendered = (self.renderer.full(self.entries[table], NO_PROFILE) for table in self.current)
        return len(self.entries) <= _SMALL_TABLES and sum(map(estimate_tokens, rendered)) <= _SMALL_TOKENS

    @cached_property
    def outline_tokens(self) -> int:
        """About what a line for every table takes."""
        entries = self.entries.values()
        lines = ((entry.id.label, *(column.name for column in entry.columns[:COLUMNS])) for entry in entries)
        return sum(estimate_tokens(", ".join(line)) for line in lines)

    @cached_property
    def is_well_joined(self) -> bool:
        """Whether declared keys lead from a question's tables to the rest that it needs, so that a few will do."""
        tables = [table for table in self.entries.values() if not table.is_view]
        keys = [(table.id, key.target) for table in tables for key in table.foreign_keys if key.declared]
        joined = {table for pair in keys for table in pair}
        return len(self.entries) <= _WELL_JOINED_TABLES and len(joined) > 0.75 * len(tables)

    def _joined(self, entry: Table) -> Table:
        """With keys that point to entries."""
        keys = (replace(key, target=self.leads[key.target]) for key in entry.foreign_keys if key.target in self.leads)
        return replace(entry, foreign_keys=tuple(keys)) if self.families else entry
