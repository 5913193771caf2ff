import json
import random
import threading
from datetime import date, timedelta

import numpy as np
import pytest
from click.testing import CliRunner

from agent.analysis.drivers import explaining, gathering
from agent.analysis.drivers.comparison import Groups, Periods
from agent.analysis.drivers.cube import Shape, Sum, cube_of
from agent.analysis.drivers.search import search
from agent.answers.charts import chart_for
from agent.config.settings import AgentSettings
from agent.core.errors import BadQuery, Cancelled
from agent.core.question import Asker, Question
from agent.flows import queries
from agent.flows.context import RunContext
from agent.flows.resources import Resources
from agent.flows.why import trend, why
from agent.metrics.request import Filter, Slice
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
    def start(url=url, cancelled=None, today=date(2025, 12, 1), database=(), **settings):
        own = {
            "home": tmp_path_factory.mktemp("home"),
            "embeddings": "none",
            "databases": {"db": {"url": url, **dict(database)}},
        }
        resources = Resources(AgentSettings.model_validate(own | settings))
        ctx = RunContext(Question(text="", asker=Asker()), resources, cancelled)
        ctx.today = today
        return ctx

    return start


def ask(ctx, figure, during="June 2025", against=None, by=(), time=""):
    periods = Periods(ctx.calendar.read(during), against and ctx.calendar.read(against))
    return why(ctx, ctx.resources.metrics.figure(figure, ctx.rights, time), periods, by)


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
    told = ask(start(), REVENUE, "April 2025")
    assert [each.where for each in told.found.drivers] == [{"name": "Firm 7 Ltd"}]
    assert "A day" not in told.text and told.notes == ()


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


@pytest.mark.parametrize(
    ("engine", "kind", "stored", "time"),
    [
        ("sqlite", "TEXT", lambda minute: f"'2025-01-01 10:0{minute}:00'", ""),
        ("sqlite", "TEXT", lambda minute: f"'2025-01-01T10:0{minute}:00'", ""),
        ("sqlite", "INTEGER", lambda minute: 1735725600 + 60 * minute, ""),
        ("duckdb", "BIGINT", lambda minute: (1735725600 + 60 * minute) * 1000, "bucket"),
    ],
)
def test_minutes_that_are_stored_as_text_or_as_unix_time(scratch, start, engine, kind, stored, time):
    database = scratch(engine)
    rows = (
        f"({stored(minute)}, '{host}', {90 if (minute, host) == (5, 'a') else 10}, 1000)"
        for minute in range(6)
        for host in "abc"
    )
    database.execute(
        f"CREATE TABLE calls (bucket {kind}, host TEXT, failed INTEGER, made INTEGER)",
        f"INSERT INTO calls VALUES {', '.join(rows)}",
    )
    ctx, periods = start(database.url), ("2025-01-01T10:05..2025-01-01T10:06", "2025-01-01T10:01..2025-01-01T10:05")
    found = ask(ctx, "SELECT sum(failed) / sum(made) FROM calls", *periods, time=time).found
    assert [(each.where, each.before, each.after) for each in found.drivers] == [({"host": "a"}, 0.01, 0.09)]
    with pytest.raises(BadQuery, match="time column made holds no dates"):
        ask(ctx, "SELECT sum(failed) FROM calls", *periods, time="made")


def daily(scratch, first, last, rows_of):
    """A table of `rows_of(day)`, which are a topic, a step and an amount."""
    database, days = scratch("sqlite"), (first + timedelta(at) for at in range((last - first).days + 1))
    database.execute(
        "CREATE TABLE items (made_on DATE, topic TEXT, step TEXT, amount INTEGER)",
        f"INSERT INTO items VALUES {', '.join(str((str(day), *row)) for day in days for row in rows_of(day))}",
    )
    return database.url


