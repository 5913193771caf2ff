"""From options to Google's credentials."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agent.core.errors import SetupError
from agent.database.engines.options import is_on

# Drive is for tables that are kept in Google Sheets.
_SCOPES = ["https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/drive.readonly"]


def sign_in(database: str, options: Mapping[str, Any]) -> tuple[Any, str | None]:
    """Credentials, and the project that they name. The metadata address is asked only if options name no other way."""
    import google.auth
    from google.auth import credentials, impersonated_credentials
    from google.oauth2.credentials import Credentials as Token

    auth: Any = google.auth
    found: Any
    project = None
    if is_on(options.get("anonymous")):
        return credentials.AnonymousCredentials(), None  # type: ignore[no-untyped-call]
    if token := options.get("access_token"):
        found = Token(token)  # type: ignore[no-untyped-call]
    elif key := _key(database, options):
        found, project = auth.load_credentials_from_dict(key, scopes=_SCOPES)
    else:
        found, project = auth.default(scopes=_SCOPES)
    if account := options.get("impersonate_service_account"):
        found = impersonated_credentials.Credentials(found, account, _SCOPES)  # type: ignore[no-untyped-call]
    return found, project


def _key(database: str, options: Mapping[str, Any]) -> dict[str, Any] | None:
    """A service account's key, a user's OAuth grant, or the settings of workload identity federation."""
    name = next(
        (name for name in ("credentials_info", "credentials_base64", "credentials_path") if name in options), ""
    )
    if not name:
        return None
    place, given = f"`{name}` of the database {database}", options[name]
    try:
        if name == "credentials_path":
            given = Path(given).expanduser().read_bytes()
        elif name == "credentials_base64":
            given = base64.urlsafe_b64decode(given.replace(" ", "+"))  # A URL turns a plus into a space.
        return dict(given if isinstance(given, Mapping) else json.loads(given))
    except OSError as error:
        raise SetupError(f"Cannot read {given}, the {place}: {error.strerror}.") from None
    except (TypeError, ValueError):
        raise SetupError(f"The {place} is not the JSON of Google's credentials. Use the file as it came.") from None
