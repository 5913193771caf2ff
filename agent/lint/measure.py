"""What a query measured, over which dates and with which filters, in plain words."""

import re
from datetime import date

from sqlglot import exp

from agent.calendar.wording import day_name, period_phrase
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.schema import ColumnId
from agent.lint.blocks import Block, Blocks
from agent.lint.coverage import DateRange
from agent.lint.linter import Linter, unless_broken
from agent.lint.wording import Wording
from agent.sql.lineage import definitions
from agent.sql.nodes import is_aggregate
from agent.text.formats import phrase
from agent.text.lists import listed

_LONGEST = 400
_SHORT = 30


def measured(query: CheckedQuery, database: Database, date_range: DateRange, today: date | None = None) -> str:
    """One sentence, or nothing for a plain look-up. With `today`, dates such as "a month ago" are spelled out."""
    return unless_broken(lambda: _measured(Linter(query, database).blocks, date_range, today), "")


def filters(query: CheckedQuery, today: date | None = None) -> tuple[str, ...]:
    """Each condition that narrows the result, join conditions aside."""
    return unless_broken(lambda: _filters(Wording(Blocks(query), today)), ())


def _filters(wording: Wording) -> tuple[str, ...]:
    top = wording.blocks.query.tree
    if len({tuple(wording.conditions.of(block)) for block in wording.blocks.branches(top)}) > 1:
        # The conditions of the lists of a UNION or an EXCEPT do not hold together.
        return (f"the rows are {wording.value(top)}",)
    return tuple(dict.fromkeys(text for block in wording.blocks.feeding() for text in wording.conditions.of(block)))


def figures(wording: Wording) -> list[str]:
    """The result's calculated columns. A figure that only ranks the rows counts too."""
    found = []
    for block in wording.blocks.branches(wording.blocks.query.tree):
        order = block.select.args.get("order")
        keys = [block.meaning(key.this) for key in order.expressions] if order else []
        shown, ranking = (
            [item for item in items if _is_figure(item) and item.unalias() not in block.groups]
            for items in (block.select.selects, keys)
        )
        told = _spelled_once(wording, shown or ranking)
        if told and block.groups:
            told[-1] += f", by {wording.groups(block)}"
        found += told
    return list(dict.fromkeys(found))


def _spelled_once(wording: Wording, items: list[exp.Expr]) -> list[str]:
    """A long figure that others build on is given its column's name, and they use that."""
    whole = [wording.value(item) for item in items]
    told = []
    for position, item in enumerate(items):
        text, name = wording.value(item), phrase(item.output_name)
        if len(name) > 2 and len(text) > _SHORT and any(whole[position] in later for later in whole[position + 1 :]):
            wording.names[text] = name
            text = f"{name} ({text})"
        told.append(text)
    wording.names.clear()
    return told


def _is_figure(node: exp.Expr) -> bool:
    return any(
        is_aggregate(part)
        or (isinstance(part, exp.Mul | exp.Div | exp.Add | exp.Sub) and part.find(exp.Column) is not None)
        or (isinstance(part, exp.Column) and any(_is_figure(inner) for inner in definitions(part)))
        for part in node.walk()
    )


def _measured(blocks: Blocks, date_range: DateRange, today: date | None) -> str:
    wording = Wording(blocks, today)
    told = figures(wording)
    if not told:
        return ""
    feeding = blocks.feeding()
    text = listed(told)
    bases = {wording.rows(block) for block in feeding if block.summarises and block.base and block.base.stored}
    if len(bases) == 1 and (rows := bases.pop()) not in text:
        text += f", over {rows}"
    if len(text) > _LONGEST:
        text = f"a calculation over {listed([phrase(table.name) for table in blocks.query.tables])}"
    periods = dict.fromkeys(period for block in feeding for period in wording.conditions.periods.of(block.conditions))
    dates = [f"{phrase(period.column.name)} {period_phrase(period.period)}" for period in periods]
    if dates:
        unsaid = [each for period, each in zip(periods, dates, strict=True) if period_phrase(period.period) not in text]
        text += f", with {listed(unsaid)}" if unsaid else ""
    elif (column := _event_date(blocks, feeding)) and (held := date_range(column)):
        text += f", for all dates ({phrase(column.name)} {day_name(held[0])} to {day_name(held[1])})"
    return f"{text[0].upper()}{text[1:]}."


def _event_date(blocks: Blocks, feeding: list[Block]) -> ColumnId | None:
    """The column that says when the counted things happened, provided that the query leaves dates alone."""
    tested = (column for test in blocks.query.tree.find_all(exp.Predicate) for column in test.find_all(exp.Column))
    for column in tested:
        source = blocks.query.source(column)
        stored = source and source.table in blocks.tables and blocks.tables[source.table].column(source.name)
        if stored and (stored.kind in ("date", "timestamp") or "date" in stored.name.lower()):
            return None
    for block in feeding:
        for read in block.sources.values() if block.summarises else ():
            for candidate in read.table.columns if read.table else ():
                own_name = re.fullmatch(
                    rf"({re.escape(read.noun.split()[-1])}(e?d)? |created |occurred )?(date|time|at|on)",
                    phrase(candidate.name),
                )
                if own_name and read.stored and candidate.kind in ("date", "timestamp", "text"):
                    return ColumnId(read.stored, candidate.name)
    return None
