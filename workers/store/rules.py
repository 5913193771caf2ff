"""What the rules of each database have covered, shared by all workers, and which of them are broken."""

from collections.abc import Collection, Sequence

from redis import Redis

from agent.core.problems import RuleProblem
from workers.redis.connection import reaching_redis
from workers.redis.keys import key
from workers.redis.records import Record, dump, load
from workers.store.learned import RedisLearned
from workers.store.scans import RedisScans

_BROKEN = "broken-rules"


class _Broken(Record):
    problems: tuple[RuleProblem, ...]


class RedisRuleStore:
    """The agent's `RuleStore`. Only a worker `reports`, since a command may be trying out other settings."""

    def __init__(self, client: Redis, *, reports: bool = False) -> None:
        self._client = client
        self._reports = reports
        self.learned = RedisLearned(client)
        self.scans = RedisScans(client)

    def read(self, name: str) -> str | None:
        with reaching_redis():
            record = self._client.get(key(self._client, f"rules:{name}"))
        return None if record is None else str(record)

    def write(self, name: str, record: str) -> None:
        with reaching_redis():
            self._client.set(key(self._client, f"rules:{name}"), record)

    def report(self, database: str, problems: Sequence[RuleProblem]) -> None:
        if not self._reports:
            return
        with reaching_redis():
            if problems:
                self._client.hset(key(self._client, _BROKEN), database, dump(_Broken(problems=tuple(problems))))
            else:
                self._client.hdel(key(self._client, _BROKEN), database)

    def forget_others(self, databases: Collection[str]) -> None:
        """Stop reporting on the databases that settings no longer have."""
        with reaching_redis():
            for database in set(map(str, self._client.hkeys(key(self._client, _BROKEN)))) - set(databases):
                self._client.hdel(key(self._client, _BROKEN), database)


def broken_rules(client: Redis) -> list[RuleProblem]:
    """As workers last found them."""
    records = client.hvals(key(client, _BROKEN))
    return [problem for record in records for problem in load(_Broken, record).problems]
