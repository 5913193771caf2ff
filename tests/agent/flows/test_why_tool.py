import sqlite3
from contextlib import closing

import pytest

from tests.support.scripted_model import tool

FIGURE = "SELECT sum(amount) AS revenue FROM sales"


def report(finding):
    check = {"sql": "SELECT count(*) > 0 AS holds FROM sales", "says": "There are sales."}
    return tool("report", finding=finding, check=check)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """Each of eight customers buys for 10 a day. In June, Margaret Okafor stops."""
    path = tmp_path_factory.mktemp("why") / "sales.sqlite"
    people = ["Margaret Okafor", "Nancy Gruenberg", "Ismael Sciarra", "Tomas Berg", "Ana Lima", "Li Wei", "Joe Hart"]
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(
            "CREATE TABLE customers (id INTEGER PRIMARY KEY, full_name TEXT, region TEXT, is_test BOOLEAN);"
            "CREATE TABLE sales (customer_id INTEGER REFERENCES customers, sold_on DATE, amount REAL);"
        )
        rows = [(at, name, ("North", "South")[at % 2], at == 7) for at, name in enumerate([*people, "Tess Tester"])]
        connection.executemany("INSERT INTO customers VALUES (?, ?, ?, ?)", rows)
        days = [(month, day) for month in (5, 6) for day in range(1, 31)]
        sales = [(at, f"2025-0{m}-{d:02}", 10) for at in range(8) for m, d in days if at or m == 5]
        connection.executemany("INSERT INTO sales VALUES (?, ?, ?)", sales)
    return f"sqlite:///{path}"


def test_a_reply_refers_to_the_cells_of_a_driver_whose_name_the_model_never_sees(converse, model, url):
    model.say(
        tool("why", figure=FIGURE, during="June 2025"),
        report("{r2.full_name} stopped buying: {r2.before} of the fall from {r1.before}."),
    )
    databases = {"shop": {"url": url, "default_filters": {"customers": "NOT is_test"}}}
    answer = converse(databases=databases).ask("Why did revenue fall in June 2025?")
    assert answer.text == "Margaret Okafor stopped buying: 300.00 of the fall from 2,100.00."
    assert "Okafor" not in model.sent
    assert "It has no rows in the later period." in model.sent


def test_a_group_is_found_however_it_is_spelled(converse, model, url):
    model.say(
        tool("why", figure=FIGURE, during="June 2025", group={"region": "north"}),
        report("The north has {r1.after} against {r1.before}."),
    )
    assert converse(url=url).ask("Why is the north behind?").text == "The north has 900.00 against 1,200.00."


def test_a_figure_that_cannot_be_shared_out_goes_back_to_the_model(converse, model, url):
    model.say(tool("why", figure="SELECT max(amount) FROM sales", during="June 2025"), tool("decline", reason="No."))
    converse(url=url).ask("Why did the largest sale fall?")
    assert "cannot be shared out" in model.sent


@pytest.mark.parametrize("synonym", ["SQL revenue", "withheld revenue", "selected sales"])
def test_a_metric_whose_name_starts_like_sql_is_still_a_metric(converse, model, url, synonym):
    model.say(tool("why", figure=synonym, during="June 2025"), report("It fell to {r1.after}."))
    thread = converse(url=url, metrics={"revenue": {"sql": FIGURE, "synonyms": [synonym]}})
    assert thread.ask("Why did it fall in June 2025?").text == "It fell to 2,100.00."


@pytest.mark.parametrize("form", ["-- The north\n{}", "```sql\n{}\n```"])
def test_names_are_repaired_in_a_figure_that_is_commented_or_fenced(converse, model, url, form):
    sql = f"{FIGURE} JOIN customers ON id = customer_id WHERE region = 'north'"
    model.say(tool("why", figure=form.format(sql), during="June 2025"), report("It fell to {r1.after}."))
    assert converse(url=url).ask("Why did the north fall in June 2025?").text == "It fell to 900.00."


def test_a_metric_is_explained_within_a_filter(converse, model, url):
    model.say(
        tool("why", figure="revenue", during="June 2025", where={"region": "Nroth"}),
        report("The north went from {r1.before} to {r1.after}."),
    )
    thread = converse(url=url, metrics={"revenue": {"sql": FIGURE, "time": "sold_on"}})
    [part, *_] = thread.ask("Why did revenue fall in Nroth in June 2025?").parts
    assert part.text == "The north went from 1,200.00 to 900.00."
    assert part.notes[0] == "Only where region is North." and part.notes[1].startswith("Defined metric: revenue.")
    assert [each.value for each in part.repairs] == ["North"]
