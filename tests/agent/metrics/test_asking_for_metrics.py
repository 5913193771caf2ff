import json

import pytest
from click.testing import CliRunner

from agent.core.question import Asker, Question
from agent.metrics.request import Filter, Slice
from bot.cli.main import askrow
from bot.settings.loading import load_settings
from bot.setup.checkup import examine
from tests.support.scripted_model import answer, tool

PAID = "SELECT sum(amount) FROM orders JOIN customers c ON c.id = customer_id WHERE status IN ('paid', 'settled')"
METRICS = {"revenue": {"sql": PAID, "synonyms": ["takings"], "format": "money", "description": "Paid within 30 days."}}
SETTINGS = """
embeddings = "none"
[databases.shop]
url = "{url}"
default_filters = {{ customers = "NOT is_test" }}
[metrics.revenue]
sql = "{sql}"
[metrics.held]
sql = "SELECT sum(units) FROM stock"
[metrics.broken]
sql = "SELECT sum(gone) FROM orders"
[roles.keepers]
members = ["kim@example.com"]
[roles.everyone]
hide = ["stock"]
"""


@pytest.fixture
def start(open_shop, converse):
    databases = {"shop": {"url": open_shop().url, "default_filters": {"customers": "NOT is_test"}}}
    return lambda **settings: converse(**{"databases": databases, "metrics": METRICS} | settings)


def offered(request):
    return [each["function"]["name"] for each in request["tools"]]


def test_the_model_picks_and_code_writes_repairs_filters_and_names(start, model):
    thread = start(answers={"currency": "USD"})
    where = [{"dimension": "region", "values": ["Nroth"]}]
    model.say(tool("query_metrics", metrics=["takings"], where=where, says="Revenue is {revenue}."))
    [part] = thread.ask("Takings in Nroth?").parts
    assert part.text.startswith("Revenue is $150") and [each.value for each in part.repairs] == ["North"]
    assert "Defined metric: revenue." in part.notes and not [note for note in part.notes if "settled" in note]
    assert "- revenue (takings; dated by placed_on): Paid within 30 days. = SELECT sum(amount)" in model.sent
    assert "find_metrics" not in offered(model.requests[0])

    [again] = thread.agent.answer(Question(text="", asker=Asker(), drafts=(part.query,))).parts
    assert again.table.rows == ((150,),) and "Defined metric: revenue." in again.notes

    model.say(tool("query_metrics", metrics=["revenue"], where=where, include=["customers"], says="It is {revenue}."))
    assert thread.ask("And with test customers?").parts[0].table.rows == ((1150,),)
    told = model.requests[-1]["messages"][2]["content"]
    assert (
        'query_metrics {"metrics": ["revenue"], "where": [{"dimension": "region", "op": "=", "values": ["North"]}]}'
        in told
    )


def test_a_mistake_goes_back_with_its_cure_and_a_breakdown_is_read(start, model):
    model.say(
        tool("query_metrics", metrics=["revenue"], by=["regoin"]),
        tool("query_metrics", metrics=["revenue"], by=["region"], during="2025", limit=1),
        "{region} leads.",
    )
    [part] = start().ask("Which region took most in 2025?").parts
    assert "Did you mean region" in json.dumps(model.requests[1])
    assert part.text == "North leads." and "Dates used: 2025." in part.notes


@pytest.mark.parametrize(
    ("sql", "metrics", "is_told"),
    [
        ("SELECT sum(amount) AS n FROM orders", METRICS, True),
        (
            "SELECT id AS n FROM orders WHERE amount > (SELECT avg(amount) FROM orders WHERE id < 5) AND id < 2",
            METRICS,
            False,
        ),
        ("SELECT sum(amount) AS n FROM orders", {}, False),
    ],
)
def test_a_figure_of_the_models_own_says_so(start, model, sql, metrics, is_told):
    model.say(answer(sql, "It is {n}."))
    assert ("This is not a defined metric." in start(metrics=metrics).ask("How much?").parts[0].notes) == is_told
    assert ("query_metrics" in offered(model.requests[0])) == bool(metrics)


