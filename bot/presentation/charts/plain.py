"""Bars, lines, pies and scatter plots."""

from agent.answers.charts import MAX_BARS
from bot.presentation.charts.axes import along_time, broken_at_gaps
from bot.presentation.charts.plot import LEVEL_LABELS, Plot
from bot.presentation.charts.style import HEIGHT, WIDTH, Spec


def bars(plot: Plot) -> Spec:
    value = plot.measure(plot.y, "y", plot.y_title)
    if plot.timed:
        category = plot.category(**LEVEL_LABELS)
        encoding = {"x": category, "y": value, **plot.series("xOffset")}
        figures: Spec = {"type": "text", "baseline": "bottom", "dy": -3}
        labelled, height = sum(len(mark["shown"]) + 2 for mark in plot.marks) < 70, HEIGHT
    else:
        # Lying down, so that long names stay level and readable.
        encoding = {"y": plot.category(), "x": value, **plot.series("yOffset")}
        figures = {"type": "text", "align": "left", "dx": 4}
        slots = len({mark["label"] for mark in plot.marks}) * len({mark["series"] for mark in plot.marks})
        labelled, height = slots <= MAX_BARS + 6, min(WIDTH, 150 + 28 * slots)
    layers: list[Spec] = [{"mark": {"type": "bar", "cornerRadiusEnd": 2}, "encoding": plot.series("color")}]
    if labelled:
        # The figure of a negative bar stands at zero, clear of the bar.
        at_end = {"y" if plot.timed else "x": {"field": "end", "type": "quantitative"}}
        layers.append(
            {
                "transform": [{"calculate": "max(datum.y, 0)", "as": "end"}],
                "mark": figures,
                "encoding": {"text": {"field": "shown"}, **at_end},
            }
        )
        value["stack"] = None
    return {"height": height, "encoding": encoding, "layer": layers}


def lines(plot: Plot) -> Spec:
    along = plot.category(**LEVEL_LABELS)
    breaks: Spec = {}
    if plot.timed and (timeline := along_time(plot.marks, plot.x_title)):
        along = timeline
        breaks = broken_at_gaps(plot.marks)
    elif not plot.timed:
        along = plot.category(labelAngle=-35)
    mark: Spec = {"type": "line", "strokeWidth": 2.5, "point": len(plot.marks) <= 60 or bool(breaks)}
    if plot.chart.kind == "area":
        mark = {"type": "area", "line": True, "fillOpacity": 0.3, "point": bool(breaks)}
    value = {**plot.measure(plot.y, "y", plot.y_title), "stack": None}
    return {"mark": mark, "encoding": {"x": along, "y": value, **plot.series("color"), **breaks}}


def pie(plot: Plot) -> Spec:
    total = sum(mark["y"] for mark in plot.marks) or 1
    for position, mark in enumerate(plot.marks):
        share = "" if plot.y.format in ("percent", "fraction") else f" ({mark['y'] / total:.0%})"
        mark |= {"slice": f"{mark['label']}: {mark['shown']}{share}", "position": position}
    legend = {"labelLimit": 280, "labelFontSize": 13, "rowPadding": 6}
    return {
        "mark": {"type": "arc", "stroke": "white", "strokeWidth": 2},
        "encoding": {
            "theta": {"field": "y", "type": "quantitative"},
            "order": {"field": "position", "type": "quantitative"},
            "color": {"field": "slice", "type": "nominal", "sort": None, "title": plot.x_title, "legend": legend},
        },
    }


def scatter(plot: Plot) -> Spec:
    free = {"scale": {"zero": False, "padding": 12}}
    return {
        "mark": {"type": "point", "filled": True, "size": 70 if len(plot.marks) < 200 else 20, "opacity": 0.75},
        "encoding": {
            "x": plot.measure(plot.x, "x", plot.x_title) | free,
            "y": plot.measure(plot.y, "y", plot.y_title) | free,
            **plot.series("color", "shape"),
        },
    }
