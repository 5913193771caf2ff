"""Whose turn it is. This is the Lua that the inbox's scripts share.

A lane's score in `askrow:due` is its place in line, and the lowest goes first:

    0             urgent: a press, a "stop", a first refusal, or a lease that has run out
    1 to 1e8      people. The whole number is a round, in which each person has one turn, and the fraction is its order
    1e8 to 1e9    runs of schedules, at a tenth of their time of arrival
    a time        when its lease or its wait ends. From then on, the next claim gives it a place

To the first release every place is a time long past, so its workers keep the same order, and what its bots and workers
put at a time is given a place here. No lane is ever out of either's sight.

    askrow:turns            hash: the `round` being served, the last in which a `schedule` had a turn, when a worker
                            was last `seen`, and the end of the `grace` after an outage
    askrow:turns:next       people, by the round of their next turn
    askrow:turns:slots      workers, as ID:CONCURRENCY, by when each was last seen
    askrow:turns:scheduled  lanes in which a schedule was being run. Only those that still have a lease count
"""

from workers.queue.jobs import RUN
from workers.redis.clock import NOW

SCHEDULE_PATIENCE_SECONDS = 60
"""Schedules that have waited this long take one turn in each round, after the people."""
UNCOUNTED = 1e10
"""Added to a job's time in `askrow:waiting` if it takes no room in the queue: a schedule's run, or a refusal."""
REPORT_SECONDS = 1
_SILENT_SECONDS = 5
_PLACED_AT_ONCE = 500

TURNS = f"""{NOW}
local due, turns, running = key('due'), key('turns'), key('turns:scheduled')

local function first(from, below)
  local found = redis.call('ZRANGEBYSCORE', due, from, '(' .. below, 'WITHSCORES', 'LIMIT', 0, 1)
  return found[1], tonumber(found[2])
end

local function current_round() return tonumber(redis.call('HGET', turns, 'round')) or 1 end

local function is_leased(lane) return redis.call('EXISTS', key('lease:' .. lane)) == 1 end

-- The record is all that the first release leaves to go by. Quotes in what people type are escaped there.
local function is_scheduled(id)
  return string.find(redis.call('HGET', key('job:' .. id), 'job') or '', '"action":"{RUN}"', 1, true) ~= nil
end

local function place(lane, id)
  local job = key('job:' .. id)
  local user, arrived, limit = unpack(redis.call('HMGET', job, 'user', 'arrived', 'limit'))
  if lane == id and is_scheduled(id) then
    redis.call('ZADD', key('waiting'), 'XX', arrived + {UNCOUNTED}, id)
    return redis.call('ZADD', due, arrived / 10, lane)
  end
  local round = current_round()
  -- A press, a command and the posting of a stored answer are quick, and cost their person no turn.
  if user and (lane ~= id or limit) and redis.call('HEXISTS', job, 'turn') == 0 then
    round = math.max(round, tonumber(redis.call('ZSCORE', key('turns:next'), user)) or 0)
    redis.call('ZADD', key('turns:next'), round + 1, user)
    redis.call('EXPIRE', key('turns:next'), 86400)
  end
  local last = redis.call('ZREVRANGEBYSCORE', due, '(' .. round + 1, round, 'WITHSCORES', 'LIMIT', 0, 1)[2]
  redis.call('ZADD', due, last and last + 2 ^ -20 or round, lane)
end

-- While Redis took no writes, no lease could be renewed. Their holders get time to do so, and to store their answers.
local function end_of_grace(lease_seconds)
  local seen = tonumber(redis.call('HGET', turns, 'seen'))
  if seen and now - seen > 0.7 * lease_seconds then
    redis.call('HSET', turns, 'seen', now, 'grace', now + lease_seconds / 2)
  end
  return tonumber(redis.call('HGET', turns, 'grace')) or 0
end

local function place_those_due(lease_seconds)
  local grace = end_of_grace(lease_seconds)
  for _, lane in ipairs(redis.call('ZRANGEBYSCORE', due, 1e9, now, 'LIMIT', 0, {_PLACED_AT_ONCE})) do
    local id = redis.call('LINDEX', key('lane:' .. lane), 0)
    if is_leased(lane) then redis.call('ZADD', due, grace > now and grace or 0, lane)
    elseif id then place(lane, id)
    else redis.call('ZREM', due, lane) end
  end
end

-- A quarter of all slots is kept free of schedules, so that a person finds one at once.
local function room_for_schedules(own_slots)
  local slots = 0
  for _, worker in ipairs(redis.call('ZRANGEBYSCORE', key('turns:slots'), now - {_SILENT_SECONDS}, '+inf')) do
    slots = slots + string.match(worker, '%d+$')
  end
  local room, ended = math.max(1, math.floor(0.75 * (slots > 0 and slots or own_slots))), {{}}
  for _, lane in ipairs(redis.call('SMEMBERS', running)) do
    if is_leased(lane) then room = room - 1 else ended[#ended + 1] = lane end
  end
  return math.max(0, room), ended
end

local function next_lane(own_slots)
  local lane, score = first('-inf', 1e8)
  local round = current_round()
  if lane and score < round + 1 then return lane end
  local run, tenth = first(1e8, 1e9)
  if run and lane then
    local had_turn = tonumber(redis.call('HGET', turns, 'schedule')) == round
    if had_turn or now - tenth * 10 < {SCHEDULE_PATIENCE_SECONDS} then run = nil end
  end
  if run then
    local room, ended = room_for_schedules(own_slots)
    for _, each in ipairs(ended) do redis.call('SREM', running, each) end
    if room > 0 then
      redis.call('HSET', turns, 'schedule', round)
      return run
    end
  end
  if lane then
    redis.call('HSET', turns, 'round', math.floor(score))
    redis.call('ZREMRANGEBYSCORE', key('turns:next'), '-inf', math.floor(score))
  end
  return lane
end
"""
