"""The real bot and workers on Redis as companies run it."""

import threading
from contextlib import nullcontext

import pytest

from agent.core.errors import SetupError, Unavailable
from bot.demo.slack.reading import text_of
from tests.support.chaos import question, ticket_answer
from tests.support.redis_servers import PASSWORD, SENTINEL_PASSWORD, Sentinels, certificate
from workers.redis.connection import connect, reaching_redis
from workers.redis.durability import durability_warnings
from workers.redis.keys import require_writes
from workers.settings import RedisSettings


def outlasts(stack, disturb):
    """One question is with the model meanwhile, and one is asked afterwards."""
    slack, release = stack.slack, threading.Event()
    stack.model.respond = lambda request: release.wait(120) and ticket_answer(request)
    asked = slack.ask(question(1))
    slack.wait_for(lambda: stack.model.requests)
    disturb()
    release.set()
    slack.wait_for_reply(asked, "ticket 1")
    slack.wait_for(lambda: stack.get("/readyz"))
    slack.say(question(2), thread=asked)
    slack.wait_for_reply(asked, "ticket 2")
    assert len([reply for reply in slack.replies(asked) if "ticket" in text_of(reply)]) == 2
    assert len(stack.model.requests) == 2 and "ticket 1" in stack.run("audit", "--json")
    assert PASSWORD not in str(stack.logs()) and SENTINEL_PASSWORD not in str(stack.logs())


def test_sentinel_with_passwords_and_tls_fails_over(start_stack, tmp_path, few_authorities):
    sentinels = Sentinels(tmp_path / "redis", tls=certificate(tmp_path))
    stack = start_stack(redis=sentinels, indexed=False)
    assert "redis.min_replicas" in durability_warnings(stack.client)[-1]
    confirmed = connect(RedisSettings(url=sentinels.url, min_replicas=1))
    require_writes(confirmed)
    for right, wrong, words in [
        (SENTINEL_PASSWORD, "other", "sentinel_password"),
        ("/main/", "/mian/", "primary for `mian`"),
        ("&ssl_ca_certs", "&client_name", "certificate is not trusted"),
    ]:
        with pytest.raises(Unavailable, match=words), reaching_redis():
            connect(RedisSettings(url=sentinels.url.replace(right, wrong))).ping()

    outlasts(stack, sentinels.fail_over)
    with pytest.raises(Unavailable, match="0 of Redis's replicas"), reaching_redis():
        require_writes(confirmed)


def test_a_cluster_moves_the_keys_to_another_node(start_stack, cluster):
    class Running(nullcontext):
        url = cluster.url

    stack = start_stack(redis=Running(), indexed=False, env={"ASKROW_REDIS_HASH_TAG": "main"})
    outlasts(stack, lambda: cluster.reshard("main"))
    assert sorted(bool(node.admin.keys("*{main}*")) for node in cluster.nodes) == [False, True]
    assert [name for node in cluster.nodes for name in node.admin.scan_iter() if "{main}" not in name] == [
        "askrow:{:}:tags"
    ]
    stack.wait_until_idle()
    stack.run("forget", stack.slack.user)
    assert not stack.client.keys("*:thread:*") and not stack.client.keys("*:answer:*")


@pytest.mark.parametrize("url", ["sentinel://a:1", "redis+sentinel://a:1", "redis://a:b", "redis://a,b"])
def test_a_url_that_cannot_work_is_refused(url):
    with pytest.raises(SetupError, match="ASKROW_REDIS_URL"):
        connect(RedisSettings(url=url))
