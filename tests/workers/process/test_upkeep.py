"""The sweeper, the scheduled refresh and the logs."""

import json
import logging
import sys
import time
from types import SimpleNamespace

import pytest

from agent.core.errors import Postponed, SetupError
from agent.core.question import Asker
from agent.core.work import question_id
from bot.logs import JsonFormatter
from bot.settings.loading import load_settings
from tests.support.conditions import eventually
from workers.process import sweeper
from workers.process.refresh import Refresher
from workers.queue.wakeups import Wakeups


@pytest.fixture
def sweeping(desk):
    return sweeper.Sweeper("w", desk.client, desk.inbox, Wakeups(desk.settings.redis), [], lambda: 0)


def test_lost_wakeups_are_sent_again_and_never_pile_up(desk, slack, sweeping):
    slack.ask("one")
    slack.ask("two")
    desk.client.delete("askrow:wake")
    sweeping.sweep()
    sweeping.sweep()
    assert desk.client.llen("askrow:wake") == 2


def test_a_worker_that_leaves_due_work_alone_is_not_alive(desk, slack, sweeping, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + later, time=time.time)
    monkeypatch.setattr(sweeper, "time", clock)
    later = 1000
    assert not sweeping.alive()
    sweeping.sweep()
    assert sweeping.alive()
    slack.ask("one")
    later = 2000
    sweeping.sweep()
    assert not sweeping.alive()


@pytest.mark.parametrize(
    ("error", "state", "longest_rest"),
    [(None, "resting", 3600), (KeyError, "resting", 300), (Postponed, "postponed", 300)],
)
def test_one_worker_of_a_scope_refreshes(redis_client, error, state, longest_rest):
    done, wanted = [], [""]

    def refresher(machine, minutes=60):
        def do(chore, changed):
            done.append((machine, changed))
            if error:
                raise error

        agent = SimpleNamespace(chores=["names"], do=do, wanted=lambda chore: wanted[0], is_in_use=lambda: False)
        return Refresher(redis_client, agent, minutes, machine=machine, shares_index=False)

    refreshers = [refresher("a"), refresher("a"), refresher("b"), refresher("never", minutes=0)]
    eventually(lambda: sum(each.start_due() for each in refreshers) == 0)
    assert sorted(done) == [("a", True), ("b", True)]
    assert redis_client.get("askrow:refresh:a") == state
    assert longest_rest - 250 < redis_client.ttl("askrow:refresh:a") <= longest_rest

    wanted[0] = "by a question"
    eventually(lambda: sum(each.start_due() for each in refreshers) == 0)
    assert sorted(done[2:]) == [("a", False), ("b", False), ("never", False)]


def test_a_log_line_has_the_question_and_no_secret_or_row():
    try:
        raise ValueError("Nancy" + " Gruenberg")
    except ValueError:
        message = "xoxb-123456-abc at postgresql://me:p@ss@db/hr\nwith Bearer abc.def"
        record = logging.makeLogRecord({"msg": message, "exc_info": sys.exc_info(), "url": "redis://:hunter2@host"})
    traced = question_id.set("q1")
    line = json.loads(JsonFormatter().format(record))
    question_id.reset(traced)
    assert line["event"] == "[secret] at postgresql://[secret]@db/hr\nwith Bearer [secret]"
    assert (line["question"], line["error"], line["url"]) == ("q1", "ValueError", "redis://[secret]@host")
    assert "Gruenberg" not in str(line) and "test_upkeep.py" in line["stack"][0]


def test_rules_that_were_not_checked_at_start_up_are_checked_before_use(company_url, tmp_path):
    from agent.service.agent import Agent

    (tmp_path / "askrow.toml").write_text('[roles.everyone]\nhide = ["employees.salery"]')
    agent = Agent(load_settings(database=company_url))
    with pytest.raises(SetupError, match="salery"):
        agent.suggestions(Asker())
