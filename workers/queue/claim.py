"""A worker's hold on one job. Every write checks the lease, so a worker that was presumed dead changes nothing."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from redis import Redis, WatchError

from workers.queue.state import EVIDENCE, JobState
from workers.queue.steps import Also
from workers.redis.clock import NOW
from workers.redis.errors import OUTAGE_ERRORS
from workers.redis.keys import Script, key, require_writes, settings_of

T = TypeVar("T")

HEARTBEAT_SECONDS = 0.5
_MAX_PAUSE_SECONDS = 0.5

_HELD = f"""{NOW}
local lane, id = ARGV[1], ARGV[2]
if redis.call('GET', key('lease:' .. lane)) ~= ARGV[3] then return nil end
"""
_RENEW = Script(f"""{_HELD}
redis.call('ZADD', key('due'), now + ARGV[4], lane)
return redis.call('HGET', key('job:' .. id), 'cancelled') or ''
""")
_PARK = Script(f"""{_HELD}
redis.call('DEL', key('lease:' .. lane))
redis.call('HINCRBY', key('job:' .. id), 'waits', 1)
redis.call('ZADD', key('due'), now + ARGV[4], lane)
""")
_FINISH = Script(f"""{_HELD}
redis.call('DEL', key('lease:' .. lane), key('job:' .. id))
redis.call('ZREM', key('waiting'), id)
redis.call('LPOP', key('lane:' .. lane))
-- A thread with more to ask goes to the back, so that it cannot starve the others.
if redis.call('EXISTS', key('lane:' .. lane)) == 1 then redis.call('ZADD', key('due'), now, lane)
else redis.call('ZREM', key('due'), lane) end
""")
_SET = Script(f"""{_HELD}
redis.call('HSET', key('job:' .. id), ARGV[4], ARGV[5])
return 1
""")
_HOLDS = Script("return redis.call('HGET', key('job:' .. ARGV[1]), ARGV[2]) == ARGV[3]")


class LeaseLost(Exception):
    """Another worker has the job now, or soon will."""


class Lease(NamedTuple):
    """A claim as plain data, which can pass to another process of the machine."""

    lane: str
    job_id: str
    token: str
    seconds: float
    arrived: float
    """When the job was acknowledged, by the monotonic clock."""
    fields: dict[str, str]


class Claim:
    def __init__(self, client: Redis, lease: Lease) -> None:
        self.id = lease.job_id
        self.lease = lease
        self.state = JobState(lease.fields, self.save)
        self.cancelled = threading.Event()
        """Set when the asker calls the job off, or the lease is lost."""
        if self.state.cancelled:
            self.cancelled.set()
        self._client = client

    @property
    def age(self) -> float:
        """Seconds since the job was acknowledged."""
        return time.monotonic() - self.lease.arrived

    def save(self, field: str, value: str, also: Also | None = None) -> None:
        """Write one field of the job's hash. It is for the steps of `state`, which know the names and encodings."""
        job, lease = key(self._client, f"job:{self.id}"), key(self._client, f"lease:{self.lease.lane}")
        tried = False

        def write() -> bool:
            nonlocal tried
            if not also and field not in EVIDENCE:  # One round trip, where a transaction takes three.
                if not _SET(self._client, self.lease.lane, self.id, self.lease.token, field, value):
                    raise LeaseLost
                return True
            with self._client.pipeline() as transaction:
                transaction.watch(lease)  # type: ignore[no-untyped-call]
                if transaction.get(lease) != self.lease.token:
                    raise LeaseLost
                if field in EVIDENCE:
                    transaction.watch(job)  # type: ignore[no-untyped-call]
                    if transaction.hget(job, "cancelled") == "forgotten":
                        self.state.cancelled = "forgotten"
                        self.cancelled.set()
                        return False
                if tried and transaction.hget(job, field) == value:
                    return True
                tried = True
                transaction.multi()
                transaction.hset(job, field, value)
                if also:
                    also(transaction)
                transaction.execute()
                return True

        def write_everywhere() -> None:
            # It is read again with the wait, which may go to another primary than the write did.
            confirming = write() and settings_of(self._client).min_replicas
            if confirming and not _HOLDS.replicated(self._client, self.id, field, value):
                raise WatchError

        self.outlast_redis(write_everywhere)
        self.lease.fields[field] = value

    def cancel(self, reason: str | None) -> None:
        """With no reason, it is the lease that is lost."""
        self.state.cancelled = reason or self.state.cancelled
        self.cancelled.set()

    def park(self, seconds: float) -> None:
        """Give the lane up for a while. The job stays at its head, and no worker waits with it."""
        self.outlast_redis(lambda: self._run(_PARK, seconds))

    def finish(self) -> None:
        self.outlast_redis(lambda: self._run(_FINISH))

    def outlast_redis(self, act: Callable[[], T]) -> T:
        """Repeat it until Redis is back. No other work can be had meanwhile, and giving up would mean paying again."""
        pause = 0.0
        while True:
            with suppress(*OUTAGE_ERRORS, WatchError):
                return act()
            time.sleep(pause := min(pause + 0.05, _MAX_PAUSE_SECONDS))

    def _run(self, script: Script, seconds: float = 0) -> object:
        return script(self._client, self.lease.lane, self.id, self.lease.token, seconds)


def renew(client: Redis, leases: Sequence[Lease]) -> list[str | None]:
    """Extend these in one round trip. For each: why its job was called off, "" if it was not, or None if it is lost."""
    with client.pipeline(transaction=False) as pipeline:
        for lease in leases:
            _RENEW(pipeline, lease.lane, lease.job_id, lease.token, lease.seconds)
        reasons = list(pipeline.execute())
    if leases and settings_of(client).min_replicas:
        require_writes(client)  # Without replicas the jobs wait for Redis, and must not be taken for stuck.
    return reasons
