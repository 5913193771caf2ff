"""The periods that a model names in its SQL, as in `:last_week_start`."""

import re
from collections.abc import Mapping

from agent.calendar.calendar import Calendar
from agent.calendar.parameters import bounds, period_of
from agent.core.answer import Draft
from agent.saved.templates import placeholders


def with_named_periods(draft: Draft, dialect: str, calendar: Calendar, earlier: Mapping[str, str]) -> Draft:
    """With a value for each parameter that names a period. `earlier` has the words behind the thread's other names."""
    # In quotes, some engines would compare the name itself, and report no error.
    sql = re.sub(
        r"(?i)(?:\bDATE ?)?':(\w+)'",
        lambda quoted: f":{quoted[1]}" if calendar.read(period_of(quoted[1])) else quoted[0],
        draft.sql,
    )
    parameters, blanks = {}, {}
    for parameter, _, _ in placeholders(sql, dialect):
        name = period_of(parameter)
        period = calendar.read(name.replace("_", " ").removeprefix("the ")) or calendar.read(earlier.get(name, ""))
        if period and (day := bounds(name, period.dates).get(parameter)):
            parameters[parameter], blanks[name] = day, period.words
    return draft.model_copy(update={"sql": sql, "parameters": parameters, "blanks": blanks})
