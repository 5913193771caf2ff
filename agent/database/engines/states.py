"""What an engine can tell of a table without scanning it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TableState:
    """Apart from `Table`, so that new rows do not make a new schema."""

    marker: str = ""
    """Another after any change to the table's rows. Empty if the engine cannot tell."""
    rows: int | None = None
    """An estimate will do."""
    bytes: int | None = None


UNKNOWN = TableState()
