"""Linting as an asker meets it."""

import pytest

from tests.support.scripted_model import answer

FAN_OUT = "SELECT SUM(amount) AS total FROM orders JOIN order_lines USING (order_id)"


def test_a_fan_out_goes_back_to_the_model(converse, model):
    model.say(answer(FAN_OUT), answer("SELECT SUM(amount) AS total FROM orders", "{total}."))
    [part] = converse().ask("What is the total amount of orders?").parts
    assert "583.8" in part.text
    assert "repeats each row of orders" in str(model.requests[1])


def test_it_goes_back_once_and_then_the_reader_is_warned(converse, model):
    model.say(*[answer(FAN_OUT, "{total}.")] * 2)
    [part] = converse().ask("What is the total amount of orders?").parts
    assert any("may be wrong" in note for note in part.notes)
    assert len(model.requests) == 2


def test_a_repair_costs_no_model_call(converse, model):
    model.say(answer("SELECT COUNT(bonus_pct) / COUNT(*) AS share FROM employees", "{share}."))
    [part] = converse().ask("What share of employees get a bonus?").parts
    assert (part.table.rows, len(model.requests)) == (((0.4,),), 1)


def test_namesakes_are_not_added_up_in_silence(converse, model):
    sql = (
        "SELECT e.first_name, e.last_name, COUNT(*) AS n FROM employees e "
        "JOIN employees peer ON peer.manager_id = e.manager_id GROUP BY e.first_name, e.last_name"
    )
    model.say(sql, sql, f"{sql}, e.employee_id")
    thread = converse()
    assert "Some employees share a name" in thread.ask("Team sizes").parts[0].notes[0]
    assert "Group by e.employee_id too" in str(model.requests[1])
    assert "share a name" not in str(thread.ask("Team sizes").parts[0].notes)


@pytest.mark.parametrize(
    ("measures", "kept"), [("Stück in Zeilen mit weniger als 9.", True), ("Net of 3% returns.", False), ("{n}", False)]
)
def test_the_line_on_what_was_measured_holds_only_numbers_of_the_query(converse, model, measures, kept):
    model.say(answer("SELECT SUM(quantity) AS n FROM order_lines WHERE quantity < 9", "{n}.", measures=measures))
    assert converse().ask("Units sold?").parts[0].notes == (measures,) * kept
