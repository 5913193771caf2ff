"""A forecast as evidence: a table whose first row is the furthest period, and the words that must go with it."""

import math
from dataclasses import replace
from decimal import Decimal
from itertools import count, takewhile

from agent.analysis.series.forecast import LEVEL, Estimate, Forecast, forecast
from agent.analysis.series.series import SEASONS, Series
from agent.analysis.series.tables import RECENT, as_stored, rounded, worked_out
from agent.answers.outlooks import FORECAST, TOTAL
from agent.calendar.calendar import Calendar
from agent.calendar.periods import Period
from agent.core.errors import BadQuery, Refused
from agent.core.evidence import Evidence
from agent.core.table import Row
from agent.text.formats import phrase, show
from agent.text.inflection import counted

_USUAL_STEPS = {"day": 28, "week": 9, "month": 4, "quarter": 3, "year": 2}
_CEILINGS = {"fraction": 1, "percent": 100}
_FAR = 2000


def forecast_table(history: Evidence, series: Series, period: Period | None, calendar: Calendar) -> Evidence:
    """To the end of `period`, and for a flow with its total over that period."""
    figure = history.table.headings[1]
    steps = _steps(series, period, calendar)
    found = forecast(series, steps, math.inf if series.measure == "flow" else _CEILINGS.get(figure.format, math.inf))
    # The periods on the way are rounded alike, or the path would jump where the rounding changes.
    nearest = found.at(0).high - found.at(0).low
    rows: list[Row] = [(series.after(steps), None, *_rounded(found.at(steps - 1), series))]
    rows += [(series.after(at + 1), None, *_rounded(found.at(at), series, nearest)) for at in range(steps - 1)[::-1]]
    # The period under way is neither history nor what was asked for, if that lies further on.
    skips_current = period is not None and steps > 1 and series.after(2) <= period.start
    rows = rows[:-1] if skips_current else rows
    past = list(zip(series.starts, series.values, strict=True))[-RECENT[series.grain] :]
    rows += [
        (day, None if day in series.estimated else as_stored(value), None, None, None) for day, value in past[::-1]
    ]
    names, landing = list(FORECAST), rows[0][2:]
    when = f"{'at the end of' if series.measure == 'balance' else 'for'} {series.name(series.after(steps))}"
    if period and series.measure == "flow" and (total := _total(series, found, period, calendar)):
        span, estimate = total
        names += TOTAL
        landing, when = _rounded(estimate, series), f"in total for {calendar.name(span)}"
        rows = [(*rows[0], *landing), *((*row, None, None, None) for row in rows[1:])]
    middle, low, high = (show(cell, figure) for cell in landing)
    summary = f"The forecast of {phrase(figure.name)} {when} is {middle}, with an {LEVEL:.0%} range of {low} to {high}."
    told = _account(series, found)
    if not skips_current and 0 < found.floors[0] >= found.at(0).low:
        told.append(f"The low figure for {series.name(series.after(1))} is its total so far.")
    evidence = worked_out(history, series, names, rows, summary, *told)
    return replace(evidence, days=evidence.days | {period.start, period.last}) if period else evidence


def _steps(series: Series, period: Period | None, calendar: Calendar) -> int:
    if period is None:
        return min(_USUAL_STEPS[series.grain], len(series.values) // 2)
    if period.end <= calendar.today:
        raise Refused(f"There is nothing to forecast: {calendar.name(period)} is over. Ask for the figure itself.")
    return max(1, len(list(takewhile(lambda at: at < _FAR and series.after(at) < period.end, count(1)))))


def _total(series: Series, found: Forecast, period: Period, calendar: Calendar) -> tuple[Period, Estimate] | None:
    """Of the periods that start within it: what is known of them, and the forecast of the rest."""
    if period.start < series.starts[0]:
        raise BadQuery(f"The history must go back to the start of {calendar.name(period)}.")
    known = [(day, value) for day, value in zip(series.starts, series.values, strict=True) if day >= period.start]
    ahead = [at for at in range(len(found.path)) if series.after(at + 1) >= period.start]
    if not ahead:
        raise BadQuery(f"That period is shorter than a {series.grain}. Give the history by day.")
    if len(known) + len(ahead) == 1:
        return None
    span = Period(known[0][0] if known else series.after(ahead[0] + 1), series.after(ahead[-1] + 2))
    so_far = float(sum(value for _, value in known))
    return span, Estimate(*(so_far + each for each in found.total(ahead[0], ahead[-1])))


def _rounded(estimate: Estimate, series: Series, width: float = 0) -> tuple[Decimal, ...]:
    return tuple(rounded(each, width or estimate.high - estimate.low, series) for each in estimate)


def _account(series: Series, found: Forecast) -> list[str]:
    grain, cycle = series.grain, "week" if series.grain == "day" else "year"
    pattern = f", with the pattern of the {cycle}" if found.seasonal else ""
    naive = f"the last {grain}" if found.naive_season == 1 else f"the {cycle} before"
    method = f"{found.method}{pattern}" if found.method else f"repeating the {cycle} before, which did best"
    against = f", against {_share(found.naive_error)} for repeating {naive}" * bool(found.method)
    told = [
        f"The range should hold the outcome 4 times in 5, if things go on as they have. In {found.trials} trials on "
        f"past data, such a forecast was off by {_share(found.error)} on average{against}. "
        f"Method: {method}, on {counted(len(series.values), grain)} of history."
    ]
    if grain == "day":
        told.append("A forecast by day does not allow for holidays or the time of year.")
    elif grain != "year" and found.method and len(series.values) < 2 * SEASONS[grain]:
        told.append("With under two years of history, it cannot allow for the time of year.")
    if series.measure == "balance" and series.so_far is not None and grain != "day":
        told.append("It builds on today's figure.")
    return told


def _share(error: float) -> str:
    return f"{error:.0%}" if error >= 0.095 else f"{error:.1%}"
