"""Reading "send this every Monday at 9" and "tell me when this goes above 100"."""

import re
from decimal import Decimal
from typing import NamedTuple

from agent.core.errors import Refused
from workers.schedules.threshold import Side, Threshold
from workers.schedules.timing import Timing, timing_in

_OPENING = r"(?i)\W*(?:(?:please|ok|okay|great|thanks|now|and|(?:can|could|would|will) you)\W+)*"
_REPORT = re.compile(
    _OPENING
    + r"(?:send|post|run|rerun|repeat|schedule|share|give)(?: me| us)? (?:this|that|it)(?: report| query| answer)?"
    r"(?: to me| to us| here| again| for)* "
    r"(?P<when>(?:.* )?(?:every|each|hourly|daily|weekly|monthly|once|\w+days?|tomorrow)\b.*)"
)
_ALERT = re.compile(
    _OPENING + r"(?:tell|alert|notify|ping|warn|let) (?:me|us)(?: know)? (?:when|whenever|if|once) "
    r"(?:this|that|it)(?: number| figure| total| count| value)? (?P<rest>.*\d.*)"
)
_SIDES: dict[Side, str] = {
    "at least": "reaches|hits|at least|>=",
    "at most": "at most|<=|(?<=drops )to|(?<=falls )to",
    "above": "above|over|exceeds|passes|(?:more|greater|higher) than|>",
    "below": "below|under|(?:less|fewer|lower) than|<",
}
_CONDITION = re.compile(
    r"(?:ever )?(?:(?:goes|gets|is|rises|climbs|drops|falls|dips) )?"
    rf"(?P<side>{'|'.join(_SIDES.values())}) ?(?P<minus>-)?[$€£]?"
    r"(?P<figure>\d{1,3}(?:,\d{3}){1,5}(?:\.\d+)?|\d{1,18}(?:\.\d+)?)(?![\d.]|,\d) ?"
    r"(?P<scale>k|m|million|thousand)?\b ?%?"
    r"[ ,.;]*(?:(?:and )?check(?:ed|ing)?(?: it)? )?(?P<when>.*)"
)
_SCALES = {"k": 1_000, "thousand": 1_000, "m": 1_000_000, "million": 1_000_000}
_WHEN = '"every Monday at 9", "every weekday at 17:30", "every month on the 1st" or "every hour"'


class Request(NamedTuple):
    timing: Timing
    threshold: Threshold | None = None


def asks_for_schedule(text: str) -> bool:
    try:
        return request_in(text) is not None
    except Refused:
        return True


def request_in(text: str) -> Request | None:
    """None if the text asks for no schedule. Raises `Refused` if it does, in words that are not understood."""
    text = re.sub(r"(?i),? please$", "", " ".join(text.split()).rstrip(".!? "))
    if report := _REPORT.fullmatch(text):
        # "Give me that for each country" and "give me that daily" are follow-ups.
        timing = timing_in(report["when"])
        if re.search(r"(?i)\bgive\b", text) and not (timing and "every" in text.lower()):
            return None
        if timing is None and " for each " in text:
            return None
        return Request(timing or _timing(report["when"]))
    alert = _ALERT.fullmatch(text)
    if not alert:
        return None
    condition = _CONDITION.fullmatch(alert["rest"].lower())
    if not condition:
        if re.search(r"(?i)\btell\b", text) and not re.match(r"(?i)goes|gets|rises|drops|falls|climbs", alert["rest"]):
            return None  # "Tell me if that is more than in 2023" is a question.
        raise Refused(
            'I could not read the limit. Say it like "tell me when this goes above 1,500" or "falls below 2.5".'
        )
    side = next(side for side, words in _SIDES.items() if re.search(rf"(?<![a-z<>])(?:{words})", alert["rest"].lower()))
    limit = Decimal((condition["minus"] or "") + condition["figure"].replace(",", "")) * _SCALES.get(
        condition["scale"], 1
    )
    timing = _timing(condition["when"]) if condition["when"] else Timing(every="hour")
    return Request(timing, Threshold(side=side, limit=limit))


def _timing(text: str) -> Timing:
    if timing := timing_in(text):
        return timing
    raise Refused(f"I could not read “{text}” as a time that repeats. Say it like {_WHEN}. I use your own time zone.")
