"""Under a running agent, what a rule covered stays closed, the rest is answered, and the operator is told."""

import json
import logging
from contextlib import ExitStack, closing

import pytest

from agent.config.settings import AgentSettings
from agent.core.answer import Draft
from agent.core.errors import SetupError
from agent.core.question import Asker, Question
from agent.database.rights import UNRESTRICTED
from agent.database.schema import ColumnId, TableId
from agent.service.agent import Agent
from tests.support.scripted_model import answer

SCHEMA = (
    "CREATE TABLE employees (id integer PRIMARY KEY, team text, project text, salary integer, grade integer)",
    "INSERT INTO employees VALUES (1, 'Red', 'Nightjar', 91001, 3), (2, 'Blue', 'Kestrel', 91002, 4)",
    "CREATE TABLE deals (id integer, region text, channel text, title text)",
    "INSERT INTO deals VALUES (1, 'EU', 'web', 'ours'), (2, 'US', 'EU', 'theirs')",
    "CREATE TABLE offices (id integer, city text, api_key text)",
    "INSERT INTO offices VALUES (1, 'Oslo', 'hunter2')",
)
SALARY = {"hide": ["employees.salary"]}
EU = {"rows": {"deals": "region = 'EU'"}}
CLOSED = "is closed until an access rule is corrected"


def swap(statement, first, second):
    return [statement.format(*pair) for pair in ((first, "spare"), (second, first), ("spare", second))]


class Running(Agent):
    def sql(self, sql, user=""):
        return self.answer(Question(text=sql, asker=Asker(id=user), drafts=(Draft(sql=sql),)))

    def rows(self, sql, user=""):
        answer = self.sql(sql, user)
        assert answer.status == "answered", answer.text
        return sorted(answer.parts[0].table.rows)

    def refusal(self, sql):
        answer = self.sql(sql)
        assert answer.status == "refused", answer
        return answer.text

    def problems(self):
        for database in self.databases.values():
            database.refresh()
        return [(problem.cause, *problem.closed) for problem in self.databases.problems()]


@pytest.fixture
def db(postgresql_database):
    postgresql_database.execute(*SCHEMA)
    return postgresql_database


@pytest.fixture
def start(db, tmp_path):
    """Starts an agent as a worker does. Its schema stays fresh for the whole test."""

    def started(everyone=None, database=None, others=None, **more):
        settings = {
            "home": tmp_path / "home",
            "embeddings": "none",
            "databases": {"db": {"url": db.url, **(database or {})}, **(others or {})},
            "roles": {"boss": {"members": ["boss"]}, "everyone": {"contact": "#data", **(everyone or {})}},
        }
        agent = stack.enter_context(closing(Running(AgentSettings.model_validate(settings | more))))
        agent.validate()
        return agent

    with ExitStack() as stack:
        yield started


def test_a_renamed_column_stays_closed_until_its_rule_is_corrected(db, start, caplog):
    caplog.set_level(logging.INFO, "agent")
    agent = start(SALARY)
    db.execute("ALTER TABLE employees RENAME salary TO pay")
    assert agent.rows("SELECT * FROM employees") == [(1, "Red", "Nightjar", 3), (2, "Blue", "Kestrel", 4)]
    assert agent.refusal("SELECT pay FROM employees") == (
        f"The column employees.pay {CLOSED} to fit the database. Ask #data for access."
    )
    assert agent.rows("SELECT pay FROM employees", "boss") == [(91001,), (91002,)]
    assert agent.problems() == [("no_match", "employees.pay")]
    [event] = [record for record in caplog.records if record.msg == "rule_broken"]
    assert (event.database, event.setting, event.rule) == ("db", "roles.everyone.hide", "employees.salary")
    assert "Write the new name in its place" in event.reason

    assert CLOSED in start(SALARY).refusal("SELECT pay FROM employees")
    corrected = start({"hide": ["employees.pay"]})
    assert corrected.problems() == [] and "restricted for the role" in corrected.refusal("SELECT pay FROM employees")

    db.execute("ALTER TABLE employees RENAME pay TO salary")
    assert agent.problems() == [] and "rule_restored" in caplog.messages


