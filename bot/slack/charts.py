"""A chart as Slack's own block, where that shows all that the picture would."""

from itertools import pairwise

from agent.answers.charts import left_out
from agent.core.answer import Part
from bot.presentation.chart_spec import plot_of
from bot.presentation.charts.plot import Plot
from bot.presentation.text import length, line
from bot.slack.api import Json

MAX_CHARTS = 2
"""In one message."""
_MAX_SERIES = 12
_MAX_POINTS = 20
_MAX_LABEL = 20
_MAX_TITLE = 50
_UNEVEN = 1.5
"""Months and years differ in length by less than this."""


def native_chart(part: Part) -> Json | None:
    """None for a kind that Slack lacks, and for data that it would cut or bend."""
    chart, table = part.chart, part.table
    if not (chart and table and chart.kind in ("bar", "line", "area", "pie")) or table.truncated:
        return None
    plot = plot_of(chart, table)
    if plot is None or plot.rows < len(plot.table.rows) or left_out(chart, plot.table):
        return None
    series: dict[str, dict[str, float]] = {}
    scale = 100 if plot.y.format == "fraction" else 1
    for mark in plot.marks:
        series.setdefault(mark["series"], {})[mark["label"]] = float(f"{mark['y'] * scale:.12g}")
    labels = list(dict.fromkeys(mark["label"] for mark in plot.marks))
    # Slack wants one figure for each label in each series, and a zero in a gap would be a figure made up.
    whole = len(plot.marks) == sum(map(len, series.values())) == len(series) * len(labels) == plot.rows * len(chart.y)
    one_unit = len({plot.headings[name].format for name in chart.y}) == 1
    if not (whole and one_unit and _fit(labels, _MAX_POINTS)):
        return None
    drawn = _pie(series) if chart.kind == "pie" else _on_axes(plot, series, labels)
    title = line(chart.title, _MAX_TITLE) or line(plot.y_title, _MAX_TITLE) or "Chart"
    return drawn and {"type": "data_visualization", "title": title, "chart": drawn}


def _pie(series: dict[str, dict[str, float]]) -> Json | None:
    slices, *others = series.values()
    if others or len(slices) > _MAX_SERIES or min(slices.values()) <= 0:
        return None
    return {"type": "pie", "segments": _points(slices, list(slices))}


def _on_axes(plot: Plot, series: dict[str, dict[str, float]], labels: list[str]) -> Json | None:
    if len(series) == 1:  # The axis has its name in full.
        series = {line(name, _MAX_LABEL): figures for name, figures in series.items()}
    if not _fit(list(series), _MAX_SERIES) or (plot.chart.kind != "bar" and not _evenly_spaced(plot)):
        return None
    unit = " (%)" if plot.y.format in ("percent", "fraction") else ""
    titles = {"x_label": line(plot.x_title, _MAX_TITLE), "y_label": line(plot.y_title, _MAX_TITLE - len(unit)) + unit}
    return {
        "type": plot.chart.kind,
        "series": [{"name": name, "data": _points(figures, labels)} for name, figures in series.items()],
        "axis_config": {"categories": labels, **{key: title for key, title in titles.items() if title}},
    }


def _points(figures: dict[str, float], labels: list[str]) -> list[Json]:
    return [{"label": label, "value": figures[label]} for label in labels]


def _fit(names: list[str], most: int) -> bool:
    return len(names) <= most and all(0 < length(name) <= _MAX_LABEL for name in names)


def _evenly_spaced(plot: Plot) -> bool:
    """Slack puts points at equal distances, which would hide a missing period."""
    moments = sorted({mark["x"] for mark in plot.marks if mark["x"] is not None})
    steps = [later - earlier for earlier, later in pairwise(moments)]
    return not steps or max(steps) < _UNEVEN * min(steps)
