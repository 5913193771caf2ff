import subprocess
import sys

import pytest
from click.testing import CliRunner

from agent.core.errors import SetupError
from bot.cli.bot import command
from bot.server import listen


def test_the_bot_imports_nothing_heavy():
    code = "import sys, bot.cli.bot, bot.slack.receiver, bot.api.receiver, bot.mcp.http; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"langchain_core", "sqlalchemy", "sqlglot", "numpy", "microsoft_teams", "vl_convert"} & set(imported)


def test_a_port_in_use_and_a_missing_platform_are_named(monkeypatch):
    monkeypatch.setattr("bot.logs.configure", lambda: None)
    with listen("127.0.0.1", 0) as taken, pytest.raises(SetupError, match="--port"):
        CliRunner().invoke(command, ["--port", str(taken.getsockname()[1])], catch_exceptions=False)
    with pytest.raises(SetupError, match="SLACK_BOT_TOKEN"):
        CliRunner().invoke(command, ["--port", "0"], catch_exceptions=False)
