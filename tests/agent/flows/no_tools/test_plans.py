"""Plans for a model with no tools. How often a real one picks well is measured with benchmarks/company."""

import json
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pytest

from agent.core.errors import Unavailable
from agent.llm.embeddings import open_embedder
from tests.support.scripted_model import Failure

METRICS = {
    "revenue": {"sql": "SELECT sum(amount) FROM orders WHERE country <> 'Atlantis'", "synonyms": ["sales"]},
    "orders": {"sql": "SELECT count(*) FROM orders"},
    "average_order": {"sql": "SELECT avg(amount) FROM orders"},
}
SQL = "SELECT count(*) FROM departments"


@pytest.fixture
def shop(converse):
    return converse(tools=False, metrics=METRICS)


def rows(answer):
    return [tuple(round(c, 2) if isinstance(c, float) else c for c in row) for row in answer.parts[0].table.rows]


def offered(request):
    return request["response_format"]["json_schema"]["schema"]["enum"]


def picks(get, **others):
    """As a server that holds the reply to the schema."""
    choice = {"get": get, **others}
    return lambda request: json.dumps(choice) if choice in offered(request) else Failure(400, str(offered(request)))


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What was our revenue in 2023?", [(300.3,)]),
        ("sales by country during 2024", [("France", 200), ("Ireland", 83.5)]),
        ("Revenue and orders by year", [("2023-01-01", 300.3, 2), ("2024-01-01", 283.5, 2)]),
        ("revenue by year", [("2023", 300.3), ("2024", 283.5)]),
        ("revenue by month in 2024", [("2024-01", 83.5), ("2024-12", 200)]),
        ("average order by department name", [("Finance", 145.95)]),
    ],
)
def test_an_exact_form_needs_no_model(shop, model, question, expected):
    answer = shop.ask(question)
    assert ([(str(row[0]), *row[1:]) if row[1:] else row for row in rows(answer)], model.requests) == (expected, [])


@pytest.mark.parametrize("question", ["revenue by mood", "revenue in spain", "why did revenue fall?"])
def test_a_form_with_a_word_more_or_less_goes_to_the_model(shop, model, question):
    model.respond = lambda request: SQL
    shop.ask(question)
    assert model.requests


def test_a_model_with_tools_gets_the_exact_forms_too(converse, model):
    model.say("I will look.")
    assert converse(metrics=METRICS).ask("Why did revenue fall in 2024?").text == "I will look."


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How many orders in Irland in 2024?", [(1,)]),
        ("Sales outside France?", [(183.6,)]),
        ("What were sales before 2024?", [(300.3,)]),
        ("What were sales since the start of December 2023?", [(483.7,)]),
        ("What were sales after the end of 2023?", [(283.5,)]),
        ("What were sales up to January 2024?", [(383.8,)]),
        ("What were sales from December 2023 onwards?", [(483.7,)]),
        ("How many orders from December 2023 until January 2024?", [(2,)]),
        ("By what percent did revenue in Ireland grow from 2023 to 2024?", [(100.1, 83.5, -16.6, -16.58)]),
        ("What is the revenue from employees in Finance?", [(583.8,)]),
        ("How many employees have a salary below the average?", [(3,)]),
        ("How many employees have a salary above their department's average?", [(1,)]),
        ("How many employees were hired in 2024?", [(2,)]),
        ("How many different employees have orders?", [(2,)]),
        ("How many different countries have orders?", [(2,)]),
        ("How many orders have an amount over 150?", [(2,)]),
        ("How many orders have an amount between $100 and $200?", [(2,)]),
        ("How many orders have an amount of 200 or more?", [(2,)]),
        ("How many employees have a salary above 0.1m?", [(2,)]),
        ("How many employees have no manager?", [(1,)]),
        ("How many employees report to Margaret Okafor?", [(2,)]),
        ("How many employees does Margaret Okafor manage?", [(2,)]),
        ("Which employees in Finance never had an order in France?", [("Tomas", "Vantongeren")]),
        ("How many employees have no orders?", [(3,)]),
        ("How many departments have more than 2 employees?", [(1,)]),
        ("Which countries have revenue over 200?", [("France", 400.2)]),
        ("What percent of revenue is from Ireland in 2024?", [(83.5, 283.5, 29.45)]),
        ("Share of revenue by country in 2024", [("France", 200, 70.55), ("Ireland", 83.5, 29.45)]),
        ("What is the average revenue per country?", [(291.9,)]),
        ("What is the salary of Ismael Sciara?", [(81400,)]),
        ("Which city is Nancy Gruenberg in?", [("Seattle",)]),
        ("What is the country of order #11009?", [("France",)]),
        ("List the departments in Seattle", [("Executive",), ("Finance",)]),
        ("Which employees have no orders in 2024 in Finance?", [("Nancy", "Gruenberg"), ("Tomas", "Vantongeren")]),
        ("Which employees have a salary over 2000 in Shipping?", [("Tomas", "Vantongeren", 52300)]),
    ],
)
def test_a_question_with_one_reading_needs_no_model(shop, model, question, expected):
    assert (rows(shop.ask(question)), model.requests) == (expected, [])


