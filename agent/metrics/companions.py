"""A metric has the same value whichever others are asked for with it."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from agent.calendar.calendar import Calendar
from agent.core.errors import BadQuery
from agent.database.default_filters.applying import with_default_filters
from agent.database.default_filters.asked import asked_for
from agent.database.rights import Rights
from agent.metrics.drafting import sliced
from agent.metrics.figure import Figure
from agent.metrics.metric import Sliceable
from agent.metrics.request import Slice


def check_together(
    figures: Sequence[Figure | Sliceable], wanted: Slice, rights: Rights, calendar: Calendar, include: Collection[str]
) -> None:
    """Raises BadQuery if one is about rows that another leaves out, since a filter is lifted for a whole query."""
    database = figures[0].database
    if len(figures) < 2 or not database.has_default_filters:
        return
    drafts = {each.name: sliced([each], replace(wanted, order=(), limit=None), calendar) for each in figures}
    queries = {name: database.check(draft.sql, rights, draft.parameters) for name, draft in drafts.items()}
    about = {name: asked_for(query, database) for name, query in queries.items()}
    lifting = {rows: name for name, asked in about.items() for rows in asked}
    for name, query in queries.items() if lifting else ():
        for rows in with_default_filters(query, database, (*include, *about[name])).left_out:
            if rows in lifting:
                raise BadQuery(f"{lifting[rows]} counts {rows}, which {name} leaves out. Ask for them one by one.")
