import subprocess
import sys

import psutil
import pytest
import redis

from agent.core.errors import SetupError
from bot.demo.local.child import Child
from bot.demo.local.programs import program
from bot.demo.local.redis import PrivateRedis
from tests.support.demo import survivors

PARENT = """
import sys, pathlib
from bot.demo.local.child import Child
child = Child("It", ["sh", "-c", "sleep 600 & echo up; wait"], pathlib.Path("log"))
child.wait_until(lambda: child.log.read_text())
print(flush=True)
sys.stdin.read()
"""


def test_children_and_theirs_end_when_the_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        family = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert len(family) == 3
    assert survivors(family) == []


def test_a_child_that_dies_is_reported_with_its_last_words(tmp_path):
    with (
        Child("The worker", ["sh", "-c", "echo no room; exit 3"], tmp_path / "log") as child,
        pytest.raises(SetupError, match=r"(?s)The worker stopped with exit code 3.*no room"),
    ):
        child.wait_until(lambda: False)


def test_redis_comes_back_after_a_crash_with_what_it_stored(tmp_path):
    with PrivateRedis(tmp_path / "with space", append_only=True) as server:
        redis.Redis.from_url(server.url).set("question", "kept")
        server.kill()
        server.start()
        assert redis.Redis.from_url(server.url).get("question") == b"kept"


def test_a_program_that_cannot_be_installed_names_the_cure(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SetupError, match="install redis-server yourself"):
        program("redis-server", "redis-server")
