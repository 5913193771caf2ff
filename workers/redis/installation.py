"""Whether settings name the keys that the installation is really in. The wrong ones would look like an empty one.

askrow:moved          the id of the migration that copied these keys away. They are only a backup now
askrow:moving         the id of a migration to these keys that has not finished
askrow:installation   the id of the migration that filled them, or `chosen`
askrow:{:}:tags       the hash tags in use on this Redis, since a cluster cannot be searched from one node
"""

import logging
from contextlib import suppress

from redis import Redis

from agent.core.errors import SetupError
from workers.redis.errors import NoWrites, WrongKeys
from workers.redis.keys import key
from workers.redis.pool import Pool
from workers.settings import RedisSettings

MOVED, MOVING, MARK = "moved", "moving", "installation"
_SIGNS = (MARK, "workers", "waiting", "metrics", "audit", "lessons", "schedules", "schedules:2")
"""An installation of any release has one of these, once it has been used."""
_REGISTRY = ":"

log = logging.getLogger("workers.redis")


def unchecked(settings: RedisSettings, hash_tag: str | None = None) -> Redis:
    """A client for these keys, or for another tag's on the same Redis, whatever state they are in."""
    if hash_tag is not None:
        settings = settings.model_copy(update={"hash_tag": hash_tag})
    return Redis.from_pool(Pool(settings, decode_responses=True))


def in_use(client: Redis) -> bool:
    return not client.exists(key(client, MOVED)) and bool(client.exists(*(key(client, name) for name in _SIGNS)))


def require_fit(client: Redis) -> None:
    """Raises `WrongKeys` on a cluster, even one behind a single endpoint, unless all keys are in one slot."""
    client.sinter([key(client, "slot:a"), key(client, "slot:b")])


def require_own_keys(settings: RedisSettings) -> None:
    """Raises `WrongKeys`."""
    with unchecked(settings) as client:
        require_fit(client)
        moved, moving = client.mget(key(client, MOVED), key(client, MOVING))
        if moving:
            raise WrongKeys("A migration to these keys has not finished. Run `askrow redis migrate` again.")
        if moved:
            raise WrongKeys(
                "This installation has been migrated away from these keys. Use the `redis.url` and `redis.hash_tag` "
                "that `askrow redis migrate` had. To go back to the keys as they were then, run `askrow redis use`."
            )
        if in_use(client):
            return
    for other in _others(settings):
        where = f'under `redis.hash_tag = "{other}"`' if other else "without a hash tag"
        migrate = f"askrow redis migrate --from-hash-tag {other}" if other else "askrow redis migrate"
        raise WrongKeys(
            f"Nothing is stored under {settings.key_prefix}*, but this Redis holds an installation {where}. Correct "
            f"`redis.hash_tag`, or move it with `{migrate}`. To start a second one, run `askrow redis use`."
        )
    if settings.hash_tag:
        reason = "This Redis holds no installation yet. If yours is on another, run `askrow redis migrate --from URL`."
        log.warning("redis_warning", extra={"reason": reason})
        with suppress(NoWrites):
            register(settings)


def register(settings: RedisSettings) -> None:
    if settings.hash_tag:
        with unchecked(settings, _REGISTRY) as registry:
            registry.sadd(key(registry, "tags"), settings.hash_tag)


def choose(settings: RedisSettings) -> None:
    """Declare these keys to be the installation's, though they are empty or were migrated away."""
    with unchecked(settings) as client:
        if client.exists(key(client, MOVING)):
            raise WrongKeys("These keys hold half of a migration. Run `askrow redis migrate` again to finish it.")
        require_fit(client)
        register(settings)
        client.set(key(client, MARK), "chosen", nx=True)
        client.delete(key(client, MOVED))


def _others(settings: RedisSettings) -> list[str]:
    with unchecked(settings, _REGISTRY) as registry:
        tags = {"", *map(str, registry.smembers(key(registry, "tags")))} - {settings.hash_tag}
    return [tag for tag in sorted(tags) if _holds(settings, tag)]


def _holds(settings: RedisSettings, hash_tag: str) -> bool:
    try:
        with unchecked(settings, hash_tag) as client:
            return in_use(client)
    except (WrongKeys, SetupError):  # A cluster holds none without a tag.
        return False
