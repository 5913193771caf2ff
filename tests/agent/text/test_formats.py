from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.table import Heading
from agent.text.formats import show, show_rows


@pytest.mark.parametrize(
    ("cell", "form", "text"),
    [
        (0.00972, "fraction", "0.97%"),
        (0.0153, "percent", "0.015%"),
        (12.345, "percent", "12.35%"),
        (0.0952, "plain", "0.0952"),
    ],
)
def test_a_small_number_keeps_the_digits_that_tell_something(cell, form, text):
    assert show(cell, Heading(name="n", format=form)) == text


@pytest.mark.parametrize(
    ("cells", "form", "texts"),
    [
        ([7.9, 7.96, 8, None], "plain", ["7.90", "7.96", "8.00", "—"]),
        ([-0.111, 0.2], "fraction", ["-11.1%", "20.0%"]),
        ([1200, 5], "plain", ["1,200", "5"]),
        (["1.5", "2"], "plain", ["1.5", "2"]),
        ([1.5, 2], "identifier", ["1.5", "2"]),
    ],
)
def test_the_decimal_points_of_a_column_line_up(cells, form, texts):
    assert show_rows([(cell,) for cell in cells], [Heading(name="n", format=form)]) == [[text] for text in texts]


@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=5))
def test_lining_up_changes_no_figure(cells):
    heading = Heading(name="n")
    for cell, [text] in zip(cells, show_rows([(cell,) for cell in cells], [heading]), strict=True):
        assert Decimal(text.replace(",", "")) == Decimal(show(cell, heading).replace(",", ""))
