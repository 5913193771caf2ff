"""What a reply rests on."""

from dataclasses import dataclass
from datetime import date, datetime

from agent.core.answer import Draft, NameMatch
from agent.core.table import ResultTable


@dataclass(frozen=True)
class Evidence:
    """A query that ran, with its result and all that code noticed about it."""

    draft: Draft
    """As it ran, names repaired."""
    table: ResultTable
    tables: tuple[str, ...] = ()
    narrowed: tuple[str, ...] = ()
    """The tables of which the asker's role sees only some rows."""
    periods: tuple[str, ...] = ()
    """Those that the query is limited to, in words."""
    days: frozenset[date | datetime] = frozenset()
    """Their first and last days, or moments."""
    warnings: tuple[str, ...] = ()
    """What may make the result mislead, such as a tie. They hold counts and dates, and no other stored value."""
    notes: tuple[str, ...] = ()
    """What else the reader is told. They may hold stored values."""
    filters: tuple[str, ...] = ()
    """What the reader is told of default filters. They hold no stored value."""
    left_out: tuple[str, ...] = ()
    """The names of the filters that hold, of which the first of `filters` tells."""
    metrics: tuple[str, ...] = ()
    """The defined metrics that it computes or explains."""
    late: bool = False
    """A source has not loaded some of what it reads."""
    repairs: tuple[NameMatch, ...] = ()
    subjects: tuple[str, ...] = ()
    ordered: bool = True
    """The query sorts its rows, so that "the first" means something."""
    constants: frozenset[int] = frozenset()
    """The columns that only repeat a number which the query's writer typed."""
    totals: frozenset[int] = frozenset()
    """The columns that are worked out from a sum, an average or a count."""
    quotients: frozenset[int] = frozenset()
    """The columns that divide one figure by another, and so may be told as shares."""
    summary: str = ""
    """Code's own sentence, for a table that it worked out from the query's rows."""
    seconds: float = 0

    @property
    def is_empty(self) -> bool:
        rows = self.table.rows
        return len(rows) <= 1 and all(cell is None for row in rows for cell in row) and not self.table.truncated

    @property
    def found_nothing(self) -> bool:
        """No rows, or one of nothing but NULL and zero, as a count of no rows is."""
        rows = self.table.rows
        return self.is_empty or (len(rows) == 1 and all(cell is None or cell == 0 for cell in rows[0]))
