"""The periods that a question names, as one span of time and as two to compare."""

import re
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

from agent.analysis.drivers.comparison import holds
from agent.calendar.calendar import Calendar
from agent.calendar.mentions import is_relative, names_a_date, periods_in
from agent.calendar.periods import NamedPeriod, Period
from agent.flows.no_tools.plans.numbers import blanked
from agent.flows.no_tools.plans.plan import COMPARISONS, Plan
from agent.flows.no_tools.plans.vocabulary import COMPARING
from agent.metrics.grains import GRAINS

_EDGES = {"since": "since|starting(?: from| in)?", "after": "after", "before": "before|prior to"}
_EDGES["until"] = "until|till|up (?:to|until)(?: and including)?"
_EDGE = "|".join(f"(?P<{edge}>{said})" for edge, said in _EDGES.items())
_OPEN_ENDED = re.compile(
    rf"(?i)\b(?:{_EDGE}|(?P<from>from)|(?P<by>by|through)) (?:the )?(?:(?P<point>start|beginning|end) of (?:the )?)?$"
)
_ONWARDS = re.compile(r"(?i) (?:onwards?|on(?=\W*$)|(?:to|until|till|through) (?:now|today|date))\b")
_UNREAD = re.compile(r"(?i)\b(?:since|before|after|until|till|onwards?|(?:start|beginning|middle|end) of)\b")
_RANGE = re.compile(r"(?i)\b(?:between|through|to|until|till)\b")
_ONLY_A_RANGE = re.compile(r"(?i)\b(?:until|till)\b")
_YEARLESS = re.compile(r"(?i)[qh]\d|\d{1,2}(?:st|nd|rd|th)? [a-z]+|[a-z]+(?: \d{1,2}(?:st|nd|rd|th)?)?")
_YEAR_ON_YEAR = re.compile(r"(?i)\b(?:year[ -](?:over|on)[ -]year|yoy)\b")
_MOST_RECENT = re.compile(r"(?i)\bmost recent(?:ly)?\b")
_SO_FAR = re.compile(r"(?i)\b(?:so far|to date|all[ -]time)\b")
_YEAR = re.compile(r"\b(?:19|20)\d\d$")
_USUAL_PERIOD = {"why": "last month"}
_USUAL_COMPARISON = "last 12 complete months"


class Times(NamedTuple):
    rest: str
    """The question, with blanks where the periods were."""
    span: NamedPeriod | None = None
    """None if it names no period, or two that can only be compared."""
    pair: tuple[NamedPeriod, NamedPeriod | None] | None = None
    """The later period, and the earlier if it is named too."""
    in_order: tuple[NamedPeriod, ...] = ()
    """Two periods, as they were typed."""

    @property
    def has_any(self) -> bool:
        return bool(self.span or self.pair)

    @property
    def has_two(self) -> bool:
        return bool(self.pair and self.pair[1])


