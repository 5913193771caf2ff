"""Keeping to a platform's rate limits, together with every other worker."""

from collections.abc import Mapping
from typing import Any

from workers.chat import TryLater
from workers.delivery.rate_limits import RateLimits

_MAX_PAUSE_SECONDS = 3600


class Pacing:
    """Published limits are floors that platforms let apps exceed, so calls go ahead until one is told to wait."""

    def __init__(self, limits: RateLimits) -> None:
        self._limits = limits

    def pause(self, key: str, seconds: float) -> None:
        self._limits.pause(key, seconds)

    def wait(self, key: str) -> float:
        return self._limits.wait(key)

    def check(self, key: str) -> None:
        if seconds := self.wait(key):
            raise TryLater(f"{key} is rate limited", seconds)

    def spare(self, key: str, per_minute: int, burst: int) -> bool:
        """Whether a call that could be done without fits in its allowance. If so, it is counted."""
        return not self.wait(key) and not self._limits.take(f"{key}:spare", per_minute, burst)


def retry_after(headers: Mapping[str, Any]) -> float:
    """The seconds that a response asks for."""
    value = next((str(value) for name, value in headers.items() if name.lower() == "retry-after"), "")
    return min(float(value), _MAX_PAUSE_SECONDS) if value.replace(".", "", 1).isdecimal() else 1
