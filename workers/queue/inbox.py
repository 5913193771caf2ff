"""Where jobs wait. Each change is one Lua script, so a process may die at any moment.

    askrow:job:ID       hash: the job, and each step of it that is done (`JobState`)
    askrow:lane:LANE    list of job ids; only the first is ever worked on
    askrow:lease:LANE   the token of the worker that has the lane
    askrow:due          lanes, by when a worker should next take them
    askrow:waiting      ids of unfinished jobs, by arrival

A lane that is being worked on is due when its lease runs out, and one that is parked is due when its wait is over.
So new work, retries and recovery are all the same act: taking the lane that has been due for longest.
"""

import time
import uuid
from collections.abc import Sequence
from typing import Literal, NamedTuple

from redis import Redis

from workers.queue.claim import Claim, Lease, renew
from workers.queue.jobs import Job, thread_key
from workers.queue.state import EVIDENCE
from workers.redis.clock import NOW
from workers.redis.keys import Script, key
from workers.redis.records import dump
from workers.settings import WorkerSettings

WAKE_QUEUE = "wake"
STOP = "stop"
"""The action of the button that stops a job."""
SEEN_SECONDS = 26 * 3600
"""Slack delivers an event again for up to a day."""
DOUBLE_CLICK_SECONDS = 2

Role = Literal["addressed", "unaddressed", "overheard", "aside", ""]
Quota = Literal["question", "press", ""]
"""Which of a person's limits a job counts against, if any."""

_ADD = Script(f"""{NOW}
local id, lane, record, thread, user, role, quota, person = unpack(ARGV, 1, 8)
local per_minute, depth, thread_seconds = tonumber(ARGV[9]), tonumber(ARGV[10]), ARGV[11]
local seen, job, voices = key('seen:' .. id), key('job:' .. id), key('voices:' .. thread)
if redis.call('EXISTS', seen, job) > 0 then return 'duplicate' end
if ARGV[13] ~= '' then
  local pressed = key('pressed:' .. ARGV[13])
  local earlier, at = unpack(redis.call('HMGET', pressed, 'job', 'at'))
  local recent = earlier and quota == 'press' and now - at < {DOUBLE_CLICK_SECONDS}
  if recent or (earlier and redis.call('EXISTS', key('job:' .. earlier)) == 1) then
    redis.call('SET', seen, 1, 'EX', {SEEN_SECONDS})
    return 'duplicate'
  end
  redis.call('HSET', pressed, 'job', id, 'at', now)
  redis.call('EXPIRE', pressed, 3600)
end

local overheard = false
if role == 'addressed' then
  redis.call('HSET', voices, user, 'asked')
elseif role ~= '' then
  if redis.call('EXISTS', voices) == 0 then return 'ignored' end
  redis.call('HSETNX', voices, role == 'unaddressed' and user or 'someone else', 'talked')
  if role == 'aside' then return 'ignored' end
  overheard = redis.call('HLEN', voices) > 1 or redis.call('HGET', voices, user) ~= 'asked'
end
if role ~= '' and redis.call('HGET', voices, user) == 'asked' then redis.call('EXPIRE', voices, thread_seconds) end
redis.call('SET', seen, 1, 'EX', {SEEN_SECONDS})
redis.call('HSET', job, 'job', record, 'arrived', now)
if overheard then redis.call('HSET', job, 'overheard', 1) end

local urgent = quota == 'press'
if ARGV[12] == 'stop' then
  for _, other in ipairs(redis.call('LRANGE', key('lane:' .. lane), 0, -1)) do
    if redis.call('HGET', key('job:' .. other), 'user') == user then
      redis.call('HSETNX', key('job:' .. other), 'cancelled', 'stopped')
      redis.call('HSET', job, 'stopped others', 1)
    end
  end
  if redis.call('EXISTS', key('lease:' .. lane)) == 0 then redis.call('ZADD', key('due'), 'XX', 0, lane) end
elseif quota ~= '' then
  -- Talk has an allowance of its own, so that it cannot use up a person's questions.
  local counter, limit = key('recent:' .. (overheard and 'overheard' or quota) .. ':' .. person), nil
  redis.call('ZREMRANGEBYSCORE', counter, '-inf', now - 60)
  if redis.call('ZCARD', counter) >= per_minute then limit = 'person'
  elseif redis.call('ZCARD', key('waiting')) >= depth then limit = 'queue'
  else
    redis.call('ZADD', counter, now, id)
    redis.call('EXPIRE', counter, 60)
  end
  if limit then
    -- A refusal that waited behind the queue would be no use.
    redis.call('HSET', job, 'limit', limit)
    lane, urgent = id, true
  end
end
redis.call('HSET', job, 'user', user)
redis.call('RPUSH', key('lane:' .. lane), id)
redis.call('ZADD', key('waiting'), now, id)
redis.call('ZADD', key('due'), 'NX', urgent and 0 or now, lane)
return 'queued'
""")

_WITHDRAW = Script(f"""
redis.call('SET', key('seen:' .. ARGV[1]), 1, 'EX', {SEEN_SECONDS})
local job = key('job:' .. ARGV[1])
if redis.call('EXISTS', job) == 1 then redis.call('HSET', job, 'cancelled', ARGV[2]) end
""")

_HEARD = Script("""
local job = key('job:' .. ARGV[1])
if redis.call('EXISTS', job) == 1 then redis.call('HSET', job, ARGV[2], ARGV[3]) end
""")