@pytest.mark.parametrize(
    ("question", "choice", "expected"),
    [
        ("Which country has the least revenue?", picks("country with the lowest revenue"), [("Ireland", 183.6)]),
        (
            "Which country shrank the most in 2024 against 2023?",
            picks("country with the biggest drop in revenue"),
            [("Ireland", 100.1, 83.5, -16.6, -16.58)],
        ),
        (
            "Which countries had more revenue in 2024 than in 2023?",
            picks("countries with a drop in revenue"),
            [("Ireland", 100.1, 83.5, -16.6, -16.58), ("France", 200.2, 200, -0.2, -0.1)],
        ),
        ("How did revenue move in 2024?", picks("revenue change"), [(300.3, 283.5, -16.8, -5.59)]),
        (
            "Revenue in January vs December 2023",
            picks("revenue in both periods"),
            [("2023-01", 100.1), ("2023-12", 200.2)],
        ),
        (
            "Which department has the lowest average salary?",
            picks("department with the lowest average salary"),
            [("Shipping", 52300)],
        ),
        ("Which country is best?", picks("country with the highest revenue"), [("France", 400.2)]),
        (
            "Which country had the most revenue in each year?",
            picks("country with the highest revenue"),
            [("2023", "France", 200.2), ("2024", "France", 200)],
        ),
        (
            "Which employee has the highest salary in each department?",
            picks("employee with the highest salary"),
            [
                ("Margaret", "Okafor", 245000, "Executive"),
                ("Nancy", "Gruenberg", 140600, "Finance"),
                ("Tomas", "Vantongeren", 52300, "Shipping"),
            ],
        ),
        ("When did Ismael Sciarra join?", picks("hire date"), [("2024-10-11",)]),
        ("Who does Ismael Sciarra report to?", picks("manager"), [("Nancy", "Gruenberg")]),
        ("What is the total payroll of Finance?", picks("total salary"), [(305700,)]),
        (
            "Who are the two best paid employees?",
            picks("employee with the highest salary"),
            [("Margaret", "Okafor", 245000), ("Nancy", "Gruenberg", 140600)],
        ),
        (
            "Which employees make under 60k?",
            picks("employees", where="salary < 60000"),
            [("Tomas", "Vantongeren", 52300)],
        ),
    ],
)
def test_the_model_picks_and_code_writes_the_query(shop, model, question, choice, expected):
    model.say(choice)
    assert rows(shop.ask(question)) == expected


def test_the_reply_says_what_was_computed_and_what_was_guessed(shop, model):
    def notes(question):
        shop.history = ()
        return shop.ask(question).parts[0].notes

    assert {"Defined metric: revenue.", "Only where revenue is over 200."} <= {
        *notes("Countries with revenue over 200")
    }
    assert "This is not a defined metric." in notes("How many employees are there?")
    model.say(picks("total salary"))
    assert any(note.endswith("to ask for: total salary.") for note in notes("What is the total payroll of Finance?"))


def test_an_unknown_adjective_may_be_a_stored_value_and_is_never_dropped_in_silence(shop, model):
    model.say(picks("number of orders", where="country is Ireland"), picks("number of orders"))
    assert rows(shop.ask("How many gaelic orders are there?")) == [(2,)]
    shop.history = ()
    assert "No filter was applied for “late”." in shop.ask("How many orders were late?").parts[0].notes
    shop.history = ()
    assert "No filter was applied for “large”." in shop.ask("How many large orders are there?").parts[0].notes


def test_a_word_that_is_close_in_meaning_names_its_table(converse, model, tmp_path):
    try:
        open_embedder("local", tmp_path / "home").embed(["people"])
    except Unavailable as error:
        pytest.skip(str(error))
    thread = converse(tools=False, metrics=METRICS, embeddings="local")
    assert (rows(thread.ask("How many people are in Finance?")), model.requests) == ([(3,)], [])


