"""SQLite keeps times as text, so only a column's values show whether it holds them, and how they are written."""

import re
from dataclasses import replace

from sqlglot import exp

from agent.analysis.drivers.source import Source

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:(?P<separator>[ T])\d\d:\d\d.*)?")
_SAMPLE_ROWS = 20


def with_text_times(source: Source) -> Source:
    """With a time column if the figure has none and one of its texts will do, and with that column's spelling."""
    figure = source.figure
    texts = [each for each in figure.dimensions if each.kind == "text" and not each.hops]
    candidates = [figure.time] if figure.time else texts if "no date" in figure.timeless else []
    if figure.dialect != "sqlite" or not candidates:
        return source
    first = figure.rows(candidates).select(
        *(exp.alias_(figure.column(one), f"c{at}") for at, one in enumerate(candidates))
    )
    latest = exp.select(*(f"MAX(c{at})" for at in range(len(candidates))))
    [cells] = source.read(latest.from_(first.limit(_SAMPLE_ROWS).subquery("sampled"))).table.rows
    for one, cell in zip(candidates, cells, strict=True):
        if found := _ISO_DATE.fullmatch(str(cell)):
            notes = figure.notes if figure.time else (f"Rows are dated by {one.name}.",)
            return replace(source, figure=replace(figure, time=one, notes=notes), separator=found["separator"] or " ")
    return source
