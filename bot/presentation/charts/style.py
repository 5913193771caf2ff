"""The look that all charts share."""

from typing import Any, TypeAlias

Spec: TypeAlias = dict[str, Any]

WIDTH = 680
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555"]
"""Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness."""

HEIGHT = 400
INK, FAINT = "#1d1c1d", "#616061"
RISE, FALL = PALETTE[2], PALETTE[5]
STYLE: Spec = {
    "font": "sans-serif",
    "view": {"stroke": None},
    "range": {"category": PALETTE},
    "mark": {"color": PALETTE[0]},
    "text": {"color": INK, "fontSize": 12},
    "title": {"anchor": "start", "fontSize": 17, "color": INK, "subtitleColor": FAINT, "offset": 16, "limit": 640},
    "axis": {
        "labelFontSize": 12,
        "labelColor": INK,
        "labelLimit": 220,
        "labelPadding": 6,
        "ticks": False,
        "titleFontSize": 12,
        "titleColor": FAINT,
        "titlePadding": 10,
        "titleFontWeight": "normal",
        "gridColor": "#ececec",
        "domainColor": "#c9c9c9",
    },
    "axisQuantitative": {"tickCount": 6},
    "legend": {"labelFontSize": 12, "titleFontSize": 12, "titleColor": FAINT, "titleFontWeight": "normal"},
}
LEGEND: Spec = {"orient": "top", "titleOrient": "left", "columns": 4, "labelLimit": 130, "symbolOpacity": 1}


def number(field: str, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", **more}


def category(field: str, **more: Any) -> Spec:
    """In the order of the data, unless `sort` lists another."""
    return {"field": field, "type": "ordinal", "sort": None, **more}


def keyed(name: str, colours: dict[str, str]) -> Spec:
    """One colour for a layer, with its entry in the legend that the layers share."""
    scale = {"domain": list(colours), "range": list(colours.values())}
    return {"datum": name, "type": "nominal", "scale": scale, "legend": LEGEND | {"title": None, "labelLimit": 220}}
