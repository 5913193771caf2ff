"""Celery's Redis transport, on Askrow's own connections. So both find the same primary in the same way."""

from typing import Any

from kombu import Connection
from kombu.transport import TRANSPORT_ALIASES
from kombu.transport import redis as kombu

from agent.core.files import digest
from workers.redis.errors import OUTAGE_ERRORS
from workers.redis.pool import Pool
from workers.settings import RedisSettings


class _Channel(kombu.Channel):
    def _get_pool(self, asynchronous: bool = False) -> Pool:
        channel: Any = self
        settings = channel.connection.client.transport_options["settings"]
        pool = Pool(settings, socket_timeout=self.socket_timeout, decode_responses=False)

        class Watched(pool.connection_class):  # type: ignore[name-defined,misc]
            """The event loop must forget a socket that is closed."""

            def disconnect(self, *args: Any, **options: Any) -> None:
                super().disconnect(*args, **options)
                if channel._registered:
                    channel._on_connection_disconnect(self)

        if asynchronous:
            pool.connection_class = Watched
        return pool


class Transport(kombu.Transport):
    Channel = _Channel
    connection_errors = (*kombu.Transport.connection_errors, *OUTAGE_ERRORS)


class EagerConnection(Connection):
    def ensure_connection(self, *args: Any, **options: Any) -> Any:
        """Left alone, a worker would sleep for up to 30 seconds after Redis is back."""
        options.update(interval_start=0.5, interval_step=0.5, interval_max=3)
        return super().ensure_connection(*args, **options)


TRANSPORT_ALIASES["askrow"] = f"{__name__}:Transport"


def broker_url(redis: RedisSettings) -> str:
    """Only a name, by which kombu shares connections and which it logs. They are made from the option `settings`."""
    return f"askrow://redis-{digest(redis.url.get_secret_value(), redis.hash_tag)[:8]}"