_STOP = Script("""
local job = key('job:' .. ARGV[1])
local user = redis.call('HGET', job, 'user')
if user and user ~= ARGV[2] then return 0 end
if user then redis.call('HSETNX', job, 'cancelled', 'stopped') end
return 1
""")

_CLAIM = Script(f"""{NOW}
while true do
  local lane = redis.call('ZRANGEBYSCORE', key('due'), '-inf', now, 'LIMIT', 0, 1)[1]
  if not lane then return nil end
  local id = redis.call('LINDEX', key('lane:' .. lane), 0)
  if not id then
    redis.call('ZREM', key('due'), lane)
  elseif redis.call('HEXISTS', key('job:' .. id), 'job') == 0 then
    -- Only eviction or a hand can remove a job. The rest of its thread must not wait for it.
    redis.call('LPOP', key('lane:' .. lane))
    redis.call('ZREM', key('waiting'), id)
    redis.call('DEL', key('lease:' .. lane))
  else
    if redis.call('GETSET', key('lease:' .. lane), ARGV[1]) then
      redis.call('HINCRBY', key('job:' .. id), 'deaths', 1)
      redis.call('HINCRBY', key('metrics'), 'takeovers', 1)
    end
    redis.call('ZADD', key('due'), now + ARGV[2], lane)
    return {{lane, id, tostring(now), redis.call('HGETALL', key('job:' .. id))}}
  end
end
""")

_BACKLOG = Script(f"""{NOW}
local oldest = redis.call('ZRANGE', key('waiting'), 0, 0, 'WITHSCORES')[2]
return {{
  redis.call('ZCARD', key('waiting')), redis.call('ZCOUNT', key('due'), '-inf', now),
  redis.call('LLEN', key('{WAKE_QUEUE}')), tostring(oldest and now - oldest or 0)
}}
""")


class Backlog(NamedTuple):
    waiting: int
    """Jobs that are not finished, the running ones included."""
    due: int
    """Lanes that a free worker could take now."""
    wakeups: int
    """Celery messages that no worker has fetched."""
    oldest_seconds: float


class Inbox:
    def __init__(self, client: Redis, workers: WorkerSettings) -> None:
        self._client = client
        self._settings = workers

    def add(
        self,
        job: Job,
        *,
        role: Role = "",
        quota: Quota = "",
        stop: bool = False,
        button: str = "",
    ) -> str:
        """Returns "queued", "duplicate" or "ignored".

        `role` is a message's part in its thread. One that is `unaddressed` is queued only where the bot has been
        asked, and counts as `overheard` once several people talk there. An `aside` is addressed to someone else, and
        is never queued. `stop` cancels the author's jobs in the lane. `button` names what was pressed: while an
        earlier job of that name is unfinished, and just after an earlier press, this one is a duplicate.
        """
        place, user, settings = job.event.place, job.event.user, self._settings
        what = [job.id, job.lane, dump(job), thread_key(place), user, role, quota]
        limits = [settings.questions_per_minute, settings.queue_depth, settings.thread_seconds]
        person = f"{place.platform}:{place.workspace}:{user}"
        return str(_ADD(self._client, *what, person, *limits, "stop" if stop else "", button))

    def heard_own_post(self, marker: str, message: str) -> None:
        """So that a job whose post is in doubt need not ask the platform."""
        job_id, _, post = marker.partition(":")
        _HEARD(self._client, job_id, f"heard {post}", message)

    def withdraw(self, job_id: str, reason: Literal["withdrawn", "forgotten"] = "withdrawn") -> None:
        """Cancel a job, even one that has yet to arrive."""
        _WITHDRAW(self._client, job_id, reason)

    def stop(self, job_id: str, user: str) -> bool:
        """False if the job is somebody else's."""
        return bool(_STOP(self._client, job_id, user))

    def claim(self) -> Claim | None:
        """Lease the lane that has been due for longest."""
        token = uuid.uuid4().hex
        found = _CLAIM(self._client, token, self._settings.lease_seconds)
        if not found:
            return None
        lane, job_id, now, flat = found
        fields = dict(zip(flat[::2], flat[1::2], strict=True))
        arrived = time.monotonic() - (float(now) - float(fields["arrived"]))
        return self.resume(Lease(lane, job_id, token, self._settings.lease_seconds, arrived, fields))

    def resume(self, lease: Lease) -> Claim:
        """Take up what another process has claimed."""
        return Claim(self._client, lease)

    def renew(self, claims: Sequence[Claim]) -> list[str | None]:
        return renew(self._client, [claim.lease for claim in claims])

    def backlog(self) -> Backlog:
        waiting, due, wakeups, oldest = _BACKLOG(self._client)
        return Backlog(waiting, due, wakeups, float(oldest))

    def forget(self, users: set[str]) -> int:
        """Cancel these people's unfinished jobs, erase their results, and forget who they are and where they spoke."""
        for lookup in self._client.scan_iter(key(self._client, "lookup:*"), count=1000):
            if any(lookup.endswith(f":{user}") for user in users):
                self._client.delete(lookup)
        for voices in self._client.scan_iter(key(self._client, "voices:*"), count=1000):
            self._client.hdel(voices, *users)
        waiting = [str(job_id) for job_id in self._client.zrange(key(self._client, "waiting"), 0, -1)]
        theirs = [
            job_id for job_id in waiting if self._client.hget(key(self._client, f"job:{job_id}"), "user") in users
        ]
        for job_id in theirs:
            self.withdraw(job_id, "forgotten")
            self._client.hdel(key(self._client, f"job:{job_id}"), *EVIDENCE)
        return len(theirs)
