"""What is worked out once from the schemas that a role can see."""

from collections.abc import Sequence
from functools import cached_property

from agent.database.databases import Databases
from agent.database.schema import Schema, Table, TableId
from agent.retrieval.joins import Joins
from agent.retrieval.keywords import KeywordIndex
from agent.retrieval.profiles import NO_PROFILE
from agent.retrieval.rendering import TableRenderer, estimate_tokens
from agent.retrieval.semantic import summary

_SMALL_TABLES = 32
_SMALL_TOKENS = 2400


class SchemaIndex:
    def __init__(self, databases: Databases, schemas: Sequence[Schema]) -> None:
        self.schemas = schemas
        self.tables: dict[TableId, Table] = {table.id: table for schema in schemas for table in schema.tables}
        self.renderer = TableRenderer(databases, self.tables)
        self.joins = Joins(self.tables)

    @cached_property
    def keywords(self) -> KeywordIndex:
        return KeywordIndex(self.tables.values())

    @cached_property
    def summaries(self) -> dict[TableId, str]:
        return {table.id: summary(table) for table in self.tables.values()}

    @cached_property
    def central_first(self) -> list[TableId]:
        """The tables that are joined to the most others come first, and views last."""
        return sorted(self.tables, key=lambda table: (self.tables[table].is_view, -len(self.joins.neighbours(table))))

    @cached_property
    def is_small(self) -> bool:
        """Whether every question can be shown all of it."""
        rendered = (self.renderer.full(table, NO_PROFILE) for table in self.tables.values())
        return len(self.tables) <= _SMALL_TABLES and sum(map(estimate_tokens, rendered)) <= _SMALL_TOKENS
