import time

import pytest
from click.testing import CliRunner

from agent.core.errors import SetupError, Unavailable
from bot.cli.main import askrow
from tests.promises import snapshots
from tests.promises.installation import released
from workers.intake import Intake
from workers.queue.inbox import Inbox
from workers.redis import migration
from workers.redis.connection import connect, reaching_redis
from workers.redis.installation import unchecked
from workers.settings import RedisSettings, WorkerSettings


def run(settings, *arguments):
    env = {"ASKROW_REDIS_URL": settings.url.get_secret_value(), "ASKROW_REDIS_HASH_TAG": settings.hash_tag}
    return CliRunner().invoke(askrow, arguments, env=env, catch_exceptions=False).stdout


def contents(settings):
    """Each value, and the minute in which it expires."""
    with unchecked(settings) as client:
        read = {"string": client.get, "hash": client.hgetall, "set": client.smembers}
        read["list"] = lambda name: client.lrange(name, 0, -1)
        read["zset"] = lambda name: client.zrange(name, 0, -1, withscores=True)
        found = {name.removeprefix(settings.key_prefix): name for name in client.keys(f"{settings.key_prefix}*")}
        return {
            short: (read[client.type(name)](name), pytest.approx(client.pexpiretime(name), abs=5000))
            for short, name in found.items()
            if not short.startswith(("{", "moved", "installation", "wake", "unacked", "ready"))
        }


@pytest.fixture
def plain(redis_url, redis_client):
    """What the first release left behind, with questions waiting, and a long audit trail."""
    snapshots.restore(redis_client, released("redis.json"))
    redis_client.zadd("askrow:long", {f"Zoë {number}": time.time() + number / 7 for number in range(2500)})
    redis_client.set("another:program", 1)
    return RedisSettings(url=redis_url)


@pytest.fixture
def tagged(redis_url):
    return RedisSettings(url=redis_url, hash_tag="main")


def test_all_is_copied_to_a_cluster_and_then_deleted(plain, redis_client, cluster):
    target, before = RedisSettings(url=cluster.url, hash_tag="moved"), contents(plain)
    from_there = ["redis", "migrate", "--from", plain.url.get_secret_value()]
    assert f"checked: {len(before)}." in run(target, *from_there)
    assert contents(target) == before == contents(plain)
    assert run(target, "audit", "--json").count("\n") > 5
    with connect(target) as client:
        Inbox(client, WorkerSettings()).claim().finish()
    in_use = contents(target)
    assert "already" in run(target, *from_there, "--delete")
    assert contents(target) == in_use and sorted(redis_client.keys("a*")) == ["another:program", "askrow:moved"]


def test_the_wrong_keys_never_look_like_an_empty_installation(plain, tagged, cluster):
    with pytest.raises(SetupError, match=r"holds an installation without a hash tag.*askrow redis migrate"):
        run(tagged, "audit")
    with pytest.raises(SetupError, match=r"clustered.*redis\.hash_tag"):
        run(RedisSettings(url=cluster.url), "audit")
    with pytest.raises(SetupError, match="only database 0"), reaching_redis():
        connect(RedisSettings(url=cluster.url.replace("?", "/1?"), hash_tag="main")).ping()

    running = Intake(plain, WorkerSettings())
    running.require_own_keys()
    run(tagged, "redis", "migrate")
    with pytest.raises(Unavailable, match="migrated"), reaching_redis():
        Inbox(running._client, WorkerSettings()).claim()
    with pytest.raises(SetupError, match="migrated away"):
        Intake(plain, WorkerSettings()).require_own_keys()
    mistyped = tagged.model_copy(update={"hash_tag": "mian"})
    with pytest.raises(SetupError, match='hash_tag = "main"'):
        run(mistyped, "failed")
    for chosen in (mistyped, plain):
        run(chosen, "redis", "use")
    assert run(plain, "audit", "--json") == run(tagged, "audit", "--json") != run(mistyped, "audit", "--json")


def test_an_interrupted_migration_blocks_both_sides_until_it_is_run_again(plain, tagged, redis_client, monkeypatch):
    write = migration.Migration._write

    def write_while_an_old_bot_does(self, names):
        write(self, names)
        redis_client.zadd("askrow:waiting", {"late": time.time()})

    with monkeypatch.context() as patch:
        patch.setattr(migration.Migration, "_write", write_while_an_old_bot_does)
        with pytest.raises(SetupError, match="`waiting` changed meanwhile"):
            run(tagged, "redis", "migrate")
    for side, words in ((tagged, "has not finished"), (plain, "migrated away")):
        with pytest.raises(SetupError, match=words):
            run(side, "audit")
    redis_client.delete("askrow:long")
    run(tagged, "redis", "migrate")
    assert contents(tagged) == contents(plain)

    redis_client.hset("askrow:job:late", "arrived", time.time())
    with pytest.raises(SetupError, match="Nothing was deleted"):
        run(tagged, "redis", "migrate", "--delete")
    with unchecked(tagged) as client:
        client.set("askrow:{main}:lessons:revision", "newer")
    run(plain, "redis", "migrate", "--from-hash-tag", "main")
    assert contents(plain) == contents(tagged) and redis_client.get("askrow:lessons:revision") == "newer"


def test_a_migration_that_could_lose_something_is_refused(plain, tagged, redis_client):
    with pytest.raises(SetupError, match="is in use"):
        run(plain, "redis", "migrate", "--delete")
    with pytest.raises(SetupError, match="holds no installation"):
        run(tagged, "redis", "migrate", "--from-hash-tag", "other")
    redis_client.zadd("askrow:workers", {"one": time.time()})
    with pytest.raises(SetupError, match="A worker is running"):
        run(tagged, "redis", "migrate")
    assert not contents(tagged) and run(plain, "audit")
