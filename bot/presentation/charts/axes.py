"""Cells as labels, figures and places along an axis."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise

from agent.answers.shapes import is_time
from agent.core.table import Cell, Heading
from agent.text.formats import show
from bot.presentation.charts.style import Spec, number
from bot.presentation.text import line

_SCALES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "K"))
_SHORT_TICKS = "replace(format(datum.value, '.4~s'), /[kG]/, abs(datum.value) < 1e6 ? 'K' : 'B')"


def measure(field: str, heading: Heading, name: str, values: Iterable[float]) -> Spec:
    """An axis of numbers, titled with their unit."""
    values = list(values)
    axis: Spec = {"domain": False}
    if heading.format == "fraction":
        axis["format"] = "~%"
    elif 1e5 <= max(map(abs, values), default=0) < 1e15 and max(values) - min(values) > max(values) / 50:
        axis["labelExpr"] = _SHORT_TICKS
    elif all(float(value).is_integer() for value in values):
        axis |= {"tickMinStep": 1, "format": ",~f"}
    return number(field, title=with_unit(name, heading), axis=axis)


def with_unit(name: str, heading: Heading) -> str:
    unit = "%" if heading.format == "percent" else heading.currency
    return f"{name} ({unit})" if unit else name


def brief(value: float, heading: Heading, digits: int = 3, largest: float = 0) -> str:
    """For where there is little room: 1.23M, with no currency. It is shortened if `largest`, beside it, is."""
    if heading.format in ("percent", "fraction"):
        return f"{_significant(value * (100 if heading.format == 'fraction' else 1), digits)}%"
    scales = _SCALES if max(abs(value), largest) >= 1e4 else ()
    size, letter = next((scale for scale in scales if abs(value) >= scale[0] * 0.9995), (1, ""))
    return _significant(value / size, digits) + letter


def _significant(value: float, digits: int) -> str:
    if abs(value) >= 1e6:
        return f"{value:.{digits}g}"
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value or 0:.{digits}g}"


def _short_dates(labels: list[str]) -> list[str]:
    """Firsts of months as "Jan 2026"."""
    months = all(re.fullmatch(r"[12]\d{3}-(0[1-9]|1[0-2])(-01)?", label) for label in labels)
    if not months or len({label[:7] for label in labels}) < len(set(labels)):
        return labels
    return [f"{date(int(label[:4]), int(label[5:7]), 1):%b %Y}" for label in labels]


def labels_of(cells: list[Cell], heading: Heading, letters: int = 32) -> list[str]:
    """Short labels. Different values that read alike once cut are numbered, or their marks would merge."""
    as_dates = {"format": "identifier", "grain": "" if heading.grain == "month" else heading.grain}
    plain = heading.model_copy(update=as_dates) if is_time(heading, cells) else heading
    labels: dict[str, str] = {}
    used: Counter[str] = Counter()
    for cell in cells:
        if repr(cell) not in labels:
            label = line(show(cell, plain), letters)
            used[label] += 1
            labels[repr(cell)] = label if used[label] == 1 else f"{label} ({used[label]})"
    return _short_dates([labels[repr(cell)] for cell in cells])


def moment_of(cell: Cell) -> float | None:
    """Milliseconds since 1970 on the clock as written, for a date, a year or ISO text."""
    if re.fullmatch(r"(19|20)\d\d", str(cell)):
        cell = f"{cell!s}-01"
    if isinstance(cell, str) and re.match(r"\d{4}-\d\d(-|$)", cell):
        try:
            cell = datetime.fromisoformat(cell if len(cell) > 7 else f"{cell}-01")
        except ValueError:
            return None
    if not isinstance(cell, date):
        return None
    moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
    return moment.replace(tzinfo=UTC, microsecond=0).timestamp() * 1000


def broken_at_gaps(marks: list[Spec]) -> Spec:
    """Numbers each unbroken run of months, quarters or years. A line across missing ones would make up their values."""
    moments = sorted({mark["x"] for mark in marks})
    if len(moments) < 3 or any((datetime(1970, 1, 1) + timedelta(milliseconds=each)).day != 1 for each in moments):
        return {}
    step = min(later - earlier for earlier, later in pairwise(moments))
    latest: dict[str, Spec] = {}
    for mark in marks:
        before = latest.get(mark["series"])
        mark["run"] = before["run"] + (mark["x"] - before["x"] > 1.5 * step) if before else 0
        latest[mark["series"]] = mark
    return {"detail": {"field": "run", "type": "nominal"}} if any(mark["run"] for mark in marks) else {}


def _date_ticks(moments: list[float]) -> Spec:
    """Ticks on the data's own dates, written no more finely than the data is."""
    distinct = sorted(set(moments))
    times = [datetime(1970, 1, 1) + timedelta(milliseconds=moment) for moment in distinct]
    if any(moment.time() != time() for moment in times):
        return {"tickCount": 6}
    if any(moment.day != 1 for moment in times):
        written = "%-d %b %Y"
    else:
        written = "%b %Y" if any(moment.month != 1 for moment in times) else "%Y"
    return {"format": written, "values": distinct[:: -(-len(distinct) // 7)], "ticks": True}


def along_time(marks: list[Spec], name: str) -> Spec | None:
    """None unless every mark has a date."""
    dated = [mark["x"] for mark in marks if mark["x"] is not None]
    if len(dated) < len(marks):
        return None
    axis = {"grid": False, "labelSeparation": 8, "labelFlush": False, **_date_ticks(dated)}
    return {"field": "x", "type": "temporal", "scale": {"type": "utc"}, "title": name, "axis": axis}
