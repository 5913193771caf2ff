"""The review as an asker meets it."""

from tests.support.scripted_model import answer

INFLATED = "SELECT SUM(amount) AS total FROM orders JOIN order_lines USING (order_id)"


def test_an_inflated_sum_goes_back_to_the_model(converse, model):
    model.say(answer(INFLATED), answer("SELECT SUM(amount) AS total FROM orders"))
    [part] = converse().ask("What is the total amount of orders?").parts
    assert "583.8" in part.text
    assert "repeats each row of orders" in str(model.requests[1])


def test_it_goes_back_once_and_then_the_reader_is_warned(converse, model):
    model.say(answer(INFLATED), answer(INFLATED))
    [part] = converse().ask("What is the total amount of orders?").parts
    assert any("may be wrong" in note for note in part.notes)
    assert len(model.requests) == 2


def test_a_mend_costs_no_model_call(converse, model):
    model.say(answer("SELECT COUNT(bonus_pct) / COUNT(*) AS share FROM employees"))
    [part] = converse().ask("What share of employees get a bonus?").parts
    assert (part.table.rows, len(model.requests)) == (((0.4,),), 1)
