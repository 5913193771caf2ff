"""What past queries have added to a database."""

from typing import NamedTuple

from agent.database.schema import ForeignKey, TableId


class Additions(NamedTuple):
    keys: tuple[tuple[TableId, ForeignKey], ...] = ()
    """Joins that were checked to be many-to-one. They count from the next reading of the schema."""
    filters: tuple[tuple[TableId, str], ...] = ()
    """Default filters that a curator has accepted."""