def test_a_migration_while_nothing_runs_is_noticed_but_a_rule_that_never_matched_stops_start_up(db, start, tmp_path):
    start(SALARY)
    db.execute("ALTER TABLE employees RENAME salary TO pay")
    assert start(SALARY).problems() == [("no_match", "employees.pay")]
    with pytest.raises(SetupError, match=r"names employees\.salary, but there is no such"):
        start(SALARY, home=tmp_path / "elsewhere")


@pytest.mark.parametrize(
    ("role", "database", "migration", "sql", "problem"),
    [
        pytest.param(
            SALARY,
            {},
            ["ALTER TABLE employees RENAME TO staff"],
            "SELECT salary FROM staff",
            ("no_match", "staff.salary"),
            id="table",
        ),
        pytest.param(
            SALARY,
            {},
            [
                "CREATE SCHEMA hr",
                "ALTER TABLE employees SET SCHEMA hr",
                "ALTER TABLE hr.employees RENAME salary TO pay",
            ],
            "SELECT pay FROM hr.employees",
            ("no_match", "hr.employees.pay"),
            id="moved and renamed",
        ),
        pytest.param(
            SALARY,
            {},
            ["ALTER TABLE employees RENAME salary TO pay", "ALTER TABLE employees ADD salary integer"],
            "SELECT pay FROM employees",
            ("renamed", "employees.pay"),
            id="new column under the old name",
        ),
        pytest.param(
            SALARY,
            {},
            swap("ALTER TABLE employees RENAME {} TO {}", "salary", "grade"),
            "SELECT grade FROM employees",
            ("renamed", "employees.grade"),
            id="swapped columns",
        ),
        pytest.param(
            SALARY,
            {},
            [
                "ALTER TABLE employees ADD pay integer",
                "UPDATE employees SET pay = salary",
                "ALTER TABLE employees DROP salary",
            ],
            "SELECT pay FROM employees",
            ("no_match", "employees.pay"),
            id="copied and dropped",
        ),
        pytest.param(
            SALARY,
            {},
            [
                "CREATE TABLE new AS SELECT id, team, project, salary AS pay FROM employees",
                "DROP TABLE employees",
                "ALTER TABLE new RENAME TO employees",
            ],
            "SELECT pay FROM employees",
            ("no_match", "employees.pay"),
            id="built anew",
        ),
        pytest.param(
            {"hide": ["employees"]},
            {},
            swap("ALTER TABLE {} RENAME TO {}", "employees", "deals"),
            "SELECT id FROM deals",
            ("renamed", "deals"),
            id="swapped tables",
        ),
        pytest.param(
            {"hide": ["*.salary", "*.title"]},
            {},
            ["ALTER TABLE deals RENAME title TO name"],
            "SELECT name FROM deals",
            ("no_match", "deals.name"),
            id="wildcard column",
        ),
        pytest.param(
            {"hide": ["*e*s"]},
            {},
            ["ALTER TABLE deals RENAME TO won"],
            "SELECT id FROM won",
            ("renamed", "won"),
            id="wildcard that still matches",
        ),
        pytest.param(
            {},
            {"deny": ["employees.salary"]},
            ["ALTER TABLE employees RENAME salary TO pay"],
            "SELECT pay FROM employees",
            ("no_match", "employees.pay"),
            id="deny",
        ),
        pytest.param(
            {},
            {"allow": ["deals", "offices"]},
            swap("ALTER TABLE {} RENAME TO {}", "employees", "deals"),
            "SELECT id FROM deals",
            ("renamed", "deals"),
            id="allow",
        ),
        pytest.param(
            {},
            {},
            ["ALTER TABLE offices RENAME api_key TO door"],
            "SELECT door FROM offices",
            ("renamed", "offices.door"),
            id="secret",
        ),
        pytest.param(
            EU,
            {},
            ["ALTER TABLE deals RENAME TO sales"],
            "SELECT title FROM sales",
            ("no_match", "sales"),
            id="filtered table",
        ),
        pytest.param(
            EU,
            {},
            ["ALTER TABLE deals RENAME region TO area"],
            "SELECT title FROM deals",
            ("invalid_filter", "deals"),
            id="filter's column",
        ),
        pytest.param(
            EU,
            {},
            swap("ALTER TABLE deals RENAME {} TO {}", "region", "channel"),
            "SELECT title FROM deals",
            ("renamed", "deals"),
            id="filter's column swapped",
        ),
        pytest.param(
            {"rows": {"deals": "id IN (SELECT id FROM employees)"}},
            {},
            ["DROP TABLE employees"],
            "SELECT title FROM deals",
            ("invalid_filter", "deals"),
            id="table that a filter reads",
        ),
    ],
)
def test_what_a_rule_covered_is_closed_and_no_more(db, start, role, database, migration, sql, problem):
    agent = start(role, database)
    db.execute(*migration)
    assert agent.sql(sql).status != "answered"  # With the schema of before.
    assert agent.problems() == [problem]
    for running in (agent, start(role, database)):
        assert CLOSED in running.refusal(sql)
        assert running.rows("SELECT 1 AS n") == [(1,)]
        assert "*e*s" in role.get("hide", ()) or running.rows("SELECT city FROM offices") == [("Oslo",)]


