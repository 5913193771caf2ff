"""The periods that a text names, worked out in code: models are poor at calendars."""

import re

from agent.calendar.calendar import Calendar
from agent.calendar.periods import NamedPeriod
from agent.calendar.spelling import MONTHS
from agent.text.words import TOKEN

MAX_PERIOD_WORDS = 7
_UNIT = "day|week|month|quarter|half|year"
_OF_A_YEAR = r"\b[fc]?(?:q[1-4]|h[12]|[1-4][qh])|(?<![a-z])[fc]y(?![a-z])|\b(?:fiscal|financial|calendar|quarter|half)"
_RELATIVE = re.compile(
    r"(?i)\b(?:today|yesterday|tomorrow|ago|so far|f?[wmqhy]td|to[ -]date|recent(?:ly)?"
    rf"|(?:this|current|last|previous|prior|past|trailing|rolling|next) (?:\S+ ){{0,2}}(?:{_UNIT}|fy)s?)\b"
)
_NAMED = re.compile(
    rf"(?i)\b(?:(?:19|20)\d\d|q[1-4]|h[12]|fy\d*|(?:mon|tues|wednes|thurs|fri|satur|sun)day|{'|'.join(MONTHS)})\b"
)
_CLUE = re.compile(rf"{_RELATIVE.pattern}|{_NAMED.pattern[4:]}|{_OF_A_YEAR}|\b(?:{_UNIT}|period)")
_EARLIER = re.compile(rf"(?i)(?:(?:previous|prior|preceding) (period|{_UNIT})|(period|{_UNIT}) before(?: that| it)?)")
_YEAR_EARLIER = re.compile(
    rf"(?i)(?:(?:same|this(?= time)) (?:period|time|days|{_UNIT}) (?:last year|a year (?:ago|earlier))"
    r"|a year (?:ago|earlier))"
)


def is_relative(text: str) -> bool:
    """Whether the text may mean other dates on another day. It errs towards yes."""
    return bool(_RELATIVE.search(text))


def names_a_date(text: str) -> bool:
    return bool(_NAMED.search(text))


def periods_in(text: str, calendar: Calendar) -> dict[str, NamedPeriod]:
    """By the words that name them. "The week before" and "a year ago" count from the period that precedes them."""
    tokens, at = list(TOKEN.finditer(text)), 0
    found: dict[str, NamedPeriod] = {}
    while at < len(tokens):
        ends = [token.end() for token in tokens[at : at + MAX_PERIOD_WORDS]]
        start, latest = tokens[at].start(), next(reversed(found.values()), None)
        length = len(ends) if _CLUE.search(text[start : ends[-1]]) and tokens[at][0].lower() not in ("the", "of") else 0
        while length:
            typed, rest = text[start : ends[length - 1]], text[ends[length - 1] :]
            if period := _mentioned(typed, latest, calendar):
                # "The last week of March" is not last week.
                if not (period.moves and re.match(r"(?i) of\b", rest) and _starts_with_a_period(rest)):
                    found[typed] = period
                break
            if _YEAR_EARLIER.fullmatch(typed):
                break  # It counts from a period of an earlier message, and its "last year" is no period.
            length -= 1
        at += length or 1
    return found


def worth_telling(typed: str, period: NamedPeriod) -> bool:
    """Whether a model needs its dates. It knows those of "June 2025", and whether "3 months ago" means a day."""
    if re.fullmatch(rf"(?i)\w+ (?:{_UNIT})s ago", typed):
        return False
    return period.moves or bool(re.search(f"(?i){_OF_A_YEAR}", typed))


def _mentioned(typed: str, latest: NamedPeriod | None, calendar: Calendar) -> NamedPeriod | None:
    if re.search(r"(?i) (?:of|the)$", typed) or (typed.islower() and typed in ("may", "mar", "march")):
        return None
    if latest and _YEAR_EARLIER.fullmatch(typed):
        return calendar.year_ago(latest)
    if latest and (earlier := _EARLIER.fullmatch(typed)):
        unit = calendar.read(f"{earlier[1] or earlier[2]} before {latest.words}")
        if unit and unit.step == latest.step:
            return unit
        if typed.lower().endswith(("year", "year before")):
            return calendar.year_ago(latest)
    return calendar.read(typed)


def _starts_with_a_period(rest: str) -> bool:
    words = " ".join(rest.split()[1:4])
    return bool(_CLUE.match(re.sub(r"(?i)^(?:the|each|every|a) ", "", words)))