def test_a_value_that_only_young_rows_have_is_no_driver_but_one_that_adds_rows_is(scratch, start):
    def tickets(day):
        topics = [*"abc" * 4, *["new"] * 8 * (day >= date(2025, 11, 10))]
        return [
            (topic, "open" if day.day + at % 5 > 22 and day.month == 11 else "done", 1)
            for at, topic in enumerate(topics)
        ]

    ctx = start(daily(scratch, date(2025, 10, 1), date(2025, 11, 30), tickets))
    told = ask(ctx, "SELECT count(*) FROM items", "November 2025")
    assert [each.where for each in told.found.drivers] == [{"topic": "new"}]
    assert told.notes[0].startswith("I did not count step as a cause") and not told.evidence[0].warnings


def test_young_rows_are_no_driver_of_a_long_period_of_which_they_are_a_small_part(scratch, start):
    def orders(day):
        return [("a", "open" if day > date(2025, 11, 26) else "done", 1)] * (12 if day.month < 8 else 10)

    ctx = start(daily(scratch, date(2025, 4, 1), date(2025, 11, 30), orders))
    told = ask(ctx, "SELECT count(*) FROM items", "2025-08-01..2025-12-01")
    assert not told.found.drivers and any(note.startswith("I did not count step") for note in told.notes)


def test_a_rate_is_not_sliced_by_the_name_of_the_status_that_it_counts(scratch, start):
    database, days = scratch("sqlite"), [date(2025, 9, 1) + timedelta(at) for at in range(61)]
    visits = [(str(day), 1 + (at < (6 if day.month == 10 else 1))) for day in days for at in range(20)]
    database.execute(
        "CREATE TABLE states (id INTEGER PRIMARY KEY, label TEXT)",
        "INSERT INTO states VALUES (1, 'Came'), (2, 'Missed')",
        "CREATE TABLE visits (made_on DATE, state_id INTEGER REFERENCES states)",
        f"INSERT INTO visits VALUES {', '.join(map(str, visits))}",
    )
    told = ask(
        start(database.url), "SELECT avg(CASE WHEN state_id = 2 THEN 1.0 ELSE 0 END) FROM visits", "October 2025"
    )
    assert not told.found.drivers and not told.found.searched


def test_a_row_of_a_small_table_goes_by_its_name_and_not_by_a_number_that_it_happens_to_have(scratch, start):
    database, days = scratch("sqlite"), [date(2025, 9, 1) + timedelta(at) for at in range(61)]
    depots = [(at, f"Town {letter}", 10 + min(at, 6)) for at, letter in enumerate("ABCDEFGH")]
    loads = [(str(day), at, 10 if (at, day.month) == (2, 10) else 50 + day.day % 3) for day in days for at in range(8)]
    database.execute(
        "CREATE TABLE depots (id INTEGER PRIMARY KEY, name TEXT, doors INTEGER)",
        "CREATE TABLE loads (made_on DATE, depot_id INTEGER REFERENCES depots, amount INTEGER)",
        f"INSERT INTO depots VALUES {', '.join(map(str, depots))}",
        f"INSERT INTO loads VALUES {', '.join(map(str, loads))}",
    )
    told = ask(start(database.url), "SELECT avg(amount) FROM loads", "October 2025")
    assert [list(each.where.values()) for each in told.found.drivers] == [["Town C"]]


@pytest.mark.parametrize(("swing", "verdict"), [(5, "seasonal"), (70, "usual")])
def test_a_year_ago_shows_a_season_only_if_other_months_are_calmer(scratch, start, swing, verdict):
    def amounts(day):
        return [("a", "b", 200 if day.month == 10 else 100 + swing * (day.month % 3 == 2))]

    ctx = start(daily(scratch, date(2024, 8, 1), date(2025, 11, 5), amounts))
    assert ask(ctx, "SELECT avg(amount) FROM items", "October 2025").found.reality.verdict == verdict


