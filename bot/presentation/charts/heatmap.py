"""A figure by two dimensions as coloured cells, as for cohorts."""

from agent.answers.shapes import Column, columns_of, in_order
from agent.text.formats import title
from bot.presentation.charts.axes import brief, labels_of, measure
from bot.presentation.charts.plot import LEVEL_LABELS, Plot
from bot.presentation.charts.style import INK, WIDTH, Spec, category
from bot.presentation.text import line

_MOST_DOWN = 36
_MOST_ACROSS = 60
_LETTERS_ACROSS = 78


def heatmap(plot: Plot) -> Spec:
    columns = {column.name: column for column in columns_of(plot.table)}
    chart = plot.chart
    if chart.series:
        down, across = _ordered(columns[chart.series]), _ordered(columns[chart.x])
        fields, titles = ("series", "label"), (line(title(chart.series), 40), plot.x_title)
    else:
        down, across = _ordered(columns[chart.x]), [line(title(name), 40) for name in chart.y]
        fields, titles = ("label", "series"), (plot.x_title, "")
    down = down[-_MOST_DOWN:] if columns[chart.series or chart.x].time else down[:_MOST_DOWN]
    across = across[-_MOST_ACROSS:] if chart.series and plot.timed else across[:_MOST_ACROSS]
    marks = [mark for mark in plot.marks if mark[fields[0]] in down and mark[fields[1]] in across]
    if len(marks) < len(plot.marks):
        plot.remarks.append(f"Showing {len(marks):,} of {len(plot.marks):,} figures")
    values = [mark["y"] for mark in marks] or [0]
    scale, low, high = _colours(values)
    for mark in marks:
        depth = abs(mark["y"]) / high if "domainMid" in scale else (mark["y"] - low) / (high - low or 1)
        mark |= {
            "shown": brief(mark["y"], plot.y, 2 + (len(across) < 9), max(high, -low)),
            "ink": "white" if depth > 0.6 else INK,
        }
    plot.marks[:] = marks
    colour = measure("y", plot.y, "", values)
    legend = {key: value for key, value in colour.pop("axis").items() if key in ("format", "labelExpr")}
    labelled = len(across) * (max((len(mark["shown"]) for mark in marks), default=0) + 1) <= _LETTERS_ACROSS + 12
    colour |= {"scale": scale, "title": None, "legend": None if labelled else legend}
    if plot.y.currency:
        plot.remarks.append(f"In {plot.y.currency}")
    layers: list[Spec] = [{"mark": {"type": "rect", "stroke": "white"}, "encoding": {"fill": colour}}]
    if labelled:
        ink = {"field": "ink", "type": "nominal", "scale": None}
        layers.append(
            {"mark": {"type": "text", "fontSize": 11}, "encoding": {"text": {"field": "shown"}, "color": ink}}
        )
    # Names cannot be thinned out as dates can.
    runs_on = bool(chart.series) and (plot.timed or columns[chart.x].whole)
    level = runs_on or len(across) * (max(map(len, across)) + 1) <= _LETTERS_ACROSS
    top = (LEVEL_LABELS if level else {"labelAngle": -40, "labelLimit": 130}) | {"orient": "top", "domain": False}
    return {
        "height": min(WIDTH, 150 + 90 * (not level) + 28 * len(down)),
        "encoding": {
            "x": category(fields[1], scale={"domain": across}, title=titles[1] or None, axis=top),
            "y": category(fields[0], scale={"domain": down}, title=titles[0], axis={"domain": False}),
        },
        "layer": layers,
    }


def _ordered(column: Column) -> list[str]:
    return labels_of(in_order(column), column.heading)


def _colours(values: list[float]) -> tuple[Spec, float, float]:
    """Gains and losses part at zero. A cohort's first column is always full, and does not get to flatten the rest."""
    low, high = min(values), max(values)
    if low < 0 < high:
        high = max(high, -low)
        return {"domain": [-high, high], "domainMid": 0, "range": ["#b34700", "#f7f7f7", "#005a8d"]}, -high, high
    rest = [value for value in values if value < high]
    high = max(rest) if values.count(high) > 2 and len(set(rest)) > 2 else high
    return {"domain": [low, high], "range": ["#e8f2f9", "#005a8d"], "clamp": True}, low, high
