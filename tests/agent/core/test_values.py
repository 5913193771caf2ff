import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.table import Heading, ResultTable
from agent.text.formats import plain, show, title

scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.decimals(allow_nan=False),
    st.text(),
    st.binary(),
    st.dates(),
    st.times(),
    st.datetimes(timezones=st.sampled_from([None, UTC])),
    st.timedeltas(),
    st.uuids(),
)
cells = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3))
formats = st.sampled_from(["plain", "money", "percent", "fraction", "identifier", "date"])


@given(cells)
def test_every_cell_survives_storage(cell):
    table = ResultTable(headings=(Heading(name="a"),), rows=[(cell,)])
    [[stored]] = ResultTable.model_validate_json(table.model_dump_json()).rows
    assert (stored, type(stored)) == (cell, type(cell))


@given(cells, formats, st.sampled_from(["", "JPY"]))
def test_every_cell_can_be_shown_and_printed(cell, form, currency):
    assert show(cell, Heading(name="a", format=form, currency=currency)).strip()
    assert json.dumps(plain(cell), allow_nan=False)


@pytest.mark.parametrize(
    ("cell", "form", "shown"),
    [
        (28373.890000003783, "plain", "28,373.89"),
        (0.000123456, "plain", "0.000123"),
        (2.675, "money", "2.68"),
        (Decimal("12345678901234567890.125"), "money", "12,345,678,901,234,567,890.13"),
        (0.15, "fraction", "15%"),
        (11008, "identifier", "11008"),
        (1000, "plain", "1,000"),
        ("1997-01-01 00:00:00.000", "plain", "1997-01-01"),
        (datetime(2024, 1, 1, 9, 30, tzinfo=UTC), "plain", "2024-01-01 09:30:00+00:00"),
    ],
)
def test_show(cell, form, shown):
    assert show(cell, Heading(name="a", format=form)) == shown


def test_plain_is_exact():
    row = [Decimal("1E+2"), Decimal("0.10"), date(2024, 2, 29), timedelta(seconds=90)]
    assert plain(row) == ["100", "0.10", "2024-02-29", "PT90S"]


def test_titles():
    names = ["UnitPrice", "customer_id", "AVG(e.salary)", "COUNT(*)", "a + b"]
    assert list(map(title, names)) == ["Unit price", "Customer ID", "Average salary", "Count", "A + b"]
