"""Only a column's values show whether it holds times as Unix time or as SQLite's text, and how they are written."""

import re
from dataclasses import replace
from datetime import UTC, datetime

from sqlglot import exp

from agent.analysis.drivers.source import Source
from agent.core.table import Cell
from agent.metrics.dimensions import Dimension
from agent.sql.nodes import own_columns

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:(?P<separator>[ T])\d\d:\d\d.*)?")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_EARLIEST, _LATEST = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (2000, 2040))
_TICKS = (1, 10**3, 10**6, 10**9)
_SAMPLE_ROWS = 100


def with_stored_times(source: Source) -> Source:
    """With a time column if the figure has none and one of its own will do, and with that column's way of writing."""
    figure = source.figure
    measured = {each.name.casefold() for each in own_columns(figure.value())}
    own = [
        each
        for each in figure.dimensions
        if not (each.hops or each.column.casefold() in measured or (each.is_key and each.kind != "integer"))
    ]
    candidates = [figure.time] if figure.time else list(figure.undated or own * ("no date" in figure.timeless))
    candidates = [each for each in candidates if figure.dialect == "sqlite" or each.is_number]
    if not candidates:
        return source
    first = figure.rows(candidates).select(
        *(exp.alias_(figure.column(one), f"c{at}") for at, one in enumerate(candidates))
    )
    ends = exp.select(*(f"{end}(c{at})" for at in range(len(candidates)) for end in ("MIN", "MAX")))
    [cells] = source.read(ends.from_(first.limit(_SAMPLE_ROWS).subquery("sampled"))).table.rows

    def dated_by(one: Dimension, how: str = "") -> Source:
        notes = figure.notes if figure.time and not how else (f"Rows are dated by {one.name}{how}.",)
        return replace(source, figure=replace(figure, time=one, notes=notes))

    for one, cell in zip(candidates, cells[1::2], strict=True):
        if found := _ISO_DATE.fullmatch(str(cell)):
            return replace(dated_by(one), separator=found["separator"] or " ")
    for one, low, high in zip(candidates, cells[::2], cells[1::2], strict=True):
        if (ticks := _ticks(low)) and ticks == _ticks(high):
            return replace(dated_by(one, f", read as Unix time and told in {source.zone}"), ticks=ticks)
    return source


def _ticks(cell: Cell) -> int:
    """How many of its units make a second, if it can be a Unix time."""
    number = float(str(cell)) if _NUMBER.fullmatch(str(cell)) else 0
    return next((each for each in _TICKS if _EARLIEST <= number / each < _LATEST), 0)
