"""Running a stored query on a later day, with its periods moved along."""

from datetime import date

from agent.calendar.mentions import names_a_date
from agent.calendar.parameters import bounds, periods_of
from agent.calendar.spelling import in_calendar_terms
from agent.core.answer import Draft
from agent.database.databases import Databases
from agent.saved.arguments import Asking
from agent.saved.literal_dates import with_periods_for_dates


def as_of_today(draft: Draft, asking: Asking, databases: Databases) -> Draft:
    if not draft.periods:
        if draft.today is None:
            return draft
        draft = _migrated(draft, draft.today, asking, databases)
    parameters = dict(draft.parameters)
    for name, period in periods_of(draft, asking.calendar).items():
        for parameter, day in bounds(name, period.dates).items() if period.moves else ():
            if (was := parameters.get(parameter)) is not None:
                parameters[parameter] = f"{day}{was[10:]}" if isinstance(was, str) else day
    # A model's account of the dates is true only for the day on which it was written.
    is_stale = parameters != draft.parameters and not (draft.verified or draft.approved)
    dated = {name: "" for name in ("says", "measures") if is_stale and names_a_date(getattr(draft, name))}
    return draft.model_copy(update={"parameters": parameters, "today": asking.calendar.today, "shown": "", **dated})


def _migrated(draft: Draft, written: date, asking: Asking, databases: Databases) -> Draft:
    """The first release kept a model's dates as literals, and read every quarter and year as the calendar's."""
    calendar = asking.calendar.on(written)
    if not (draft.parameters or draft.verified):
        query = databases.check(draft.sql, asking.rights, database=draft.database)
        texts = ["; ".join((asking.text, *draft.blanks.values()))]
        return with_periods_for_dates(draft, query, databases[query.database].schema(asking.rights), calendar, texts)
    blanks = dict(draft.blanks)
    for name, period in periods_of(draft, calendar).items():
        if any(draft.parameters.get(bound, day) != day for bound, day in bounds(name, period.dates).items()):
            blanks[name] = in_calendar_terms(blanks.get(name, name))
    return draft.model_copy(update={"blanks": blanks, "periods": "named"})