def test_of_many_metrics_the_relevant_ones_are_shown_and_hidden_ones_never(start, model):
    many = {f"figure_{number}": {"sql": f"SELECT count(*) + {number} FROM orders"} for number in range(300)}
    many["shelf_value"] = {"sql": "SELECT sum(units) FROM stock", "synonyms": ["takings on the shelf"]}
    many["basket"] = {"sql": "SELECT avg(amount) FROM orders", "description": "The average order."}
    model.say(tool("find_metrics", about="average order on the shelf"), "Revenue counts what is paid within 30 days.")
    reply = start(metrics=many | METRICS, roles={"everyone": {"hide": ["stock"]}}).ask("What are takings?")
    first, second = map(json.dumps, model.requests)
    assert "- revenue" in first and "figure_" not in first and "basket" not in first and "- basket" in second
    assert "shelf_value" not in model.sent and reply.status == "answered"


def test_a_personal_value_in_a_filter_stays_masked_in_the_thread(open_shop, converse, model):
    thread = converse(databases={"shop": {"url": open_shop().url, "personal": ["customers.name"]}}, metrics=METRICS)
    model.say(
        tool(
            "query_metrics", metrics=["revenue"], where=[{"dimension": "name", "values": ["Brill"]}], says="{revenue}"
        ),
        "Fine.",
    )
    assert thread.ask("And theirs?").parts[0].table.rows == ((40,),)
    thread.ask("Thanks")
    assert "query_metrics {" in model.sent and "Brill" not in model.sent


def test_the_command_and_the_doctor(open_shop, tmp_path):
    (tmp_path / "askrow.toml").write_text(SETTINGS.format(url=open_shop().url, sql=PAID))

    def run(*arguments):
        done = CliRunner().invoke(askrow, ["metrics", *arguments, "--json"], catch_exceptions=False)
        return done.exit_code, json.loads(done.stdout)

    assert [each["name"] for each in run()[1]["metrics"]] == ["revenue"]
    assert [each["name"] for each in run("--as", "kim@example.com")[1]["metrics"]] == ["revenue", "held"]
    code, told = run(
        "revenue", "--by", "region", "--by", "year", "--where", "name != Brill", "--during", "2025-01-01..2027-01-01"
    )
    assert (code, told["columns"], told["model_calls"]) == (0, ["year", "region", "revenue"], 0)
    assert told["rows"] == [["2025-01-01", "North", 150], ["2025-01-01", None, 20]]
    assert run("revenue", "--include", "customers")[1]["rows"] == [[1210]]
    assert [(code, told["status"]) for code, told in (run("held"), run("revenue", "--during", "soon"))] == [
        (1, "refused"),
        (1, "failed"),
    ]

    findings = (each for each in examine(load_settings()) if each.subject == "Metrics")
    broken, sound = next(findings), next(findings)
    assert broken.level == "problem" and "[metrics.broken]" in broken.text and sound.text == "Fit the schema: 2."


def test_a_metric_that_takes_a_period_names_only_that_period(start):
    gained = (
        "SELECT sum(amount) - sum(CASE WHEN placed_on < :period_start THEN amount END)"
        " FROM orders WHERE placed_on < :period_end"
    )
    agent = start(metrics={"gained": {"sql": gained}}).agent
    [part] = agent.compute_metrics(Asker(), ["gained"], Slice(during=agent.calendar(Asker()).read("March 2025"))).parts
    assert part.table.rows == ((20,),) and "Dates used: March 2025." in part.notes


def test_a_metric_about_filtered_rows_changes_no_other(start):
    trials = {"sql": "SELECT sum(amount) FROM orders JOIN customers c ON c.id = customer_id WHERE is_test"}
    agent = start(metrics={"sold": {"sql": "SELECT sum(amount) FROM orders"}, "trials": trials}).agent
    together = agent.compute_metrics(Asker(), ["sold", "trials"], Slice())
    assert together.text == "trials counts test customers, which sold leaves out. Ask for them one by one."
    [asked] = agent.compute_metrics(Asker(), ["sold", "trials"], Slice(), ["test customers"]).parts
    assert asked.table.rows == ((1250, 1000),)


@pytest.mark.parametrize(("keys", "total"), [((2, 4), 1070), ((2, 3), 90)])
def test_a_row_that_is_asked_for_by_a_key_to_it_counts(start, keys, total):
    agent = start(metrics={"sold": {"sql": "SELECT sum(amount) FROM orders"}}).agent
    [part] = agent.compute_metrics(Asker(), ["sold"], Slice(where=(Filter("customer_id", keys),))).parts
    assert part.table.rows == ((total,),)
    assert ("The usual filter on test customers is off for this answer." in part.notes) == (4 in keys)
