"""A saved query that has been checked against the schema, with the type of each of its blanks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from itertools import pairwise
from typing import TypeAlias

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import TokenType

from agent.calendar.periods import Period
from agent.config.knowledge import ParameterType, SavedQuery
from agent.core.errors import BadQuery, ForeignSyntax
from agent.core.table import Cell
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED
from agent.sql.dates import date_column
from agent.sql.dialects import respelled
from agent.sql.pasted import ODD_SPACE, with_plain_spaces
from agent.sql.splice import Edit, splice
from agent.text.inflection import singular
from agent.text.normal_form import NormalForm, normal_form
from agent.text.words import words

Argument: TypeAlias = str | int | Decimal | date | Period
_SAMPLES: dict[ParameterType, tuple[str, Argument]] = {
    "name": ("Sample", "Sample"),
    "number": ("10", 10),
    "date": ("2020-01-01", date(2020, 1, 1)),
    "period": ("2020", Period(date(2020, 1, 1), date(2021, 1, 1))),
}


@dataclass(frozen=True)
class Template:
    name: str
    saved: SavedQuery
    database: Database
    types: dict[str, ParameterType]
    normal_forms: tuple[NormalForm, ...]
    kinds: dict[str, frozenset[str]]
    """For each name, the words that only say what kind of thing it is: "the {department} department"."""
    sums: bool
    """Its only figure is a sum, so "total" adds nothing to a question."""
    columns: tuple[str, ...]
    """The name of each column of its result, or the SQL of one that has no name. Empty if they are not known."""
    taught: bool = False
    """In chat, and not in settings."""

    @property
    def dated(self) -> bool:
        return bool({"date", "period"}.intersection(self.types.values()))

    def bind(self, arguments: Mapping[str, Argument], today: date) -> dict[str, Cell]:
        return _bind(self.saved.sql, self.database.dialect, arguments, today)

    def example(self, today: date) -> tuple[str, str]:
        """A question and its SQL, with made-up values."""
        question = self.saved.asks[0]
        for blank, kind in self.types.items():
            question = question.replace(f"{{{blank}}}", _SAMPLES[kind][0])
        return question, inlined(
            self.saved.sql,
            self.database,
            self.bind({blank: _SAMPLES[kind][1] for blank, kind in self.types.items()}, today),
        )


def inlined(sql: str, database: Database, parameters: Mapping[str, Cell]) -> str:
    """The query with its values written in, to be read and not to be run."""
    edits = [
        Edit(start, end, str(value) if isinstance(value, int | Decimal) else database.literal(str(value)))
        for name, start, end in placeholders(sql, database.dialect)
        if (value := parameters.get(name)) is not None
    ]
    return splice(sql, edits)


def with_dates(query: CheckedQuery) -> str:
    """The query with its dates written in, so that it runs as it stands. Other parameters stay."""
    edits = []
    for name, start, end in placeholders(query.sql, query.dialect) if query.parameters else ():
        value = query.parameters.get(name)
        if isinstance(value, date) or (isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d[ T\d:.]*", value)):
            is_bare = isinstance(value, str) or query.dialect in ("sqlite", "tsql")
            kind = "" if is_bare else "TIMESTAMP " if isinstance(value, datetime) else "DATE "
            edits.append(Edit(start, end, f"{kind}'{value}'"))
    return splice(query.sql, edits)


def placeholders(sql: str, dialect: str) -> list[tuple[str, int, int]]:
    """Each `:name` and where it stands."""
    try:
        tokens = sqlglot.tokenize(sql, read=dialect) if ":" in sql else []
    except SqlglotError:
        return []
    return [
        (name.text, colon.start, name.end + 1)
        for colon, name in pairwise(tokens)
        if colon.token_type == TokenType.COLON and name.start == colon.end + 1
    ]


def _bind(sql: str, dialect: str, arguments: Mapping[str, Argument], today: date) -> dict[str, Cell]:
    values: dict[str, Cell] = {"today": today}
    for blank, value in arguments.items():
        values |= (
            {f"{blank}_start": value.start, f"{blank}_end": value.end} if isinstance(value, Period) else {blank: value}
        )
    return {name: values[name] for name, _, _ in placeholders(sql, dialect) if name in values}


def prepare(name: str, saved: SavedQuery, databases: Databases) -> Template:
    """Raises BadQuery or Refused if the query does not pass the guard, as after a change of schema."""
    dialect = databases[saved.database if saved.database in databases else next(iter(databases))].dialect
    saved = saved.model_copy(update={"sql": with_plain_spaces(saved.sql, dialect)})
    used = {each for each, _, _ in placeholders(saved.sql, dialect)}
    periods = {blank for blank in saved.blanks if blank not in used}
    if unknown := used - set(saved.blanks) - {"today"} - {f"{b}_{side}" for b in periods for side in ("start", "end")}:
        raise BadQuery(f"Its SQL uses :{min(unknown)}, and `asks` has no such blank.")
    try:
        query = databases.check(saved.sql, UNRESTRICTED, dict.fromkeys(used, 1), saved.database)
    except ForeignSyntax as foreign:
        saved = saved.model_copy(update={"sql": respelled(saved.sql, foreign.dialect)})
        query = databases.check(saved.sql, UNRESTRICTED, dict.fromkeys(used, 1), saved.database)
    database = databases[query.database]
    types: dict[str, ParameterType] = {}
    kinds = {}
    for blank in saved.blanks:
        types[blank], kinds[blank] = (
            ("period", frozenset[str]()) if blank in periods else _guess(blank, query, database)
        )
    types |= {blank: stated for blank, stated in saved.parameters.items() if blank in types}
    dated = bool({"date", "period"}.intersection(types.values()))
    normal_forms = tuple(normal_form(ODD_SPACE.sub(" ", ask), dated) for ask in saved.asks)
    return Template(name, saved, database, types, normal_forms, kinds, _is_one_sum(query), _columns(query))


def _columns(query: CheckedQuery) -> tuple[str, ...]:
    selects = query.tree.selects if isinstance(query.tree, exp.Query) else []
    if any(each.is_star for each in selects):
        return ()
    bare = (each.transform(lambda one: exp.var(one.name) if isinstance(one, exp.Column) else one) for each in selects)
    return tuple(each.output_name or plain.sql(query.dialect) for each, plain in zip(selects, bare, strict=True))


def _is_one_sum(query: CheckedQuery) -> bool:
    if not isinstance(query.tree, exp.Select) or len(query.tree.selects) != 1 or query.tree.args.get("group"):
        return False
    figure = query.tree.selects[0].unalias()
    while isinstance(figure, exp.Round | exp.Coalesce):
        figure = figure.this
    return isinstance(figure, exp.Sum)


def _guess(blank: str, query: CheckedQuery, database: Database) -> tuple[ParameterType, frozenset[str]]:
    """By the column that the blank is compared with."""
    for placeholder in query.find_all(exp.Placeholder):
        comparison = placeholder.find_ancestor(exp.Predicate, exp.Select, exp.Add, exp.Sub, exp.Mul, exp.DPipe)
        if placeholder.name != blank or not isinstance(comparison, exp.Predicate) or comparison.find(exp.AggFunc):
            continue
        for node in comparison.find_all(exp.Column):
            column = database.schema(UNRESTRICTED).column(query.source(node))
            if column and column.kind == "text":
                return "name", frozenset(map(singular, words(blank) + words(column.name))) - {"name"}
            compared = (side for side in comparison.iter_expressions() if date_column(side) is node)
            if column and column.kind in ("date", "timestamp") and placeholder.parent is comparison and any(compared):
                return "date", frozenset()
    return "number", frozenset()
