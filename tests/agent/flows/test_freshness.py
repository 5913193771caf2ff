"""Late sources and failed tests, from a query and from dbt's files."""

import json
import re
import threading
from datetime import UTC, date, datetime, timedelta

import pytest

from agent.calendar.periods import Period
from agent.calendar.wording import day_name
from agent.config.settings import AgentSettings
from agent.core.answer import Draft
from agent.core.question import Asker, Audience, Question
from agent.database.freshness import watch
from agent.database.freshness.freshness import Freshness
from agent.database.rights import Rights
from agent.database.schema import TableId
from agent.service.agent import Agent
from bot.setup import data_checks
from tests.support.scripted_model import answer, tool

NOW = datetime.now(UTC)
LOADS = {"query": "SELECT connector AS source, target AS feeds, at AS loaded_at FROM loads"}
LATE = "The data on signups may be incomplete: its source marketplace has not loaded since 10 March 2024 at 23:59 UTC."
SIGNUPS = TableId("db", "", "signups")


@pytest.fixture(scope="module")
def warehouse(scratch):
    database = scratch("sqlite")
    database.execute(
        "CREATE TABLE raw_signups (id INTEGER, made_on DATE, plan_id INTEGER, channel TEXT)",
        "INSERT INTO raw_signups VALUES (1, '2024-02-03', 1, 'ad'), (2, '2024-03-31', 1, 'ad')",
        "CREATE VIEW signups AS SELECT * FROM raw_signups",
        "CREATE TABLE plans (plan_id INTEGER, price INTEGER)",
        "CREATE TABLE funnel (day DATE, n INTEGER, channel TEXT)",
        "CREATE TABLE loads (connector TEXT, target TEXT, at TEXT)",
        "INSERT INTO loads VALUES ('marketplace', 'raw_signups', '2024-03-10 23:59:00'), "
        f"('web', 'raw_signups', '2020-01-01'), ('web', 'raw_signups', '{NOW}'), ('billing', 'plans', '{NOW}')",
    )
    return database


@pytest.fixture
def notes(warehouse, tmp_path):
    """Those under a person's own SQL, with these settings for the database."""
    agents = {}

    def of(sql, roles=None, channel="", **database):
        settings = {"home": tmp_path, "embeddings": "none", "roles": roles or {}}
        settings["databases"] = {"db": {"url": warehouse.url, **database}}
        agent = agents[repr(settings)] = agents.get(repr(settings)) or Agent(AgentSettings.model_validate(settings))
        asker, audience = Asker(id="U1"), Audience(channel=channel)
        found = agent.answer(Question(text=sql, asker=asker, audience=audience, drafts=(Draft(sql=sql),)))
        assert found.status == "answered", found.text
        return found.parts[0].notes

    yield of
    for agent in agents.values():
        agent.close()


def test_a_late_source_is_told_only_where_it_matters(notes):
    february = "made_on >= '2024-02-01' AND made_on < '2024-03-01'"
    for sql, expected in {
        "SELECT count(*) FROM signups": (LATE,),
        "SELECT count(*) FROM signups WHERE made_on >= '2024-03-01' AND made_on < '2024-04-01'": (LATE,),
        f"SELECT count(*) FILTER (WHERE {february}), count(*) FROM signups": (LATE,),
        f"SELECT count(*) FROM signups WHERE {february}": (),
        f"SELECT count(*) FROM (SELECT * FROM signups) s WHERE {february}": (),
        "SELECT count(*) FROM funnel JOIN signups USING (channel) WHERE day < '2024-01-01'": (),
        "SELECT count(*) FROM plans": (),
    }.items():
        assert notes(sql, freshness=LOADS) == expected, sql


def test_a_source_is_not_named_to_those_who_may_not_read_of_it(notes):
    unnamed = (LATE.replace("its source marketplace", "a source of it"),)
    roles = {"everyone": {"hide": ["loads"]}}
    assert notes("SELECT count(*) FROM signups", roles, freshness=LOADS) == unnamed
    roles["data"] = {"members": ["U1"]}
    assert notes("SELECT count(*) FROM signups", roles, freshness=LOADS) == (LATE,)
    assert notes("SELECT count(*) FROM signups", roles, channel="C1", freshness=LOADS) == unnamed


def test_says_which_sources_are_late_and_since_when(warehouse):
    freshness = Freshness({"db": warehouse.open(freshness=LOADS)})
    [late] = freshness.late([SIGNUPS], Rights(time_zone="Asia/Tokyo"))
    assert (late.name, late.tables, f"{late.since:%F %R}") == ("marketplace", (SIGNUPS,), "2024-03-11 08:59")
    assert freshness.late([SIGNUPS], Rights(), Period(end=date(2024, 3, 10))) == []
    assert freshness.late([SIGNUPS], Rights(hide=("signups",))) == []


def test_a_slow_check_holds_up_no_question_and_is_made_once(warehouse, monkeypatch):
    release, calls, real = threading.Event(), [], watch.load_signals
    monkeypatch.setattr(watch, "load_signals", lambda db: (calls.append(1), release.wait(60), real(db))[-1])
    monkeypatch.setattr(watch, "PATIENCE_SECONDS", 0)
    freshness = Freshness({"db": warehouse.open(freshness=LOADS)})
    assert freshness.late([SIGNUPS], Rights()) == []
    release.set()
    monkeypatch.setattr(watch, "PATIENCE_SECONDS", 60)
    assert (len(freshness.late([SIGNUPS], Rights())), calls) == (1, [1])


