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


def test_a_deprecated_table_goes_back_once_and_then_the_reader_is_told(converse, model, shop_url):
    model.say(*[answer("SELECT COUNT(*) AS n FROM order_lines", "{n}.")] * 2)
    thread = converse(databases={"shop": {"url": shop_url, "deprecated": {"order_lines": "Use orders"}}})
    assert thread.ask("How many lines?").parts[0].notes == ("This reads order_lines, which is deprecated. Use orders.",)
    assert "order_lines is deprecated. Use orders." in model.requests[1]["messages"][-1]["content"]
    assert len(model.requests) == 2


def test_stated_values_are_shown_unless_personal_and_names_are_still_repaired(converse, model, shop_url):
    values = {"orders.country": ["Ireland", "Peru"], "employees.last_name": ["Zabriskie"]}
    model.say(answer("SELECT COUNT(*) AS n FROM orders WHERE country = 'france'", "{n}."))
    [part] = converse(databases={"shop": {"url": shop_url, "values": values}}).ask("Orders abroad?").parts
    assert part.table.rows == ((2,),)
    assert "'Ireland', 'Peru', 'France'" in model.requests[0]["messages"][0]["content"]
    assert "Zabriskie" not in str(model.requests)
