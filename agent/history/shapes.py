"""Merges the queries that differ only in their values, as a database's statistics do."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from agent.database.engines.history import PastQuery, is_askrows
from agent.database.guard.syntax import MAX_SQL_CHARACTERS
from agent.history.statements import BLANK, Statement, statements

_USUAL_SHARE = 0.8
_MAX_VALUES = 8


@dataclass(slots=True)
class Shape:
    first: Statement
    runs: int
    cut: bool
    seen: list[Counter[str]] | None = None
    """For each place of a value, those that it has held. None while there has been one text."""

    def add(self, statement: Statement, runs: int) -> None:
        if self.seen is None:
            self.seen = [Counter({value: self.runs}) for value in self.first.values]
        self.runs += runs
        if statement.title and not self.first.title and statement.values == self.first.values:
            self.first = self.first._replace(title=statement.title)
        if len(statement.values) == len(self.seen):
            for held, value in zip(self.seen, statement.values, strict=True):
                if value in held or len(held) < _MAX_VALUES:
                    held[value] += runs
        else:  # A list has another length, so only the values around it can be compared.
            for held, before in zip(self.seen, self.first.pieces, strict=False):
                if not before.rstrip().endswith(("(", ",")):
                    held.update({value: runs for value in held if value in statement.values})

    @property
    def sql(self) -> str:
        """A value that nearly all runs share is part of a definition. Any other is a parameter, and is left blank."""
        if self.seen is None:
            return self.first.sql
        commonest = (held.most_common(1)[0] for held in self.seen)
        values = tuple(value if runs >= _USUAL_SHARE * self.runs else BLANK for value, runs in commonest)
        return self.first._replace(values=values).sql


@dataclass
class Shapes:
    by_id: dict[str, Shape] = field(default_factory=dict)
    read: int = 0
    own: int = 0
    other: int = 0
    """Statements that are no queries, or are too long for the guard."""


def shapes_of(queries: Iterable[PastQuery], dialect: str) -> Shapes:
    shapes = Shapes()
    for query in queries:
        found = list(statements(query.text, dialect))
        shapes.read += len(found)
        for written, statement in found:
            if query.own or is_askrows(written):
                shapes.own += 1
            elif statement is None or sum(map(len, (*statement.pieces, *statement.values))) > MAX_SQL_CHARACTERS:
                shapes.other += 1
            else:
                title = statement.title or (query.title if len(found) == 1 else "")
                titled, runs = statement._replace(title=title), max(query.runs, 1)
                if known := shapes.by_id.get(shape := statement.shape):
                    known.add(titled, runs)
                else:
                    shapes.by_id[shape] = Shape(titled, runs, query.cut)
    return shapes
