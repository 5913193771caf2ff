"""A chart's table as marks."""

from typing import Any

from agent.answers.charts import MAX_BARS, MAX_POINTS, MAX_SERIES
from agent.answers.shapes import drawable, is_time
from agent.core.answer import Chart
from agent.core.table import Cell, Heading, ResultTable
from agent.text.formats import show, title
from bot.presentation.charts.axes import labels_of, measure, moment_of
from bot.presentation.charts.style import LEGEND, Spec, category
from bot.presentation.text import line

LEVEL_LABELS: Spec = {"labelAngle": 0, "labelOverlap": "parity", "labelSeparation": 8}


class Plot:
    """A mark for each figure that is drawn, and what the reader must be told of the drawing."""

    def __init__(self, chart: Chart, table: ResultTable) -> None:
        self.chart = chart
        self.table = table
        self.remarks: list[str] = []
        self.headings = headings = {heading.name: heading for heading in table.headings}
        measures = chart.y if chart.kind == "heatmap" else (*chart.y[:MAX_SERIES], *chart.bounds)
        records = [dict(zip(table.names, row, strict=True)) for row in table.rows[:MAX_POINTS]]
        self.x, self.y = headings[chart.x], headings[measures[0]]
        self.timed = is_time(self.x, [record[chart.x] for record in records])
        if chart.kind == "bar" and not self.timed:
            records = _first_categories(records, chart, MAX_BARS // len(measures))
        if chart.kind in ("stacked", "two_axes") and not self.timed:
            records = _first_categories(records, chart.model_copy(update={"series": ""}), MAX_BARS)
        if self.timed:
            records.sort(key=lambda record: (drawable(record[chart.x]) or 0, str(record[chart.x])))
        self.rows = len(records)
        self.x_title = line(title(chart.x), 60)
        self.y_title = line(", ".join(map(title, chart.y[:MAX_SERIES])), 60)
        letters = 60 if chart.kind in ("waterfall", "funnel") else 32
        labels = labels_of([record[chart.x] for record in records], self.x, letters)
        groups = labels_of([record[chart.series] for record in records], headings[chart.series]) if chart.series else []
        self.marks: list[Spec] = [
            {
                "label": labels[at],
                "x": drawable(record[chart.x]) if chart.kind == "scatter" else moment_of(record[chart.x]),
                "y": number,
                "measure": measures.index(name),
                "shown": line(show(record[name], headings[name]), 24),
                "series": groups[at] if groups else line(title(name), 40),
            }
            for at, record in enumerate(records)
            for name in measures
            if (number := drawable(record[name])) is not None
        ]
        self.several = len({mark["series"] for mark in self.marks}) > 1

    def measure(self, heading: Heading, field: str, name: str) -> Spec:
        return measure(field, heading, name, (mark[field] or 0 for mark in self.marks))

    def category(self, **axis: Any) -> Spec:
        return category("label", title=self.x_title, axis=axis)

    def series(self, *channels: str) -> Spec:
        name = line(title(self.chart.series), 40) if self.chart.series else None
        series: Spec = {"field": "series", "type": "nominal", "sort": None, "title": name}
        if channels[0] == "color":
            # Fewer entries in a line leave each more room.
            entries = min(LEGEND["columns"], len({mark["series"] for mark in self.marks}) or 1)
            series["legend"] = LEGEND | {"labelLimit": LEGEND["labelLimit"] * LEGEND["columns"] // entries}
        return dict.fromkeys(channels, series) if self.several else {}


def _first_categories(records: list[dict[str, Cell]], chart: Chart, bars: int) -> list[dict[str, Cell]]:
    """Whole categories only: one that had lost some of its series would mislead."""
    groups = len({repr(record[chart.series]) for record in records}) if chart.series else 1
    kept = list(dict.fromkeys(repr(record[chart.x]) for record in records))[: max(1, bars // max(1, groups))]
    return [record for record in records if repr(record[chart.x]) in kept]
