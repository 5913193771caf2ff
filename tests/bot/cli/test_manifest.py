import json
import struct
import zipfile

import pytest
from click.testing import CliRunner

from agent.core.errors import SetupError
from bot.cli.manifest import command

CLIENT_ID = "11111111-1111-4111-8111-111111111111"


def run(*arguments, **env):
    return CliRunner().invoke(command, arguments, env=env, catch_exceptions=False)


def test_slacks_manifest_is_for_socket_mode_unless_given_an_address():
    assert json.loads(run("slack").stdout)["settings"]["socket_mode_enabled"]
    for url in ("https://askrow.example/", "https://askrow.example/slack/events"):
        printed = run("slack", "--url", url).stdout
        assert not json.loads(printed)["settings"]["socket_mode_enabled"]
        assert printed.count('"https://askrow.example/slack/events"') == 3
    assert "https://" in run("slack", "--url", "askrow.example").stderr


def test_the_agent_view_can_be_left_out_and_the_app_can_be_an_organisations():
    usual, other = run("slack").stdout, run("slack", "--no-agent-view", "--org").stdout
    for word in ("agent_view", "assistant:write", "agent_session_stopped", '"org_deploy_enabled": false'):
        assert word in usual and word not in other


def test_teams_package_holds_the_manifest_and_both_icons():
    with pytest.raises(SetupError, match="ASKROW_TEAMS_CLIENT_ID"):
        run("teams", "--url", "https://wiki.example")
    run("teams", "--url", "https://wiki.example", ASKROW_TEAMS_CLIENT_ID=CLIENT_ID)
    with zipfile.ZipFile("askrow-teams.zip") as package:
        manifest = json.loads(package.read("manifest.json"))
        sizes = {kind: struct.unpack(">II", package.read(name)[16:24]) for kind, name in manifest["icons"].items()}
    assert (manifest["manifestVersion"], manifest["supportsChannelFeatures"]) == ("1.25", "tier1")
    assert manifest["bots"][0]["botId"] == CLIENT_ID
    assert sizes == {"color": (192, 192), "outline": (32, 32)}
