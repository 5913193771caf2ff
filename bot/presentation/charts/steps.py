"""Charts of steps in order: waterfalls and funnels."""

import textwrap

from agent.answers.shapes import totals_among
from agent.core.table import Heading
from agent.text.formats import title
from bot.presentation.charts.axes import brief, measure
from bot.presentation.charts.plot import Plot
from bot.presentation.charts.style import FAINT, FALL, HEIGHT, PALETTE, RISE, WIDTH, Spec, category, number

_MOST_UPRIGHT = 9
_LETTERS_ACROSS = 84
_SHARE = Heading(name="", format="fraction")


def waterfall(plot: Plot) -> Spec:
    marks = plot.marks
    totals = totals_among([mark["y"] for mark in marks])
    if not totals:
        taken = any(mark["label"] == "Total" for mark in marks)
        marks.append({"label": "Sum of all the steps" if taken else "Total", "y": sum(mark["y"] for mark in marks)})
        totals = [len(marks) - 1]
    level, largest = 0.0, max(abs(mark["y"]) for mark in marks)
    for at, mark in enumerate(marks):
        start, level = (0, mark["y"]) if at in totals else (level, level + mark["y"])
        mark |= {"start": start, "end": level, "next": marks[min(at + 1, len(marks) - 1)]["label"]}
        mark["colour"] = PALETTE[0] if at in totals else RISE if mark["y"] >= 0 else FALL
        mark["shown"] = "+" * (at not in totals and mark["y"] > 0) + brief(
            mark["y"], plot.y, 3 + (at in totals), largest
        )
    floor = _floor([mark["end"] for mark in marks]) if 0 in totals else 0
    if floor:
        plot.remarks.append("The axis does not start at zero")
    for at, mark in enumerate(marks):
        mark["start"] = floor if at in totals else mark["start"]
        mark["top"] = max(mark["start"], mark["end"])
    ends = [floor, *(mark["end"] for mark in marks)]
    value = measure("start", plot.y, plot.y_title, ends)
    room = _LETTERS_ACROSS // len(marks)
    lines = [textwrap.wrap(mark["label"], max(room, 1), break_long_words=False) for mark in marks]
    upright = len(marks) <= _MOST_UPRIGHT and all(len(each) <= 4 and max(map(len, each)) <= room for each in lines)
    headroom = (max(ends) - min(ends)) * (0.08 if upright else 0.14)
    value["scale"] = {"domain": [min(ends), max(ends) + headroom], "nice": False, "zero": False}
    steps = category(
        "label",
        title=None,
        axis={"labelAngle": 0, "labelLimit": 300},
        scale={"paddingInner": 0.3, "paddingOuter": 0.15},
    )
    along, up = ("x", "y") if upright else ("y", "x")
    figures: Spec = {"align": "left", "dx": 5}
    if upright:
        wrapped = {mark["label"]: "\n".join(each) for mark, each in zip(marks, lines, strict=True)}
        for mark in marks:
            mark |= {"label": wrapped[mark["label"]], "next": wrapped[mark["next"]]}
        steps["axis"]["labelExpr"] = r"split(datum.label, '\n')"
        figures = {"baseline": "bottom", "dy": -4}
    bars = {up: value, f"{up}2": {"field": "end"}, "color": {"field": "colour", "type": "nominal", "scale": None}}
    joins = {up: number("end"), f"{along}2": {"field": "next"}}
    return {
        "height": HEIGHT if upright else min(WIDTH, 150 + 32 * len(marks)),
        "encoding": {along: steps},
        "layer": [
            {"mark": {"type": "rule", "color": "#9a9a9a"}, "encoding": joins},
            {"mark": "bar", "encoding": bars},
            {"mark": {"type": "text", **figures}, "encoding": {up: number("top"), "text": {"field": "shown"}}},
        ],
    }


def _floor(levels: list[float]) -> float:
    """Where the axis starts. From zero, changes that are small beside their totals could not be seen."""
    low, high = min(levels), max(levels)
    return low - (high - low) * 0.6 if low > 0 and 0 < high - low < high / 4 else 0


def funnel(plot: Plot) -> Spec:
    marks, first = plot.marks, plot.marks[0]["y"] or 1
    for before, mark in zip([None, *marks], marks, strict=False):
        share = mark["y"] / first
        mark |= {"left": -share / 2, "right": share / 2, "shown": f"{mark['shown']}  ({brief(share, _SHARE)})"}
        mark["kept"] = f"↓ {brief(mark['y'] / before['y'], _SHARE)}" if before and before["y"] else ""
    plot.remarks.append("Arrows give the share of the stage before, and brackets that of the first")
    height = min(WIDTH, 120 + 62 * len(marks))
    stages = category(
        "label", title=None, axis={"domain": False, "labelFontSize": 13, "labelLimit": 260}, scale={"paddingInner": 0.4}
    )
    widths = number("left", axis=None, title=title(plot.y.name), scale={"domain": [-0.5, 1], "nice": False})
    between = {"type": "text", "color": FAINT, "dy": -(height - 100) / (len(marks) - 0.2) / 2}
    return {
        "height": height,
        "encoding": {"y": stages},
        "layer": [
            {"mark": {"type": "bar", "cornerRadius": 2}, "encoding": {"x": widths, "x2": {"field": "right"}}},
            {
                "mark": {"type": "text", "align": "left", "dx": 8, "fontSize": 13},
                "encoding": {"x": number("right"), "text": {"field": "shown"}},
            },
            {"mark": between, "encoding": {"x": {"datum": 0, "type": "quantitative"}, "text": {"field": "kept"}}},
        ],
    }