def test_each_shape_runs_on_each_engine(converse, model, any_database):
    any_database.execute(
        "CREATE TABLE shops (shop_id int PRIMARY KEY, shop_name varchar(20))",
        "CREATE TABLE sales (sale_id int PRIMARY KEY, shop_id int, amount int, sold_on date, "
        "FOREIGN KEY (shop_id) REFERENCES shops (shop_id))",
        "INSERT INTO shops VALUES (1, 'Quayside'), (2, 'Hilltop'), (3, 'Meadow')",
        "INSERT INTO sales VALUES (1, 1, 30, '2023-02-11'), (2, 2, 10, '2023-02-12'), (3, 1, 60, '2024-05-13')",
    )
    metrics = {"revenue": {"sql": "SELECT sum(amount) FROM sales"}}
    thread = converse(tools=False, url=any_database.url, metrics=metrics)
    model.say(picks("revenue in both periods"), picks("shop with the highest revenue"))
    for question, expected in [
        ("revenue by month", [("2023-02", 40), ("2024-05", 60)]),
        ("Revenue in 2023 vs 2024", [("2023", 40), ("2024", 60)]),
        ("Which shops have no sales in 2024?", [("Hilltop",), ("Meadow",)]),
        ("Which shops had sales in 2023 but not in 2024?", [("Hilltop",)]),
        ("How many shops have revenue over 50?", [(1,)]),
        ("Which shop has the most revenue in each year?", [("2023", "Quayside", 30), ("2024", "Quayside", 60)]),
        ("Share of revenue by shop", [("Quayside", 90, 90), ("Hilltop", 10, 10)]),
    ]:
        thread.history = ()
        assert rows(thread.ask(question)) == expected


