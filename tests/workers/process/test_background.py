"""Questions in a worker use what is ready, and the background makes the rest: once, and only of what changed."""

import threading
import time
from contextlib import ExitStack, closing

import pytest

from agent.config.knowledge import Term
from agent.config.settings import AgentSettings
from agent.core.answer import Draft
from agent.core.errors import Cancelled, Postponed, Restricted
from agent.core.question import Asker, Question
from agent.database.engines.engine import Engine
from agent.database.engines.sqlite import SQLite
from agent.database.engines.states import TableState
from agent.database.rights import UNRESTRICTED
from agent.database.schema import ColumnId, TableId
from agent.entities.outcomes import NOT_INDEXED
from agent.service.agent import Agent
from agent.service.upkeep import Upkeep
from tests.support import warehouses
from tests.support.cloud_fixtures import BIGQUERY_COLUMNS
from tests.support.conditions import eventually
from tests.support.fake_clouds import table
from tests.support.letters import Letters
from tests.support.scripted_model import answer, tool
from workers.store.rules import RedisRuleStore

TABLES = (
    "CREATE TABLE people (first_name VARCHAR(20), last_name VARCHAR(20), pay INTEGER)",
    "CREATE TABLE orders (status VARCHAR(9), placed DATE)",
    "CREATE VIEW recent AS SELECT status FROM orders",
    "INSERT INTO people VALUES ('Ismael', 'Zhuravliov', 5), ('Ana', 'Lima', 7)",
    "INSERT INTO orders VALUES ('placed', '2026-01-02'), ('shipped', '2026-03-04')",
)
STATUS = ColumnId(TableId("db", "", "orders"), "status")
AT_THE_SERVER = {
    "postgresql": "SELECT coalesce(sum(calls), 0) FROM pg_stat_statements s JOIN pg_database d ON d.oid = s.dbid "
    "WHERE datname = current_database() AND query ~ 'DECLARE'",
    "mysql": "SELECT coalesce(sum(count_fetch), 0) FROM performance_schema.table_io_waits_summary_by_table "
    "WHERE object_schema = DATABASE()",
}


@pytest.fixture
def server(scratch, request):
    made = scratch(getattr(request, "param", "sqlite"))
    made.execute(*TABLES)
    return made


@pytest.fixture
def process(server, model, redis_client, tmp_path):
    """Gives the agent of one more process of a worker."""
    with ExitStack() as stack:

        def start(answers=True, database=(), **more):
            databases = {"db": {"url": server.url, **server.settings, **dict(database)}}
            settings = AgentSettings(
                databases=databases, home=tmp_path / "home", embeddings="none", model=model.env["ASKROW_MODEL"], **more
            )
            agent = stack.enter_context(closing(Agent(settings, rules=RedisRuleStore(redis_client))))
            if answers:
                agent.leave_to_background()
            return agent

        yield start


@pytest.fixture
def statements(monkeypatch):
    """The SQL of every query of rows."""
    from agent.database import database

    sent, executing = [], database.executing
    monkeypatch.setattr(
        database,
        "executing",
        lambda engine, statement, *rest: sent.append(statement.pieces[0]) or executing(engine, statement, *rest),
    )
    return sent


@pytest.fixture
def readings(monkeypatch):
    """Counts the readings of the schema, and holds them up while `allowed` is clear."""

    class Readings:
        count, allowed = 0, threading.Event()

    def read(engine, read=Engine.read):
        Readings.count += 1
        Readings.allowed.wait(60)
        return read(engine)

    Readings.allowed.set()
    monkeypatch.setattr(Engine, "read", read)
    yield Readings
    Readings.allowed.set()


@pytest.fixture
def later(monkeypatch):
    now, passed = time.time, []
    monkeypatch.setattr(time, "time", lambda: now() + sum(passed))
    return passed.append


def refresh(agent):
    upkeep = Upkeep(agent)
    for chore in upkeep.chores:
        upkeep.do(chore, changed=True)


