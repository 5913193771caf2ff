"""Settings of name matching."""

from pydantic import Field

from agent.core.values import Section


class NameSettings(Section):
    add: tuple[str, ...] = Field(
        (), description="Columns to search for names on top of those found, as `table.column`. `*` is a wildcard."
    )
    skip: tuple[str, ...] = Field((), description="Columns never to index, as `table.column`. `*` is a wildcard.")
    synonyms: dict[str, tuple[str, ...]] = Field(
        {}, description='Other names for stored values, such as `"New York" = ["NYC", "Big Apple"]`.'
    )
    column_seconds: float = Field(
        120, gt=0, description="How long one column may take to read. A slower one is indexed as far as it was read."
    )
