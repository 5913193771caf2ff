import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import make_url

from agent.core.errors import SetupError
from bot.settings.loading import load_settings
from bot.settings.toml_file import quoted, read_toml

FILE = """\
model = "openai:small"  # the “cheap” one

[databases.hr]
url = "sqlite:///data/hr.sqlite"
dbt_manifest = "target/manifest.json"

[roles.everyone]
hide = ["employees.salary", "job_history"]
rows = { offices = "city = 'Zürich'" }
"""


@pytest.fixture(autouse=True)
def _own_environment():
    with mock.patch.dict(os.environ):
        yield


def write(text, name="askrow.toml"):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def url_of(settings, name=None):
    return settings.databases[name or next(iter(settings.databases))].url.get_secret_value()


def complaint(text, **flags):
    write(text)
    with pytest.raises(SetupError) as caught:
        load_settings(**flags)
    return str(caught.value)


def test_nothing_is_needed():
    assert load_settings().databases == {}


def test_flag_beats_variable_beats_dotenv_beats_file():
    write('[databases.hr]\nurl = "mysql://file/db"\npersonal = ["a.b"]')
    assert url_of(load_settings()) == "mysql://file/db"
    write("ASKROW_DATABASE_URL=mysql://dotenv/db", ".env")
    assert url_of(load_settings()) == "mysql://dotenv/db"
    os.environ["ASKROW_DATABASE_URL"] = "mysql://variable/db"
    assert url_of(load_settings()) == "mysql://variable/db"
    settings = load_settings(database="mysql://flag/db")
    assert url_of(settings, "hr") == "mysql://flag/db"
    assert settings.databases["hr"].personal == ("a.b",)


def test_variables_follow_the_sections():
    write("[workers]\nconcurrency = 2\nqueue_depth = 7")
    os.environ.update(
        ASKROW_WORKERS_CONCURRENCY="3",
        ASKROW_PRIVACY_MASKING="false",
        ASKROW_NAMES_SKIP="a.b, c.*",
        ASKROW_MODEL="",
        ASKROW_SLACK_API_URL="http://127.0.0.1:1/",
        ASKROW_TEAMS_CLIENT_ID="0123",
        SLACK_BOT_TOKEN="xoxb-1\n",
    )
    settings = load_settings()
    assert (settings.workers.concurrency, settings.workers.queue_depth) == (3, 7)
    assert settings.privacy.masking is False
    assert settings.names.skip == ("a.b", "c.*")
    assert settings.slack.api_url == "http://127.0.0.1:1/"
    assert settings.slack.bot_token.get_secret_value() == "xoxb-1"
    assert settings.teams.client_id == "0123"


@pytest.mark.parametrize(
    "line", ["OPENAI_API_KEY=sk-1", "export OPENAI_API_KEY = “sk-1” # mine", "OPENAI_API_KEY='sk-1'"]
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_dotenv_beside_the_file_reaches_providers(line, encoding):
    write(f"{line}\r\n".encode(encoding), "etc/.env")
    load_settings(write("", "etc/askrow.toml"))
    assert os.environ["OPENAI_API_KEY"] == "sk-1"


def test_a_virtual_environment_called_dotenv_is_passed_over():
    Path(".env").mkdir()
    assert load_settings().model == ""


def test_paths_are_relative_to_where_they_are_written(tmp_path):
    os.environ["ASKROW_CONFIG"] = str(write(FILE, "etc/other.toml"))
    settings = load_settings()
    assert url_of(settings) == f"sqlite:///{tmp_path}/etc/data/hr.sqlite"
    assert settings.databases["hr"].dbt_manifest == tmp_path / "etc/target/manifest.json"
    assert url_of(load_settings(database="sqlite:///here.db")) == f"sqlite:///{tmp_path}/here.db"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"sqlite:///data\hr.db", "sqlite:///HERE/data/hr.db"),
        (r"sqlite:///temp\new.db", "sqlite:///HERE/temp/new.db"),
        (r"sqlite:///C:\Users\ana\hr.db", r"sqlite:///C:\Users\ana\hr.db"),
        (r"sqlite:///C:\temp\new.db", r"sqlite:///C:\temp\new.db"),
        ("sqlite:////srv/hr.db?timeout=3", "sqlite:////srv/hr.db?timeout=3"),
        ("sqlite:///file:hr.db?uri=true", "sqlite:///file:HERE/hr.db?uri=true"),
        ("sqlite:///:memory:", "sqlite:///:memory:"),
        ("shop.duckdb", "duckdb:///HERE/shop.duckdb"),
    ],
)
def test_urls_of_files(tmp_path, written, meant):
    write(f'[databases.hr]\nurl = "{written}"')
    assert url_of(load_settings()) == meant.replace("HERE", str(tmp_path))


@pytest.mark.parametrize("name", ["my data.db", "100%25.db", "what?.db", "a#b.db"])
def test_any_file_name_survives_in_a_url(tmp_path, name):
    assert make_url(url_of(load_settings(database=name))).database == str(tmp_path / name)


