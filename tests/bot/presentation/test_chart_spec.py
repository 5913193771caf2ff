from agent.answers.charts import chart_for
from agent.core.table import Heading, ResultTable
from bot.presentation.chart_spec import specification


def drawn(names, *rows, kind=None):
    table = ResultTable(headings=tuple(Heading(name=name) for name in names.split()), rows=rows)
    return specification(chart_for(table, kind), table)


def test_a_bar_names_the_whole_person():
    spec = drawn("FirstName LastName sales", ("Ana", "Ito", 3), ("Ana", "Silva", 2))
    assert [mark["label"] for mark in spec["data"]["values"]] == ["Ana Ito", "Ana Silva"]


def test_a_line_does_not_cross_missing_months():
    months = [(f"2024-0{month}", month) for month in (1, 2, 3, 4, 9)]
    spec = drawn("month sales", *months)
    assert [mark[spec["encoding"]["detail"]["field"]] for mark in spec["data"]["values"]] == [0, 0, 0, 0, 1]
    assert "detail" not in drawn("month sales", *months[:4])["encoding"]


def spans(spec):
    return [(mark["label"], mark["start"], mark["end"]) for mark in spec["data"]["values"]]


def test_a_waterfall_stands_its_totals_on_zero_and_floats_its_changes():
    steps = [("Sales", 100), ("Cost", -40), ("Gross", 60), ("Rent", -80), ("Net", -20)]
    assert spans(drawn("step amount", *steps)) == [
        ("Sales", 0, 100),
        ("Cost", 100, 60),
        ("Gross", 0, 60),
        ("Rent", 60, -20),
        ("Net", 0, -20),
    ]
    assert spans(drawn("kind n", ("a", 5), ("b", -2), kind="waterfall"))[-1] == ("Total", 0, 3)


def test_a_waterfall_owns_up_to_a_cut_axis():
    spec = drawn("step arr", ("Open", 1000), ("New", 30), ("Lost", -10), ("Close", 1020))
    assert spans(spec)[0][1] > 0 and spec["title"]["subtitle"] == "The axis does not start at zero"


def test_a_stack_of_many_series_keeps_its_total():
    spec = drawn("shop item n", *((f"s{a}", f"i{b}", b + 1) for a in range(9) for b in range(9)), kind="stacked")
    first = [mark for mark in spec["data"]["values"] if mark["label"] == "s0"]
    assert (len(first), first[-1]["series"], sum(mark["y"] for mark in first)) == (8, "2 others", 45)


def test_only_points_outside_the_range_are_marked():
    spec = drawn("month n low high", *((f"2024-0{at}", n, 2, 8) for at, n in enumerate([5, 9, 8, None, 1], start=1)))
    [rings] = [layer for layer in spec["layer"] if layer["mark"]["type"] == "point"]
    assert [point["own"] for point in rings["data"]["values"]] == [9, 1]