def test_a_second_driver_does_not_hide_how_far_the_first_reaches():
    failures = {("a", "x"): 900, ("a", "y"): 90, ("b", "v"): 300, ("b", "w"): 300}
    cells = [(host, kind) for host, kinds in zip("abcd", ("xy", "vw") * 2, strict=True) for kind in kinds]
    sums = np.zeros((len(Sum), 16))
    sums[Sum.N], sums[Sum.W], sums[Sum.X] = 1, 5000, [10] * 8 + [failures.get(each, 10) for each in cells]
    cube = cube_of(Shape(ratio=True, events=True), list(zip(*cells * 2, strict=True)), [0] * 8 + [1] * 8, sums)
    assert {each.slice for each in search(cube)} == {((0, 1),), ((0, 2),)}


def test_several_new_values_are_preferred_to_a_large_slice_that_holds_them():
    counts = {("a", "high"): (135, 135), ("a", "low"): (165, 165)} | {(topic, "high"): (0, 85) for topic in "xyz"}
    sums = np.zeros((len(Sum), 2 * len(counts)))
    sums[[Sum.N, Sum.X, Sum.GROSS]] = np.array(list(counts.values())).T.ravel()
    cube = cube_of(Shape(), list(zip(*[*counts] * 2, strict=True)), [0] * 5 + [1] * 5, sums)
    assert {each.slice for each in search(cube)} == {((0, 2),), ((0, 3),), ((0, 4),)}


def test_a_late_source_is_told(start):
    loads = {"query": "SELECT 'tills' AS source, 'sales' AS feeds, '2025-07-20 23:00:00' AS loaded_at"}
    told = ask(start(database={"freshness": loads}), "SELECT count(*) FROM sales", "July 2025", by=["wrap"])
    assert any("its source tills has not loaded since 20 July 2025" in note for note in told.notes)


def test_it_can_be_stopped(start):
    stopped = threading.Event()
    stopped.set()
    with pytest.raises(Cancelled):
        ask(start(cancelled=stopped), REVENUE)


def test_a_period_is_not_compared_with_itself(start):
    with pytest.raises(BadQuery, match="Give two that differ"):
        ask(start(), REVENUE, "June 2025", "2025-06-01..2025-07-01")


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({}, "“O'Neill”"),
        ({"database": {"personal": ["accounts.region"]}}, "that region"),
        ({"privacy": {"show_rows": False}}, "that region"),
    ],
)
def test_a_trend_names_its_driver_unless_a_model_may_not_see_it(start, settings, name):
    ctx = start(**settings)
    told = ask(ctx, "SELECT sum(amount) AS takings FROM sales WHERE channel IS NULL", by=["region"])
    assert trend(ctx, told).table.names == ["day", f"takings of {name}", "all others"]


@pytest.mark.parametrize(("stated", "shown"), [({}, "percent"), ({"format": "plain"}, "plain")])
def test_a_metric_that_states_a_plain_format_is_not_taken_for_a_share(start, stated, shown):
    ctx = start(metrics={"score": {"sql": "SELECT 100.0 * sum(won_count) / count(*) FROM sales", **stated}})
    assert ask(ctx, "score").evidence[0].table.headings[0].format == shown
    draft = ctx.resources.metrics.draft(["score"], Slice(), ctx.rights, ctx.calendar)
    assert queries.run(ctx, queries.check(ctx, draft)).evidence.table.headings[0].format == shown


def test_a_group_is_not_explained_by_what_only_describes_it(scratch, start):
    database, chance = scratch("sqlite"), random.Random(2)
    jobs = [(at % 4, "slow" if at % 4 == 0 and at % 5 else chance.choice("ab")) for at in range(800)]
    database.execute(
        "CREATE TABLE branches (id INTEGER PRIMARY KEY, town TEXT, region TEXT)",
        "INSERT INTO branches VALUES (0, 'Hull', 'East'), (1, 'York', 'East'), (2, 'Bath', 'West'), (3, 'Ely', 'West')",
        "CREATE TABLE jobs (branch_id INTEGER REFERENCES branches, supplier TEXT, days INTEGER)",
        "INSERT INTO jobs VALUES "
        + ", ".join(f"({at}, '{by}', {chance.randint(4, 8) + 12 * (by == 'slow')})" for at, by in jobs),
    )
    ctx = start(database.url)
    figure = ctx.resources.metrics.figure("SELECT avg(days) FROM jobs", ctx.rights)
    found = why(ctx, figure, Groups((Filter("town", ("Hull",)),), (), None)).found
    assert found.drivers[0].where == {"supplier": "slow"} and "region" not in found.searched


