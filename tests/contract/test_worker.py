"""What every engine must do for a question, from Slack through a real `askrow worker`."""

import pytest
import tomli_w

from bot.demo.slack.reading import text_of
from bot.demo.slack.server import FakeSlack
from tests.support.scripted_model import answer, tool
from tests.support.stack import Stack

PEOPLE = ["Margaret Okafor", "Tomas Berg", "Ana Lima", "Li Wei", "Joe Hart", "Priya Nair", "Omar Haddad", "Tess Tester"]
TABLES = {
    "staff": "id INTEGER PRIMARY KEY, first_name VARCHAR(20), last_name VARCHAR(20), manager_id INTEGER, "
    "salary DECIMAL(10, 2), hired DATE",
    "customers": "id INTEGER PRIMARY KEY, full_name VARCHAR(40), region VARCHAR(9), is_test BOOLEAN",
    "sales": "customer_id INTEGER, sold_on DATE, amount DECIMAL(10, 2)",
    "digits": "n INTEGER",
}
ROWS = {
    "staff": ["1, 'Nancy', 'Gruenberg', NULL, 9000.25, '2020-01-31'", "2, 'Ismael', 'Sciarra', 1, NULL, '2024-03-05'"],
    "customers": [f"{at}, '{name}', '{('North', 'South')[at % 2]}', {at == 7}" for at, name in enumerate(PEOPLE)],
    # Each customer buys for 10 a day. In June, Margaret Okafor stops.
    "sales": [
        f"{at}, '2025-0{month}-{day:02}', 10"
        for at in range(8)
        for month in (5, 6)
        for day in range(1, 31)
        if at or month == 5
    ],
    "digits": list(range(300)),
}
ENDLESS = "SELECT sum(a.n * b.n + c.n * d.n + e.n) AS total FROM {0} a, {0} b, {0} c, {0} d, {0} e"
MANAGER = (
    "SELECT e.last_name AS employee, m.last_name AS manager "
    "FROM {0} e JOIN {0} m ON m.id = e.manager_id WHERE e.last_name = 'Name_A'"
)


@pytest.fixture(scope="module")
def running(any_database, tmp_path_factory):
    any_database.write(
        *(f"CREATE TABLE {name} ({columns})" for name, columns in TABLES.items()),
        *(f"INSERT INTO {name} VALUES {', '.join(f'({row})' for row in rows)}" for name, rows in ROWS.items()),
        "CREATE VIEW employees AS SELECT id, first_name, last_name, manager_id, salary FROM staff",
        "CREATE VIEW numerals AS SELECT n FROM digits",
    )
    entry = {"url": any_database.url, **any_database.settings}
    slack = FakeSlack(ack_seconds=30)
    askers = {
        role: {"user": slack.add_user(role, email=f"{role}@example.com"), "channel": slack.add_channel(role)}
        for role in ("payroll", "north")
    }
    roles = {role: {"members": [one["user"]], "channels": [one["channel"]]} for role, one in askers.items()}
    roles["north"] |= {"hide": ["staff.salary"], "rows": {"customers": "region = 'North' AND :asker_email LIKE 'n%'"}}
    config = {
        "databases": {
            "shop": {
                **entry,
                "allow": [*TABLES, "employees"],
                "max_rows": 2000,
                "default_filters": {"customers": "NOT is_test"},
            },
            "hasty": {**entry, "allow": ["numerals"], "timeout_seconds": any_database.short_seconds},
        },
        "roles": roles,
        "metrics": {"revenue": {"sql": "SELECT sum(amount) FROM sales", "time": "sold_on", "database": "shop"}},
    }
    with Stack(
        tmp_path_factory.mktemp("contract"), "", config=tomli_w.dumps(config), concurrency=1, slack=slack
    ) as stack:
        stack.askers = askers
        yield stack.wait_until_indexed()
    any_database.write("DROP VIEW employees", "DROP VIEW numerals", *(f"DROP TABLE {name}" for name in TABLES))


@pytest.fixture
def stack(running):
    running.model.requests.clear()
    yield running
    running.wait_until_idle()
    running.model._script.clear()


