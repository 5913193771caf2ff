"""The exact forms of "send this every Monday at 9" and "tell me when this goes above 100"."""

import re
from decimal import Decimal
from typing import NamedTuple

from agent.core.schedules import Side, Threshold
from workers.schedules.timing import Timing, timing_in

_OPENING = r"\W*(?:(?:please|ok|okay|great|thanks|now|and|(?:can|could|would|will) you)\W+)*"
_REPORT = re.compile(
    _OPENING + r"(?P<verb>send|post|run|rerun|repeat|schedule|share|give)(?: me| us)? (?:this|that|it)"
    r"(?: report| query| answer)?(?: to me| to us| here| again)*(?: for(?= every \w+day\b))? (?P<when>.+)"
)
_BARE_UNIT = re.compile(r"(?:every|each) (?:hour|day|weekday|week|month)|hourly|daily|weekly|monthly")
_ALERT = re.compile(
    _OPENING + r"(?P<verb>tell|alert|notify|ping|warn|let) (?:me|us)(?: know)? (?P<link>when|whenever|if|once) "
    r"(?:this|that|it)(?: number| figure| total| count| value)? (?P<rest>.+)"
)
_CHANGE = re.compile(r"(?:ever )?(?:goes|gets|rises|climbs|drops|falls|dips|reaches|hits)\b")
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


class Request(NamedTuple):
    timing: Timing
    threshold: Threshold | None = None


def request_in(text: str) -> Request | None:
    """None unless every word is understood, and the text cannot be a question about the data."""
    text = " ".join(text.lower().split()).rstrip(".!? ").removesuffix(" please").rstrip(",")
    if report := _REPORT.fullmatch(text):
        # "Run that monthly" may mean "by month".
        if report["verb"] in ("run", "rerun", "repeat", "give") and _BARE_UNIT.fullmatch(report["when"]):
            return None
        timing = timing_in(report["when"])
        return Request(timing) if timing else None
    alert = _ALERT.fullmatch(text)
    # "Tell me if that is above 100" asks about today.
    if not alert or (alert["verb"] in ("tell", "let") and alert["link"] == "if" and not _CHANGE.match(alert["rest"])):
        return None
    if not (condition := _CONDITION.fullmatch(alert["rest"])):
        return None
    side = next(side for side, words in _SIDES.items() if re.search(rf"(?<![a-z<>])(?:{words})", alert["rest"]))
    limit = Decimal((condition["minus"] or "") + condition["figure"].replace(",", "")) * _SCALES.get(
        condition["scale"], 1
    )
    timing = timing_in(condition["when"]) if condition["when"] else Timing(every="hour")
    return Request(timing, Threshold(side=side, limit=limit)) if timing else None
