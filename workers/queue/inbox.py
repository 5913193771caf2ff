"""Where jobs wait. Each change is one Lua script, so a process may die at any moment.

    askrow:job:ID       hash: the job, and each step of it that is done (`JobState`)
    askrow:lane:LANE    list of job ids; only the first is ever worked on
    askrow:lease:LANE   the token of the worker that has the lane
    askrow:due          lanes, by when a worker should next take them
    askrow:waiting      ids of unfinished jobs, by arrival

A lane that is being worked on is due when its lease runs out, and one that is parked is due when its wait is over.
So new work, retries and recovery are all the same act: taking the lane that has been due for longest.
"""

import uuid
from typing import Literal, NamedTuple

from redis import Redis

from workers.queue.claim import Claim
from workers.queue.jobs import Job, thread_key
from workers.queue.state import EVIDENCE
from workers.redis.clock import NOW
from workers.redis.records import dump
from workers.settings import WorkerSettings

WAKE_QUEUE = "askrow:wake"
STOP = "stop"
"""The action of the button that stops a job."""
SEEN_SECONDS = 26 * 3600
"""Slack delivers an event again for up to a day."""
DOUBLE_CLICK_SECONDS = 2

Role = Literal["addressed", "unaddressed", "overheard", "aside", ""]
Quota = Literal["question", "press", ""]
"""Which of a person's limits a job counts against, if any."""

_ADD = f"""{NOW}
local id, lane, record, thread, user, role, quota, person = unpack(ARGV, 1, 8)
local per_minute, depth, thread_seconds = tonumber(ARGV[9]), tonumber(ARGV[10]), ARGV[11]
local seen, job, voices = 'askrow:seen:' .. id, 'askrow:job:' .. id, 'askrow:voices:' .. thread
if redis.call('EXISTS', seen, job) > 0 then return 'duplicate' end
if ARGV[13] ~= '' then
  local pressed = 'askrow:pressed:' .. ARGV[13]
  local earlier, at = unpack(redis.call('HMGET', pressed, 'job', 'at'))
  local recent = earlier and quota == 'press' and now - at < {DOUBLE_CLICK_SECONDS}
  if recent or (earlier and redis.call('EXISTS', 'askrow:job:' .. earlier) == 1) then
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
  for _, other in ipairs(redis.call('LRANGE', 'askrow:lane:' .. lane, 0, -1)) do
    if redis.call('HGET', 'askrow:job:' .. other, 'user') == user then
      redis.call('HSETNX', 'askrow:job:' .. other, 'cancelled', 'stopped')
      redis.call('HSET', job, 'stopped others', 1)
    end
  end
  if redis.call('EXISTS', 'askrow:lease:' .. lane) == 0 then redis.call('ZADD', 'askrow:due', 'XX', 0, lane) end
elseif quota ~= '' then
  -- Talk has an allowance of its own, so that it cannot use up a person's questions.
  local counter, limit = 'askrow:recent:' .. (overheard and 'overheard' or quota) .. ':' .. person, nil
  redis.call('ZREMRANGEBYSCORE', counter, '-inf', now - 60)
  if redis.call('ZCARD', counter) >= per_minute then limit = 'person'
  elseif redis.call('ZCARD', 'askrow:waiting') >= depth then limit = 'queue'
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
redis.call('RPUSH', 'askrow:lane:' .. lane, id)
redis.call('ZADD', 'askrow:waiting', now, id)
redis.call('ZADD', 'askrow:due', 'NX', urgent and 0 or now, lane)
return 'queued'
"""

_WITHDRAW = f"""
redis.call('SET', 'askrow:seen:' .. ARGV[1], 1, 'EX', {SEEN_SECONDS})
local job = 'askrow:job:' .. ARGV[1]
if redis.call('EXISTS', job) == 1 then redis.call('HSET', job, 'cancelled', ARGV[2]) end
"""

_HEARD = """
if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('HSET', KEYS[1], ARGV[1], ARGV[2]) end
"""

_STOP = """
local job = 'askrow:job:' .. ARGV[1]
local user = redis.call('HGET', job, 'user')
if user and user ~= ARGV[2] then return 0 end
if user then redis.call('HSETNX', job, 'cancelled', 'stopped') end
return 1
"""

