"""Connections that lead to the primary that holds Askrow's keys, wherever it is now.

All keys share one slot, so a cluster needs no cluster client: as with Sentinel, the task is to find one server.
That is also what lets Celery, which has no transport for clusters, use one.
"""

import ipaddress
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.exceptions import MovedError
from redis.retry import Retry

from agent.core.errors import SetupError
from workers.redis.address import Address, Host, parse
from workers.redis.errors import NEEDS_TAG, NoWrites, WrongKeys, translated
from workers.redis.sentinels import Sentinels
from workers.settings import RedisSettings

TIMEOUT_SECONDS = 2
"""Under the three seconds that Slack waits for an acknowledgement."""
CHECK_SECONDS = 2
"""How often a pool that is in use asks the Sentinels whether it still has the primary."""
_CONNECTIONS = 16
"""Each is held for one command or transaction, so these serve hundreds of threads."""
_QUEUE_SECONDS = 10


class _Route:
    """What the connections of one pool know of the way to the primary."""

    def __init__(self, address: Address, settings: RedisSettings) -> None:
        self.address = address
        self.probe = settings.key_prefix if settings.hash_tag else ""
        """A key in Askrow's slot."""
        self.primary: Host | None = None
        self._sentinels = Sentinels(address) if address.primary else None
        self._checked_at = time.monotonic()

    def candidates(self) -> list[Host]:
        if self._sentinels:
            # The last known primary is no fallback: one that restarts takes writes for a while, and then drops them.
            return [self._sentinels.primary()]
        return list(dict.fromkeys(filter(None, (self.primary, *self.address.hosts))))

    def check_now_and_then(self) -> None:
        """A primary that was replaced while it was cut off, or its disk was full, closes no connection."""
        if self._sentinels and time.monotonic() - self._checked_at > CHECK_SECONDS:
            self._checked_at = time.monotonic()
            # A Sentinel that hangs must not delay an acknowledgement.
            threading.Thread(target=self._check, args=(self._sentinels,), name="sentinels", daemon=True).start()

    def _check(self, sentinels: Sentinels) -> None:
        if sentinels.newest() not in (None, self.primary):
            self.primary = None


class _Translating(redis.connection.AbstractConnection):
    def __init__(self, *, route: _Route, **options: Any) -> None:
        super().__init__(**options)
        self._route = route

    def read_response(self, *args: Any, **options: Any) -> Any:
        try:
            return super().read_response(*args, **options)
        except redis.ResponseError as error:
            ours = translated(error, tagged=bool(self._route.probe))
            if ours is error:
                raise
            if not isinstance(ours, NoWrites):
                # A pipeline would leave the rest of its replies unread.
                self.disconnect()  # type: ignore[no-untyped-call]
            elif ours.elsewhere:
                self._route.primary = None
                self.mark_for_reconnect()  # type: ignore[no-untyped-call]
            raise ours from error


class _Unix(_Translating, redis.UnixDomainSocketConnection):
    pass


class _Tcp(_Translating, redis.Connection):
    def connect(self) -> None:
        """A pool calls this each time that it hands the connection out."""
        self._route.check_now_and_then()
        if self._sock and (self.host, self.port) != self._route.primary:
            self.disconnect()
        self.connect_check_health()

    def connect_check_health(self, check_health: bool = True, retry_socket_connect: bool = True) -> None:
        if self._sock:
            return None
        *others, last = self._route.candidates()
        for host in others:
            with suppress(redis.ConnectionError, redis.TimeoutError, NoWrites):
                return self._reach(host)
        return self._reach(last)

    def _reach(self, host: Host, redirects: int = 2) -> None:
        self.host, self.port = host
        try:
            super().connect_check_health(check_health=False, retry_socket_connect=False)
            if self._route.probe:
                # Commands without a key, such as SCAN and WAIT, would not be redirected.
                self.send_command("EXISTS", self._route.probe, check_health=False)  # type: ignore[no-untyped-call]
                self.read_response()
        except redis.RedisError as error:
            self.disconnect()  # type: ignore[no-untyped-call]
            if isinstance(moved := error.__cause__, MovedError) and redirects:
                return self._reach((moved.host or self.host, moved.port), redirects - 1)
            if isinstance(error, redis.ResponseError) and "cluster mode" in str(error):
                raise WrongKeys("A clustered Redis has only database 0. End ASKROW_REDIS_URL with /0.") from None
            raise
        self._route.primary = host
        return None


class _Tls(_Tcp, redis.SSLConnection):
    def _wrap_socket_with_ssl(self, sock: socket.socket) -> Any:
        """A managed cluster may redirect to an IP address, while its certificate is for the name in the URL."""
        reached, address = self.host, self._route.address
        if len(address.hosts) == 1 and not address.primary and _is_ip(reached):
            self.host = address.hosts[0][0]
        try:
            return super()._wrap_socket_with_ssl(sock)  # type: ignore[no-untyped-call]
        finally:
            self.host = reached


def _is_ip(host: str) -> bool:
    try:
        return bool(ipaddress.ip_address(host))
    except ValueError:
        return False


class Pool(redis.BlockingConnectionPool):
    """Lazy, and safe across threads and forks. `check` runs before each use, until it has passed once."""

    def __init__(self, settings: RedisSettings, check: Callable[[], None] | None = None, **options: Any) -> None:
        address = parse(settings.url.get_secret_value())
        if len(address.hosts) > 1 and not (address.primary or settings.hash_tag):
            raise SetupError(f"ASKROW_REDIS_URL lists several hosts. {NEEDS_TAG}")
        self.settings = settings
        self._check = check
        self._route = _Route(address, settings)
        defaults = {
            "protocol": 2,
            "max_connections": _CONNECTIONS,
            "timeout": _QUEUE_SECONDS,
            "socket_timeout": TIMEOUT_SECONDS,
            "socket_connect_timeout": TIMEOUT_SECONDS,
            # One more try replaces a pooled connection that a restart has closed.
            "retry": Retry(NoBackoff(), 1, (redis.ConnectionError,)),
            **({"socket_keepalive": True} if address.hosts else {}),
        }
        kind = _Tls if address.tls else _Tcp if address.hosts else _Unix
        options = defaults | address.options | options | {"route": self._route}
        super().__init__(connection_class=kind, **options)  # type: ignore[no-untyped-call]

    def look_again(self) -> None:
        """Have every connection find the primary anew before its next use."""
        self._route.primary = None

    def get_connection(self, *args: Any, **options: Any) -> Any:
        if check := self._check:
            check()
            self._check = None
        return super().get_connection(*args, **options)  # type: ignore[no-untyped-call]
