"""A chart's description and its table, as a Vega-Lite specification.

Fields have fixed names, and text from the result goes only into data and titles, so none is read as an expression.
"""

import re
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from typing import Any, TypeAlias

from agent.answers.charts import MAX_BARS, MAX_POINTS, MAX_SERIES, drawable, is_time, left_out, with_full_names
from agent.core.answer import Chart
from agent.core.table import Cell, Heading, ResultTable
from agent.text.formats import show, title
from agent.text.lists import listed
from bot.presentation.text import line

Spec: TypeAlias = dict[str, Any]

WIDTH = 680
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555"]
"""Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness."""

_HEIGHT = 400
_INK, _FAINT = "#1d1c1d", "#616061"
_STYLE: Spec = {
    "font": "sans-serif",
    "view": {"stroke": None},
    "range": {"category": PALETTE},
    "mark": {"color": PALETTE[0]},
    "text": {"color": _INK, "fontSize": 12},
    "title": {"anchor": "start", "fontSize": 17, "color": _INK, "subtitleColor": _FAINT, "offset": 16, "limit": 640},
    "axis": {
        "labelFontSize": 12,
        "labelColor": _INK,
        "labelLimit": 220,
        "labelPadding": 6,
        "ticks": False,
        "titleFontSize": 12,
        "titleColor": _FAINT,
        "titlePadding": 10,
        "titleFontWeight": "normal",
        "gridColor": "#ececec",
        "domainColor": "#c9c9c9",
    },
    "axisQuantitative": {"tickCount": 6},
    "legend": {"labelFontSize": 12, "titleFontSize": 12, "titleColor": _FAINT, "titleFontWeight": "normal"},
}


def specification(chart: Chart, table: ResultTable) -> Spec | None:
    """None if the description does not fit the table, or leaves nothing to draw."""
    if chart.x not in table.names or (chart.series and chart.series not in table.names):
        table = with_full_names(table)
    if not chart.y or not {chart.x, *chart.y, chart.series or chart.x} <= set(table.names):
        return None
    plot = _Plot(chart, table)
    if not plot.marks:
        return None
    draw = {"bar": plot.bars, "line": plot.lines, "area": plot.lines, "pie": plot.pie, "scatter": plot.scatter}
    heading = {"text": line(chart.title, 90) or plot.y_title}
    missing = []
    if plot.rows < len(table.rows) or table.truncated:
        missing.append(f"Showing {plot.rows:,} of {'more than ' * table.truncated}{len(table.rows):,} rows")
    if undrawn := left_out(chart, table):
        missing.append(line(f"Not drawn: {listed(undrawn)}", 90))
    if missing:
        heading["subtitle"] = ". ".join(missing)
    return {
        "title": heading,
        "width": WIDTH,
        "height": _HEIGHT,
        "padding": 18,
        "autosize": {"type": "fit", "contains": "padding"},
        "background": "white",
        "config": _STYLE,
        "data": {"values": plot.marks},
        **draw[chart.kind](),
    }


