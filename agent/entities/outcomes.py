"""What looking for names can come to."""

from dataclasses import dataclass

from agent.core.answer import NameMatch
from agent.database.schema import ColumnId

NOT_CHECKED = "Names were not checked against the stored ones, because the search index cannot be reached."
NOT_INDEXED = "Names were not fully checked against the stored ones, because those are still being indexed."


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
    may_miss_people: bool = False
    """Not all that is personal could be searched, so a name may have gone unnoticed."""


@dataclass(frozen=True)
class Unmatched:
    """A compared value that is not stored as typed, or a name that several people bear.

    One that was repaired is among them. One that differs from a stored value only in case or padding is not.
    """

    typed: str
    columns: tuple[ColumnId, ...]
    nearest: tuple[str, ...]
    """The stored values that it may mean, best first."""
    total: int
    """How many it may mean in all. `nearest` holds only the first few."""


@dataclass(frozen=True)
class Repaired:
    """The query may run, as `sql`. That is its own text if nothing needed repair."""

    sql: str
    repairs: tuple[NameMatch, ...] = ()
    notes: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    """The whole stored names that the query filters on."""
    unmatched: tuple[Unmatched, ...] = ()
    question: "Ambiguous | None" = None
    """The query runs with the members of a list that matched, and this asks about all the doubtful ones."""
    unannounced: tuple[NameMatch, ...] = ()
    """Repairs that are not worth showing, such as those of case alone."""


@dataclass(frozen=True)
class Option:
    label: str
    sql: str
    """The query, rewritten for this pick."""
    personal: tuple[str, ...] = ()
    """The personal values that stand in the label, which a model must not see."""


@dataclass(frozen=True)
class Ambiguous:
    """The asker must say which of several values is meant."""

    text: str
    options: tuple[Option, ...]
    unmatched: tuple[Unmatched, ...] = ()


@dataclass(frozen=True)
class Absent:
    """There is no such name. `options` are the nearest ones, and may be empty."""

    text: str
    options: tuple[Option, ...]
    unmatched: tuple[Unmatched, ...] = ()