def times_in(text: str, calendar: Calendar) -> Times | None:
    """None if the text says more about time than the calendar can read."""
    text = _MOST_RECENT.sub(lambda said: "latest".ljust(len(said[0])), text)
    found, rest = periods_in(text, calendar), text
    periods = list(dict.fromkeys(_in_one_year(found, calendar)))
    open_ended = None
    for at, typed in enumerate(found):
        before, _, after = rest.partition(typed)
        edge, onwards = _OPEN_ENDED.search(before), _ONWARDS.match(after)
        if edge and (onwards or len(periods) == 1) and not at:
            open_ended = _open_ended(edge, periods[0], calendar, goes_on=bool(onwards))
        if edge and (open_ended or (len(periods) == 2 and _bounds_a_range(edge, is_last=bool(at)))):
            before = blanked(before, *edge.span())
        rest = before + " " * len(typed) + (blanked(after, *onwards.span()) if onwards and open_ended else after)
    if len(periods) == 1 and not open_ended and (yearly := _YEAR_ON_YEAR.search(rest)):
        rest = blanked(rest, *yearly.span())
        periods += filter(None, [calendar.year_ago(periods[0])])
    rest = _SO_FAR.sub(lambda said: " " * len(said[0]), rest)
    if is_relative(rest) or names_a_date(rest) or len(periods) > 2 or (periods and _UNREAD.search(rest)):
        return None
    if not periods:
        return Times(rest)
    if open_ended:
        is_alone = all(each in (periods[0], calendar.read("today")) for each in periods)
        return Times(rest, open_ended) if is_alone else None
    if len(periods) == 1:
        return Times(rest, periods[0], (periods[0], None))
    earlier, later = sorted(periods, key=lambda each: each.dates.start.isoformat())
    is_range = _RANGE.search(text) and COMPARING.isdisjoint(re.findall(r"\w+", text.lower()))
    span = calendar.read(f"{earlier.dates.start}..{later.dates.end}") if is_range else None
    if earlier.step == later.step and not (span and _ONLY_A_RANGE.search(text)):
        return Times(rest, span, (later, earlier), tuple(periods))
    if span and not holds(earlier.dates, later.dates):
        return Times(rest, span)
    # "June against last year" means last year's June.
    year_ago = calendar.year_ago(later)
    return Times(rest, None, (later, year_ago)) if year_ago and holds(earlier.dates, year_ago.dates) else None


def _in_one_year(found: dict[str, NamedPeriod], calendar: Calendar) -> list[NamedPeriod]:
    """In "May vs June 2025", May is of that year too."""
    years = [year[0] for typed in found if (year := _YEAR.search(typed)) and year.start()]
    return [
        (calendar.read(f"{typed} {years[0]}") if years and _YEARLESS.fullmatch(typed) else None) or period
        for typed, period in found.items()
    ]


def _bounds_a_range(edge: re.Match[str], *, is_last: bool) -> bool:
    """As "from the start of" and "until the end of" do."""
    if is_last:
        return bool(edge["until"] or edge["by"]) and (edge["point"] or "end").lower() == "end"
    return bool(edge["since"] or edge["from"]) and (edge["point"] or "").lower() != "end"


def _open_ended(edge: re.Match[str], period: NamedPeriod, calendar: Calendar, *, goes_on: bool) -> NamedPeriod | None:
    """None for "from May", which may be May alone."""
    start, end = period.dates
    if not edge["point"] and (edge["by"] or (edge["from"] and not goes_on)):
        return None
    is_at_end = edge["point"].lower() == "end" if edge["point"] else bool(edge["after"] or edge["until"])
    point = end if is_at_end else start
    if edge["before"] or edge["until"] or edge["by"]:
        return NamedPeriod(Period(date.min, point), period.step)
    return NamedPeriod(Period(point, calendar.today + timedelta(days=1)), period.step)


def timed(calendar: Calendar, plan: Plan, times: Times, earlier: Plan | None) -> Plan | None:
    """With the periods that its kind of answer takes. None if it cannot use those of the question."""
    span, pair = times.span, times.pair
    if (pair and not span and plan.show not in COMPARISONS) or (plan.show == "both" and not times.has_two):
        return None
    if not (span or pair) and earlier and earlier.during and plan.show != "forecast":
        span, pair = earlier.during, (earlier.during, None)
    is_dated = all(figure.time or figure.takes_period for figure in plan.figures)
    if not is_dated and (span or plan.show in (*COMPARISONS, "forecast") or set(plan.by) & set(GRAINS)):
        return None
    if plan.show == "forecast":
        is_ahead = not span or (span.words and str(span.dates.last) >= str(calendar.today))
        return replace(plan, during=span) if is_ahead else None
    if span and str(span.dates.start)[:10] > str(calendar.today):
        return None
    if plan.show not in COMPARISONS:
        return replace(plan, during=span)
    usual = calendar.read(_USUAL_PERIOD.get(plan.show, _USUAL_COMPARISON))
    if pair or not span:
        return replace(plan, during=pair[0] if pair else usual, against=pair[1] if pair else None)
    return None
