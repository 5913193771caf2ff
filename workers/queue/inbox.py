"""Where jobs wait. Each change is one Lua script, so a process may die at any moment.

    askrow:job:ID       hash: the job, and each step of it that is done (`JobState`)
    askrow:lane:LANE    list of job ids; only the first is ever worked on
    askrow:lease:LANE   the token of the worker that has the lane
    askrow:due          lanes, by their place in line (see `turns`), or by when they next get one
    askrow:waiting      ids of unfinished jobs, by arrival
    askrow:share:PERSON ids of one person's jobs, of which some may be finished

A lane that is being worked on is due when its lease runs out, and one that is parked is due when its wait is over.
So new work, retries and recovery are all the same act: taking the lane whose turn it is.
"""

import time
import uuid
from collections.abc import Sequence
from typing import Literal, NamedTuple

from redis import Redis

from workers.queue.claim import Claim, Lease, renew
from workers.queue.jobs import Job, thread_key
from workers.queue.state import EVIDENCE
from workers.queue.turns import REPORT_SECONDS, TURNS, UNCOUNTED
from workers.redis.errors import MOVED_AWAY
from workers.redis.installation import MOVED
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
Quota = Literal["question", "press", "lookup", ""]
"""Which of a person's limits a job counts against, if any."""

_UNLESS_MIGRATED = f"""
if redis.call('EXISTS', key('{MOVED}')) == 1 then return redis.error_reply('{MOVED_AWAY} keys migrated') end
"""

_ADD = Script(f"""{TURNS}{_UNLESS_MIGRATED}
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

-- Nobody may hold more of the queue than is left of it, so a flood stops at half.
local share = key('share:' .. person)
local function has_no_room()
  local room = depth - redis.call('ZCOUNT', key('waiting'), '-inf', '({UNCOUNTED}')
  if room <= 0 then return true end
  if redis.call('SCARD', share) <= room then return false end
  for _, other in ipairs(redis.call('SMEMBERS', share)) do
    if redis.call('EXISTS', key('job:' .. other)) == 0 then redis.call('SREM', share, other) end
  end
  return redis.call('SCARD', share) > room
end

local urgent, limit = quota == 'press', nil
if ARGV[12] == 'stop' then
  for _, other in ipairs(redis.call('LRANGE', key('lane:' .. lane), 0, -1)) do
    if redis.call('HGET', key('job:' .. other), 'user') == user then
      redis.call('HSETNX', key('job:' .. other), 'cancelled', 'stopped')
      redis.call('HSET', job, 'stopped others', 1)
    end
  end
  if not is_leased(lane) then redis.call('ZADD', due, 'XX', 0, lane) end
elseif quota ~= '' then
  -- Talk has an allowance of its own, so that it cannot use up a person's questions.
  local counter = key('recent:' .. (overheard and 'overheard' or quota) .. ':' .. person)
  redis.call('ZREMRANGEBYSCORE', counter, '-inf', now - 60)
  if redis.call('ZCARD', counter) >= per_minute then limit = 'person'
  elseif has_no_room() then limit = 'queue'
  else
    redis.call('ZADD', counter, now, id)
    redis.call('EXPIRE', counter, 60)
    redis.call('SADD', share, id)
    redis.call('EXPIRE', share, 3600)
  end
  if limit and ARGV[14] == 'refuse' then
    redis.call('DEL', seen, job)
    return limit
  elseif limit then
    -- A refusal that waited behind the queue would be no use. But a flood of them must not hold up other people.
    redis.call('HSET', job, 'limit', limit)
    lane, urgent = id, redis.call('SET', key('refused:' .. person), 1, 'NX', 'EX', 60)
  end
end
if redis.call('EXISTS', key('waiting')) == 0 then
  redis.call('HDEL', turns, 'round', 'schedule')
  redis.call('DEL', key('turns:next'))
end
redis.call('HSET', job, 'user', user, 'lane', lane)
redis.call('RPUSH', key('lane:' .. lane), id)
redis.call('ZADD', key('waiting'), limit and now + {UNCOUNTED} or now, id)
if urgent then redis.call('ZADD', due, 'NX', 0, lane)
elseif not redis.call('ZSCORE', due, lane) then place(lane, id) end
return 'queued'
""")

_CALL_OFF = """
local job = key('job:' .. ARGV[1])
-- So that one which is parked, or far back in line, ends at once.
local function hurry()
  local lane = redis.call('HGET', job, 'lane')
  if not lane or redis.call('EXISTS', key('lease:' .. lane)) == 1 then return end
  if redis.call('LINDEX', key('lane:' .. lane), 0) == ARGV[1] then redis.call('ZADD', key('due'), 'XX', 0, lane) end
end
"""

_WITHDRAW = Script(f"""{_CALL_OFF}
redis.call('SET', key('seen:' .. ARGV[1]), 1, 'EX', {SEEN_SECONDS})
if redis.call('EXISTS', job) == 1 then redis.call('HSET', job, 'cancelled', ARGV[2]) end
hurry()
""")

