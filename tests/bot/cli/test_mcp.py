import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from agent.core.errors import SetupError
from bot.cli.main import askrow
from bot.demo.local.ports import free_port
from bot.settings.loading import load_settings
from tests.support import doors

INTERNS = '[roles.interns]\nmembers = ["@interns"]\nhide = ["employees.salary"]\n'


def test_it_needs_no_redis_and_no_model(shop_url):
    Path("askrow.toml").write_text(INTERNS)
    flags = "--database", shop_url, "--as", "ida@example.com", "--role", "interns", "--unmasked"
    with doors.over_stdio({**os.environ, "ASKROW_EMBEDDINGS": "none"}, *flags) as mcp:
        assert "search_documents" not in mcp.tools()
        assert mcp("run_sql", sql="SELECT last_name FROM employees WHERE last_name = 'Scyara'")["rows"] == [["Sciarra"]]
        assert "restricted" in mcp("run_sql", sql="SELECT salary FROM employees")["text"]
        assert "No model is set" in mcp("ask", question="How many orders are there?")["text"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["--as", "ida@example.com"], "Slack user groups"), (["--role", "intern"], "interns, everyone")],
)
def test_it_does_not_guess_a_role(shop_url, flags, words):
    Path("askrow.toml").write_text(INTERNS)
    assert words in str(CliRunner().invoke(askrow, ["mcp", "--database", shop_url, *flags]).exception)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (doors.key("a", role="boss"), r"no \[roles.boss\]"),
        (doors.key("a") + doors.key("b").replace("b-token", "a-token"), "same token"),
        (doors.key("a").replace("a-token", ""), "not empty"),
        (doors.key("a", time_zone="Berlin"), "no time zone"),
        ('[api]\nissuer = "https://login.example.com"', "set `url`"),
        ('[api]\nissuer = "http://login.example.com"', "https://"),
    ],
)
def test_a_mistake_in_the_apis_settings_is_named_without_its_token(settings, words):
    Path("askrow.toml").write_text(settings)
    with pytest.raises(SetupError, match=words) as raised:
        load_settings()
    assert "a-token" not in str(raised.value)


def test_doctor_says_what_each_key_may_do():
    from bot.api.checkup import findings

    issuer = f'[api]\nissuer = "http://127.0.0.1:{free_port()}"\nurl = "https://askrow.example.com"\n'
    Path("askrow.toml").write_text(INTERNS + issuer + doors.key("named", role="interns") + doors.key("unknown"))
    found = list(findings(load_settings()))
    assert [level for level, _ in found] == ["ok", "warning", "problem", "problem"]
    assert found[0][1] == "The key named asks as ana@example.com, with the role interns, masked."
