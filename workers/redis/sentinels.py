"""Which server the Sentinels name as the primary.

redis-py's own search takes the first answer only, and drops a Sentinel from its list when two threads search at once.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from workers.redis.address import Address, Host
from workers.redis.errors import NoPrimary

_SECONDS = 1
_UNFIT = {"s_down", "o_down", "failover_in_progress"}
"""The Sentinel that leads a failover names the old primary until the end, and as healthy if it is up again."""


class _View(NamedTuple):
    sentinel: Redis
    primary: Host
    epoch: int
    """It rises with each failover."""
    works: bool


class Sentinels:
    def __init__(self, address: Address) -> None:
        self._name = address.primary
        tls = {name: value for name, value in address.options.items() if name.startswith("ssl_")}
        waits = {"socket_timeout": _SECONDS, "socket_connect_timeout": _SECONDS, "retry": Retry(NoBackoff(), 0)}
        options = {"ssl": address.tls, "protocol": 2, **tls, **waits, **address.sentinel_login}
        self._in_order = tuple(Redis(host, port, **options) for host, port in address.hosts)

    def primary(self) -> Host:
        """By the first that names a working one. Raises `NoPrimary`."""
        errors: list[RedisError] = []
        for view in self._views(errors):
            if view.works:
                return self._followed(view)
        raise NoPrimary(self._why_none(repr([(type(error).__name__, str(error)) for error in errors])))

    def newest(self) -> Host | None:
        """By all that answer, since one that is cut off with the old primary goes on naming it."""
        view = max(self._views([]), key=lambda view: (view.epoch, view.works), default=None)
        return self._followed(view) if view and view.works else None

    def _views(self, errors: list[RedisError]) -> Iterator[_View]:
        for sentinel in self._in_order:
            try:
                state = cast(dict[str, Any], sentinel.sentinel_masters()).get(self._name)
            except RedisError as error:
                errors.append(error)
                continue
            if state:
                works = _UNFIT.isdisjoint(state["flags"].split(","))
                yield _View(sentinel, (state["ip"], state["port"]), state["config-epoch"], works)

    def _followed(self, view: _View) -> Host:
        self._in_order = (view.sentinel, *(other for other in self._in_order if other is not view.sentinel))
        return view.primary

    def _why_none(self, errors: str) -> str:
        if "Authentication" in errors:
            return "Sentinel rejected the login. Give its own password in ASKROW_REDIS_URL, as `?sentinel_password=…`."
        if "CERTIFICATE_VERIFY_FAILED" in errors:
            return "Sentinel's certificate is not trusted, or is for another host. Check `ssl_ca_certs` in the URL."
        return (
            f"No Sentinel names a working primary for `{self._name}`. After a failover that ends by itself. "
            "If it lasts, check that the primary runs and has disk space. Then check the Sentinels' addresses and "
            "that name in ASKROW_REDIS_URL."
        )
