"""The periods that a question names, worked out in code: models are poor at calendars."""

from agent.inquiry import Inquiry
from agent.saved.periods import Period, is_relative, period_in
from agent.saved.wording import TOKEN

_LONGEST_PERIOD = 4


def relative_periods(inquiry: Inquiry, text: str) -> dict[str, Period]:
    """Such as "last week", by the words that name it."""
    tokens, found, at = list(TOKEN.finditer(text)), {}, 0
    while at < len(tokens):
        for length in range(min(_LONGEST_PERIOD, len(tokens) - at), 0, -1):
            typed = text[tokens[at].start() : tokens[at + length - 1].end()]
            if is_relative(typed) and (period := period_in(typed, inquiry.today, inquiry.resources.settings.answers)):
                found[typed] = period
                break
        at += length
    return found
