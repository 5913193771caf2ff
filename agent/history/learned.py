"""What is kept of one database's past queries. To change a format, add a field with a default."""

from typing import Literal, TypeAlias

import tomli_w

from agent.core.values import Extensible
from agent.database.schema import ForeignKey, TableId

Name: TypeAlias = tuple[str, str]
"""A table's schema and name."""
Status: TypeAlias = Literal["waiting", "accepted", "dismissed"]


class Entry(Extensible):
    """One query, whatever its values were. It holds nothing personal."""

    sql: str
    title: str = ""
    cut: bool = False
    runs: dict[str, int]
    """By source. Two sources may tell of the same runs, so these are never added up."""


class Ledger(Extensible):
    """Only `askrow learn` reads it."""

    version: Literal[1] = 1
    entries: dict[str, Entry] = {}
    """By shape."""


class TableUse(Extensible):
    table: Name
    queries: int
    runs: int
    weight: float
    """A query counts for more if it runs often, but a dashboard that polls does not drown the rest."""
    columns: dict[str, int] = {}
    """How many queries name each."""


class Join(Extensible):
    table: Name
    columns: tuple[str, ...]
    target: Name
    target_columns: tuple[str, ...]
    queries: int
    kind: Literal["known", "key", "other"]
    """`known` is a key that the schema has. `key` was checked to be many-to-one, and `other` was not found to be."""

    def key(self, database: str) -> ForeignKey:
        return ForeignKey(self.columns, TableId(database, *self.target), self.target_columns, declared=False)


class Example(Extensible):
    sql: str
    title: str = ""
    tables: tuple[Name, ...]
    runs: int = 1


class Proposal(Extensible):
    """A default filter or a metric. It does nothing unless it is accepted."""

    id: str
    database: str
    kind: Literal["filter", "metric"]
    table: Name
    name: str
    """The table's, or the metric's."""
    sql: str
    """A query that shows it: the rows that the filter keeps, or the metric's figure."""
    condition: str = ""
    beside: tuple[str, ...] = ()
    """The conditions that the table's default filter had already."""
    time: str = ""
    evidence: tuple[str, ...]
    """Sentences."""
    status: Status = "waiting"

    @property
    def toml(self) -> str:
        """The same as settings."""
        if self.kind == "filter":
            filters = {self.name: " AND ".join((*self.beside, self.condition))}
            return tomli_w.dumps({"databases": {self.database: {"default_filters": filters}}})
        metric = {"sql": self.sql, "time": self.time, "database": self.database}
        return tomli_w.dumps({"metrics": {self.name: {key: value for key, value in metric.items() if value}}})


class Learned(Extensible):
    """What every worker reads."""

    version: Literal[1] = 1
    sources: tuple[str, ...] = ()
    queries: int = 0
    tables: tuple[TableUse, ...] = ()
    joins: tuple[Join, ...] = ()
    examples: tuple[Example, ...] = ()
    proposals: tuple[Proposal, ...] = ()

    def accepted(self, kind: str) -> list[Proposal]:
        return [one for one in self.proposals if (one.kind, one.status) == (kind, "accepted")]


def name_of(table: TableId) -> Name:
    return table.schema, table.name