class _Plot:
    def __init__(self, chart: Chart, table: ResultTable) -> None:
        self.chart = chart
        headings = {heading.name: heading for heading in table.headings}
        measures = chart.y[:MAX_SERIES]
        records = [dict(zip(table.names, row, strict=True)) for row in table.rows[:MAX_POINTS]]
        self.x, self.y = headings[chart.x], headings[measures[0]]
        self.timed = is_time(self.x, [record[chart.x] for record in records])
        if chart.kind == "bar" and not self.timed:
            records = _first_categories(records, chart, MAX_BARS // len(measures))
        if self.timed:
            records.sort(key=lambda record: (drawable(record[chart.x]) or 0, str(record[chart.x])))
        self.rows = len(records)
        self.x_title = line(title(chart.x), 60)
        self.y_title = line(", ".join(map(title, measures)), 60)
        labels = _labels([record[chart.x] for record in records], self.x)
        groups = _labels([record[chart.series] for record in records], headings[chart.series]) if chart.series else []
        self.marks: list[Spec] = [
            {
                "label": labels[at],
                "x": drawable(record[chart.x]) if chart.kind == "scatter" else _moment(record[chart.x]),
                "y": number,
                "shown": line(show(record[name], headings[name]), 24),
                "series": groups[at] if groups else line(title(name), 40),
            }
            for at, record in enumerate(records)
            for name in measures
            if (number := drawable(record[name])) is not None
        ]
        self.several = len({mark["series"] for mark in self.marks}) > 1

    def _measure(self, heading: Heading, field: str, name: str) -> Spec:
        axis: Spec = {"domain": False}
        if heading.format == "fraction":
            axis["format"] = "~%"
        elif all(float(mark[field] or 0).is_integer() for mark in self.marks):
            axis |= {"tickMinStep": 1, "format": ",~f"}
        unit = "%" if heading.format == "percent" else heading.currency
        return {"field": field, "type": "quantitative", "title": f"{name} ({unit})" if unit else name, "axis": axis}

    def _category(self, **axis: Any) -> Spec:
        return {"field": "label", "type": "ordinal", "sort": None, "title": self.x_title, "axis": axis}

    def _series(self, *channels: str) -> Spec:
        name = line(title(self.chart.series), 40) if self.chart.series else None
        series: Spec = {"field": "series", "type": "nominal", "sort": None, "title": name}
        if channels[0] == "color":
            series["legend"] = {"orient": "top", "titleOrient": "left", "columns": 4, "labelLimit": 130}
        return dict.fromkeys(channels, series) if self.several else {}

    def bars(self) -> Spec:
        value = self._measure(self.y, "y", self.y_title)
        if self.timed:
            category = self._category(labelAngle=0, labelOverlap="parity", labelSeparation=8)
            encoding = {"x": category, "y": value, **self._series("xOffset")}
            figures: Spec = {"type": "text", "baseline": "bottom", "dy": -3}
            labelled, height = sum(len(mark["shown"]) + 2 for mark in self.marks) < 70, _HEIGHT
        else:
            # Lying down, so that long names stay level and readable.
            encoding = {"y": self._category(), "x": value, **self._series("yOffset")}
            figures = {"type": "text", "align": "left", "dx": 4}
            slots = len({mark["label"] for mark in self.marks}) * len({mark["series"] for mark in self.marks})
            labelled, height = slots <= MAX_BARS + 6, min(WIDTH, 150 + 28 * slots)
        layers: list[Spec] = [{"mark": {"type": "bar", "cornerRadiusEnd": 2}, "encoding": self._series("color")}]
        if labelled:
            # The figure of a negative bar stands at zero, clear of the bar.
            at_end = {"y" if self.timed else "x": {"field": "end", "type": "quantitative"}}
            layers.append(
                {
                    "transform": [{"calculate": "max(datum.y, 0)", "as": "end"}],
                    "mark": figures,
                    "encoding": {"text": {"field": "shown"}, **at_end},
                }
            )
            value["stack"] = None
        return {"height": height, "encoding": encoding, "layer": layers}

    def lines(self) -> Spec:
        along = self._category(labelAngle=0, labelOverlap="parity", labelSeparation=8)
        breaks: Spec = {}
        dated = [mark["x"] for mark in self.marks if mark["x"] is not None]
        if self.timed and len(dated) == len(self.marks):
            along = {"field": "x", "type": "temporal", "scale": {"type": "utc"}, "title": self.x_title}
            along["axis"] = {"grid": False, "labelSeparation": 8, "labelFlush": False, **_date_ticks(dated)}
            breaks = _broken_at_gaps(self.marks)
        elif not self.timed:
            along = self._category(labelAngle=-35)
        mark: Spec = {"type": "line", "strokeWidth": 2.5, "point": len(self.marks) <= 60 or bool(breaks)}
        if self.chart.kind == "area":
            mark = {"type": "area", "line": True, "fillOpacity": 0.3, "point": bool(breaks)}
        value = {**self._measure(self.y, "y", self.y_title), "stack": None}
        return {"mark": mark, "encoding": {"x": along, "y": value, **self._series("color"), **breaks}}

    def pie(self) -> Spec:
        total = sum(mark["y"] for mark in self.marks) or 1
        for position, mark in enumerate(self.marks):
            share = "" if self.y.format in ("percent", "fraction") else f" ({mark['y'] / total:.0%})"
            mark |= {"slice": f"{mark['label']}: {mark['shown']}{share}", "position": position}
        legend = {"labelLimit": 280, "labelFontSize": 13, "rowPadding": 6}
        return {
            "mark": {"type": "arc", "stroke": "white", "strokeWidth": 2},
            "encoding": {
                "theta": {"field": "y", "type": "quantitative"},
                "order": {"field": "position", "type": "quantitative"},
                "color": {"field": "slice", "type": "nominal", "sort": None, "title": self.x_title, "legend": legend},
            },
        }

    def scatter(self) -> Spec:
        free = {"scale": {"zero": False, "padding": 12}}
        return {
            "mark": {"type": "point", "filled": True, "size": 70 if len(self.marks) < 200 else 20, "opacity": 0.75},
            "encoding": {
                "x": self._measure(self.x, "x", self.x_title) | free,
                "y": self._measure(self.y, "y", self.y_title) | free,
                **self._series("color", "shape"),
            },
        }


def _first_categories(records: list[dict[str, Cell]], chart: Chart, bars: int) -> list[dict[str, Cell]]:
    """Whole categories only: one that had lost some of its series would mislead."""
    groups = len({repr(record[chart.series]) for record in records}) if chart.series else 1
    kept = list(dict.fromkeys(repr(record[chart.x]) for record in records))[: max(1, bars // max(1, groups))]
    return [record for record in records if repr(record[chart.x]) in kept]


def _labels(cells: list[Cell], heading: Heading) -> list[str]:
    """Short labels. Different values that read alike once cut are numbered, or their marks would merge."""
    plain = heading.model_copy(update={"format": "identifier"}) if is_time(heading, cells) else heading
    labels: dict[str, str] = {}
    used: Counter[str] = Counter()
    for cell in cells:
        if repr(cell) not in labels:
            label = line(show(cell, plain), 32)
            used[label] += 1
            labels[repr(cell)] = label if used[label] == 1 else f"{label} ({used[label]})"
    return [labels[repr(cell)] for cell in cells]


def _moment(cell: Cell) -> float | None:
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


def _broken_at_gaps(marks: list[Spec]) -> Spec:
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
