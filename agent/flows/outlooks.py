"""From the history that a query gave to its forecast, or to its unusual periods."""

from agent.analysis.series.forecast_table import forecast_table
from agent.analysis.series.series import series_of
from agent.analysis.series.unusual_table import unusual_table
from agent.core.answer import Outlook
from agent.core.errors import BadQuery
from agent.core.evidence import Evidence
from agent.database.checked import CheckedQuery
from agent.flows import concealing
from agent.flows.context import RunContext


def worked_out(ctx: RunContext, query: CheckedQuery, history: Evidence, outlook: Outlook) -> Evidence:
    """Raises BadQuery for what the query's writer can put right, and Refused for a plain no."""
    ctx.seen.append(history.draft)  # Even a no tells how much history there is.
    concealing.require_open(ctx, history.table)
    if history.table.truncated:
        raise BadQuery("The history has too many rows. Give one row for each day, week or month.")
    named = ctx.calendar.read(outlook.period) if outlook.period else None
    period = named.dates if named else None
    loads = (one.since.date() for one in ctx.resources.freshness.late(query.tables, ctx.rights) if one.since)
    series = series_of(
        history.table.rows, outlook.measure, ctx.calendar, complete_before=min(loads, default=None), limits=history.days
    )
    if outlook.unusual:
        return unusual_table(history, series, period)
    return forecast_table(history, series, period, ctx.calendar)
