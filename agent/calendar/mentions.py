"""The periods that a question names, worked out in code: models are poor at calendars."""

from datetime import date

from agent.calendar.periods import Conventions, Period, is_relative, period_in
from agent.text.words import TOKEN

_MAX_PERIOD_LENGTH = 4


def relative_periods(text: str, today: date, conventions: Conventions) -> dict[str, Period]:
    """Such as "last week", by the words that name it."""
    tokens, found, at = list(TOKEN.finditer(text)), {}, 0
    while at < len(tokens):
        for length in range(min(_MAX_PERIOD_LENGTH, len(tokens) - at), 0, -1):
            typed = text[tokens[at].start() : tokens[at + length - 1].end()]
            if is_relative(typed) and (period := period_in(typed, today, conventions)):
                found[typed] = period
                break
        at += length
    return found
