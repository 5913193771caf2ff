"""Celery messages that tell workers to look in the inbox.

A message names no job, so one that is lost or delivered twice does no harm.
"""

import logging

from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

from workers.queue.inbox import WAKE_QUEUE, Backlog
from workers.queue.transport import EagerConnection, broker_url
from workers.redis.pool import TIMEOUT_SECONDS
from workers.settings import RedisSettings

TASK = "askrow.work"
_MAX_AT_ONCE = 64

log = logging.getLogger("workers.wakeups")


def celery_app(redis: RedisSettings, **transport: object) -> Celery:
    url = broker_url(redis)
    start = redis.key_prefix
    app = Celery("askrow", set_as_current=False, fixups=[])
    app.conf.update(
        # These two, unlike `broker_url`, do not yield to another application's CELERY_BROKER_URL.
        broker_read_url=url,
        broker_write_url=url,
        broker_transport_options={
            "settings": redis,
            # A primary that has vanished without closing its sockets is given up after this long.
            "health_check_interval": 5,
            "unacked_key": f"{start}unacked",
            "unacked_index_key": f"{start}unacked-index",
            "unacked_mutex_key": f"{start}unacked-mutex",
            **transport,
        },
        task_default_queue=start + WAKE_QUEUE,
        task_ignore_result=True,
        accept_content=["json"],
    )
    app.amqp.Connection = EagerConnection
    return app


class Wakeups:
    def __init__(self, redis: RedisSettings) -> None:
        self._app = celery_app(redis, socket_timeout=TIMEOUT_SECONDS, max_retries=0)
        # Celery loads these at the first message, which would delay an acknowledgement. None of them connects.
        _ = self._app.backend, self._app.amqp.router, self._app.amqp.producer_pool
        self._app.connection_for_write().get_transport_cls()

    def send(self, backlog: Backlog, limit: int = _MAX_AT_ONCE) -> None:
        """Top the queue up to one message for each due lane. After a failure, the next sweep does it."""
        try:
            for _ in range(min(limit, backlog.due - backlog.wakeups)):
                self._app.send_task(TASK, retry=False, ignore_result=True)
        except (KombuError, RedisError, OSError) as error:
            log.warning("wakeup_failed", extra={"error": type(error).__name__})
