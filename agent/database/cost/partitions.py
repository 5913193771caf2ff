"""What makes a query scan less, in words for its writer."""

from collections.abc import Sequence

from agent.database.schema import Table

_MOST_TABLES = 4


def layout(table: Table) -> str:
    """Such as "partitioned by day (a filter on it is required), clustered by region"."""
    required = " (a filter on it is required)" * table.needs_partition_filter
    parts = (
        table.partitioned_by and f"partitioned by {', '.join(table.partitioned_by)}{required}",
        table.clustered_by and f"clustered by {', '.join(table.clustered_by)}",
    )
    return ", ".join(part for part in parts if part)


def how_to_narrow(tables: Sequence[Table]) -> str:
    """`tables` are as the asker sees them, so no hidden column is named."""
    laid_out = [f"{table.id.label} is {words}" for table in tables if (words := layout(table))][:_MOST_TABLES]
    if not laid_out:
        return "Select fewer columns, or use a smaller table. A LIMIT seldom helps."
    return f"{'; '.join(laid_out)}. Filter on that with constant bounds, or select fewer columns. A LIMIT seldom helps."
