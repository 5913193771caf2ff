"""How each column of a result is shown, and whether a model may see it."""

import re
from collections.abc import Mapping
from datetime import timedelta

from sqlglot import exp

from agent.answers.shares import MONEY_WORDS, SHARE_WORDS, counts_rows, is_share, is_small, scale_of, spelled_out
from agent.core.table import Format, Heading, ResultTable
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.schema import Column, ColumnId
from agent.pii.personal import PersonalColumns
from agent.text.words import words

_IDENTIFIER = frozenset({"id", "key", "code", "year", "yr", "zip", "zipcode", "postcode", "phone", "sku", "isbn"})
_NOT_MONEY = frozenset({"count", "number", "num", "rank", "ratio", "share", "rate", "growth", "change", "quantity"})


def projections(query: CheckedQuery, width: int) -> list[exp.Expr | None]:
    """The expression behind each column of the result, where it is known."""
    selects = query.tree.selects if isinstance(query.tree, exp.Query) else []
    return [select.unalias() for select in selects] if len(selects) == width else [None] * width


def with_headings(
    table: ResultTable,
    query: CheckedQuery,
    database: Database,
    personal: PersonalColumns,
    stated: Mapping[str, Format],
    currency: str = "",
) -> ResultTable:
    """`stated` holds the formats that the query's writer gave. The rest come from names and keys."""
    width = len(table.headings)
    lineage = query.lineage if len(query.lineage) == width else (None,) * width
    stated = {name.casefold(): form for name, form in stated.items()}
    headings = []
    for position, (name, expression) in enumerate(zip(table.names, projections(query, width), strict=True)):
        within_one = is_small(table, position)
        form = stated.get(name.casefold()) or _guess(name, expression, within_one, query, database)
        if form in ("percent", "fraction"):
            form = scale_of(form, expression, within_one, query, database)
        if any(isinstance(row[position], timedelta) for row in table.rows) and _is_time_of_day(
            expression, query, database
        ):
            form = "date"
        shows_personal = personal.shows(lineage[position])
        headings.append(
            Heading(name=name, format=form, currency=currency if form == "money" else "", personal=shows_personal)
        )
    return table.model_copy(update={"headings": tuple(headings)})


def _guess(name: str, expression: exp.Expr | None, small: bool, query: CheckedQuery, database: Database) -> Format:
    said = words(name) or [""]
    stored = query.source(expression) if isinstance(expression, exp.Column) else None
    if stored and (_is_key(stored, query, database) or words(stored.name)[-1:] in (["number"], ["no"])):
        return "identifier"
    if expression is not None and _is_stored_date(expression, query, database):
        return "date"
    if (
        SHARE_WORDS.intersection(said)
        or name.endswith("%")
        or (expression and is_share(said, expression, small, query))
    ):
        return "percent"
    if expression is not None and counts_rows(expression):
        return "plain"
    is_measure = expression is not None and any(
        isinstance(node, exp.Sum | exp.Avg | exp.Count) and not node.find_ancestor(exp.Order, exp.Predicate)
        for node in spelled_out(expression, query)
    )
    if not is_measure and (said[-1] in _IDENTIFIER or said[0] == "year" or _is_year(expression)):
        return "identifier"
    if MONEY_WORDS.intersection(said) and not _NOT_MONEY.intersection(said):
        return "money"
    return "money" if expression is not None and _is_stored_money(expression, query, database) else "plain"


def _is_stored_money(expression: exp.Expr, query: CheckedQuery, database: Database) -> bool:
    """Whether it is a column of money, or a figure in the same unit, under whatever name."""
    while isinstance(expression, exp.Sum | exp.Avg | exp.Min | exp.Max | exp.Round | exp.Coalesce | exp.Paren):
        expression = expression.this
    if isinstance(expression, exp.Mul | exp.Add | exp.Sub):
        money = [_is_stored_money(side, query, database) for side in (expression.left, expression.right)]
        if not isinstance(expression, exp.Mul):
            return all(money)
        # A price times a quantity is money. Times 100 or an exchange rate, it is in another unit.
        factor = expression.right if money[0] else expression.left
        names = {word for column in factor.find_all(exp.Column) for word in words(column.name)}
        return sum(money) == 1 and bool(names & {"quantity", "qty", "units", "discount"})
    column = _stored_column(expression, query, database)
    if column is None or _NOT_MONEY.intersection(said := words(column.name)):
        return False
    in_cents = re.search(r"(?i), ?2\)|money", column.type)
    return bool(MONEY_WORDS.intersection(said[-1:]) or (in_cents and said in (["amount"], ["total"])))


def _is_stored_date(expression: exp.Expr, query: CheckedQuery, database: Database) -> bool:
    """SQLite lets a DATE column hold 20170403, which takes no thousands separators."""
    inner = expression.this if isinstance(expression, exp.Min | exp.Max) else expression
    column = _stored_column(inner, query, database)
    return column is not None and column.kind == "date"


def _stored_column(expression: exp.Expr | None, query: CheckedQuery, database: Database) -> Column | None:
    stored = query.source(expression) if isinstance(expression, exp.Column) else None
    return database.schema(query.rights).column(stored)


def _is_time_of_day(expression: exp.Expr | None, query: CheckedQuery, database: Database) -> bool:
    """MySQL's driver gives a TIME as a length of time."""
    while isinstance(expression, exp.Min | exp.Max):
        expression = expression.this
    column = _stored_column(expression, query, database)
    if column:
        return column.kind == "time"
    if isinstance(expression, exp.Cast):
        return expression.is_type("time")
    return isinstance(expression, exp.Time | exp.TsOrDsToTime | exp.CurrentTime)


def _is_year(expression: exp.Expr | None) -> bool:
    if expression is None or expression.find(exp.Sub, exp.Count):
        return False
    return bool(re.search(r"(?i)'%Y'|\bYEAR\(|\(YEAR FROM", expression.sql()))


def _is_key(column: ColumnId, query: CheckedQuery, database: Database) -> bool:
    table = database.schema(query.rights).by_id.get(column.table)
    return table is not None and any(
        column.name in key for key in (table.primary_key, *(key.columns for key in table.foreign_keys))
    )
