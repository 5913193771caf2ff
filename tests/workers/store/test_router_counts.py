import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from redis import Redis

from agent.llm.router import Tally
from bot.demo.local.ports import free_port
from workers.store.router_counts import RedisRouterCounts


def one_more(tallies):
    return {"m": Tally(successes=tallies.get("m", Tally()).successes + 1)}


def test_workers_share_counts_and_lose_none(redis_client):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: RedisRouterCounts(redis_client).update("grade", one_more), range(60)))
    counts = RedisRouterCounts(redis_client)
    assert (counts.read("grade"), counts.read("write")) == ({"m": Tally(successes=60)}, {})
    assert json.loads(redis_client.get("askrow:router:grade"))["version"] == 1


@pytest.mark.parametrize("stored", ["{", "[]", '{"version": 2}', '{"version": 1, "models": {"m": 3}}'])
def test_an_unreadable_record_is_learnt_again(redis_client, stored):
    redis_client.set("askrow:router:grade", stored)
    counts = RedisRouterCounts(redis_client)
    counts.update("grade", one_more)
    assert counts.read("grade") == {"m": Tally(successes=1)}


def test_redis_being_down_costs_no_answer():
    counts = RedisRouterCounts(Redis.from_url(f"redis://127.0.0.1:{free_port()}"))
    counts.update("grade", one_more)
    assert counts.read("grade") == {}
