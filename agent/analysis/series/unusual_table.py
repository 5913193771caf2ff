"""A search for unusual periods as evidence: those periods first, and then the others, from the newest."""

from decimal import ROUND_CEILING, ROUND_FLOOR

from agent.analysis.series.series import Series
from agent.analysis.series.tables import RECENT, as_stored, rounded, worked_out
from agent.analysis.series.unusual import Point, search
from agent.calendar.periods import Period
from agent.calendar.units import shifted
from agent.calendar.wording import period_name
from agent.core.errors import Refused
from agent.core.evidence import Evidence
from agent.core.table import Row
from agent.text.formats import phrase
from agent.text.inflection import counted
from agent.text.lists import listed

_MOST_NAMED = 5


def unusual_table(history: Evidence, series: Series, period: Period | None) -> Evidence:
    grain = series.grain
    start, end = period or Period(series.starts[-RECENT[grain] :][0])
    within = [at for at, day in enumerate(series.starts) if start < shifted(day, 1, grain) and day < end]
    found = search(series, within[0], within[-1]) if within else None
    if not found or not found.points:
        raise Refused(f"The history has no whole {grain} in that period, so I cannot tell whether it is unusual.")
    points = sorted(found.points, key=lambda point: (point.is_unusual, point.start), reverse=True)
    unusual = [
        f"{series.name(each.start)} ({'high' if each.actual > each.high else 'low'})"
        for each in points
        if each.is_unusual
    ]
    span = period_name(Period(found.points[0].start, shifted(found.points[-1].start, 1, grain)))
    named = (
        listed([*unusual[:_MOST_NAMED], *[f"{len(unusual) - _MOST_NAMED} more"] * (len(unusual) > _MOST_NAMED)])
        if unusual
        else ""
    )
    what = phrase(history.table.headings[1].name)
    summary = f"Unusual for {what} in {span}: {named}." if unusual else f"No {grain} is unusual for {what} in {span}."
    allowed = ["the trend", *["the day of the week"] * (grain == "day"), *["the time of year"] * found.yearly]
    allowed += ["days that regularly stand out"] * (grain == "day" and len(series.values) > 92)
    method = (
        f"Method: a regression on {counted(len(series.values), grain)} that allows for {listed(allowed)}. "
        f"An ordinary {grain} falls outside its range about once in {float(f'{1 / found.chance:.1g}'):,.0f} times."
    )
    jumps = [
        f"From {series.name(day)} the figure has stayed at a {'higher' if rose else 'lower'} level."
        for day, rose in filter(None, [found.step])
    ]
    rows = [_row(point, series) for point in points]
    return worked_out(history, series, ["expected", "low", "high", "unusual"], rows, summary, *jumps, method)


def _row(point: Point, series: Series) -> Row:
    """The ends are rounded in such a way that the figure stays on its side of them."""
    width = (point.high - point.low) / 4
    ways = (ROUND_CEILING, ROUND_FLOOR) if point.is_unusual else (ROUND_FLOOR, ROUND_CEILING)
    ends = (rounded(end, width, series, way) for end, way in zip((point.low, point.high), ways, strict=True))
    return (point.start, as_stored(point.actual), rounded(point.expected, width, series), *ends, point.is_unusual)
