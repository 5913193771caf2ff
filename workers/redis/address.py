"""What a Redis URL says.

redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE]                 a cluster's may list hosts, with commas
redis+sentinel://[USER:PASSWORD@]HOST[:PORT],…/NAME[/DATABASE]  the hosts are Sentinels
unix:///PATH

`rediss` in place of `redis` means TLS, and the query string holds redis-py's options.
"""

from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from redis.connection import parse_url

from agent.core.errors import SetupError

Host = tuple[str, int]

_NOT_A_URL = (
    "ASKROW_REDIS_URL is not a Redis URL. It looks like redis://localhost:6379/0, "
    "or for Sentinel like redis+sentinel://first:26379,second:26379/mymaster/0."
)


class Address(NamedTuple):
    hosts: tuple[Host, ...]
    """None for a Unix socket."""
    tls: bool
    primary: str
    """Its name at the Sentinels, if the hosts are those."""
    options: dict[str, Any]
    """For a connection to Redis."""
    sentinel_login: dict[str, str]


def parse(url: str) -> Address:
    try:
        return _parse(url)
    except ValueError:
        raise SetupError(_NOT_A_URL) from None


def _parse(url: str) -> Address:
    scheme, _, rest = url.partition("://")
    scheme, sentinel = scheme.lower().removesuffix("+sentinel"), scheme.lower().endswith("+sentinel")
    if scheme == "unix" and not sentinel:
        return Address((), False, "", _options(url), {})
    rest, _, query = rest.partition("?")
    authority, _, path = rest.partition("/")
    login, at, listed = authority.rpartition("@")
    primary, _, database = path.partition("/") if sentinel else ("", "", path)
    if sentinel and not primary:
        raise ValueError
    options = _options(f"{scheme}://{login}{at}host/{database}?{query}")
    sentinel_login = {
        name: value for name in ("username", "password") if (value := options.pop(f"sentinel_{name}", ""))
    }
    hosts = (urlsplit(f"//{each.strip()}") for each in listed.split(","))
    port = 26379 if sentinel else int(options.pop("port", 6379))
    found = tuple((unquote(each.hostname or "localhost"), each.port or port) for each in hosts)
    return Address(found, scheme == "rediss", unquote(primary), options, sentinel_login)


def _options(url: str) -> dict[str, Any]:
    options = parse_url(url)  # type: ignore[no-untyped-call]
    return {name: value for name, value in options.items() if name not in ("host", "connection_class")}
