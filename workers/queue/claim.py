"""A worker's hold on one job. Every write checks the lease, so a worker that was presumed dead changes nothing."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from redis import Redis, RedisError, WatchError

from workers.queue.state import EVIDENCE, JobState
from workers.queue.steps import Also
from workers.redis.clock import NOW
from workers.redis.connection import OUTAGE_ERRORS
from workers.redis.keys import Script, key

T = TypeVar("T")

HEARTBEAT_SECONDS = 0.5
RETRY_SECONDS = 60
"""How long a worker holds on to a finished step while Redis is away."""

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


class LeaseLost(Exception):
    """Another worker has the job now, or soon will."""


class Claim:
    def __init__(
        self,
        client: Redis,
        lane: str,
        job_id: str,
        token: str,
        lease_seconds: float,
        now: float,
        fields: dict[str, str],
    ) -> None:
        self.id = job_id
        self._fields = fields
        self.state = JobState(fields, self.save)
        self.cancelled = threading.Event()
        """Set when the asker calls the job off, or the lease is lost."""
        if self.state.cancelled:
            self.cancelled.set()
        self._client = client
        self._lane = lane
        self._token = token
        self._lease_seconds = lease_seconds
        self._arrived = time.monotonic() - (now - self.state.arrived)

    @property
    def age(self) -> float:
        """Seconds since the job was acknowledged."""
        return time.monotonic() - self._arrived

    def save(self, field: str, value: str, also: Also | None = None) -> None:
        """Write one field of the job's hash. It is for the steps of `state`, which know the names and encodings."""
        job, lease = key(self._client, f"job:{self.id}"), key(self._client, f"lease:{self._lane}")
        tried = False

        def write() -> None:
            nonlocal tried
            with self._client.pipeline() as transaction:
                transaction.watch(lease)  # type: ignore[no-untyped-call]
                if transaction.get(lease) != self._token:
                    raise LeaseLost
                if field in EVIDENCE:
                    transaction.watch(job)  # type: ignore[no-untyped-call]
                    if transaction.hget(job, "cancelled") == "forgotten":
                        self.state.cancelled = "forgotten"
                        self.cancelled.set()
                        return
                if tried and transaction.hget(job, field) == value:
                    return
                tried = True
                transaction.multi()
                transaction.hset(job, field, value)
                if also:
                    also(transaction)
                transaction.execute()

        _with_retries(write)
        self._fields[field] = value

    def renew(self) -> None:
        """Extend the lease, and learn whether the job has been called off."""
        reason = self._run(_RENEW, self._lease_seconds)
        if reason:
            self.state.cancelled = str(reason)
        if reason != "":
            self.cancelled.set()

    def park(self, seconds: float) -> None:
        """Give the lane up for a while. The job stays at its head, and no worker waits with it."""
        _with_retries(lambda: self._run(_PARK, seconds))

    def finish(self) -> None:
        _with_retries(lambda: self._run(_FINISH))

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
        done = threading.Event()

        def beat() -> None:
            while not done.wait(HEARTBEAT_SECONDS):
                with suppress(RedisError):
                    self.renew()

        threading.Thread(target=beat, name="heartbeat", daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _run(self, script: Script, seconds: float = 0) -> object:
        return script(self._client, self._lane, self.id, self._token, seconds)


def _with_retries(write: Callable[[], T]) -> T:
    """Outlast a restart of Redis: giving up would mean paying for the model again."""
    deadline = time.monotonic() + RETRY_SECONDS
    while True:
        try:
            return write()
        except (*OUTAGE_ERRORS, WatchError) as error:
            if time.monotonic() > deadline:
                raise LeaseLost from error
            time.sleep(0.1)
