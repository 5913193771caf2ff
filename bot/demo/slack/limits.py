"""Slack's documented rate limits, at the least that it promises."""

import math
import time
from collections import defaultdict, deque

_PER_MINUTE = {
    # Slack documents one a minute and allows bursts, which reconnecting needs.
    "apps.connections.open": 10,
    **dict.fromkeys(("usergroups.list", "usergroups.users.list"), 20),
    **dict.fromkeys(("chat.update", "chat.delete", "reactions.add"), 50),
    **dict.fromkeys(("conversations.replies", "conversations.history", "conversations.info", "conversations.open"), 50),
    "assistant.threads.setSuggestedPrompts": 50,
    "chat.postMessage": 300,
    **dict.fromkeys(("assistant.threads.setStatus", "agents.sessions.setStatus"), 600),
}
_OTHERS_PER_MINUTE = 100
_CHANNEL_BURST = 5


class RateLimits:
    """Each method has a count for the last minute. Posts also have one a second per channel, after a short burst."""

    def __init__(self) -> None:
        self._calls: defaultdict[str, deque[float]] = defaultdict(deque)
        self._channel_free_at: defaultdict[str, float] = defaultdict(float)

    def retry_after(self, method: str, channel: str) -> int:
        """0 if the call may go ahead, in which case it is counted."""
        now = time.monotonic()
        calls = self._calls[method]
        while calls and calls[0] <= now - 60:
            calls.popleft()
        if len(calls) >= _PER_MINUTE.get(method, _OTHERS_PER_MINUTE):
            return math.ceil(calls[0] + 60 - now)
        if method == "chat.postMessage":
            free_at = max(now, self._channel_free_at[channel]) + 1
            if free_at - now > _CHANNEL_BURST:
                return math.ceil(free_at - now - _CHANNEL_BURST)
            self._channel_free_at[channel] = free_at
        calls.append(now)
        return 0