_CLAIM = f"""{NOW}
while true do
  local lane = redis.call('ZRANGEBYSCORE', 'askrow:due', '-inf', now, 'LIMIT', 0, 1)[1]
  if not lane then return nil end
  local id = redis.call('LINDEX', 'askrow:lane:' .. lane, 0)
  if not id then
    redis.call('ZREM', 'askrow:due', lane)
  elseif redis.call('HEXISTS', 'askrow:job:' .. id, 'job') == 0 then
    -- Only eviction or a hand can remove a job. The rest of its thread must not wait for it.
    redis.call('LPOP', 'askrow:lane:' .. lane)
    redis.call('ZREM', 'askrow:waiting', id)
    redis.call('DEL', 'askrow:lease:' .. lane)
  else
    if redis.call('GETSET', 'askrow:lease:' .. lane, ARGV[1]) then
      redis.call('HINCRBY', 'askrow:job:' .. id, 'deaths', 1)
      redis.call('HINCRBY', 'askrow:metrics', 'takeovers', 1)
    end
    redis.call('ZADD', 'askrow:due', now + ARGV[2], lane)
    return {{lane, id, tostring(now), redis.call('HGETALL', 'askrow:job:' .. id)}}
  end
end
"""

_BACKLOG = f"""{NOW}
local oldest = redis.call('ZRANGE', 'askrow:waiting', 0, 0, 'WITHSCORES')[2]
return {{
  redis.call('ZCARD', 'askrow:waiting'), redis.call('ZCOUNT', 'askrow:due', '-inf', now),
  redis.call('LLEN', '{WAKE_QUEUE}'), tostring(oldest and now - oldest or 0)
}}
"""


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
        self._add = client.register_script(_ADD)
        self._withdraw = client.register_script(_WITHDRAW)
        self._heard = client.register_script(_HEARD)
        self._stop = client.register_script(_STOP)
        self._claim = client.register_script(_CLAIM)
        self._backlog = client.register_script(_BACKLOG)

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
        return str(self._add(args=[*what, person, *limits, "stop" if stop else "", button]))

    def heard_own_post(self, marker: str, message: str) -> None:
        """So that a job whose post is in doubt need not ask the platform."""
        job_id, _, post = marker.partition(":")
        self._heard([f"askrow:job:{job_id}"], [f"heard {post}", message])

    def withdraw(self, job_id: str, reason: Literal["withdrawn", "forgotten"] = "withdrawn") -> None:
        """Cancel a job, even one that has yet to arrive."""
        self._withdraw(args=[job_id, reason])

    def stop(self, job_id: str, user: str) -> bool:
        """False if the job is somebody else's."""
        return bool(self._stop(args=[job_id, user]))

    def claim(self) -> Claim | None:
        """Lease the lane that has been due for longest."""
        token = uuid.uuid4().hex
        found = self._claim(args=[token, self._settings.lease_seconds])
        if not found:
            return None
        lane, job_id, now, flat = found
        fields = dict(zip(flat[::2], flat[1::2], strict=True))
        return Claim(self._client, lane, job_id, token, self._settings.lease_seconds, float(now), fields)

    def backlog(self) -> Backlog:
        waiting, due, wakeups, oldest = self._backlog()
        return Backlog(waiting, due, wakeups, float(oldest))

    def forget(self, users: set[str]) -> int:
        """Cancel these people's unfinished jobs, erase their results, and forget who they are and where they spoke."""
        for lookup in self._client.scan_iter("askrow:lookup:*", count=1000):
            if any(lookup.endswith(f":{user}") for user in users):
                self._client.delete(lookup)
        for voices in self._client.scan_iter("askrow:voices:*", count=1000):
            self._client.hdel(voices, *users)
        waiting = [str(job_id) for job_id in self._client.zrange("askrow:waiting", 0, -1)]
        theirs = [job_id for job_id in waiting if self._client.hget(f"askrow:job:{job_id}", "user") in users]
        for job_id in theirs:
            self.withdraw(job_id, "forgotten")
            self._client.hdel(f"askrow:job:{job_id}", *EVIDENCE)
        return len(theirs)
