"""The bot's own token, by OAuth client credentials.

The SDK is always handed this. Left to itself it signs in with no timeout, or turns to the cloud's metadata service.
"""

import re
import time

import httpx

from agent.core.errors import SetupError
from bot.teams.settings import TeamsSettings
from workers.chat import Misconfigured, TryLater

TIMEOUT_SECONDS = 10

_SCOPE = "https://api.botframework.com/.default"
_GUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def require_id(value: str, name: str) -> None:
    if not _GUID.fullmatch(value):
        raise SetupError(f"Set ASKROW_TEAMS_{name} to the id on the app registration's overview page. It is a GUID.")


class Login:
    def __init__(self, settings: TeamsSettings) -> None:
        require_id(settings.client_id, "CLIENT_ID")
        require_id(settings.tenant_id, "TENANT_ID")
        if settings.client_secret is None:
            raise SetupError("Set ASKROW_TEAMS_CLIENT_SECRET to a client secret of the bot's app registration.")
        self._url = f"{settings.login_url}/{settings.tenant_id}/oauth2/v2.0/token"
        self._form = {
            "grant_type": "client_credentials",
            "client_id": settings.client_id,
            "client_secret": settings.client_secret.get_secret_value().strip(),
            "scope": _SCOPE,
        }
        self._token, self._renew_at = "", 0.0

    def token(self) -> str:
        if time.time() >= self._renew_at:
            self._token, seconds = self._fetch()
            self._renew_at = time.time() + seconds * 0.8
        return self._token

    def forget(self) -> None:
        self._renew_at = 0

    def _fetch(self) -> tuple[str, float]:
        try:
            response = httpx.post(self._url, data=self._form, timeout=TIMEOUT_SECONDS)
            body = response.json()
            if response.status_code not in (400, 401, 403):
                return body["access_token"], float(body["expires_in"])
        except (httpx.HTTPError, ValueError, KeyError) as error:
            raise TryLater(f"Microsoft's sign-in service did not answer ({type(error).__name__})") from None
        raise Misconfigured(
            f"Microsoft refused to sign the bot in ({body.get('error')}). Check ASKROW_TEAMS_CLIENT_ID and "
            "_TENANT_ID, and that _CLIENT_SECRET is the secret's value and has not expired."
        )
