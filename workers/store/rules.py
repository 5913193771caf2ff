"""What the rules of each database have covered, shared by all workers, and which of them are broken."""

from collections.abc import Collection, Sequence

from redis import Redis

from agent.core.problems import RuleProblem
from workers.redis.connection import reaching_redis
from workers.redis.records import Record, dump, load
from workers.store.learned import RedisLearned

_BROKEN = "askrow:broken-rules"


class _Broken(Record):
    problems: tuple[RuleProblem, ...]


class RedisRuleStore:
    """The agent's `RuleStore`. Only a worker `reports`, since a command may be trying out other settings."""

    def __init__(self, client: Redis, *, reports: bool = False) -> None:
        self._client = client
        self._reports = reports
        self.learned = RedisLearned(client)

    def read(self, key: str) -> str | None:
        with reaching_redis():
            record = self._client.get(f"askrow:rules:{key}")
        return None if record is None else str(record)

    def write(self, key: str, record: str) -> None:
        with reaching_redis():
            self._client.set(f"askrow:rules:{key}", record)

    def report(self, database: str, problems: Sequence[RuleProblem]) -> None:
        if not self._reports:
            return
        with reaching_redis():
            if problems:
                self._client.hset(_BROKEN, database, dump(_Broken(problems=tuple(problems))))
            else:
                self._client.hdel(_BROKEN, database)

    def forget_others(self, databases: Collection[str]) -> None:
        """Stop reporting on the databases that settings no longer have."""
        with reaching_redis():
            for database in set(map(str, self._client.hkeys(_BROKEN))) - set(databases):
                self._client.hdel(_BROKEN, database)


def broken_rules(client: Redis) -> list[RuleProblem]:
    """As workers last found them."""
    return [problem for record in client.hvals(_BROKEN) for problem in load(_Broken, record).problems]
