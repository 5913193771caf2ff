"""Tables that the data team no longer wants used."""

from collections.abc import Iterator

from agent.database.schema import NO_REASON
from agent.lint.findings import Fault
from agent.lint.linter import Linter


def deprecated_tables(linter: Linter) -> Iterator[Fault]:
    for table in (linter.blocks.tables[one] for one in linter.query.tables):
        if table.deprecated:
            reason = "" if table.deprecated == NO_REASON else f" {table.deprecated}"
            yield Fault(
                f"{table.id.label} is deprecated.{reason} Keep it only if it was asked for, or no other table will do.",
                f"This reads {table.id.label}, which is deprecated.{reason}",
                unless_named=table.id.name,
            )