def test_a_slice_that_holds_an_unusual_change_is_named_even_if_it_is_no_sure_driver(scratch, start, monkeypatch):
    long = fill(scratch("sqlite"), date(2024, 10, 1))
    monkeypatch.setattr(explaining, "search", lambda *_: [])
    found = ask(start(long), "SELECT sum(won_count) / count(*) FROM sales WHERE channel IS NULL").found
    assert (found.reality.verdict, found.drivers) == ("unusual", ())
    assert [each.where for each in found.large] == [{"region": "O'Neill"}]
    assert (
        ask(start(long), "SELECT sum(won_count) / count(*) FROM sales WHERE channel IS NULL", "May 2025").found.large
        == ()
    )


@pytest.mark.parametrize(("days", "verdict", "notes"), [([1], "unusual", 0), (range(1, 32), "usual", 1)])
def test_a_short_month_explains_a_fall_in_daily_sales_but_not_in_monthly_bills(scratch, start, days, verdict, notes):
    database, chance = scratch("sqlite"), random.Random(3)
    dates = [day for at in range(425) if (day := date(2024, 1, 1) + timedelta(at)).day in days]
    is_cut = {day: len(days) == 1 and day >= date(2025, 2, 1) for day in dates}
    rows = [f"('{day}', {chance.randint(98, 102) - 10 * is_cut[day]})" for day in dates for _ in range(3)]
    database.execute(
        "CREATE TABLE bills (billed_on DATE, amount INTEGER)", f"INSERT INTO bills VALUES {', '.join(rows)}"
    )
    found = ask(start(database.url), "SELECT sum(amount) FROM bills", "February 2025").found
    assert (found.reality.verdict, sum("differ in length" in note for note in found.notes)) == (verdict, notes)


def visits(database, missing=None):
    """30 a day, and 3 on Sundays. Calls are all lost: they are a tenth of the visits in February, and half in March."""
    days = (date(2026, 2, 1) + timedelta(at) for at in range(59))
    rows = [
        (str(day), "call" if is_call else "web", int(is_call or at % 10 == 9), 900 if is_call else 100)
        for day in days
        for at in range(0 if day == missing else 3 if day.weekday() == 6 else 30)
        for is_call in [at % 10 < (5 if day.month == 3 else 1)]
    ]
    database.execute(
        "CREATE TABLE visits (made_on DATE, channel VARCHAR(9), lost INTEGER, seconds INTEGER)",
        f"INSERT INTO visits VALUES {', '.join(map(str, rows))}",
    )
    return database.url


@pytest.mark.parametrize(("column", "first"), [("lost", 0.2), ("seconds", 180)])
def test_the_trend_of_a_mix_driver_is_its_weight_beside_the_whole(start, scratch, column, first):
    ctx = start(visits(scratch("sqlite")), today=date(2026, 6, 1))
    over_time = trend(ctx, ask(ctx, f"SELECT avg({column}) AS mean FROM visits", "March 2026", by=["channel"]))
    table = over_time.table
    assert table.names == ["day", "mean", "share of “call”"]
    assert (table.rows[1][1:], table.rows[-1][2]) == (pytest.approx((first, 0.1)), 0.5)
    assert table.headings[2].format == "fraction"
    assert len(chart_for(table, over_time.draft.chart or "line").y) == 2


@pytest.mark.parametrize(("missing", "is_told"), [(date(2026, 2, 8), False), (date(2026, 2, 10), True)])
def test_an_empty_day_is_told_only_if_its_weekday_is_busy(start, scratch, missing, is_told):
    ctx = start(visits(scratch("sqlite"), missing), today=date(2026, 6, 1))
    notes = ask(ctx, "SELECT avg(lost) FROM visits", "March 2026").notes
    assert notes == ("There are no rows at all for 10 February 2026. Some may be missing.",) * is_told