def test_before_there_is_an_index_a_name_is_masked_and_repaired_and_the_answer_says_so(process, model, tmp_path):
    agent, upkeep = process(), Upkeep(process(answers=False))
    question = Question(text="what is the pay of zhuravlov")
    model.respond = lambda request: answer("SELECT pay FROM people WHERE last_name = 'Zhuravlov'", "It is {pay}.")
    [part] = agent.answer(question).parts
    assert "5" in part.text and NOT_INDEXED in part.notes
    assert "zhuravlov" not in str(model.requests[0]).lower()
    assert not list(tmp_path.glob("home/index/*.sqlite")) and upkeep.wanted("names")

    upkeep.do("names", changed=False)
    eventually(lambda: agent.names.is_indexed(UNRESTRICTED))
    assert NOT_INDEXED not in agent.answer(question).parts[0].notes


@pytest.mark.parametrize("rule", [{}, {"hide": ["people"]}, {"rows": {"people": "pay > 5"}}])
def test_a_name_is_masked_whether_or_not_the_asker_may_see_it(process, model, rule):
    refresh(process(answers=False, roles={"everyone": rule}))
    model.say(answer("SELECT count(*) AS n FROM orders", "There are {n}."))
    process(roles={"everyone": rule}).answer(Question(text="how many orders has zhuravliov placed"))
    assert "Name_A placed" in model.sent and "zhuravliov" not in model.sent.lower()


def test_a_sample_that_is_late_or_fails_masks_and_is_taken_again(process, monkeypatch):
    monkeypatch.setattr("agent.pii.personal._PATIENCE_SECONDS", 0.05)
    agent, other, release = process(), process(), threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr("agent.pii.personal.sample", lambda *arguments: release.wait(60) and None)
        assert agent.personal.current_kind(STATUS) == agent.personal.kind(STATUS) == "value"
        release.set()
        (background := process(answers=False)).personal.sample_missing("db")
    background.personal.sample_missing("db")
    Upkeep(other).take_up()
    assert other.personal.kind(STATUS) is None


def test_a_table_that_fills_with_names_is_masked_from_its_first_result(process, server):
    server.execute("CREATE TABLE visits (who TEXT)")
    refresh(process(answers=False))
    agent, who = process(), ColumnId(TableId("db", "", "visits"), "who")
    assert agent.personal.kind(who) is None
    server.execute("INSERT INTO visits VALUES ('Maria Lopez'), ('John Smith'), ('Anna Berg')")
    assert agent.personal.current_kind(who)


def test_a_new_table_is_read_once_for_all_and_costs_no_other_table_a_query(
    process, server, readings, statements, monkeypatch
):
    one, other, background = process(), process(), process(answers=False)
    refresh(background)
    assert one.databases["db"].schema(UNRESTRICTED).tables == other.databases["db"].schema(UNRESTRICTED).tables
    assert readings.count == 1

    server.execute("CREATE TABLE refunds (reason TEXT)")
    statements.clear()
    eventually(lambda: one.answer(Question(text="-", drafts=(Draft(sql="SELECT reason FROM refunds"),))).results)
    Upkeep(other).take_up()
    assert TableId("db", "", "refunds") in other.databases["db"].schema(UNRESTRICTED).by_id
    assert readings.count == 2

    monkeypatch.setattr("agent.entities.index.store._QUICK_SECONDS", 0)
    Upkeep(background).take_up()
    Upkeep(background).do("names", changed=False)
    assert all("refunds" in sql for sql in statements) and readings.count == 2


def test_an_overdue_schema_holds_up_only_a_query_that_rules_bear_on(process, server, readings, later, monkeypatch):
    monkeypatch.setattr(SQLite, "are_unchanged", Engine.are_unchanged)
    free, ruled = process(), process(roles={"everyone": {"hide": ["people.pay"]}})
    rights = ruled.rights(Asker())
    server.execute("CREATE VIEW figures AS SELECT 1 AS n")
    free.databases["db"].query("SELECT status FROM orders", UNRESTRICTED)
    assert ruled.databases["db"].query("SELECT n FROM figures", rights).rows == ((1,),)
    server.execute("DROP VIEW figures", "CREATE VIEW figures AS SELECT pay AS n FROM people")
    readings.allowed.clear()
    later(601)

    assert free.databases["db"].query("SELECT count(*) FROM orders", UNRESTRICTED).rows == ((2,),)
    threading.Timer(0.1, (stop := threading.Event()).set).start()
    with pytest.raises(Cancelled):
        ruled.answer(Question(text="-", drafts=(Draft(sql="SELECT n FROM figures"),)), stop)
    query = ruled.databases["db"].check("SELECT n FROM figures", rights)
    readings.allowed.set()
    with pytest.raises(Restricted):
        ruled.databases["db"].run(query)


