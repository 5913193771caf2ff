"""What looking for names can come to."""

from dataclasses import dataclass

from agent.core.answer import NameMatch
from agent.database.schema import ColumnId

NOT_CHECKED = "Names were not checked against the stored ones, because the search index cannot be reached."


@dataclass(frozen=True)
class Candidate:
    """A stored value that typed text may mean."""

    value: str
    """As stored. A person's name has its parts joined by a space."""
    columns: tuple[ColumnId, ...]
    """One column, or those of a person's name."""
    score: float
    sure: bool = False
    """It would be used without asking."""
    by_meaning: bool = False
    parts: tuple[str, ...] = ()
    """The value of each of `columns`."""

    def match(self, mention: str) -> NameMatch:
        table = self.columns[0].table
        return NameMatch(
            mention=mention,
            value=self.value,
            table=table.label,
            columns=tuple(column.name for column in self.columns),
            score=round(self.score, 3),
            sure=self.sure,
            database=table.database,
        )


@dataclass(frozen=True)
class Mention:
    """`text[start:end]` of a question, and what it may mean, best first."""

    text: str
    start: int
    end: int
    candidates: tuple[Candidate, ...]


@dataclass(frozen=True)
class Linking:
    mentions: tuple[Mention, ...] = ()
    """Best first. They do not overlap."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Repaired:
    """The query may run, as `sql`. That is its own text if nothing needed repair."""

    sql: str
    repairs: tuple[NameMatch, ...] = ()
    notes: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    """The whole stored names that the query filters on."""


@dataclass(frozen=True)
class Option:
    label: str
    sql: str
    """The query, rewritten for this pick."""


@dataclass(frozen=True)
class Ambiguous:
    """The asker must say which of several values is meant."""

    text: str
    options: tuple[Option, ...]


@dataclass(frozen=True)
class Absent:
    """There is no such name. `options` are the nearest ones, and may be empty."""

    text: str
    options: tuple[Option, ...]