def test_a_renamed_schema(db, start):
    db.execute("CREATE SCHEMA hr", "ALTER TABLE employees SET SCHEMA hr")
    agent = start({"hide": ["hr.*"]})
    db.execute("ALTER SCHEMA hr RENAME TO people")
    assert agent.problems() == [("no_match", "people.employees")]
    assert CLOSED in agent.refusal("SELECT id FROM people.employees")


def test_a_view_that_takes_a_filtered_tables_name_is_filtered_and_the_table_is_closed(db, start):
    db.execute("CREATE VIEW titles AS SELECT title FROM deals")
    agent = start(EU)
    db.execute("ALTER TABLE deals RENAME TO sales", "CREATE VIEW deals AS SELECT * FROM sales")
    assert agent.rows("SELECT title FROM deals") == [("ours",)]
    assert CLOSED in agent.refusal("SELECT title FROM sales") and CLOSED in agent.refusal("SELECT * FROM titles")
    assert agent.problems() == [("renamed", "sales")]
    corrected = start({"rows": {"sales": "region = 'EU'"}})
    assert [corrected.rows(f"SELECT title FROM {name}") for name in ("sales", "deals", "titles")] == [[("ours",)]] * 3
    assert corrected.problems() == []


def test_a_view_that_is_redefined_while_the_schema_is_fresh(db, start):
    db.execute("CREATE VIEW levels AS SELECT grade AS n FROM employees")
    agent = start(SALARY)
    assert agent.rows("SELECT n FROM levels") == [(3,), (4,)]
    db.execute("CREATE OR REPLACE VIEW levels AS SELECT salary AS n FROM employees")
    assert "restricted" in agent.refusal("SELECT n FROM levels")


@pytest.mark.parametrize(
    ("role", "view", "sql", "closed"),
    [
        (
            {"hide": ["v.pay"]},
            "SELECT id, salary AS pay FROM employees",
            "SELECT salary FROM employees",
            "employees.salary",
        ),
        ({"hide": ["v"]}, "SELECT max(salary) FROM employees", "SELECT salary FROM employees", "employees.salary"),
        ({"rows": {"v": "region = 'EU'"}}, "SELECT * FROM deals", "SELECT title FROM deals", "deals"),
        (
            {"hide": ["v.salary"]},
            "SELECT salary, pg_backend_pid() FROM employees",
            "SELECT salary FROM employees",
            "employees.salary",
        ),
    ],
)
def test_a_rule_on_a_view_closes_what_lies_under_it_until_that_is_accepted(db, start, role, view, sql, closed):
    db.execute(f"CREATE VIEW v AS {view}")
    agent = start(role)
    assert agent.problems() == [("open_under_view", closed)]
    assert CLOSED in agent.refusal(sql) and agent.rows("SELECT team FROM employees") == [("Blue",), ("Red",)]
    start(role).databases.accept(*role.get("hide", ["v"]))
    assert agent.problems() == [] and len(agent.rows(sql)) == 2


