"""Slack's events are acknowledged in the default pool of threads, so no program may fill it."""

import asyncio
import threading
from contextlib import closing
from types import SimpleNamespace

from anyio import to_thread

from agent.core.calls import Call
from agent.core.question import Asker
from bot.api.calls import MAX_WAITING, Calls
from workers.callers import Caller
from workers.settings import WorkerSettings
from workers.store.results import Standing


def test_a_flood_of_charts_holds_up_neither_chat_nor_rows():
    caller, drawn = Caller(credential="key:one", asker=Asker(id="ana")), threading.Event()
    standing = Standing("id", caller, Call(tool="sql", arguments={}))

    async def flood(calls):
        charts = [
            asyncio.create_task(calls.render(standing, "chart", lambda _: drawn.wait())) for _ in range(MAX_WAITING)
        ]
        try:
            async with asyncio.timeout(30):
                await asyncio.sleep(0)
                assert not calls.has_room(caller)
                assert await to_thread.run_sync(str, 1) == await calls.render(standing, "rows", lambda _: "1")
        finally:
            drawn.set()
        assert all(await asyncio.gather(*charts)) and calls.has_room(caller)

    with closing(Calls(SimpleNamespace(news_of_calls=tuple), WorkerSettings())) as calls:
        asyncio.run(flood(calls))
