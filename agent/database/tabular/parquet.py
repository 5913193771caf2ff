"""Copies Parquet files into a table."""

import glob
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from agent.database.tabular.loading import quoted

_CONTROL = r"[\x00-\x08\x0e-\x1f]"


def load_parquet(connection: Any, files: Sequence[Path], table: str, *, partitioned: bool) -> None:
    """With `partitioned`, a folder such as `year=2026` gives a column."""
    target = f"main.{quoted(table)}"
    connection.execute(
        f"CREATE TABLE {target} AS FROM read_parquet(?, union_by_name = true, hive_partitioning = ?)",
        [[glob.escape(str(file)) for file in files], partitioned],
    )
    # Hive and Impala store text as bare bytes. DuckDB's `binary_as_string` would fail on a file that has true binary.
    described = connection.execute(f"DESCRIBE {target}").fetchall()
    for column in (quoted(name) for name, kind, *_ in described if kind == "BLOB"):
        if _is_text(connection, target, column):
            connection.execute(f"ALTER TABLE {target} ALTER {column} TYPE VARCHAR USING decode({column})")


def _is_text(connection: Any, table: str, column: str) -> bool:
    import duckdb

    with suppress(duckdb.ConversionException):
        readable = f"SELECT bool_and(NOT regexp_matches(decode({column}), '{_CONTROL}')) FROM {table}"
        return bool(connection.execute(readable).fetchone()[0])
    return False