def test_accepting_reopens_what_escaped_but_not_for_a_rule_that_matches_nothing(db, start):
    agent = start({"hide": ["employees.salary", "deals.title"]})
    db.execute("ALTER TABLE employees RENAME salary TO pay", "ALTER TABLE employees ADD salary integer")
    db.execute("ALTER TABLE deals RENAME title TO name")
    assert len(agent.problems()) == 2
    agent.databases.accept("deals.title")
    assert len(agent.problems()) == 2
    agent.databases.accept("employees.salary")
    assert agent.problems() == [("no_match", "deals.name")]
    assert agent.rows("SELECT pay FROM employees") == [(91001,), (91002,)]


@pytest.mark.parametrize(
    "migration",
    [
        ["ALTER TABLE employees ADD level integer", "ALTER TABLE employees RENAME grade TO band"],
        ["CREATE TABLE interns (LIKE employees)", "ALTER TABLE deals DROP channel"],
        [
            "CREATE TABLE new AS SELECT id, 0 AS level, salary, team, project FROM employees",
            "DROP TABLE employees",
            "ALTER TABLE new RENAME TO employees",
        ],
    ],
)
def test_a_harmless_migration_closes_nothing_and_fails_no_question(db, start, migration):
    agent = start(SALARY | EU)
    db.execute(*migration)
    assert agent.rows("SELECT team FROM employees") == [("Blue",), ("Red",)] and agent.problems() == []


def test_a_dropped_object_and_rules_that_only_open_are_reported_and_close_nothing(db, start):
    settings = {"allow": ["deals", "employees"], "descriptions": {"deals": "Won"}, "not_personal": ["deals.title"]}
    start(SALARY, settings)
    db.execute("ALTER TABLE employees DROP salary", "DROP TABLE deals")
    agent = start(SALARY, settings)
    assert agent.problems() == [("no_match",)] * 4 and len(agent.rows("SELECT * FROM employees")[0]) == 4


def test_a_table_that_leaves_the_schemas_that_are_read_is_known_when_it_returns(db, start):
    agent = start(SALARY, {"schemas": ["public"]})
    db.execute("CREATE SCHEMA attic", "ALTER TABLE employees SET SCHEMA attic")
    assert agent.problems() == [("no_match",)]
    db.execute("ALTER TABLE attic.employees RENAME TO staff", "ALTER TABLE attic.staff SET SCHEMA public")
    assert agent.problems() == [("no_match", "staff.salary")]


def test_a_rule_breaks_in_one_database_while_it_matches_in_another(db, start, scratch):
    other = scratch("postgresql")
    other.execute(*SCHEMA)
    agent = start(SALARY, others={"us": {"url": other.url}})
    other.execute("ALTER TABLE employees RENAME salary TO pay")
    db.execute("ALTER TABLE employees ADD pay integer")
    assert agent.problems() == [("no_match", "employees.pay")] and agent.databases.problems()[0].database == "us"
    assert CLOSED in agent.refusal("SELECT pay FROM us.employees")
    assert len(agent.rows("SELECT pay FROM db.employees")[0:1]) == 1


def test_values_that_were_kept_under_a_name_are_not_served_for_another_column(db, start):
    def known(agent):
        rights = agent.rights(Asker())
        names = [candidate.value for candidate in agent.names.search("Nightjar", rights)]
        return " ".join(names), agent.retriever.describe(["employees"], rights)

    db.execute("INSERT INTO employees SELECT id + 2 * n, team, project FROM employees, generate_series(1, 9) n")
    assert all("Nightjar" in text for text in known(start()))
    agent = start({"hide": ["employees.project"]})
    db.execute(*swap("ALTER TABLE employees RENAME {} TO {}", "project", "team"))
    assert agent.problems() == [("renamed", "employees.team")] and "Nightjar" not in str(known(agent))
    corrected = str(known(start({"hide": ["employees.team"]})))
    assert "Blue" in corrected and "Nightjar" not in corrected


