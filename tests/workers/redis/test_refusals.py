"""A real Redis that answers, but takes no writes."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from click.testing import CliRunner
from redis import ResponseError

from agent.core.errors import Unavailable
from bot.cli.main import askrow
from bot.demo.local.ports import LOOPBACK
from bot.demo.slack.reading import text_of
from tests.support.redis_servers import PASSWORD, Node, Sentinels, refusing, until
from workers.chat import Message, Place
from workers.process.sweeper import Sweeper
from workers.queue.wakeups import Wakeups
from workers.redis import pool
from workers.redis.connection import connect, reaching_redis
from workers.redis.durability import durability_warnings
from workers.redis.errors import NoWrites, explain, translated
from workers.redis.installation import unchecked
from workers.settings import RedisSettings

CURES = {"MISCONF": "disk", "OOM": "maxmemory", "READONLY": "replica", "NOREPLICAS": "min-replicas-to-write"}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Node(tmp_path_factory.mktemp("refusing")) as running:
        yield running


@pytest.fixture
def redis_url(node):
    node.admin.flushall()
    return node.url


@pytest.mark.parametrize("state", CURES)
def test_an_answer_is_held_and_the_cause_is_named(desk, slack, node, state, caplog):
    sweeper = Sweeper("w", desk.client, desk.inbox, Wakeups(desk.settings.redis), [], time.monotonic)
    outage = refusing(node, state)
    node.admin.config_resetstat()
    desk.agent.respond = lambda *_: outage.__enter__() or desk.agent.table("Paid for.")
    asked = slack.ask("orders?")
    with ThreadPoolExecutor(1) as worker:
        running = worker.submit(desk.step)
        try:
            slack.wait_for(lambda: node.admin.info("errorstats").get(f"errorstat_{state}", {}).get("count", 0) > 2)
            place = Place(platform="slack", workspace="T", channel="C", thread="1")
            with pytest.raises(Unavailable, match=CURES[state]):
                desk.intake.hear(Message(id="1", place=place, user="U", text="more?", addressed=True))
            assert not desk.intake.ready()
            sweeper.sweep()
            assert [CURES[state] in line.reason for line in caplog.records if line.msg == "redis_down"] == [True] * 2
            if state == "MISCONF":  # It takes a second, and words them all in one way.
                assert CURES[state] in CliRunner().invoke(askrow, ["doctor"]).output
        finally:
            outage.__exit__(None, None, None)
        running.result()
    assert ["Paid for." in text_of(reply) for reply in slack.replies(asked)] == [True]
    assert len(desk.agent.questions) == 1 and desk.inbox.backlog().waiting == 0 and desk.intake.ready()


def test_a_question_that_needed_redis_is_answered_however_long_that_was_away(desk, slack, node):
    def needing_redis(*_):
        desk.agent.gives(desk.agent.table("Back."))
        outage.enter_context(refusing(node, "OOM"))
        raise Unavailable("Redis is full.")

    desk.set(outage_seconds=0)
    desk.agent.respond = needing_redis
    node.admin.config_resetstat()
    asked = slack.ask("orders?")
    with ThreadPoolExecutor(1) as worker:
        with ExitStack() as outage:
            running = worker.submit(desk.drain)
            slack.wait_for(lambda: node.admin.info("errorstats").get("errorstat_OOM", {}).get("count", 0) > 2)
        running.result()
    assert ["Back." in text_of(reply) for reply in slack.replies(asked)] == [True]


def test_an_error_is_known_inside_a_script_of_redis_6_and_quotes_no_command():
    wrapped = ResponseError("Error running script (call to f_1): @user_script:9: @user_script: 9: -MISCONF Redis is")
    assert "disk" in explain(translated(wrapped, tagged=False))
    assert "Zoë" not in explain(ResponseError("Command # 1 (SET a Zoë) of pipeline caused error: WRONGTYPE"))


def test_a_primary_that_sentinel_is_replacing_is_not_used_although_it_is_up(tmp_path):
    endless = 'rename-command SLAVEOF ""'
    with Sentinels(tmp_path, endless) as sentinels, connect(RedisSettings(url=sentinels.url)) as client:
        sentinels.sentinel.admin.execute_command("SENTINEL", "SET", "main", "failover-timeout", 60_000)
        until(lambda: sentinels.sentinel.admin.execute_command("SENTINEL", "FAILOVER", "main"))
        with pytest.raises(Unavailable, match="No Sentinel names a working primary"), reaching_redis():
            client.ping()


def test_a_primary_whose_disk_is_full_is_left_for_its_successor(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "CHECK_SECONDS", 0.05)
    with Sentinels(tmp_path) as sentinels, connect(RedisSettings(url=sentinels.url)) as client:
        client.set("answer", "none")
        with refusing(old := sentinels.primary, "MISCONF"):
            with pytest.raises(NoWrites, match="MISCONF"):
                client.set("answer", "held")
            sentinels.replace(old)
            until(lambda: client.set("answer", "stored"), 5)
            assert sentinels.primary.admin.get("answer") == "stored"


def test_a_sentinel_that_was_down_is_asked_again_and_the_latest_failover_counts(tmp_path, monkeypatch):
    def watching(node, epoch):
        lines = [f"monitor main {LOOPBACK} {node.port} 2", f"config-epoch main {epoch}"]
        return Node(tmp_path / f"sentinel-{epoch}", *(f"sentinel {line}" for line in lines), sentinel=True)

    old, new = Node(tmp_path / "old"), Node(tmp_path / "new")
    cut_off, informed = watching(old, 0), watching(new, 1)
    hosts = f"{LOOPBACK}:{informed.port},{LOOPBACK}:{cut_off.port}"
    settings = RedisSettings(url=f"redis+sentinel://:{PASSWORD}@{hosts}/main?sentinel_password={PASSWORD}")
    with old, new, cut_off, unchecked(settings) as client, ThreadPoolExecutor(4) as threads:
        cut_off.admin.client_pause(100)  # So that all four search at once.
        assert set(threads.map(lambda _: client.info()["tcp_port"], range(4))) == {old.port}
        monkeypatch.setattr(pool, "CHECK_SECONDS", 0.05)
        with informed:
            until(lambda: client.info()["tcp_port"] == new.port, 5)


def test_a_managed_service_is_warned_only_of_what_can_be_changed_there(tmp_path):
    lines = ['rename-command CONFIG ""', "maxmemory 100mb", "maxmemory-policy volatile-lru"]
    with Node(tmp_path, *lines) as managed, unchecked(RedisSettings(url=managed.url)) as client:
        [warning] = durability_warnings(client)
    assert "`noeviction` in the service's settings" in warning
