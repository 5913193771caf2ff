"""The daily budget of model tokens, shared by all workers."""

from datetime import UTC, datetime

from redis import Redis

from workers.redis.keys import key
from workers.settings import WorkerSettings


class DailyTokens:
    def __init__(self, client: Redis, workers: WorkerSettings) -> None:
        self._client = client
        self._limit = workers.daily_tokens

    def spend(self, tokens: int) -> None:
        today = self._today()
        self._client.incrby(today, tokens)
        self._client.expire(today, 2 * 86_400)

    def used_up(self) -> bool:
        return 0 < self._limit <= int(self._client.get(self._today()) or 0)

    def _today(self) -> str:
        return key(self._client, f"tokens:{datetime.now(UTC).date()}")
