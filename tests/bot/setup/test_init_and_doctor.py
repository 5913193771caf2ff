import os
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from redis import Redis
from sqlalchemy import URL, make_url

from agent.config.knowledge import SavedQuery
from agent.core.errors import AskrowError
from bot.cli.main import askrow
from bot.demo.local.ports import free_port
from bot.settings.loading import load_settings
from bot.settings.variables import expand
from bot.setup.first_file import without_secrets
from tests.support.scripted_model import tool
from workers.store.lessons import Lessons, LessonStore


@pytest.fixture(autouse=True)
def _hr(tmp_path, monkeypatch):
    monkeypatch.setenv("ASKROW_EMBEDDINGS", "none")
    with closing(sqlite3.connect(tmp_path / "hr.db")) as connection:
        connection.executescript("""
            CREATE TABLE employees (id INTEGER PRIMARY KEY, last_name TEXT, salary REAL, "SSN" TEXT, grade INTEGER);
            INSERT INTO employees VALUES (1, 'Marrowby', 5000, '078-05-1120', 3);
            CREATE VIEW pay AS SELECT salary AS amount FROM employees;
        """)


def run(*arguments):
    return CliRunner().invoke(askrow, arguments)


def line(result, subject):
    return "\n".join(each for each in result.output.splitlines() if each[9:].startswith(subject))


def test_init_hides_pay_and_identity_numbers_and_doctor_agrees():
    assert "employees.salary (pay)" in run("init", "sqlite:///hr.db").output
    assert 'url = "sqlite:///hr.db"' in Path("askrow.toml").read_text()
    assert load_settings().roles["everyone"].hide == ("employees.salary", "employees.SSN")
    assert run("sql", "SELECT grade FROM employees").exit_code == 0
    assert run("sql", "SELECT salary FROM employees").exit_code == 1
    assert run("sql", "SELECT amount FROM pay").exit_code == 1

    doctor = run("doctor")
    assert doctor.exit_code == 0
    assert "employees: last_name (name), salary (pay), SSN (identity)" in doctor.output
    assert "Problems: 0. Warnings: 0." in doctor.output
    assert "Marrowby" not in doctor.output


def test_doctor_points_at_free_text():
    with closing(sqlite3.connect("hr.db")) as connection:
        connection.executescript("CREATE TABLE tickets (subject TEXT, body TEXT); CREATE TABLE jobs (title TEXT)")
    Path("askrow.toml").write_text('[databases.hr]\nurl = "sqlite:///hr.db"\nfree_text = ["tickets.subject"]')
    told = " ".join(run("doctor").output.split())
    assert "with personal details masked: tickets.subject." in told
    assert "may hold free text: tickets.body. To have their themes found, list them under `free_text`" in told


def test_the_commented_settings_of_the_first_file_are_real():
    run("init", "--database", "hr.db")
    lines = Path("askrow.toml").read_text().splitlines()
    Path("askrow.toml").write_text("\n".join(e.removeprefix("# ") if " = " in e or e[2:3] == "[" else e for e in lines))
    settings = load_settings()
    assert settings.model and settings.roles["finance"].members and settings.databases["hr"].descriptions


def test_init_elsewhere_still_finds_the_database(tmp_path):
    Path("etc").mkdir()
    run("init", "hr.db", "--config", "etc/a.toml")
    assert load_settings(Path("etc/a.toml")).databases["hr"].url.get_secret_value() == f"sqlite:///{tmp_path}/hr.db"


def test_init_never_overwrites():
    Path("askrow.toml").write_text("mine")
    assert "askrow.toml exists" in str(run("init", "hr.db").exception)
    assert Path("askrow.toml").read_text() == "mine"


def test_init_writes_nothing_for_a_database_that_it_cannot_read():
    error = run("init", f"postgresql://ana:hunter2@127.0.0.1:{free_port()}/hr").exception
    assert isinstance(error, AskrowError)
    assert "hunter2" not in str(error)
    assert not Path("askrow.toml").exists()
    assert run("init").exit_code == 2


SECRETS = st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]), min_size=1)


