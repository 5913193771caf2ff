"""What the bot asks Slack before it acknowledges an event. All of one event's lookups share one time limit."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from bot.slack.api import SlackApi
from workers.chat import TryLater

SECONDS = 1.0
"""Of Slack's three. The rest is for storing the event, or for opening a text box."""

_Found = TypeVar("_Found")
_POOL = ThreadPoolExecutor(16, "slack-lookup")


class Lookups:
    """Each raises a `ChatError`."""

    def __init__(self, api: SlackApi) -> None:
        self._api = api
        self.bot = api.identity
        self._deadline = time.monotonic() + SECONDS

    def name(self, user: str) -> str:
        return self._in_time(lambda: str(self._api.call("users.info", user=user)["user"].get("real_name") or ""))

    def is_bot(self, user: str) -> bool:
        return self._in_time(lambda: self._api.is_bot(user))

    def direct_channel(self, user: str) -> str:
        return self._in_time(lambda: self._api.direct_channel(user))

    def _in_time(self, ask: Callable[[], _Found]) -> _Found:
        if (left := self._deadline - time.monotonic()) > 0:
            asked = _POOL.submit(ask)
            try:
                return asked.result(left)
            except TimeoutError:
                asked.cancel()
        raise TryLater("Slack was too slow to answer a lookup")
