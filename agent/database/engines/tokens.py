"""Bearer tokens that expire, for engines whose drivers take a token but do not renew it."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx

from agent.core.errors import SetupError
from agent.core.secrets import remember
from agent.database.engines.engine import CONNECT_SECONDS

TOKEN_OPTIONS = ("access_token", "access_token_file", "client_id", "client_secret", "token_url", "scope")


def token_source(database: str, options: dict[str, Any]) -> Callable[[], str] | None:
    """What gives a token that is valid now, if the options hold a way to get one."""
    if "client_secret" in options:
        if missing := [name for name in ("client_id", "token_url") if name not in options]:
            raise SetupError(f"`databases.{database}.options` has a client_secret, so it needs {missing[0]} too.")
        return _ClientCredentials(database, options)
    if "access_token_file" in options:
        return lambda: _read(database, Path(options["access_token_file"]).expanduser())
    return (lambda: str(options["access_token"])) if "access_token" in options else None


def _read(database: str, path: Path) -> str:
    """Each time anew, as Kubernetes and other issuers replace the file before its token expires."""
    try:
        token = path.read_text("utf-8-sig").strip()
    except (OSError, UnicodeError):
        raise SetupError(f"Cannot read {path}. Correct `databases.{database}.options.access_token_file`.") from None
    remember([token])
    return token


class _ClientCredentials:
    """OAuth's flow for a service. Threads that race only fetch a token too many."""

    def __init__(self, database: str, options: dict[str, Any]) -> None:
        self._database, self._options = database, options
        self._token, self._renew_at = "", 0.0

    def __call__(self) -> str:
        if time.time() >= self._renew_at:
            options = self._options
            form = {"grant_type": "client_credentials", **({"scope": options["scope"]} if "scope" in options else {})}
            account = str(options["client_id"]), str(options["client_secret"])
            response = httpx.post(options["token_url"], data=form, auth=account, timeout=CONNECT_SECONDS)
            if response.status_code in (400, 401, 403, 404):
                raise SetupError(
                    f"The sign-in for the database {self._database} was refused with status {response.status_code}. "
                    "Check client_id, client_secret, token_url and scope in its options."
                )
            issued = response.raise_for_status().json()
            remember([issued["access_token"]])
            self._token = issued["access_token"]
            self._renew_at = time.time() + float(issued.get("expires_in", 300)) / 2
        return self._token
