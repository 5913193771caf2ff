"""What the tables of forecasts and of unusual periods share."""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal

from agent.analysis.series.series import Series
from agent.core.evidence import Evidence
from agent.core.table import Heading, ResultTable, Row
from agent.metrics.grains import Grain

RECENT: dict[Grain, int] = {"day": 90, "week": 52, "month": 36, "quarter": 20, "year": 15}
"""How many periods of history are shown."""


def rounded(figure: float, width: float, series: Series, way: str = ROUND_HALF_UP) -> Decimal:
    """To the digits that a range of this width supports."""
    exponent = math.floor(math.log10(max(width / 8, abs(figure) / 1e7, 1e-6)))
    if (series.values == series.values.round()).all():
        exponent = max(exponent, 0)
    return (Decimal(f"{figure:.12g}").scaleb(-exponent).to_integral_value(way).quantize(1) + 0).scaleb(exponent)


def as_stored(figure: float) -> float | int:
    return int(figure) if float(figure).is_integer() else float(figure)


def worked_out(
    history: Evidence, series: Series, names: Sequence[str], rows: Sequence[Row], summary: str, *told: str
) -> Evidence:
    """The history's evidence with another table: its two columns, and those named, in the figure's format."""
    time, figure = history.table.headings
    own = figure.model_copy(update={"name": "actual"}) if figure.name.lower() in names else figure
    added = (
        Heading(name=name, personal=figure.personal) if name == "unusual" else figure.model_copy(update={"name": name})
        for name in names
    )
    by_month = {"grain": "month"} if series.grain == "month" else {}
    headings = (time.model_copy(update={"name": series.grain, "format": "date"} | by_month), own, *added)
    # A model is shown warnings, and these name the dates at which the history ends or jumps.
    account = (*told, *series.notes)
    warnings, notes = ((), account) if time.personal else (account, ())
    return replace(
        history,
        draft=history.draft.model_copy(update={"chart": "range"}),
        table=ResultTable(headings=headings, rows=tuple(rows)),
        summary=summary,
        warnings=(*warnings, *history.warnings),
        notes=(summary, *notes, *history.notes),
        ordered=True,
        constants=frozenset(),
        totals=frozenset(range(1, len(headings)) if 1 in history.totals else ()),
    )