@given(SECRETS, SECRETS)
def test_secrets_leave_the_url_and_come_back_from_variables(password, token):
    url = URL.create("mysql", "ana@corp", password, "db", 3306, "hr", {"access_token": token, "charset": "utf8"})
    public, variables = without_secrets(url.render_as_string(hide_password=False))
    assert public == (
        "mysql://ana%40corp:${DATABASE_PASSWORD}@db:3306/hr?access_token=${DATABASE_ACCESS_TOKEN}&charset=utf8"
    )
    with mock.patch.dict(os.environ, DATABASE_PASSWORD=password, DATABASE_ACCESS_TOKEN=token):
        assert make_url(expand(public, "")) == url
    assert set(variables) == {"DATABASE_PASSWORD", "DATABASE_ACCESS_TOKEN"}


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("mysql://ana:p@ss/w@db/hr", "mysql://ana:${DATABASE_PASSWORD}@db/hr"),
        ("mysql://ana:pw@db/hr?app=a@b", "mysql://ana:${DATABASE_PASSWORD}@db/hr?app=a@b"),
        ("mysql://ana:p?w@db/hr", "mysql://ana:${DATABASE_PASSWORD}@db/hr"),
        ("mysql://ana@db:3306/hr", "mysql://ana@db:3306/hr"),
        ("sqlite:///C:/a@b.db", "sqlite:///C:/a@b.db"),
    ],
)
def test_passwords_are_found_as_people_type_them(url, public):
    assert without_secrets(url)[0] == public


def test_doctor_passes_a_whole_set_up(model, redis_url, slack, monkeypatch):
    for name, value in (slack.env | {"ASKROW_REDIS_URL": redis_url}).items():
        monkeypatch.setenv(name, value)
    model.say(tool("run_query", sql="SELECT 1"), "OK")
    result = run("doctor", "--database", "hr.db")
    assert result.exit_code == 0, result.output
    for subject in ("Database hr", "Redis", "Index", "Model", "Slack"):
        assert line(result, subject).startswith("ok")
    assert "Everyone can ask for employees.salary, employees.SSN" in result.output


def test_doctor_reports_every_problem_with_its_cure_and_no_secret(monkeypatch):
    nobody = f"127.0.0.1:{free_port()}"
    Path("file").write_text("")
    Path("askrow.toml").write_text(f"""
        [databases.gone]
        url = "postgresql://ana:hunter2@{nobody}/hr"
        [redis]
        url = "redis://:hunter2@{nobody}"
        [slack]
        bot_token = "xoxb-hunter2"
        api_url = "http://{nobody}/"
    """)
    monkeypatch.setenv("ASKROW_HOME", "file/home")
    result = run("doctor")
    assert result.exit_code == 1
    assert line(result, "Database gone").startswith("problem")
    for subject, cure in (("Redis", "REDIS_URL"), ("Index", "HOME"), ("Model", "MODEL"), ("Slack", "APP_TOKEN")):
        assert line(result, subject).startswith("problem")
        assert cure in line(result, subject)
    assert "hunter2" not in result.output


def test_doctor_tells_once_of_a_model_that_is_down(model, caplog):
    result = run("doctor", "--database", "hr.db")
    assert line(result, "Model").startswith("problem") and "is down" in line(result, "Model")
    assert "is down" not in caplog.text


def test_doctor_finds_a_rule_that_names_nothing():
    Path("askrow.toml").write_text('[roles.everyone]\nhide = ["employees.salery"]')
    result = run("doctor", "--database", "hr.db")
    assert result.exit_code == 1
    assert "salery" in line(result, "Rules")


def test_doctor_with_nothing_set_says_where_to_start():
    assert "askrow init" in line(run("doctor"), "Database")