@pytest.mark.parametrize(
    "saved",
    [
        FILE.encode("utf-8-sig"),
        FILE.encode("utf-16"),
        FILE.encode("utf-16-be"),
        FILE.encode("cp1252"),
        f"```toml\n{FILE}```\n",
        FILE.replace("\n", "\r\n"),
        FILE.replace("\n", "\r"),
        FILE.replace(" = ", "\u00a0=\u00a0", 2),
        FILE.replace('"openai:small"', "“openai:small”").replace('"job_history"', "‘job_history’"),
        FILE.replace('"employees.salary"', '"employees.salary”'),
        FILE.replace("\"city = 'Zürich'\"", "“city = ‘Zürich’”"),
        FILE.replace("data/", "data\\").replace("target/", "target\\"),
    ],
)
def test_files_work_as_people_save_them(saved):
    assert load_settings(write(saved, "saved.toml")) == load_settings(write(FILE))


@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufeff")))
def test_mending_one_line_leaves_the_others_alone(text):
    assert read_toml(write(f"a = {quoted(text)}\nb = “curly”\n")) == {"a": text, "b": "curly"}


@given(st.text("[]{}=\"'“”\\.,#\n ab1$", max_size=40))
def test_any_file_loads_or_is_explained(text):
    write(text)
    try:
        load_settings()
    except SetupError as error:
        assert str(error).startswith("askrow.toml")


@given(st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]), min_size=1))
def test_a_password_needs_no_escaping(password):
    os.environ["PASSWORD"] = password
    write('[databases.hr]\nurl = "postgresql://ana:${PASSWORD}@${DB_HOST:-replica}/hr"')
    url = make_url(url_of(load_settings()))
    assert (url.password, url.host) == (password, "replica")


def test_an_unset_variable_matters_only_if_it_is_used():
    text = 'model = "$${kept}"\n[databases.hr]\nurl = "${NOWHERE}"'
    assert "askrow.toml: databases.hr.url uses ${NOWHERE}, which is not set" in complaint(text)
    settings = load_settings(database="mysql://a:${b}@c/d")
    assert (url_of(settings), settings.model) == ("mysql://a:${b}@c/d", "${kept}")


def test_one_url_for_several_databases_must_be_clear():
    two = '[databases.a]\nurl = "mysql://h/a"\n[databases.b]\n'
    assert "several databases (a, b)" in complaint(two + 'url = "mysql://h/b"', database="mysql://h/c")
    write(two)
    assert url_of(load_settings(database="mysql://h/c"), "b") == "mysql://h/c"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('modle = "hunter2"', "askrow.toml: modle is not a setting. Did you mean model?"),
        ('[databases.hr]\nulr = "hunter2"', "databases.hr.ulr is not a setting. Did you mean url?"),
        ('[database]\nurl = "hunter2"', "Did you mean [databases.NAME]?"),
        ('[databases]\nurl = "hunter2"', "Give the table a name, as in [databases.main]"),
        ('[roles.everyone]\nembeddings = "hunter2"', "Move it to the top of the file"),
        ('bot_token = "hunter2"', "It belongs under [slack]"),
        ('[roles.everyone]\nhide = "hunter2"', "roles.everyone.hide must be a list"),
        ('[roles.everyone]\nhide = ["hunter2", 2]', "roles.everyone.hide[2] must be text"),
        ('[workers]\nconcurrency = "hunter2"', "workers.concurrency must be a whole number"),
        ("[workers]\nconcurrency = 0", "workers.concurrency must be greater than or equal to 1"),
        ('[slack]\nbot_token = ["hunter2"]', "slack.bot_token must be text"),
        ("[databases.hr]", "databases.hr.url is missing"),
        ("[slack]\nbot_token = hunter2", "line 2, column 13). Put text in quotes"),
        ('[slack]\nbot_token = "hunter2\n', "Close the quotes"),
        ("[slack]\n[slack]", "Give each table and key once"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named_and_its_value_is_not(text, expected):
    message = complaint(text)
    assert expected in message
    assert "hunter2" not in message


def test_a_bad_variable_is_named(tmp_path):
    write("ASKROW_WORKERS_CONCURRENCY=hunter2", ".env")
    assert complaint("") == f"ASKROW_WORKERS_CONCURRENCY in {tmp_path / '.env'} must be a whole number."


def test_a_mistyped_variable_gets_a_hint_and_those_of_kubernetes_do_not(caplog):
    os.environ.update(ASKROW_DATABSE_URL="x", ASKROW_REDIS_PORT="tcp://x", ASKROW_SERVICE_HOST="x")
    load_settings()
    assert caplog.messages == ["ASKROW_DATABSE_URL is not a setting, and is ignored. Did you mean ASKROW_DATABASE_URL?"]


def test_a_named_file_must_exist():
    assert "nowhere.toml does not exist" in complaint("", config=Path("nowhere.toml"))


def test_settings_import_nothing_heavy():
    heavy = "{'langchain_core', 'sqlalchemy', 'sqlglot', 'numpy'}"
    code = f"import sys, bot.cli.options as o; o.load_settings(); print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_dotenv_with_accents_is_read_under_an_ascii_locale(tmp_path):
    (tmp_path / ".env").write_text("ASKROW_MODEL=openai:modèle\n", encoding="utf-8")
    script = "from bot.settings.loading import load_settings; print(ascii(load_settings().model))"
    environment = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert printed.strip() == ascii("openai:modèle")
