"""Periods as a query's named parameters: `:name_start`, `:name_end` for the day after its last, and `:name_last`."""

import re
from collections.abc import Mapping
from datetime import date

from agent.calendar.calendar import Calendar
from agent.calendar.periods import NamedPeriod, Period
from agent.core.answer import Draft

TODAY = "today"
_SIDE = re.compile(r"_(?:start|end|last)$")


def bounds(name: str, period: Period) -> dict[str, date]:
    """Each parameter that the period can fill. A single day also goes by its bare name."""
    sides = {f"{name}_start": period.start, f"{name}_end": period.end, f"{name}_last": period.last}
    return sides | ({name: period.start} if period.start == period.last else {})


def period_of(parameter: str) -> str:
    """The name of the period that a parameter is a bound of."""
    return _SIDE.sub("", parameter)


def name_for(period: NamedPeriod) -> str:
    """One that the calendar reads as the period, so that a model can use it again."""
    name = "_".join(re.findall(r"[a-z0-9]+", period.words.lower()))
    return name if name[0].isalpha() else f"the_{name}"


def periods_of(draft: Draft, calendar: Calendar) -> dict[str, NamedPeriod]:
    """Those that fill a draft's parameters, by name, as the calendar reads their words."""
    words: Mapping[str, str] = {TODAY: TODAY} | draft.blanks
    dated = (name for name, value in draft.parameters.items() if isinstance(value, date) or name not in draft.blanks)
    names = (name if name in words else period_of(name) for name in dated)
    return {name: period for name in names if name in words and (period := calendar.read(words[name]))}
