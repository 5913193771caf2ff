"""From a URL and options to the connector's arguments."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sqlalchemy.engine import URL

from agent.database.engines.options import is_on

_DOMAINS = (".snowflakecomputing.com", ".snowflakecomputing.cn")
_OF_SQLALCHEMY = (
    "cache_column_metadata",
    "case_sensitive_identifiers",
    "enable_decfloat",
    "enable_native_uuid",
    "enable_structured_type_json",
    "numpy",
)
"""Options that snowflake-sqlalchemy's URLs may hold."""
_SESSION = {
    "CLIENT_TELEMETRY_ENABLED": False,
    "ABORT_DETACHED_QUERY": True,
    "MULTI_STATEMENT_COUNT": 1,
    # Names that the guard has quoted must mean what they say.
    "QUOTED_IDENTIFIERS_IGNORE_CASE": False,
}


def connect_arguments(url: URL, options: Mapping[str, Any], seconds: int) -> dict[str, Any]:
    database, _, schema = (url.database or "").partition("/")
    host = url.host or ""
    is_address = bool(url.port) or host.endswith(_DOMAINS)
    from_url = {
        "account": host.partition(".")[0] if is_address else host,
        "host": is_address and host,
        "port": url.port,
        "user": url.username,
        "password": url.password,
        "database": database,
        "schema": schema,
    }
    given: dict[str, Any] = {name: value for name, value in from_url.items() if value}
    given |= {name: _typed(name, value) for name, value in options.items() if name not in _OF_SQLALCHEMY}
    for name in given.keys() & {"private_key_file", "token_file_path"}:
        given[name] = str(Path(given[name]).expanduser())
    if authenticator := _authenticator(given):
        given.setdefault("authenticator", authenticator)
    return {
        "application": "Askrow",
        "login_timeout": seconds,
        "client_store_temporary_credential": False,
        "client_prefetch_threads": 1,
        "enable_server_session_keep_alive_auto_detection": False,
        **given,
        "session_parameters": {**given.get("session_parameters", {}), **_SESSION},
        "client_out_of_band_telemetry_enabled": False,
        "autocommit": False,
        "paramstyle": "pyformat",
        # A cancel goes over the connection while its query is running.
        "serialize_session_operations": False,
    }


def _authenticator(given: Mapping[str, Any]) -> str:
    implied = {
        "workload_identity_provider": "WORKLOAD_IDENTITY",
        "oauth_client_secret": "OAUTH_CLIENT_CREDENTIALS",
        "private_key": "SNOWFLAKE_JWT",
        "private_key_file": "SNOWFLAKE_JWT",
        "token": "PROGRAMMATIC_ACCESS_TOKEN",
        "token_file_path": "PROGRAMMATIC_ACCESS_TOKEN",
    }
    return next((authenticator for option, authenticator in implied.items() if option in given), "")


def _typed(name: str, value: Any) -> Any:
    """In a URL, every option is text."""
    if not isinstance(value, str):
        return value
    if value.lower() in ("true", "false"):
        return is_on(value)
    return int(value) if value.isdigit() and name.endswith(("port", "timeout", "threads", "frequency")) else value
