"""What a check of a query can find."""

from dataclasses import dataclass

from agent.sql.splice import Edit


@dataclass(frozen=True)
class Repair:
    """A fault with one cure."""

    edits: tuple[Edit, ...]
    note: str = ""
    """For the reader. Empty only if the result is known to stay the same."""


@dataclass(frozen=True)
class Fault:
    """A fault that only the query's writer can repair."""

    for_model: str
    """How to repair it. Names tables and columns, and never a stored value."""
    for_reader: str
    """The warning to show if it stays."""
    unless_named: str = ""
    """The writer has nothing to repair if the asker named this."""
    for_metrics: str = ""
    """How to repair it by slicing a metric in another way, if that can be done."""
