"""What makes a query scan less, and the filters that some tables demand."""

import re
from collections import Counter
from collections.abc import Sequence

from sqlglot import exp

from agent.database.checked import CheckedQuery
from agent.database.schema import Table
from agent.sql.dialects import with_colon_parameters

_MOST_TABLES = 4
_SHARD = re.compile(r"(.*\D)\d{8}")


def layout(table: Table) -> str:
    """Such as "partitioned by day (a filter on it is required), clustered by region"."""
    required = " (a filter on it is required)" * table.needs_partition_filter
    parts = (
        table.partitioned_by and f"partitioned by {', '.join(table.partitioned_by)}{required}",
        table.clustered_by and f"clustered by {', '.join(table.clustered_by)}",
    )
    return ", ".join(part for part in parts if part)


def how_to_narrow(tables: Sequence[Table], dialect: str) -> str:
    """`tables` are as the asker sees them, so no hidden column is named."""
    laid_out = [f"{table.id.label} is {words}" for table in tables if (words := layout(table))][:_MOST_TABLES]
    prefixes = Counter(shard[1] for table in tables if (shard := _SHARD.fullmatch(table.id.label)))
    if dialect == "bigquery":
        laid_out += [f"{start}* is split by _TABLE_SUFFIX" for start, count in prefixes.items() if count > 1]
    if not laid_out:
        return "Select fewer columns, or use a smaller table. A LIMIT seldom helps."
    return f"{'; '.join(laid_out)}. Filter on that with constant bounds, or select fewer columns. A LIMIT seldom helps."


def with_demanded_filters(query: CheckedQuery, tables: Sequence[Table]) -> str:
    """For Askrow's own queries, which are about all rows and are held by their limit: a filter that keeps them all."""
    demanding = {table.id: table for table in tables if table.needs_partition_filter and table.partitioned_by}
    if not demanding:
        return query.sql
    tree = query.tree.copy()
    for node in list(tree.find_all(exp.Table)):
        read, select = query.table(node), node.parent_select
        if read and select and (table := demanding.get(read)):
            stored, column = (
                table.column(table.partitioned_by[0]),
                exp.column(table.partitioned_by[0], node.alias_or_name),
            )
            least = exp.convert(1 - 2**63 if stored and stored.kind == "integer" else "0001-01-01")
            select.where(exp.or_(column >= least, column.is_(exp.Null())), copy=False)
    return with_colon_parameters(tree).sql(query.dialect)
