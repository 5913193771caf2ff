from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.database.rights import UNRESTRICTED
from agent.evaluation.references import reference_for
from agent.evaluation.results import Journal, Result
from agent.evaluation.scoring import Reference, difference


@pytest.mark.parametrize(
    ("wanted", "given", "problem"),
    [
        ([(3, "a")], [("x", "a ", 3.0)], ""),
        ([(6461.831775,)], [(Decimal("6461.83"),)], ""),
        ([(date(2024, 1, 2), "18")], [("2024-01-02 00:00:00.000", 18)], ""),
        ([(datetime(2024, 1, 2, 9),)], [("2024-01-02",)], "different values"),
        ([(0.0012,)], [(0.0034,)], "different values"),
        ([("007",)], [(7,)], "different values"),
        ([(None,)], [(0,)], "different values"),
        ([(1, "a"), (2, "b")], [(1, "b"), (2, "a")], "different values"),
        ([(1,), (1,), (2,)], [(1,), (2,), (2,)], "different values"),
        ([(1, 1)], [(1,)], "1 column instead of 2"),
        ([(1,)], [], "0 rows instead of 1"),
    ],
)
def test_results_are_compared_by_their_values(wanted, given, problem):
    assert difference(Reference("", tuple(wanted)), given) == problem


@given(st.lists(st.tuples(*[st.none() | st.integers(0, 2) | st.floats() | st.text(max_size=2)] * 4)), st.randoms())
def test_no_shuffle_of_rows_or_columns_matters(rows, chance):
    columns = chance.sample(range(4), 4)
    shuffled = [tuple(row[column] for column in columns) for row in chance.sample(rows, len(rows))]
    assert difference(Reference("", tuple(row[:3] for row in rows)), shuffled) == ""


def test_order_counts_except_among_ties(sqlite_shop):
    reference = reference_for(
        sqlite_shop.check("SELECT name, budget FROM departments ORDER BY budget", UNRESTRICTED), sqlite_shop
    )
    assert difference(reference, [("Legal", 50), ("Finance", 50), ("Sales", 100)]) == ""
    assert difference(reference, [("Finance", 50), ("Legal", 50), ("Sales", 100)]) == ""
    assert difference(reference, [("Sales", 100), ("Finance", 50), ("Legal", 50)]) == "the right rows in another order"


@pytest.mark.parametrize(("condition", "count"), [('= "oslo"', 2), ("IN ('zurich', 'Lima')", 2), ("= 'Olso'", 0)])
def test_a_reference_has_case_accents_and_padding_repaired_and_no_more(sqlite_shop, condition, count):
    query = sqlite_shop.check(f"SELECT COUNT(*) FROM orders WHERE city {condition}", UNRESTRICTED)
    assert reference_for(query, sqlite_shop).rows == ((count,),)


def test_a_journal_outlasts_a_line_that_was_cut_short(tmp_path):
    path, result = tmp_path / "run.jsonl", Result(question="q", problem="")
    Journal(path).add("a", [result])
    path.write_bytes(path.read_bytes() + b'\n{"version": 1, "ke')
    Journal(path).add("b", [result])
    assert Journal(path).done == {"a": (result,), "b": (result,)}
