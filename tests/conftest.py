import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.scripted_model import ScriptedModel

# A test process holds every library at once, and by default the collector would walk them all every few seconds.
gc.set_threshold(50_000, 20, 20)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

pytest_plugins = [
    f"tests.support.{module.stem}" for module in sorted((Path(__file__).parent / "support").glob("*_fixtures.py"))
]

_OWN_SETTINGS = ("ASKROW_", "SLACK_", "OPENAI_", "ANTHROPIC_", "AZURE_OPENAI_", "OLLAMA_", "LANGSMITH_", "LANGCHAIN_")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    from tests.support.scheduling import SlowFirst

    return SlowFirst(config, log) if config.getvalue("dist") == "loadfile" else None


def pytest_collection_finish():
    gc.freeze()  # What is imported lasts for the whole run, so no collection need walk it.


def pytest_sessionfinish():
    gc.freeze()  # pytest ends with several full collections, of seconds each.


@pytest.fixture(autouse=True, scope="session")
def _no_real_accounts():
    """The developer's own keys and settings never reach a test, so no test can make a paid call."""
    for name in list(os.environ):
        if name.startswith(_OWN_SETTINGS) and not name.startswith("ASKROW_TEST_"):
            del os.environ[name]


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ASKROW_HOME", str(tmp_path / "home"))


@pytest.fixture
def model(monkeypatch):
    """A scripted model, which this process and its children are set to use."""
    with ScriptedModel() as scripted:
        for name, value in scripted.env.items():
            monkeypatch.setenv(name, value)
        yield scripted