_HEARD = Script("""
local job = key('job:' .. ARGV[1])
if redis.call('EXISTS', job) == 1 then redis.call('HSET', job, ARGV[2], ARGV[3]) end
""")

_STOP = Script(f"""{_CALL_OFF}
local user = redis.call('HGET', job, 'user')
if user and user ~= ARGV[2] then return 0 end
if user then redis.call('HSETNX', job, 'cancelled', 'stopped') end
hurry()
return 1
""")

_CLAIM = Script(f"""{TURNS}{_UNLESS_MIGRATED}
-- A full Redis refuses a script only at its first write, and must not hand out what could not be stored.
if redis.call('EXISTS', due) == 1 then redis.call('HSETNX', turns, 'round', 1) end
while true do
  place_those_due(tonumber(ARGV[2]))
  local lane = next_lane(ARGV[3])
  if not lane then return nil end
  local id = redis.call('LINDEX', key('lane:' .. lane), 0)
  if not id then
    redis.call('ZREM', due, lane)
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
    if lane == id and is_scheduled(id) then redis.call('SADD', running, lane) end
    redis.call('ZADD', due, now + ARGV[2], lane)
    return {{lane, id, tostring(now), redis.call('HGETALL', key('job:' .. id))}}
  end
end
""")

_REPORT = Script(f"""{TURNS}{_UNLESS_MIGRATED}
redis.call('ZADD', key('turns:slots'), now, ARGV[1])
redis.call('ZREMRANGEBYSCORE', key('turns:slots'), '-inf', now - 60)
end_of_grace(tonumber(ARGV[2]))
redis.call('HSET', turns, 'seen', now)
""")

_BACKLOG = Script(f"""{TURNS}
local oldest = now
for _, offset in ipairs({{0, {UNCOUNTED}}}) do
  local time = redis.call('ZRANGEBYSCORE', key('waiting'), offset, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2]
  if time then oldest = math.min(oldest, time - offset) end
end
local runs = redis.call('ZCOUNT', due, 1e8, '(1e9')
local held_back = runs > 0 and math.max(0, runs - room_for_schedules(ARGV[1])) or 0
return {{
  redis.call('ZCARD', key('waiting')), redis.call('ZCOUNT', due, '-inf', now) - held_back,
  redis.call('LLEN', key('{WAKE_QUEUE}')), tostring(now - oldest)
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
        self._name = f"{uuid.uuid4().hex}:{workers.concurrency}"
        self._report_at = 0.0

    def add(
        self,
        job: Job,
        *,
        role: Role = "",
        quota: Quota = "",
        stop: bool = False,
        button: str = "",
    ) -> str:
        """Returns "queued", "duplicate" or "ignored". A program's call over a limit is not stored, and gives its name.

        `role` is a message's part in its thread. One that is `unaddressed` is queued only where the bot has been
        asked, and counts as `overheard` once several people talk there. An `aside` is addressed to someone else, and
        is never queued. `stop` cancels the author's jobs in the lane. `button` names what was pressed: while an
        earlier job of that name is unfinished, and just after an earlier press, this one is a duplicate.
        """
        place, user, settings = job.event.place, job.event.user, self._settings
        what = [job.id, job.lane, dump(job), thread_key(place), user, role, quota]
        limits = [settings.questions_per_minute, settings.queue_depth, settings.thread_seconds]
        person = f"programs::{user}" if job.call else f"{place.platform}:{place.workspace}:{user}"
        how = ["stop" if stop else "", button, "refuse" if job.call else ""]
        return str(_ADD.replicated(self._client, *what, person, *limits, *how))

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
        """Lease the lane whose turn it is."""
        token = uuid.uuid4().hex
        found = _CLAIM(self._client, token, self._settings.lease_seconds, self._settings.concurrency)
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

    def report(self) -> None:
        """For each worker's sweep: it is alive, and has these slots. Raises while Redis takes no writes."""
        if time.monotonic() >= self._report_at:
            _REPORT.replicated(self._client, self._name, self._settings.lease_seconds)
            self._report_at = time.monotonic() + REPORT_SECONDS

    def backlog(self) -> Backlog:
        waiting, due, wakeups, oldest = _BACKLOG(self._client, self._settings.concurrency)
        return Backlog(waiting, due, wakeups, float(oldest))

    def forget(self, users: set[str]) -> int:
        """Cancel these people's unfinished jobs, erase their results, and forget who they are and where they spoke."""
        for kind in ("lookup", "share", "recent", "refused"):
            for name in self._client.scan_iter(key(self._client, f"{kind}:*"), count=1000):
                if any(name.endswith(f":{user}") for user in users):
                    self._client.delete(name)
        self._client.zrem(key(self._client, "turns:next"), *users)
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