@pytest.mark.parametrize(
    ("query", "error"),
    [
        ("SELECT at AS loaded_at FROM lods", "does not work.*loads"),
        ("SELECT connector, at FROM loads", "It gives connector, at. Name its columns loaded_at"),
        ("SELECT connector AS loaded_at FROM loads", "must be a time"),
    ],
)
def test_a_broken_query_fails_no_question_and_is_told(warehouse, notes, query, error):
    [note] = notes("SELECT count(*) FROM signups", freshness={"query": query})
    assert note.startswith("I cannot tell whether the data on signups is up to date: a source of it could not be")
    [(level, text)] = data_checks.freshness(warehouse.open(freshness={"query": query}))
    assert level == "problem"
    assert re.search(error, text)


def project(folder, sources=(), results=(), age=timedelta()):
    def node(kind, name, *parents, **more):
        return {"resource_type": kind, "name": name, "schema": "main", "depends_on": {"nodes": parents}, **more}

    def test(kind, model, column):
        return node("test", kind, model, attached_node=model, column_name=column, test_metadata={"name": kind})

    def write(name, kind, **content):
        metadata = {"dbt_schema_version": f"https://schemas.getdbt.com/dbt/{kind}.json", "generated_at": str(NOW - age)}
        (folder / name).write_text(json.dumps({"metadata": metadata, **content}))

    nodes = {
        "model.p.signups": node("model", "signups", "source.p.app.raw_signups"),
        "model.p.funnel": node("model", "funnel", "model.p.signups", raw_code="select made_on, count(*), channel"),
        "test.p.id": test("unique", "model.p.signups", "id"),
        "test.p.channel": test("not_null", "model.p.signups", "channel"),
        "test.p.plan": test("not_null", "model.p.signups", "plan_id"),
    }
    raw = {"source.p.app.raw_signups": node("source", "raw_signups", source_name="app")}
    write("manifest.json", "manifest/v12", nodes=nodes, sources=raw)
    criteria = {"warn_after": {"count": 12, "period": "hour"}, "error_after": {"count": None, "period": None}}
    checked = [{"unique_id": next(iter(raw)), "criteria": criteria, **one} for one in sources]
    write("sources.json", "sources/v3", results=checked)
    write("run_results.json", "run-results/v6", results=[{"unique_id": key, "status": is_} for key, is_ in results])
    return {"dbt_manifest": folder / "manifest.json"}


@pytest.mark.parametrize(
    ("status", "days", "said"),
    [
        ("error", 0, "its source app.raw_signups has not loaded since 10 March 2024 at 08:00 UTC."),
        ("Warn", 9, "when last checked on"),
        ("pass", 9, "I cannot tell whether the data on funnel is up to date: its source app.raw_signups was last"),
        ("pass", 0, None),
    ],
)
def test_dbts_check_of_a_source_is_followed_down_the_lineage(notes, tmp_path, status, days, said):
    settings = project(tmp_path, [{"status": status, "max_loaded_at": "2024-03-10T08:00:00Z"}], age=timedelta(days))
    assert [said in note for note in notes("SELECT sum(n) FROM funnel", **settings)] == ([True] if said else [])
    assert notes("SELECT sum(n) FROM funnel WHERE day < '2024-03-01'", **settings) == ()


def test_a_failed_test_is_told_where_its_column_is_used(notes, tmp_path):
    settings = project(tmp_path, results=[("test.p.channel", "fail"), ("test.p.plan", "fail"), ("test.p.id", "warn")])
    found = f"may be wrong: on {day_name(NOW)} a dbt test found missing values of channel"
    assert notes("SELECT channel FROM signups", **settings) == (f"The data on signups {found}.",)
    assert notes("SELECT channel FROM funnel", **settings) == (
        f"The data on funnel {found} in signups, which it is built from.",
    )
    assert notes("SELECT count(*) FROM signups", **settings) == notes("SELECT n FROM funnel", **settings) == ()


def test_repeated_keys_and_a_failed_build_bear_on_any_figure(notes, tmp_path):
    settings = project(tmp_path, results=[("test.p.id", "fail"), ("model.p.funnel", "skipped")])
    (tmp_path / "sources.json").write_text('{"metadata": {')
    repeated, unbuilt, unread = notes("SELECT sum(n) FROM funnel", **settings)
    assert unread.startswith("I cannot tell whether")
    assert "repeated values of ID in signups" in repeated
    assert unbuilt.endswith(f"funnel may be out of date: dbt's run on {day_name(NOW)} did not finish building it.")
    hidden = notes("SELECT sum(n) FROM funnel", {"everyone": {"hide": ["signups"]}}, **settings)
    assert hidden[0] == f"The data on funnel may be wrong: on {day_name(NOW)} a dbt test failed."


def test_the_model_hears_of_a_late_source_and_can_ask(converse, model, warehouse):
    thread = converse(databases={"db": {"url": warehouse.url, "freshness": LOADS}})
    model.say(answer("SELECT count(*) AS n FROM signups", "There are {n}."), "There are {n}, but some are missing.")
    assert LATE in thread.ask("How many signups are there?").parts[0].notes
    assert LATE in model.requests[-1]["messages"][-1]["content"]

    model.say(tool("check_freshness"), "No. Marketplace signups stop on 10 March 2024 at 23:59 UTC.")
    assert thread.ask("Is the data up to date?").text == "No. Marketplace signups stop on 10 March 2024 at 23:59 UTC."
    told = model.requests[-1]["messages"][-1]["content"]
    assert "For the data on plans, its source billing is on time" in told
    assert "No check tells whether these are up to date: funnel and loads." in told