def test_a_catalogue_and_the_askers_column_close_alone(db, start):
    features = {
        "catalogues": {"projects": {"table": "employees", "text": ["project"]}},
        "answers": {"asker_column": "employees.team"},
    }
    start(**features)
    db.execute("ALTER TABLE employees RENAME project TO work", "ALTER TABLE employees RENAME team TO squad")
    agent = start(**features)
    assert [problem.setting for problem in agent.databases.problems()] == [
        "answers.asker_column",
        "catalogues.projects.text",
    ]
    assert list(agent.catalogues.product_tables(UNRESTRICTED)) == []
    assert agent.rows("SELECT city FROM offices") == [("Oslo",)]


class TestWhatReachesTheModel:
    @pytest.fixture
    def thread(self, db, converse):
        return lambda roles=None, **database: converse(databases={"db": {"url": db.url, **database}}, roles=roles or {})

    def follow_up(self, thread, model, sql):
        """Everything that the model is sent for a question that the SQL answers, and for the next."""
        model.say(answer(sql, "{rows} found."), answer("SELECT city FROM offices", "{rows} found."))
        assert thread.ask("List them").status == "answered"
        thread.ask("And the offices?")
        return model.sent

    def test_a_personal_column_that_is_renamed(self, db, thread, model):
        running = thread(personal=["employees.project"])
        running.agent.validate()
        db.execute("ALTER TABLE employees RENAME project TO work")
        sent = self.follow_up(running, model, "SELECT * FROM employees")
        assert "Blue" in sent and "Nightjar" not in sent
        assert "Nightjar" in running.history[0].answer.parts[0].table.rows[0]
        assert [(one.cause, one.closed) for one in running.agent.databases.problems()] == [
            ("no_match", ("employees.work",))
        ]

    def test_a_personal_column_of_a_view_covers_the_one_under_it(self, db, thread, model):
        db.execute("CREATE VIEW v AS SELECT project AS work FROM employees")
        sent = self.follow_up(thread(personal=["v.work"]), model, "SELECT * FROM employees")
        assert "Blue" in sent and "Nightjar" not in sent

    @pytest.mark.parametrize("first_rows", [0, 2])
    @pytest.mark.parametrize("table", ["entries", "latest"])
    def test_a_table_that_fills_with_names(self, db, thread, model, first_rows, table):
        db.execute("CREATE TABLE entries (x text)", "CREATE VIEW latest AS SELECT x FROM entries")
        db.execute(f"INSERT INTO entries SELECT 'test' FROM generate_series(1, {first_rows})")
        running = thread()
        assert running.agent.personal.kind(ColumnId(TableId("db", "", table), "x")) is None
        db.execute("INSERT INTO entries VALUES ('Nancy Gruenberg'), ('Margaret Okafor'), ('Tomas Vantongeren')")
        assert "Gruenberg" not in self.follow_up(running, model, f"SELECT x FROM {table}")

    def test_a_thread_forgets_what_was_answered_under_a_role_that_is_lost(self, thread, model):
        hidden = {"everyone": {"hide": ["employees.project"]}}
        before, after = thread({"boss": {"members": ["U1"]}, **hidden}), thread(hidden)
        assert "Nightjar" in self.follow_up(before, model, "SELECT * FROM employees")
        after.history = before.history
        model.requests.clear()
        assert "Nightjar" not in self.follow_up(after, model, "SELECT city FROM offices")


def test_a_record_keeps_unknown_fields_and_one_that_cannot_be_read_opens_nothing(db, start, tmp_path):
    start(SALARY)
    [file] = (tmp_path / "home" / "rules").iterdir()
    file.write_text(json.dumps(json.loads(file.read_text()) | {"later": 1}))
    db.execute("ALTER TABLE employees RENAME salary TO pay")
    start(SALARY)
    assert json.loads(file.read_text())["later"] == 1 and "pay" in file.read_text()
    for content, message in (('{"version": 2}', "newer Askrow"), ('{"rul', "is damaged")):
        file.write_text(content)
        with pytest.raises(SetupError, match=message):
            start(SALARY)