@pytest.fixture
def store(converse, tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as connection:
        connection.executescript(
            """CREATE TABLE customers (customer_id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT, region TEXT);
            CREATE TABLE products (product_id INTEGER PRIMARY KEY, product_name TEXT);
            CREATE TABLE orders (order_id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers,
                product_id INTEGER REFERENCES products, status TEXT);
            INSERT INTO customers VALUES (1, 'Ann', 'Moss', 'North East'), (2, 'Bo', 'Lind', 'South West'),
                (3, 'Cy', 'Dahl', 'South West'), (4, 'Di', 'Roth', 'North East'), (5, 'Ed', 'Voss', 'North East'),
                (6, 'Flo', 'Berg', 'North East');
            INSERT INTO products VALUES (1, 'Copper Kettle'), (2, 'Travel Kettle'), (3, 'Kettle Descaler');
            INSERT INTO orders VALUES (1, 1, 1, 'delivered'), (2, 1, 3, 'delivered'), (3, 2, 1, 'delivered'),
                (4, 2, 3, 'cancelled'), (5, 3, 2, 'delivered'), (6, 3, 1, 'refunded'), (7, 3, 1, 'delivered');"""
        )
    metrics = {"orders": METRICS["orders"]}
    return converse(tools=False, url=f"sqlite:///{tmp_path}/store.sqlite", metrics=metrics)


def test_the_words_around_a_value_say_what_is_meant_by_it(store, model):
    both = "How many people ordered both the Copper Kettle and the Kettle Descaler?"
    for question, expected in [
        ("How many orders were for kettles?", [(5,)]),
        ("How many orders in the NE?", [(2,)]),
        ("How many cancellations were there?", [(1,)]),
        ("What is the cancellation rate by region?", [("South West", 20), ("North East", 0)]),
        ("How many people bought kettles?", [(3,)]),
        ("How many customers have exactly 2 orders?", [(2,)]),
        (both, [(2,)]),
        (f"{both} Don't count cancelled orders.", [(1,)]),
        ("How many orders in the South West, leaving out cancelled and refunded ones?", [(3,)]),
        ("How many orders are there, including cancelled ones?", [(7,)]),
        ("How many customers ordered more than twice?", [(1,)]),
        ("Which customers ordered the Copper Kettle but never the Kettle Descaler?", [("Cy", "Dahl")]),
    ]:
        store.history = ()
        answer = store.ask(question)
        assert (question, model.requests) == (question, [])
        assert (question, rows(answer)) == (question, expected)


def test_rows_that_share_a_name_are_not_added_together(converse, tmp_path):
    with closing(sqlite3.connect(tmp_path / "club.sqlite")) as connection:
        connection.executescript(
            """CREATE TABLE members (member_id INTEGER PRIMARY KEY, name TEXT, lockers INTEGER NOT NULL, note TEXT);
            CREATE TABLE visits (member_id INTEGER REFERENCES members);
            INSERT INTO members VALUES (1, 'Al', 0, 'Asked us about 100% refunds'), (2, 'Al', 1, ''), (3, 'Bo', 2, '');
            INSERT INTO visits VALUES (1), (2), (3), (3);"""
        )
    metrics = {"visits": {"sql": "SELECT count(*) FROM visits"}}
    thread = converse(tools=False, url=f"sqlite:///{tmp_path}/club.sqlite", metrics=metrics)
    assert rows(thread.ask("Which members have at least 2 visits?")) == [("Bo", 3, 2)]
    assert rows(thread.ask("Which members are out of lockers?")) == [("Al", 0)]


@pytest.mark.parametrize(
    "question",
    [
        "What is the revenue from Spain?",
        "What is the median revenue?",
        "Tell me a joke",
        "Salaries of Nancy Gruenberg and Ismael Sciarra",
        "How many orders were there recently?",
        "Which country has the second highest revenue?",
        "Which employees in Finance have a salary higher than average?",
        "Which employees have a salary above the company average, by department?",
        "Which employees have a salary above the average, and what is their department?",
        "How many employees in each department have a salary above their department's average?",
        "What is the total salary of employees above average?",
        "How many employees with orders in France also have a manager?",
        "What percent of employees have orders?",
        "What was revenue at the start of 2024?",
        "How many orders are in France or have an amount over 100?",
        "Which employees were hired over 5 years back?",
        "How much of our revenue comes from the top 2 countries, as a percentage?",
    ],
)
def test_no_plan_is_offered_for_a_question_that_it_would_answer_in_part(shop, model, question):
    model.say(SQL)
    assert rows(shop.ask(question)) == [(3,)]
    assert ["response_format" in request for request in model.requests] == [False]


@pytest.mark.parametrize("reply", [picks("number of orders", only="spain"), "Hm {", "[1]"])
def test_when_the_model_takes_no_plan_it_writes_sql(shop, model, reply):
    model.say(reply, SQL)
    assert rows(shop.ask("How many orders went to spain?")) == [(3,)]


def test_two_periods_are_added_up_only_as_a_range(shop, model):
    model.say(picks("revenue change"), picks("revenue"))
    shop.ask("What did we make in revenue in 2024 vs 2023?")
    assert {"get": "revenue"} not in offered(model.requests[0])
    shop.history = ()
    assert rows(shop.ask("What did we make in revenue from 2023 to 2024?")) == [(583.8,)]


def test_documents_do_not_get_a_question_that_is_all_about_a_metric(converse, tmp_path):
    (tmp_path / "sales.md").write_text("# Revenue in France\n\nThe revenue in France is booked when an order ships.")
    thread = converse(
        tools=False, metrics=METRICS, documents={"handbook": {"path": tmp_path / "sales.md", "rerank": False}}
    )
    assert rows(thread.ask("What is the revenue in France?")) == [(400.2,)]


def test_a_table_is_a_dimension_of_a_total_only_if_a_split_is_asked_for(shop):
    assert rows(shop.ask("What are the department sales?")) == [(583.8,)]
    assert rows(shop.ask("What is the revenue for each department?")) == [("Finance", 583.8)]


def test_a_period_that_has_not_begun_has_no_total(shop, model):
    model.say("Hm", SQL)
    shop.ask("How many orders will go to spain next quarter?")
    assert {each["get"] for each in offered(model.requests[0])} == {"number of orders forecast"}


def test_a_server_that_takes_no_schema_is_asked_without(shop, model):
    model.say(Failure(400, "Unknown field: response_format"), 'Here: {"get": "country with the highest revenue"}.')
    assert rows(shop.ask("Which country has the most revenue?")) == [("France", 400.2)]
    assert "response_format" not in model.requests[-1]


def test_a_follow_up_keeps_what_it_does_not_change(shop, model):
    shop.ask("revenue in 2024")
    model.respond = picks("revenue by country")
    assert rows(shop.ask("and by country?")) == [("France", 200), ("Ireland", 83.5)]
    assert rows(shop.ask("and in 2023?")) == [("France", 200.2), ("Ireland", 100.1)]


def test_the_schema_holds_no_personal_value(converse, model, company_url):
    with closing(sqlite3.connect(company_url.removeprefix("sqlite:///"))) as connection:
        sql = "SELECT customer_name, count(*) FROM orders JOIN customers USING (customer_id) WHERE customer_id = 1"
        [(name, orders)] = connection.execute(sql)
    model.respond = lambda request: json.dumps(offered(request)[0])
    thread = converse(tools=False, url=company_url, metrics={"orders": METRICS["orders"]})
    assert rows(thread.ask(f"How many orders did {name} place?")) == [(orders,)]
    thread.history = ()
    thread.ask("Who does Priya Raghavan oversee?")
    assert "manager is" in model.sent and "Raghavan" not in model.sent
    assert not any(part in model.sent for part in name.split())


def test_a_term_of_the_glossary_is_left_to_sql(converse, model):
    model.say(SQL)
    thread = converse(tools=False, metrics=METRICS, terms={"big order": "amount > 150"})
    assert rows(thread.ask("How many big orders are there?")) == [(3,)] and "amount > 150" in model.sent


def test_a_metric_that_the_role_hides_is_not_offered(converse, model):
    thread = converse(tools=False, metrics=METRICS, roles={"everyone": {"hide": ["orders.amount"]}})
    model.respond = lambda request: SQL
    thread.ask("revenue by country")
    thread.history = ()
    thread.ask("Which country is best?")
    assert "number of orders" in model.sent
    assert not any(hidden in model.sent.lower() for hidden in ("average order", "amount", "sum("))


def test_a_period_that_is_not_over_is_set_against_as_much_of_the_one_before(converse, model, tmp_path):
    today = date.today()
    days = [date(today.year - 1, 1, 1), date(today.year - 1, 12, 31), date(today.year, 1, 1), date(today.year, 1, 1)]
    with closing(sqlite3.connect(tmp_path / "visits.sqlite")) as connection, connection:
        connection.execute("CREATE TABLE visits (day DATE)")
        connection.executemany("INSERT INTO visits VALUES (?)", [(day.isoformat(),) for day in days])
    url, metrics = f"sqlite:///{tmp_path}/visits.sqlite", {"visits": {"sql": "SELECT count(*) FROM visits"}}
    model.say(picks("number of visits change"))
    answer = converse(tools=False, url=url, metrics=metrics).ask("How do visits this year compare?")
    is_over = (today + timedelta(days=1)).year > today.year
    assert rows(answer)[0][:2] == (2 if is_over else 1, 2)
    assert any("both are cut" in note for note in answer.parts[0].notes) != is_over


def test_a_long_label_is_told_whole(shop):
    answer = shop.ask("How many employees have a salary above the average of their department?")
    assert answer.parts[0].text == "Number of employees with salary above the average of their department: 1."


def test_a_filter_of_both_periods_is_told_once(shop, model):
    model.respond = picks("employees with orders in 2023 and none in 2024")
    answer = shop.ask("Which employees had orders in France in 2023 but not in 2024?")
    assert (rows(answer), answer.parts[0].notes[-1]) == ([("Nancy", "Gruenberg")], "Only where country is France.")


def test_no_change_is_offered_where_nothing_speaks_of_time(shop, model):
    model.respond = lambda request: json.dumps(offered(request)[0])
    answer = shop.ask("Which employees have an order in France right now?")
    assert "change" not in answer.parts[0].table.names
    assert not [each for request in model.requests for each in offered(request) if " in number of" in each["get"]]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How many orders each year since 2023?", [("2023", 2), ("2024", 2)]),
        ("How many orders each year up to 2024?", [("2023", 2), ("2024", 2)]),
        ("How many orders each year between 2023 and 2024?", [("2023", 2), ("2024", 2)]),
        ("How many orders each fiscal year since 2023?", [("2022-02-01", 1), ("2023-02-01", 2), ("2024-02-01", 1)]),
        ("orders by year in 2024", [("2024", 2)]),
        ("orders by year in FY2024", [("2023-02-01", 2)]),
    ],
)
def test_calendar_years_are_not_cut_into_fiscal_ones(converse, question, expected):
    answer = converse(tools=False, metrics=METRICS, answers={"fiscal_year_start": 2}).ask(question)
    assert [(str(year), count) for year, count in rows(answer)] == expected


def test_a_change_is_explained_within_the_questions_filter(shop, model):
    model.say(picks("reason for the change in revenue"))
    [part, *_] = shop.ask("Why did revenue in Ireland fall in 2024?").parts
    assert "from 100.10 (2023) to 83.50 (2024)" in part.text and "Only where country is Ireland." in part.notes