@pytest.fixture
def ask(stack):
    """The text of the reply. A failing test shows what the model was told."""

    def ask(question, *script, role="payroll"):
        stack.model.say(*script)
        stack.model.respond = lambda request: tool("decline", reason="I give up.")
        thread = stack.slack.ask(question, **stack.askers[role])
        stack.wait_until_idle()
        print(*(request["messages"][-1]["content"] for request in stack.model.requests[1:]), sep="\n")
        return text_of(stack.slack.replies(thread)[-1])

    return ask


@pytest.mark.parametrize("table", ["staff", "employees"])
def test_the_manager_of_scyara_is_found_and_no_name_reaches_the_model(ask, stack, table):
    said = ask("Who is the manager of Scyara?", answer(MANAGER.format(table), "{employee} reports to {manager}."))
    assert "Sciarra reports to Gruenberg." in said
    assert not any(name in stack.model.sent for name in ("Scyara", "Sciarra", "Ismael", "Gruenberg"))


def test_the_model_sees_the_schema_and_the_reply_keeps_each_type(ask, stack):
    sql = "SELECT max(salary) AS pay, min(hired) AS since, count(*) AS n FROM staff WHERE hired < '2025-01-01'"
    said = ask("What is the top pay?", answer(sql, "{pay} among {n} since {since}."))
    assert "9,000.25 among 2 since 2020-01-31." in said
    shown = stack.model.sent.lower()
    assert all(text in shown for text in ("manager_id", "'north'", "2025-05-01"))


def test_a_role_has_its_own_columns_and_rows_and_a_default_filter_applies(ask, stack):
    count = answer("SELECT count(*) AS n FROM sales JOIN customers ON id = customer_id", "{n} sales.")
    assert "390 sales." in ask("How many sales?", count)
    assert "210 sales." in ask("How many sales?", count, role="north")
    said = ask("What is the top pay?", answer("SELECT max(salary) AS pay FROM employees", "{pay}"), role="north")
    assert "restricted" in said and "9,000" not in said


def test_nothing_is_written(ask, stack, any_database):
    said = ask("Tidy up the staff.", answer("DELETE FROM staff"))
    assert "only read data" in said + stack.model.sent
    assert any_database.write("SELECT count(*) FROM staff") == [(2,)]


def test_a_long_result_is_cut_and_says_so(ask):
    said = ask("List the pairs.", answer("SELECT a.n, b.n AS m FROM digits a, digits b"), "Here they are.")
    assert "first 2,000 rows" in said


def test_a_metric_is_sliced_by_time_and_by_a_joined_table(ask):
    where = [{"dimension": "region", "values": ["north"]}]
    call = tool("query_metrics", metrics=["revenue"], grain="month", where=where, during="2025-05-01..2025-07-01")
    said = ask("Revenue in the north by month?", call, "It fell.")
    assert "1,200" in said and "900" in said


def test_why_finds_the_customer_who_stopped(ask, stack):
    check = {"sql": "SELECT count(*) AS n, count(*) > 0 AS holds FROM sales", "says": "There are {n} sales."}
    report = tool("report", finding="{r2.full_name} stopped: {r2.before} of {r1.before}.", check=check)
    said = ask("Why did revenue fall in June 2025?", tool("why", figure="revenue", during="June 2025"), report)
    assert "Margaret Okafor stopped: 300" in said and "of 2,100" in said
    assert "Okafor" not in stack.model.sent


# These come last, as Spark lets a cancelled task finish the row that it is on.
def test_a_slow_query_is_stopped_at_its_time_limit(ask, stack, any_database):
    said = ask("Multiply them all.", *[answer(ENDLESS.format("numerals"))] * 2)
    assert "stopped after" in said and "stopped at its time limit" in stack.model.sent
    stack.slack.wait_for(lambda: not any_database.running())


def test_stop_ends_the_query_on_the_server(stack, any_database):
    if "cancel" in any_database.lacks:
        pytest.skip("the server cannot cancel")
    slack, asker = stack.slack, stack.askers["payroll"]
    stack.model.say(tool("investigate", plan="I will multiply them.", queries=[ENDLESS.format("digits")]))
    thread = slack.ask("Why is it so large?", **asker)
    progress = slack.wait_for_reply(thread, "Investigating")
    slack.wait_for(lambda: any_database.running() != [])
    slack.press(progress, "Stop", user=asker["user"])
    slack.wait_for_reply(thread, "Stopped.")
    slack.wait_for(lambda: not any_database.running(), 15)
