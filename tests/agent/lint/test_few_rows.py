import pytest

from agent.config.settings import AgentSettings
from agent.core.answer import Draft
from agent.core.question import Asker, Question
from agent.flows import queries
from agent.flows.context import RunContext
from agent.flows.resources import Resources
from agent.flows.tools.metrics import QueryMetrics
from agent.flows.tools.responses import report

RATE = "avg(CASE WHEN passed = 1 THEN 1.0 ELSE 0 END)"
BY_SITE = f"SELECT site, {RATE} AS rate FROM exams GROUP BY site"
HARROGATE = "The figure for “Harrogate” rests on only 2 exams."
METRICS = {
    "pass_rate": {"sql": f"SELECT {RATE} FROM exams", "time": "sat_on"},
    "sat": {"sql": "SELECT count(*) FROM exams", "time": "sat_on"},
}


def fill(database):
    """York and Hull have 4 exams a day in March and April. Harrogate has 2 on 30 April, and 20 that are practice."""
    days = [f"2025-{month:02}-{day:02}" for month in (3, 4) for day in range(1, 31)]
    rows = [(site, day, at % 2, 0) for day in days for site in ("York", "Hull") for at in range(4)]
    rows += [("Harrogate", days[-1], 0, int(at > 1)) for at in range(22)]
    database.execute(
        "CREATE TABLE exams (site VARCHAR(20), sat_on DATE, passed INTEGER NOT NULL, practice INTEGER NOT NULL)",
        f"INSERT INTO exams VALUES {', '.join(map(str, rows))}",
        "CREATE TABLE rooms (site VARCHAR(20), seats INTEGER NOT NULL)",
        "INSERT INTO rooms VALUES ('York', 10), ('York', 20), ('Hull', 5)",
    )
    return database.url


@pytest.fixture(scope="module")
def start(scratch, tmp_path_factory):
    url = fill(scratch("sqlite"))

    def start(url=url, database=(), **settings):
        filters = {"exams": {"keep": "practice = 0", "leaves_out": "practice exams"}}
        own = {"url": url, "default_filters": filters, **dict(database)}
        settings |= {"home": tmp_path_factory.mktemp("home"), "embeddings": "none", "metrics": METRICS}
        resources = Resources(AgentSettings.model_validate(settings | {"databases": {"db": own}}))
        return RunContext(Question(text="", asker=Asker()), resources)

    return start


def run(ctx, draft):
    return queries.run(ctx, queries.check(ctx, draft))


def caveats(ctx, draft):
    return [each for each in run(ctx, draft).evidence.warnings if " rest" in each and " tie" not in each]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (BY_SITE, HARROGATE),
        (f"WITH rates AS ({BY_SITE}) SELECT site, rate FROM rates ORDER BY rate", HARROGATE),
        ("SELECT site, round(100.0 * sum(passed) / nullif(count(*), 0), 1) FROM exams GROUP BY 1", HARROGATE),
        (f"{BY_SITE} ORDER BY rate LIMIT 1", "The figure rests on only 2 exams."),
        (f"SELECT {RATE} FROM exams WHERE site = 'Harrogate'", "The figure rests on only 2 exams."),
        (
            "SELECT avg(passed) FILTER (WHERE site = 'Harrogate') AS own, avg(passed) AS whole FROM exams",
            "The figure of “own” rests on only 2 exams.",
        ),
        (
            f"SELECT site, {RATE} FROM exams WHERE sat_on = '2025-04-30' GROUP BY site",
            "Each figure rests on fewer than 10 exams.",
        ),
        (
            "SELECT site, passed, avg(practice) AS mock FROM exams WHERE sat_on > '2025-04-27' "
            "GROUP BY 1, 2 ORDER BY 1, 2",  # It asks about practice, so Harrogate has all of its 22.
            "4 of the 5 figures of “mock” rest on fewer than 10 exams, "
            "including those for “Hull, 0”, “Hull, 1” and “York, 0”.",
        ),
        (f"{BY_SITE} ORDER BY rate DESC LIMIT 2", None),
        (f"{BY_SITE} HAVING count(*) > 5", None),
        ("SELECT site, sum(passed), count(*) FROM exams GROUP BY site", None),
        (f"SELECT sat_on, {RATE} FROM exams GROUP BY sat_on", None),
        ("SELECT avg(n) FROM (SELECT site, count(*) AS n FROM exams GROUP BY site) AS sites", None),
        ("SELECT site, 1.0 * count(*) / sum(count(*)) OVER () FROM exams GROUP BY site", None),
        ("SELECT site, avg(seats) FROM rooms GROUP BY site", None),
    ],
)
def test_a_rate_of_few_rows_is_told_where_that_is_news(start, sql, expected):
    assert caveats(start(), Draft(sql=sql)) == list(filter(None, [expected]))


@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgresql", "mysql"])
def test_metrics_are_told_of_alone_side_by_side_and_compared(start, scratch, engine):
    ctx = start(fill(scratch(engine)))

    def told(*metrics, **more):
        [draft] = QueryMetrics(metrics=list(metrics), by=["site"], **more).use(ctx).drafts
        return caveats(ctx, draft)

    assert told("pass_rate") == [HARROGATE]
    assert told("sat", "pass_rate") == [HARROGATE.replace("figure", "figure of “pass rate”")]
    assert told("pass_rate", during="April 2025", against="March 2025") == [
        HARROGATE.replace("figure", "figure of “after”")
    ]


@pytest.mark.parametrize("settings", [{"database": {"personal": ["exams.site"]}}, {"privacy": {"show_rows": False}}])
def test_a_label_that_a_model_may_not_see_goes_by_its_place(start, settings):
    ctx = start(**settings)
    outcome = run(ctx, Draft(sql=f"{BY_SITE} ORDER BY rate DESC"))
    assert outcome.evidence.warnings == ("The figure for row 3 rests on only 2 exams.",)
    assert "Harrogate" not in report(ctx, outcome)


def test_a_long_number_that_is_masked_in_its_cell_is_no_label(start, scratch):
    database = scratch("sqlite")
    url, calls = fill(database), ["(4155550134, 3)"] * 200 + ["(4155550177, 9)"] * 2
    database.execute("CREATE TABLE calls (line BIGINT, minutes INTEGER)", f"INSERT INTO calls VALUES {','.join(calls)}")
    draft = Draft(sql="SELECT line, avg(minutes) AS length FROM calls GROUP BY line ORDER BY line")
    assert caveats(start(url), draft) == ["The figure of “length” for row 2 rests on only 2 calls."]


def test_the_model_is_told_too(start):
    ctx = start()
    assert HARROGATE in report(ctx, run(ctx, Draft(sql=BY_SITE)))


def test_a_warehouse_that_bills_does_not_scan_an_average_twice(start, monkeypatch):
    monkeypatch.setattr("agent.database.database.Database.is_billed", True)
    assert caveats(start(), Draft(sql=BY_SITE)) == []


@pytest.mark.parametrize(
    "sql",
    [
        "WITH r AS (SELECT site, passed, row_number() OVER (PARTITION BY site ORDER BY passed) AS place, "
        "count(*) OVER (PARTITION BY site) AS n FROM exams WHERE site <> 'Harrogate') "
        "SELECT site, avg(passed) AS median FROM r WHERE place IN ((n + 1) / 2, (n + 2) / 2) GROUP BY site",
        "SELECT avg(passed) AS median FROM (SELECT passed FROM exams ORDER BY passed LIMIT 2 OFFSET 240) middle",
    ],
)
def test_rows_that_were_picked_from_many_are_not_few(start, sql):
    assert caveats(start(), Draft(sql=sql)) == []
