"""Charts that lay figures over each other: stacked bars, two axes, and a line with its range."""

from collections import Counter, defaultdict

from agent.answers.charts import MAX_BARS, MAX_SERIES
from agent.text.formats import title
from bot.presentation.charts.axes import along_time, brief, broken_at_gaps, measure
from bot.presentation.charts.plot import LEVEL_LABELS, Plot
from bot.presentation.charts.style import FALL, HEIGHT, INK, LEGEND, PALETTE, WIDTH, Spec, category, keyed, number
from bot.presentation.text import line

_BAND = "#bcd9ec"
_MOST_NAMED_OUTLIERS = 6


def stacked(plot: Plot) -> Spec:
    names = _fold_smallest(plot)
    totals: dict[str, float] = defaultdict(float)
    tops: dict[str, float] = defaultdict(float)
    for mark in plot.marks:
        mark["place"] = names.index(mark["series"])
        totals[mark["label"]] += mark["y"]
        tops[mark["label"]] += max(mark["y"], 0)
    name = plot.y_title if plot.chart.series else "Total"
    value = measure("y", plot.y, name, [0, *tops.values(), *(mark["y"] for mark in plot.marks)])
    along, up = ("x", "y") if plot.timed else ("y", "x")
    legend = line(title(plot.chart.series), 40) if plot.chart.series else None
    colour = {"field": "series", "type": "nominal", "scale": _colours(plot, names), "title": legend, "legend": LEGEND}
    bars = {up: value | {"stack": "zero"}, "color": colour, "order": number("place")}
    layers: list[Spec] = [{"mark": {"type": "bar", "stroke": "white", "strokeWidth": 0.5}, "encoding": bars}]
    sums: list[Spec] = [
        {"label": label, "top": tops[label], "shown": brief(total, plot.y)} for label, total in totals.items()
    ]
    if plot.y.format in ("percent", "fraction"):
        bars[up]["scale"] = {"nice": False}
    elif not plot.timed or sum(len(each["shown"]) + 1 for each in sums) < 84:
        place = {"baseline": "bottom", "dy": -3} if plot.timed else {"align": "left", "dx": 4}
        encoding = {up: number("top"), "text": {"field": "shown"}}
        layers.append({"data": {"values": sums}, "mark": {"type": "text", **place}, "encoding": encoding})
        plot.remarks += ["The figures are net totals"] * any(mark["y"] < 0 for mark in plot.marks)
    labels = plot.category(**(LEVEL_LABELS if plot.timed else {})) | {"scale": {"domain": list(totals)}}
    height = HEIGHT if plot.timed else min(WIDTH, 190 + 28 * len(totals))
    return {"height": height, "encoding": {along: labels}, "layer": layers}


def _colours(plot: Plot, names: list[str]) -> Spec:
    """What only ever takes away, such as churn, gets a warm colour."""
    losses = set(names) - {mark["series"] for mark in plot.marks if mark["y"] > 0}
    cool, warm = [PALETTE[at] for at in (0, 4, 2, 7, 6, 3, 1, 5)], [PALETTE[at] for at in (5, 1, 3, 6, 7, 2, 4, 0)]
    colours = [(warm if name in losses else cool).pop(0) for name in names] if losses else PALETTE
    return {"domain": names, "range": colours}


def _fold_smallest(plot: Plot) -> list[str]:
    """Returns the series, of which those that there are no colours for have become one."""
    sizes: Counter[str] = Counter()
    for mark in plot.marks:
        sizes[mark["series"]] += abs(mark["y"])
    if len(sizes) <= MAX_SERIES:
        return list(sizes)
    kept = [name for name, _ in sizes.most_common(MAX_SERIES - 1)]
    others = f"{len(sizes) - len(kept)} others"
    rest: dict[str, Spec] = {}
    for mark in plot.marks:
        if mark["series"] not in kept:
            first = rest.setdefault(mark["label"], mark | {"y": 0})
            first |= {"y": first["y"] + mark["y"], "series": others}
    order = {label: at for at, label in enumerate(dict.fromkeys(mark["label"] for mark in plot.marks))}
    folded = [*(mark for mark in plot.marks if mark["series"] in kept), *rest.values()]
    plot.marks[:] = sorted(folded, key=lambda mark: order[mark["label"]])
    return [*kept, others]


def two_axes(plot: Plot) -> Spec:
    """Bars against the left axis, and a line against the right. Each axis has the colour of its marks."""
    names = [line(title(name), 40) for name in plot.chart.y[:2]]
    colours = dict(zip((f"{names[0]} (left)", f"{names[-1]} (right)"), ("#7db7dc", FALL), strict=True))
    labels = list(dict.fromkeys(mark["label"] for mark in plot.marks))
    crowded = not plot.timed and sum(len(label) + 2 for label in labels) > 70
    along = plot.category(**({"labelAngle": -40, "labelLimit": 130} if crowded else LEVEL_LABELS))
    second: Spec = {"type": "line", "strokeWidth": 2.5, "point": len(labels) <= MAX_BARS}
    if not plot.timed:
        second = {"type": "point", "filled": True, "size": 110, "opacity": 1}  # A line would suggest an order.
    figures = [[mark for mark in plot.marks if mark["measure"] == at] for at in range(len(names))]
    domains = _with_zeros_level([[mark["y"] for mark in marks] for marks in figures])
    layers = []
    for at, (name, marks, key) in enumerate(zip(plot.chart.y, figures, colours, strict=False)):
        value = measure("y", plot.headings[name], names[at], [0, *(mark["y"] for mark in marks)])
        ink = (PALETTE[0], FALL)[at]
        value["axis"] |= {"grid": not at, "labelColor": ink, "titleColor": ink}
        value["scale"] = {"domain": domains[at], "nice": False}
        found = {mark["label"]: mark["y"] for mark in marks}
        layers.append(
            {
                "data": {"values": [{"label": label, "y": found.get(label)} for label in labels]},
                "mark": second if at else {"type": "bar"},
                "encoding": {"y": value, "color": keyed(key, colours)},
            }
        )
    along["scale"] = {"domain": labels}
    return {"encoding": {"x": along}, "layer": layers, "resolve": {"scale": {"y": "independent"}}}


