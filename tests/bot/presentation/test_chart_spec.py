from agent.answers.charts import chart_for
from agent.core.table import Heading, ResultTable
from bot.presentation.chart_spec import specification


def drawn(names, *rows):
    table = ResultTable(headings=tuple(Heading(name=name) for name in names.split()), rows=rows)
    return specification(chart_for(table), table)


def test_a_bar_names_the_whole_person():
    spec = drawn("FirstName LastName sales", ("Ana", "Ito", 3), ("Ana", "Silva", 2))
    assert [mark["label"] for mark in spec["data"]["values"]] == ["Ana Ito", "Ana Silva"]


def test_a_line_does_not_cross_missing_months():
    months = [(f"2024-0{month}", month) for month in (1, 2, 3, 4, 9)]
    spec = drawn("month sales", *months)
    assert [mark[spec["encoding"]["detail"]["field"]] for mark in spec["data"]["values"]] == [0, 0, 0, 0, 1]
    assert "detail" not in drawn("month sales", *months[:4])["encoding"]
