"""A local model reports to nobody, and holds up no question in a worker while it is being downloaded."""

import os
import subprocess
import sys
import threading

import pytest

from agent.core import loading
from agent.core.backlog import Backlog
from agent.core.budget import Budget, BudgetSettings
from agent.core.errors import Cancelled, Unavailable
from agent.core.loading import Loading
from agent.core.work import within


def test_in_a_worker_a_slow_download_is_given_up_on_or_stopped_and_serves_later(monkeypatch):
    arrived, loads, backlog, budget = threading.Event(), [], Backlog(), Budget(BudgetSettings())
    backlog.defer()
    model = Loading("The model", lambda: loads.append(arrived.wait(60)) or "weights", backlog)
    budget.cancelled.set()
    with within(budget), pytest.raises(Cancelled):
        model.get()
    monkeypatch.setattr(loading, "PATIENCE_SECONDS", 0)
    with pytest.raises(Unavailable, match="The model is still being downloaded"):
        model.get()
    arrived.set()
    model.start().result()
    assert (model.get(), loads) == ("weights", [True])


@pytest.mark.parametrize(("retry_seconds", "tries"), [(300, 1), (0, 2)])
def test_a_terminal_waits_and_a_failure_stands_for_a_while(monkeypatch, retry_seconds, tries):
    made = []

    def load():
        made.append(1)
        raise Unavailable("No network.")

    monkeypatch.setattr(loading, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(loading, "_RETRY_SECONDS", retry_seconds)
    model = Loading("The model", load)
    for _ in range(2):
        with pytest.raises(Unavailable, match="No network"):
            model.get()
    assert len(made) == tries


def test_the_libraries_of_local_models_are_told_not_to_report_before_they_load():
    program = (
        "import os, sys, agent.llm.embeddings; assert 'onnxruntime' not in sys.modules;"
        "from huggingface_hub import constants;"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], constants.HF_HUB_DISABLE_TELEMETRY)"
    )
    env = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    assert subprocess.check_output([sys.executable, "-c", program], env=env, text=True).split() == ["1", "True"]
