"""A chart's description and its table, as a Vega-Lite specification."""

from collections.abc import Callable

from agent.answers.charts import as_drawn, left_out
from agent.core.answer import Chart, ChartKind
from agent.core.table import ResultTable
from agent.text.lists import listed
from bot.presentation.charts import heatmap, layered, plain, steps
from bot.presentation.charts.plot import Plot
from bot.presentation.charts.style import HEIGHT, STYLE, WIDTH, Spec
from bot.presentation.text import line

_DRAW: dict[ChartKind, Callable[[Plot], Spec]] = {
    "bar": plain.bars,
    "line": plain.lines,
    "area": plain.lines,
    "pie": plain.pie,
    "scatter": plain.scatter,
    "stacked": layered.stacked,
    "two_axes": layered.two_axes,
    "range": layered.with_range,
    "waterfall": steps.waterfall,
    "funnel": steps.funnel,
    "heatmap": heatmap.heatmap,
}


def plot_of(chart: Chart, table: ResultTable) -> Plot | None:
    """None if the description does not fit the table, or leaves nothing to draw."""
    if chart.x not in table.names or (chart.series and chart.series not in table.names):
        table = as_drawn(table)
    if not chart.y or not {chart.x, *chart.y, *chart.bounds, chart.series or chart.x} <= set(table.names):
        return None
    plot = Plot(chart, table)
    return plot if plot.marks else None


def specification(chart: Chart, table: ResultTable) -> Spec | None:
    if (plot := plot_of(chart, table)) is None:
        return None
    table = plot.table
    drawn = _DRAW[chart.kind](plot)
    heading = {"text": line(chart.title, 90) or plot.y_title}
    missing = []
    if plot.rows < len(table.rows) or table.truncated:
        missing.append(f"Showing {plot.rows:,} of {'more than ' * table.truncated}{len(table.rows):,} rows")
    if undrawn := left_out(chart, table):
        missing.append(line(f"Not drawn: {listed(undrawn)}", 90))
    if remarks := [*plot.remarks, *missing]:
        heading["subtitle"] = ". ".join(remarks)
    return {
        "title": heading,
        "width": WIDTH,
        "height": HEIGHT,
        "padding": 18,
        "autosize": {"type": "fit", "contains": "padding"},
        "background": "white",
        "config": STYLE,
        "data": {"values": plot.marks},
        **drawn,
    }
