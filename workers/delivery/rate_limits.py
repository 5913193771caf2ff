"""Rate limits that all processes share."""

from redis import Redis

from workers.redis.clock import NOW
from workers.redis.keys import key

_TAKE = f"""{NOW}
local paused = redis.call('PTTL', KEYS[2])
if paused > 0 then return tostring(paused / 1000) end
local rate, burst = ARGV[1] / 60, tonumber(ARGV[2])
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local tokens = bucket[1] and math.min(burst, bucket[1] + math.max(0, now - bucket[2]) * rate) or burst
if tokens < 1 then return tostring((1 - tokens) / rate) end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], math.ceil(burst / rate) + 1)
return '0'
"""

_PAUSE = """
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[1]) then redis.call('SET', KEYS[1], 1, 'PX', ARGV[1]) end
"""


class RateLimits:
    """A token bucket for each name. Nothing here sleeps: the caller is told how long to stay away."""

    def __init__(self, client: Redis) -> None:
        self._client = client
        self._take = client.register_script(_TAKE)
        self._pause = client.register_script(_PAUSE)

    def take(self, name: str, per_minute: float, burst: float) -> float:
        """Take a token and return 0, or return the seconds until there is one."""
        keys = [key(self._client, f"bucket:{name}"), key(self._client, f"pause:{name}")]
        return float(self._take(keys, [per_minute, burst]))

    def wait(self, name: str) -> float:
        """The seconds that are left of a pause. Takes nothing."""
        return max(0, self._client.pttl(key(self._client, f"pause:{name}"))) / 1000

    def pause(self, name: str, seconds: float) -> None:
        """Give out no token for this long. A longer pause that is under way stands."""
        self._pause([key(self._client, f"pause:{name}")], [max(1, round(seconds * 1000))])
