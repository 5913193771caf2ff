import json
import random
import threading
from datetime import date, timedelta

import pytest
from click.testing import CliRunner

from agent.analysis.drivers import gathering
from agent.analysis.drivers.comparison import Groups, Periods
from agent.config.settings import AgentSettings
from agent.core.errors import BadQuery, Cancelled
from agent.core.question import Asker, Question
from agent.flows.context import RunContext
from agent.flows.resources import Resources
from agent.flows.why import trend, why
from agent.metrics.request import Filter
from bot.cli.main import askrow

REVENUE = "SELECT sum(amount) AS revenue FROM sales"
CAUSE = {"region": "O'Neill", "channel": None}


def sales(first):
    """From 10 June, sales with no channel in O'Neill are a fifth of their size, and are never won. In April one
    account buys once for 90,000. South wins less on the web. The rows end on 20 July."""
    chance = random.Random(1)
    for day in (first + timedelta(at) for at in range((date(2025, 7, 21) - first).days)):
        for _ in range(36):
            account, channel = chance.randrange(60), chance.choice(["'web'", "'shop'", "NULL"])
            hit = account % 3 == 0 and channel == "NULL" and day >= date(2025, 6, 10)
            won = not hit and chance.random() < (0.1 if account % 3 == 2 and channel == "'web'" else 0.7)
            amount = chance.randint(80, 120) // (5 if hit else 1)
            yield f"({account}, '{day}', {channel}, '{chance.choice('ab')}', {amount}, {int(won)})"
    yield "(7, '2025-04-15', 'web', 'a', 90000, 1)"


def fill(database, first=date(2025, 2, 1)):
    regions = ["O''Neill", "North", "South"]
    database.execute(
        "CREATE TABLE accounts (id INTEGER PRIMARY KEY, name VARCHAR(40), region VARCHAR(20), region_code VARCHAR(9))",
        "CREATE TABLE sales (account_id INTEGER, sold_on DATE, channel VARCHAR(9), wrap VARCHAR(9), amount INTEGER, "
        "won_count INTEGER, FOREIGN KEY (account_id) REFERENCES accounts (id))",
        "INSERT INTO accounts VALUES "
        + ", ".join(f"({at}, 'Firm {at} Ltd', '{regions[at % 3]}', 'R{at % 3}')" for at in range(60)),
        f"INSERT INTO sales VALUES {', '.join(sales(first))}",
    )
    return database.url


@pytest.fixture(scope="module")
def url(scratch):
    return fill(scratch("sqlite"))


@pytest.fixture(scope="module")
def start(url, tmp_path_factory):
    def start(url=url, cancelled=None, today=date(2025, 12, 1), **settings):
        own = {"home": tmp_path_factory.mktemp("home"), "embeddings": "none", "databases": {"db": {"url": url}}}
        resources = Resources(AgentSettings.model_validate(own | settings))
        ctx = RunContext(Question(text="", asker=Asker()), resources, cancelled)
        ctx.today = today
        return ctx

    return start


def ask(ctx, figure, during="June 2025", against=None, by=()):
    periods = Periods(ctx.calendar.read(during), against and ctx.calendar.read(against))
    return why(ctx, ctx.resources.metrics.figure(figure, ctx.rights), periods, by)


def test_the_command_finds_a_slice_across_a_join_with_a_blank_value(url, tmp_path):
    arguments = ["why", REVENUE, "--during", "June 2025", "--database", url, "--json"]
    answer = json.loads(CliRunner().invoke(askrow, arguments, env={"ASKROW_HOME": str(tmp_path)}).stdout)
    assert len(answer["drivers"]) == 1, answer["text"]
    driver = answer["drivers"][0]
    assert (answer["status"], driver["where"]) == ("answered", CAUSE)
    assert driver["share"] == pytest.approx((driver["after"] - driver["before"]) / (answer["after"] - answer["before"]))
    assert driver["share"] + answer["unexplained"] == pytest.approx(1)
    assert sum(driver["parts"].values()) == pytest.approx(driver["after"] - driver["before"])
    assert driver["since"] == "2025-06-10"
    assert answer["searched"] == ["channel", "wrap", "region", "account"]
    assert answer["notes"] == ["The periods differ in length: 30 days against 31 days."]


@pytest.mark.parametrize("engine", ["duckdb", "postgresql", "mysql"])
def test_each_engine_gives_the_same_ratio_and_its_evidence_runs_again(engine, scratch, start):
    ctx = start(fill(scratch(engine), date(2025, 5, 1)))
    told = ask(ctx, "SELECT sum(won_count) / count(*) FROM sales")
    driver, found = told.found.drivers[0], told.found
    assert driver.where == CAUSE
    assert sum(driver.parts.values()) / (found.after - found.before) == pytest.approx(driver.share, abs=0.01)
    assert "mainly rate" in told.points[1].verdict
    for each in (*told.evidence, trend(ctx, told)):
        again = ctx.resources.databases["db"].query(each.draft.sql, ctx.rights, parameters=each.draft.parameters)
        assert again.rows == each.table.rows
    assert ask(ctx, "SELECT count(DISTINCT account_id) FROM sales").found.drivers == ()
    if engine == "duckdb":
        median = ask(ctx, "SELECT median(amount) FROM sales")
        assert median.found.drivers[0].where == CAUSE
        assert "no sum of parts" in median.notes[0]


