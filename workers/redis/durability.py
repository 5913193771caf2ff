"""The ways in which a Redis could lose an acknowledged question, as far as its operator can do something about them."""

from typing import Any

from redis import Redis, ResponseError

from workers.redis.address import parse
from workers.redis.errors import NoWrites
from workers.redis.keys import settings_of

OLDEST = (6, 2)


def durability_warnings(client: Redis) -> list[str]:
    info, settings = _info(client), settings_of(client)
    managed = _is_managed(client)  # Then it has its own means of keeping data, and no `appendonly` to set.
    warnings = []
    if not info and not managed:
        warnings.append("This account may not run INFO. Check yourself that `appendonly` is on.")
    if info.get("aof_enabled") == 0 and not managed:
        warnings.append("Redis has no append-only file, so a restart loses waiting questions. Set `appendonly yes`.")
    if info.get("maxmemory") and info.get("maxmemory_policy", "noeviction") != "noeviction":
        cure = "Choose the eviction policy `noeviction` in the service's settings." if managed else ""
        warnings.append(
            f"Redis may evict waiting questions when it is full. {cure or 'Set `maxmemory-policy noeviction`.'}"
        )
    if parse(settings.url.get_secret_value()).primary or (info.get("cluster_enabled") and not managed):
        replicas = info.get("connected_slaves")
        if replicas == 0:
            warnings.append("Redis's primary has no replica, so nothing can take over from it. Add one.")
        elif not settings.min_replicas:
            warnings.append("A failover can lose the last questions that were acknowledged. Set `redis.min_replicas`.")
    return warnings


def is_too_old(client: Redis) -> bool:
    version = str(_info(client).get("redis_version", ""))
    return bool(version) and tuple(map(int, version.split(".")[:2])) < OLDEST


def _info(client: Redis) -> dict[str, Any]:
    """Empty for an account that may not run INFO."""
    try:
        return client.info()
    except NoWrites:
        raise
    except ResponseError:
        return {}


def _is_managed(client: Redis) -> bool:
    """Such services remove CONFIG, or hide this setting from it. An account that merely may not run it says NOPERM."""
    try:
        return not client.config_get("appendonly")
    except ResponseError as error:
        return error.status_code != "NOPERM"
