"""The workers' memory of the rules, for the commands that work with or without Redis."""

import logging

from agent.core.errors import AskrowError
from agent.database.rules.memory import RuleStore
from bot.settings.settings import Settings

log = logging.getLogger(__name__)


def shared_rules(settings: Settings, *, required: bool = False) -> RuleStore | None:
    """None unless a Redis is named in settings and can be written to. The home folder then has to do.

    With `required`, a Redis that is named and is down is an error.
    """
    if "url" not in settings.redis.model_fields_set or not settings.databases:
        return None
    from workers.redis.connection import connect, reaching_redis
    from workers.redis.keys import key
    from workers.store.rules import RedisRuleStore

    try:
        client = connect(settings.redis)
        with reaching_redis():
            client.set(key(client, "ready"), 1, ex=10)
    except AskrowError as error:
        if required:
            raise
        log.warning("redis_warning", extra={"reason": f"{error} Rules go by what this machine remembers of them."})
        return None
    return RedisRuleStore(client)
