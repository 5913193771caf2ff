"""Access tokens of the company's identity provider, for which Askrow is a resource server."""

import threading
import time
from typing import Any
from urllib.parse import urlsplit

import httpx
import jwt

from agent.core.errors import Unavailable
from agent.core.question import Asker
from bot.addresses import is_private_line
from bot.api.settings import ApiSettings
from workers.callers import Caller

_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_SECONDS = 5
_RETRY_SECONDS = 10
_CLOCK_SKEW_SECONDS = 60


class BadToken(Exception):
    """Why it is not accepted, in words that hold nothing of the token."""


class LacksScope(BadToken):
    pass


class Tokens:
    def __init__(self, settings: ApiSettings) -> None:
        self._settings = settings
        self._keys: jwt.PyJWKClient | None = None
        self._discovering = threading.Lock()
        self._retry_at = 0.0

    def caller(self, token: str) -> Caller:
        """Raises `BadToken`, or `Unavailable` if the provider's keys cannot be had."""
        settings, claims = self._settings, self._claims(token)
        granted = claims.get("scope") or claims.get("scp") or []
        granted = granted if isinstance(granted, list) else str(granted).split()
        # Entra ID is asked for api://APP/NAME, and grants NAME.
        if missing := [
            each for each in settings.scopes if each not in granted and each.rpartition("/")[2] not in granted
        ]:
            raise LacksScope(f"The token lacks the scope {missing[0]}. Sign in again, and grant it.")
        user = claims.get(settings.user_claim)
        if not isinstance(user, str) or not user.strip():
            raise BadToken(f"The token has no {settings.user_claim} claim. Add it, or set `api.user_claim`.")
        if settings.user_claim == "email" and claims.get("email_verified") in (False, "false"):
            raise BadToken("The identity provider has not verified this e-mail address.")
        asker = Asker.known_as(user, str(claims.get("zoneinfo", "UTC")))
        return Caller(credential="token", asker=asker, masked=settings.masked)

    def check(self) -> None:
        """Raises `Unavailable` unless the provider publishes keys."""
        try:
            self._client().get_signing_keys()
        except (jwt.PyJWTError, ValueError):
            raise self._down() from None

    def _claims(self, token: str) -> dict[str, Any]:
        settings = self._settings
        audiences = [settings.base_url + path for path in ("", "/", "/mcp")]
        try:
            kid = jwt.get_unverified_header(token).get("kid", "")
            self.check()
            return jwt.decode(
                token,
                self._client().get_signing_key(kid).key,
                _ALGORITHMS,
                {"require": ["exp", "iss", "aud"]},
                audience=settings.audience or audiences,
                issuer=settings.issuer,
                leeway=_CLOCK_SKEW_SECONDS,
            )
        except jwt.PyJWKClientConnectionError:
            raise self._down() from None
        except jwt.ExpiredSignatureError:
            raise BadToken("The token has expired. Sign in again.") from None
        except jwt.InvalidAudienceError:
            raise BadToken(f"The token is not for {settings.audience or settings.base_url}.") from None
        except (jwt.PyJWTError, TypeError):  # An algorithm that does not suit the key raises the second.
            raise BadToken(f"That is neither a key nor a valid token of {settings.issuer}.") from None

    def _client(self) -> jwt.PyJWKClient:
        with self._discovering:
            if time.monotonic() < self._retry_at:
                raise Unavailable(self._trouble)
            if self._keys is None:
                self._keys = jwt.PyJWKClient(self._discover(), timeout=_SECONDS)
            return self._keys

    def _discover(self) -> str:
        """By OpenID Connect's address, or else by that of RFC 8414."""
        issuer = urlsplit(self._settings.issuer.rstrip("/"))
        paths = (
            f"{issuer.path}/.well-known/openid-configuration",
            f"/.well-known/oauth-authorization-server{issuer.path}",
        )
        for path in paths:
            try:
                found = httpx.get(issuer._replace(path=path).geturl(), timeout=_SECONDS).raise_for_status().json()
                if found["issuer"] == self._settings.issuer and is_private_line(found["jwks_uri"]):
                    return str(found["jwks_uri"])
            except (httpx.HTTPError, ValueError, KeyError, TypeError):
                continue
        raise self._down()

    @property
    def _trouble(self) -> str:
        return (
            f"The signing keys of {self._settings.issuer} cannot be fetched. Check that it is up, and that "
            "`api.issuer` is exactly the `issuer` of its discovery document."
        )

    def _down(self) -> Unavailable:
        """Requests do not queue up behind a provider that is down."""
        self._retry_at = time.monotonic() + _RETRY_SECONDS
        return Unavailable(self._trouble)
