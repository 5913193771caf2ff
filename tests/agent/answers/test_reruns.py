"""A stored sentence meets a new result with no model at hand, as in a scheduled report."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from agent.core.question import Question
from tests.support.scripted_model import answer

BY_COUNTRY = "SELECT country, sum(amount) AS total FROM orders GROUP BY country ORDER BY total DESC"
LARGE = "SELECT count(*) AS n FROM orders WHERE amount > 150"
IRELAND = "UPDATE orders SET amount = 300 WHERE country = 'Ireland'"
LABEL = "2 rows of country and total."


@pytest.mark.parametrize(
    ("sql", "script", "change", "expected"),
    [
        (BY_COUNTRY, ["{country[1]} leads with {total[1]}."], IRELAND, "Ireland leads with 600."),
        (BY_COUNTRY, ["France leads with {total[1]}."], IRELAND, LABEL),
        (BY_COUNTRY, ["", "France is far ahead, with {total['France']}."], IRELAND, LABEL),
        (BY_COUNTRY, ["{country[1]} leads."], "UPDATE orders SET amount = 5", LABEL),
        (BY_COUNTRY, ["{country[1]} leads."], "DELETE FROM orders", "The query found no rows."),
        (LARGE, ["Yes, {n} are large."], "UPDATE orders SET amount = 5", "N: 0."),
        (LARGE, ["{n|if:Yes/No}, {n} are large."], "UPDATE orders SET amount = 5", "No, 0 are large."),
        ("SELECT min(amount) AS x FROM orders", ["Up by {x}."], "UPDATE orders SET amount = -5", "X: -5."),
    ],
)
def test_it_is_used_only_where_it_still_holds(converse, model, shop_url, tmp_path, sql, script, change, expected):
    path = shutil.copyfile(shop_url.removeprefix("sqlite:///"), tmp_path / "copy.sqlite")
    model.say(answer(sql, script[0]), *script[1:])
    thread = converse(url=f"sqlite:///{path}")
    thread.ask("Tell me")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(change)
    again = thread.agent.answer(Question(text="Tell me", drafts=thread.history[0].answer.queries))
    assert (again.text, again.calls) == (expected, ())