def test_nothing_stands_out_in_an_ordinary_month(start):
    told = ask(start(), REVENUE, "March 2025")
    assert told.found.drivers == ()
    assert "stands out from noise" in told.text


def test_one_huge_sale_is_told_by_its_account(start):
    [driver] = ask(start(), REVENUE, "April 2025").found.drivers
    assert driver.where == {"name": "Firm 7 Ltd"}


@pytest.mark.parametrize(
    ("today", "cause"),
    [(date(2025, 7, 21), "The period is not over"), (date(2025, 8, 2), "There are no rows after 20 July 2025")],
)
def test_a_period_whose_rows_end_early_is_compared_with_the_same_days(start, today, cause):
    told = ask(start(today=today), "SELECT count(*) FROM sales", "July 2025")
    assert (told.found.before, told.found.after, told.found.drivers) == (720, 720, ())
    assert told.notes[0].startswith(cause)
    assert told.notes[0].endswith("1 to 20 July 2025 is compared with 1 to 20 June 2025.")


def test_two_groups(start):
    ctx = start()
    groups = Groups((Filter("region", ("South",)),), (Filter("region", ("North",)),))
    found = why(ctx, ctx.resources.metrics.figure("SELECT avg(won_count) FROM sales", ctx.rights), groups).found
    assert found.drivers[0].where == {"channel": "web"}
    assert found.drivers[0].share == pytest.approx(1, abs=0.2)


def test_slices_that_do_not_fit_in_one_query_are_screened_first(start, monkeypatch):
    monkeypatch.setattr(gathering, "_MAX_CELLS", 16)
    monkeypatch.setattr(gathering, "_BLOCK_CELLS", 6)
    found = ask(start(), REVENUE, by=["region", "channel", "wrap"]).found
    assert found.drivers[0].where == CAUSE


def test_a_balance_is_compared_at_the_end_of_each_period(start):
    metric = {"sql": "SELECT sum(won_count) FROM sales", "time": "sold_on", "over_time": "last"}
    ctx = start(metrics={"open_deals": metric})
    found = ask(ctx, "open_deals").found
    sql = "SELECT sum(won_count) FROM sales WHERE sold_on IN ('2025-05-31', '2025-06-30') GROUP BY sold_on"
    assert ((found.before,), (found.after,)) == ctx.resources.databases["db"].query(sql, ctx.rights).rows


def test_a_role_is_told_nothing_of_what_it_may_not_see(start):
    roles = {"everyone": {"hide": ["accounts.region", "accounts.region_code"], "rows": {"sales": "wrap = 'a'"}}}
    told = ask(start(roles=roles), REVENUE)
    assert "region" not in told.text + " ".join(told.found.searched)
    assert told.found.before < 60_000
    assert "Your role sees only some rows of sales." in told.notes


def test_a_period_with_no_rows_says_so(start):
    told = ask(start(), REVENUE, "February 2025")
    assert told.found.drivers == ()
    assert any(note.startswith("There is nothing to count for January 2025") for note in told.notes)


@pytest.mark.parametrize("separator", [" ", "T"])
def test_minutes_that_are_stored_as_text(scratch, start, separator):
    database = scratch("sqlite")
    rows = (
        f"('2025-01-01{separator}10:0{minute}:00', '{host}', {90 if (minute, host) == (5, 'a') else 10}, 1000)"
        for minute in range(6)
        for host in "abc"
    )
    database.execute(
        "CREATE TABLE calls (bucket TEXT, host TEXT, failed INTEGER, made INTEGER)",
        f"INSERT INTO calls VALUES {', '.join(rows)}",
    )
    periods = "2025-01-01T10:05..2025-01-01T10:06", "2025-01-01T10:01..2025-01-01T10:05"
    found = ask(start(database.url), "SELECT sum(failed) / sum(made) FROM calls", *periods).found
    assert [(each.where, each.before, each.after) for each in found.drivers] == [({"host": "a"}, 0.01, 0.09)]


def test_it_can_be_stopped(start):
    stopped = threading.Event()
    stopped.set()
    with pytest.raises(Cancelled):
        ask(start(cancelled=stopped), REVENUE)


def test_a_period_is_not_compared_with_itself(start):
    with pytest.raises(BadQuery, match="Give two that differ"):
        ask(start(), REVENUE, "June 2025", "2025-06-01..2025-07-01")
