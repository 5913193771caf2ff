"""What past queries have added to a database."""

from typing import NamedTuple

from agent.config.metrics import MetricSettings
from agent.database.schema import ForeignKey, TableId


class Additions(NamedTuple):
    keys: tuple[tuple[TableId, ForeignKey], ...] = ()
    """Joins that were checked to be many-to-one. They count from the next reading of the schema."""
    filters: tuple[tuple[TableId, str], ...] = ()
    """Default filters that a curator has accepted."""
    metrics: tuple[tuple[str, MetricSettings], ...] = ()
    """Accepted too, by name. One in settings or in dbt takes the place of that of its name."""
