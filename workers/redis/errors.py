"""Redis's failures, each with its cause and its cure."""

import re

import redis


class NoWrites(redis.ResponseError):
    """Redis answers, but takes no writes for now."""

    def __init__(self, advice: str, *, elsewhere: bool = False) -> None:
        super().__init__(advice)
        self.advice = advice  # A pipeline rewrites the message, and quotes its command there.
        self.elsewhere = elsewhere
        """Another server may be the primary now."""


class WrongKeys(redis.RedisError):
    """Settings name keys that this Redis cannot hold, or that are not the installation's."""


class NoPrimary(redis.ConnectionError):
    """Neither Sentinel nor the cluster leads to a server. The message can be shown."""


OUTAGE_ERRORS = (redis.ConnectionError, redis.TimeoutError, NoWrites, WrongKeys)
"""What Redis raises while it is stopped, loading its data, failing over, full or being moved."""

NEEDS_TAG = (
    "This Redis is clustered, so Askrow's keys need a hash tag. Set `redis.hash_tag` to a word such as `main`, "
    "and bring an existing installation over with `askrow redis migrate`."
)
MOVED_AWAY = "ASKROWMOVED"
"""The error of a script that finds its keys to have been migrated."""

_RESHARDING = "The Redis cluster is moving Askrow's keys to another node. That ends by itself."
_REFUSALS = {
    "MISCONF": "Redis cannot write to its disk, which is probably full, so it takes no writes (MISCONF). "
    "Free some space or enlarge the disk. Redis's log has the error.",
    "OOM": "Redis is full. Raise its `maxmemory`, or lower `workers.thread_days`.",
    "NOREPLICAS": "Redis has fewer healthy replicas than its `min-replicas-to-write`, so it takes no writes "
    "(NOREPLICAS). Bring a replica back, or lower that setting.",
    "BUSY": "Redis is busy with another program's script (BUSY). Wait for it, or end it with `SCRIPT KILL`.",
    "TRYAGAIN": _RESHARDING,
    "ASK": _RESHARDING,
    MOVED_AWAY: "These keys have been migrated. Restart Askrow with the settings that `askrow redis migrate` had.",
}
_REPLICA = (
    "This Redis is a replica, so it takes no writes (READONLY). After a failover that ends by itself. "
    "If it lasts, point ASKROW_REDIS_URL at the primary's endpoint or at Sentinel."
)
_REDIRECTS = {
    "READONLY": _REPLICA,
    "MASTERDOWN": _REPLICA,
    "UNBLOCKED": _REPLICA,
    "MOVED": "The Redis cluster has moved Askrow's keys to another node. The next try goes there.",
    "CLUSTERDOWN": "The Redis cluster is down (CLUSTERDOWN). `CLUSTER NODES` shows which nodes to bring back.",
}
# A transaction wraps the error of its command, and so does a script before Redis 7.
_WRAPPED = re.compile(r"(?:because of: |@user_script: ?\d+: -)([A-Z]+)\b")


def translated(error: redis.ResponseError, *, tagged: bool) -> redis.RedisError:
    """The error itself, unless it is about the server's state rather than the command."""
    wrapped = _WRAPPED.search(str(error))
    code = wrapped[1] if wrapped else error.status_code or ""
    if not tagged and code in ("MOVED", "CROSSSLOT"):
        return WrongKeys(NEEDS_TAG)
    if advice := _REFUSALS.get(code) or _REDIRECTS.get(code):
        return NoWrites(advice, elsewhere=code in _REDIRECTS)
    return error


def explain(error: redis.RedisError) -> str:
    """Quotes no command, so it is safe to log."""
    match error:
        case NoWrites():
            return error.advice
        case WrongKeys() | NoPrimary():
            return str(error)
        case redis.AuthenticationError():
            return "Redis rejected the user name or password. Check ASKROW_REDIS_URL."
        case redis.BusyLoadingError():
            return "Redis is loading its data after a start (LOADING). That ends by itself."
        case redis.exceptions.MaxClientsReachedError():
            return "Redis has no room for another connection. Raise its `maxclients`."
        case redis.ConnectionError() if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return (
                "Redis's certificate is not trusted, or is for another host. "
                "For a private authority, add `?ssl_ca_certs=FILE` to ASKROW_REDIS_URL."
            )
        case redis.ConnectionError() | redis.TimeoutError() | redis.WatchError():
            return "Redis cannot be reached. Start it, or check ASKROW_REDIS_URL."
    return f"Redis refused a command: {str(error).rpartition('of pipeline caused error: ')[2]}"