def test_doctor_reports_saved_queries_that_no_longer_fit(redis_url, monkeypatch):
    monkeypatch.setenv("ASKROW_REDIS_URL", redis_url)
    with Redis.from_url(redis_url, decode_responses=True) as client:
        stale = SavedQuery(asks=["Which teams?"], sql="SELECT * FROM teams")
        LessonStore(client).add(Lessons(queries={"teams": stale}))
    Path("askrow.toml").write_text("""
        [queries.headcount]
        asks = ["How many people?"]
        sql = "SELECT count(*) FROM employees"
        [queries.grades]
        asks = ["Which grades?"]
        sql = "SELECT grad FROM employees"
    """)
    result = run("doctor", "--database", "hr.db")
    assert result.exit_code == 1
    taught, configured, sound = line(result, "Saved queries").splitlines()
    assert taught.startswith("warning") and "no table teams" in taught and "`unteach teams`" in taught
    assert configured.startswith("problem") and "Did you mean grade? Mend [queries.grades]" in configured
    assert sound.startswith("ok")


@pytest.mark.parametrize(
    ("selected", "says", "told"),
    [
        (
            "count(*) AS people",
            "{peple} in {n}.",
            "{peple}, which no column or plain blank fills. Use {people} or {n},",
        ),
        ("count(*)", "{people} people.", "{people}, which"),
        ("salary", "{sum(salary) / staff}", "{sum(salary) / staff}, which"),
        ("salary", "{n|plural:grade/grades}", "{n}, which"),
        ("*", "{list(last_name, 'and')} in {n}: {rows}, {Salary['Marrowby'] * 12}, {max(salary[1:2])}", ""),
        ('salary AS "base pay"', "{base pay} or {base_pay|sign:up/down}", ""),
        ("count(*), sum(salary)", "{count(*)} get {sum_salary}", ""),
        ("salary * 12", "{salary * 12} a year", ""),
    ],
)
def test_doctor_reports_a_slot_that_nothing_fills(selected, says, told):
    Path("askrow.toml").write_text(f"""
        [queries.graded]
        asks = ["Who has grade {{n}}?"]
        sql = 'SELECT {selected} FROM employees WHERE grade = :n'
        says = "{says}"
    """)
    result = run("doctor", "--database", "hr.db")
    *warnings, sound = line(result, "Saved queries").splitlines()
    assert result.exit_code == 0 and sound.startswith("ok")
    assert [told in each and "[queries.graded]" in each for each in warnings] == [True] * bool(told)


def test_doctor_reports_a_broken_document_set_and_catalogue():
    Path("askrow.toml").write_text("""
        [documents.handbook]
        path = "handbok"
        [catalogues.people]
        table = "employes"
        text = ["last_name"]
    """)
    result = run("doctor", "--database", "hr.db")
    assert line(result, "Documents handbook").startswith("problem")
    assert line(result, "Catalogues").startswith("problem") and "Did you mean employees" in result.output


def test_init_and_doctor_name_the_views_that_rules_cost():
    with closing(sqlite3.connect("hr.db")) as connection:
        connection.execute("CREATE VIEW versions AS SELECT id, sqlite_version() AS version FROM employees")
    for result in (run("init", "hr.db"), run("doctor")):
        assert "The role everyone cannot read these views" in result.output
        assert "versions: The function sqlite_version is not allowed" in result.output


def test_init_writes_nothing_for_a_database_with_no_tables():
    Path("empty.db").touch()
    assert "shows no tables" in str(run("init", "empty.db").exception)
    assert not Path("askrow.toml").exists()


def test_doctor_warns_of_roles_that_do_less_than_they_seem_to():
    Path("askrow.toml").write_text('[roles.reps]\nmembers = ["Ana Lima"]\nchannels = ["#sales"]\nhide = ["pay"]')
    rules = line(run("doctor", "--database", "hr.db"), "Rules")
    for warning in ("lists Ana Lima", "the channel #sales", "whom no role lists can read everything"):
        assert warning in rules


def test_doctor_tries_row_filters_on_the_server():
    Path("askrow.toml").write_text('[roles.everyone.rows]\nmain.employees = "grade = width_bucket(id, 1, 2, 3)"')
    result = run("doctor", "--database", "hr.db")
    assert result.exit_code == 1
    assert "row filters of the role everyone fail on employees" in result.output


def test_sql_reads_a_query_from_standard_input():
    query = "-- Saved on Windows\r\nSELECT grade + 39\r\nFROM employees;\r\n".encode("utf-16")
    assert "[[42]]" in CliRunner().invoke(askrow, ["sql", "-", "--database", "hr.db", "--json"], input=query).output