def test_indexing_goes_on_where_a_killed_process_left_it(process, statements, monkeypatch):
    monkeypatch.setattr("agent.entities.index.indexing._BATCH_SECONDS", (1e-9, 1e-9))

    def killed(label, done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        process(answers=False).names.ensure(killed)
    agent = process()
    assert agent.names.search("Zhuravlov", UNRESTRICTED)[0].value == "Ismael Zhuravliov"
    assert not agent.names.is_indexed(UNRESTRICTED)
    statements.clear()
    process(answers=False).names.ensure()
    assert statements and not any("people" in sql for sql in statements)


@pytest.mark.parametrize("server", ["sqlite", "duckdb", "postgresql", "mysql"], indirect=True)
def test_a_day_of_refreshes_scans_nothing_that_is_unchanged(process, server, statements, later):
    if server.engine == "postgresql":
        server.execute("CREATE EXTENSION pg_stat_statements")

    def scans():
        return server.execute(AT_THE_SERVER[server.engine])[0][0] if server.engine in AT_THE_SERVER else len(statements)

    def scanned_by_a_refresh():
        before = scans()
        later(3600)
        with closing(process(answers=False)) as agent:
            refresh(agent)
        return scans() - before

    assert scanned_by_a_refresh()
    assert all("LIMIT" in sql or "MIN(" in sql for sql in statements)
    eventually(lambda: not scanned_by_a_refresh())  # A server takes a moment to count the first rows.
    assert not any(scanned_by_a_refresh() for _ in range(24))

    statements.clear()
    server.execute("INSERT INTO orders VALUES ('refunded', '2026-05-06')")
    eventually(scanned_by_a_refresh)
    assert server.engine not in AT_THE_SERVER or not any("people" in sql for sql in statements)
    assert process().names.search("refundd", UNRESTRICTED)[0].value == "refunded"


def test_an_idle_day_on_bigquery_runs_no_job_that_is_billed(process, bigquery, later):
    def state(modified):
        bigquery.on("__TABLES__", table("dataset table modified rows size", ("shop", "events", modified, 1, 9)))

    def jobs_of_a_refresh():
        bigquery.requests.clear()
        later(3600)
        with closing(process(answers=False, database={"url": bigquery.url, "options": {"anonymous": True}})) as agent:
            refresh(agent)
        return [job["query"]["query"] for job in bigquery.jobs if "__TABLES__" not in job["query"]["query"]]

    bigquery.on(r"\.COLUMNS", table(BIGQUERY_COLUMNS, ("shop", "events", 1, "city", "STRING", "YES", "NO", "NO", None)))
    bigquery.on("SELECT city FROM", table("city", ["Leiden"]))
    state(1)
    assert any("SELECT city FROM" in sql for sql in jobs_of_a_refresh())
    assert not any(jobs_of_a_refresh() for _ in range(24))
    state(2)
    assert (jobs := jobs_of_a_refresh()) and all("SELECT city FROM" in sql for sql in jobs)


@pytest.mark.parametrize("server", warehouses.URLS, indirect=True)
def test_an_idle_day_on_a_warehouse_scans_nothing(process, server, statements, readings, later, monkeypatch):
    def refreshed(seconds=3600):
        statements.clear()
        later(seconds)
        with closing(process(answers=False)) as agent:
            monkeypatch.setattr(type(agent.databases["db"]._engine), "asleep", lambda engine: False)
            refresh(agent)
            return list(statements), agent.databases["db"].is_billed

    scans, is_billed = refreshed()
    assert scans
    assert not any(refreshed()[0] for _ in range(24))
    assert readings.count == (1 if is_billed else 25)
    server.execute("INSERT INTO orders VALUES ('refunded', '2026-05-06')")
    refreshed(7 * 86_400)
    assert process().names.search("refundd", UNRESTRICTED)[0].value == "refunded"


@pytest.mark.parametrize(("most", "scans"), [(1, False), (2, True)])
def test_a_table_of_unknown_size_is_counted_before_a_warehouse_scans_it(process, statements, monkeypatch, most, scans):
    monkeypatch.setattr("agent.entities.index.reading._FIRST_ROWS", 1)
    monkeypatch.setattr("agent.entities.index.reading._SAMPLE_ROWS", 1)
    monkeypatch.setattr("agent.retrieval.profiling._SAMPLE_ROWS", 1)
    monkeypatch.setattr(SQLite, "billing", "time")
    monkeypatch.setattr(SQLite, "states", lambda engine: {})
    refresh(process(answers=False, database={"index_max_rows": most}))
    assert sum("count(*)" in sql for sql in statements) == 3
    assert any("DISTINCT" in sql for sql in statements) == any("MIN(" in sql for sql in statements) == scans


def test_a_sleeping_warehouse_is_left_alone_until_a_question_wakes_it(process, readings, statements, monkeypatch):
    monkeypatch.setattr(SQLite, "billing", "time")
    monkeypatch.setattr(SQLite, "asleep", lambda engine: True)
    upkeep = Upkeep(process(answers=False))
    with pytest.raises(Postponed):
        upkeep.do("names", changed=True)
    assert (readings.count, statements, upkeep.is_in_use()) == (0, [], False)

    process().databases["db"].query("SELECT count(*) FROM orders", UNRESTRICTED)
    assert upkeep.is_in_use()
    upkeep.do("names", changed=True)
    assert process().names.is_indexed(UNRESTRICTED)


def test_a_large_table_is_only_sampled_and_its_people_stay_masked(process, server, statements, monkeypatch):
    monkeypatch.setattr("agent.entities.index.reading._SAMPLE_ROWS", 1)
    monkeypatch.setattr("agent.retrieval.profiling._SAMPLE_ROWS", 1)
    large = dict.fromkeys((TableId("db", "", name) for name in ("people", "orders")), TableState("1", 10**9))
    monkeypatch.setattr(SQLite, "states", lambda engine: large)
    refresh(process(answers=False))
    assert statements and not any("DISTINCT" in sql or "MIN(" in sql for sql in statements)
    assert "Lima" not in process().new_gate().mask("What does Lima earn?")


def test_documents_that_are_not_indexed_yet_are_said_to_be_so(process, model, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "leave.md").write_text("Parental leave lasts 26 weeks.")
    documents = {"handbook": {"path": tmp_path / "docs", "rerank": False}}
    agent, upkeep = process(documents=documents), Upkeep(process(answers=False, documents=documents))
    model.say(tool("search_documents", question="How long is parental leave?"))
    assert "still being indexed" in agent.answer(Question(text="How long is parental leave?")).parts[0].text
    assert upkeep.wanted("documents")
    upkeep.do("documents", changed=False)
    assert "26 weeks" in agent.documents.search(["handbook"], "parental leave", UNRESTRICTED, None, 1)[0].body


def test_of_many_saved_queries_only_those_near_a_question_are_checked(process):
    sql = "SELECT count(*) AS n FROM orders"
    agent = process(queries={f"q{n}": {"asks": [f"How many orders of kind k{n}?"], "sql": sql} for n in range(200)})
    assert agent.answer(Question(text="How many orders of kind k77?")).status == "answered"
    assert list(agent.library._prepared) == ["q77"]


def test_many_terms_and_metrics_are_embedded_in_the_background_and_a_few_on_the_spot(process):
    class Counting(Letters):
        name, texts = "letters", ()

        def embed(self, texts):
            self.texts += tuple(texts)
            return super().embed(texts)

    defined = {
        "terms": {f"term {n}": {"means": f"meaning {n}"} for n in range(40)},
        "metrics": {f"m{n}": {"sql": "SELECT count(*) FROM orders", "description": "a" * n} for n in range(40)},
    }
    agent, background, embedder = process(**defined), process(answers=False, **defined), Counting()
    glossary, metrics = agent.library.glossary(agent.library.knowledge()), list(agent.metrics.defined().values())

    def embedded_by_a_question():
        embedder.texts = ()
        agent.term_search.meant(glossary, "banana", embedder)
        agent.metrics.search.ranked("papaya", metrics, embedder)
        return embedder.texts

    assert embedded_by_a_question() == ()
    background.embedder = Counting()
    Upkeep(background).do("vectors", changed=False)
    assert embedded_by_a_question() == ("banana", "papaya")
    glossary = glossary | {"new": Term(means="just taught")}
    assert set(embedded_by_a_question()) == {"new: just taught", "new", "banana", "papaya"}