def _with_zeros_level(figures: list[list[float]]) -> list[list[float]]:
    """Two axes whose zeros are at different heights show a loss above a gain."""
    sizes = [max(map(abs, values), default=0) or 1 for values in figures]
    shares = [0, *(value / size for values, size in zip(figures, sizes, strict=True) for value in values)]
    return [[min(shares) * 1.08 * size, max(shares) * 1.08 * size] for size in sizes]


def with_range(plot: Plot) -> Spec:
    """The first figure as a line, any second as a dashed one, and a ring around each point outside the range."""
    chart = plot.chart
    fields = [*("own", "other")[: len(chart.y)], "low", "high"]
    by_label: dict[str, Spec] = {}
    for mark in plot.marks:
        point = by_label.setdefault(mark["label"], {"label": mark["label"], "x": mark["x"], "series": ""})
        point[fields[min(mark["measure"], len(fields) - 1)]] = mark["y"]
    points = list(by_label.values())
    along = along_time(points, plot.x_title) or category(
        "label", title=plot.x_title, axis=LEVEL_LABELS, scale={"domain": list(by_label)}
    )
    breaks = broken_at_gaps(points) if along["field"] == "x" else {}
    outliers = [each for each in points if {"own", "low", "high"} <= set(each) and _beyond(each) > 0]
    ahead = _join_forecast(points)
    names = [line(title(name), 40) for name in chart.y]
    colours = {names[0]: PALETTE[0]} | dict.fromkeys(names[1:2], INK if ahead else "#6f9fbf") | {"Range": _BAND}
    colours |= {"Outside the range": FALL} if outliers else {}
    value = measure("own", plot.y, plot.y_title if len(names) == 1 else names[0], (mark["y"] for mark in plot.marks))
    value |= {"scale": {"zero": False, "padding": 16 * bool(outliers)}}
    if min(mark["y"] for mark in plot.marks) >= 0 and min(mark["y"] for mark in plot.marks) < _spread(plot) / 4:
        value["scale"] = {"zero": True}

    def layer(mark: Spec, field: str, key: str, **more: Spec) -> Spec:
        return {"mark": mark, "encoding": {"y": value | {"field": field}, "color": keyed(key, colours), **more}}

    few = len(points) <= 60
    layers = [layer({"type": "area", "opacity": 0.7}, "low", "Range", y2={"field": "high"})]
    if len(names) > 1:
        dashes = {"type": "line", "strokeDash": [5, 4], "strokeWidth": 2 if ahead else 1.2}
        layers.append(layer(dashes, "other", names[1]))
    layers.append(layer({"type": "line", "strokeWidth": 2.5 if few else 1.5, "point": few}, "own", names[0], **breaks))
    if outliers:
        ring = {"type": "point", "filled": True, "size": 110, "opacity": 1, "stroke": "white", "strokeWidth": 1.5}
        layers.append({"data": {"values": outliers}} | layer(ring, "own", "Outside the range"))
    layers += _callouts(plot, points, outliers, ahead)
    return {"data": {"values": points}, "encoding": {"x": along}, "layer": layers}


def _spread(plot: Plot) -> float:
    return float(max(mark["y"] for mark in plot.marks) - min(mark["y"] for mark in plot.marks))


def _beyond(point: Spec) -> float:
    return float(max(point["low"] - point["own"], point["own"] - point["high"]))


def _join_forecast(points: list[Spec]) -> bool:
    """Whether the range lies ahead of the line. If so, it is made to fan out from the line's last point."""
    first = next((at for at, point in enumerate(points) if "low" in point), 0)
    if not first or "own" in points[first] or "own" not in points[first - 1]:
        return False
    points[first - 1] |= dict.fromkeys(("other", "low", "high"), points[first - 1]["own"])
    return True


def _callouts(plot: Plot, points: list[Spec], outliers: list[Spec], ahead: bool) -> list[Spec]:
    """The figures at a forecast's end, or those of the furthest outliers that have room."""
    if ahead:
        last = points[-1]
        ends = [
            last | {"at": last[end], "shown": brief(last[end], plot.y)}
            for end in ("low", "other", "high")
            if end in last
        ]
        apart = (last.get("high", 0) - last.get("low", 0)) > _spread(plot) / 8
        return [_texts(ends if apart else ends[1:2], align="left", dx=6)]
    named: list[Spec] = []
    for point in sorted(outliers, key=_beyond, reverse=True):
        place = points.index(point) / len(points)
        if len(named) < _MOST_NAMED_OUTLIERS and all(abs(place - each["place"]) > 0.15 for each in named):
            shown = f"{point['label']}: {brief(point['own'], plot.y)}"
            named.append(point | {"at": point["own"], "shown": shown, "place": place})
    return [_texts([each], color=FALL, fontWeight="bold", fontSize=11, **_clear_of(each["place"])) for each in named]


def _clear_of(place: float) -> Spec:
    return {"align": "right", "dx": -10} if place > 0.7 else {"align": "left", "dx": 10}


def _texts(points: list[Spec], **style: object) -> Spec:
    encoding = {"y": number("at"), "text": {"field": "shown"}}
    return {"data": {"values": points}, "mark": {"type": "text", **style}, "encoding": encoding}
