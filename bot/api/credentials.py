"""Who is calling: the user of a key, or the person of a token."""

import hmac
from hashlib import sha256
from typing import Any

from anyio import CapacityLimiter, to_thread

from agent.core.errors import Unavailable
from agent.core.question import Asker
from agent.core.secrets import remember
from bot.api.problems import Problem
from bot.api.settings import ApiSettings, KeySettings
from bot.api.tokens import BadToken, LacksScope, Tokens
from workers.callers import Caller

METADATA_PATH = "/.well-known/oauth-protected-resource"
_TOKEN_THREADS = 4
"""A pool of their own, so that tokens which wait for a slow provider hold up neither keys nor chat."""


def caller_of(name: str, key: KeySettings) -> Caller:
    return Caller(credential=f"key:{name}", asker=Asker.known_as(key.user, key.time_zone, key.role), masked=key.masked)


class Credentials:
    def __init__(self, settings: ApiSettings) -> None:
        self._settings = settings
        secrets = {name: key.token.get_secret_value() for name, key in settings.keys.items()}
        remember(secrets.values())
        self._keys = [(_hashed(secrets[name]), caller_of(name, key)) for name, key in settings.keys.items()]
        self._tokens = Tokens(settings) if settings.issuer else None
        self._threads = CapacityLimiter(_TOKEN_THREADS)

    async def caller(self, authorization: str, resource: str) -> Caller:
        """`resource` is the path whose metadata a refusal points to. Raises `Problem`."""
        scheme, _, token = authorization.strip().partition(" ")
        if scheme.lower() != "bearer" or not (token := token.strip()):
            raise self._refusal(401, "Send a key or a token, as `Authorization: Bearer TOKEN`.", resource)
        # Every key is compared, and as a hash, so the time tells nothing of any of them or of its length.
        given = _hashed(token)
        if matching := [caller for hashed, caller in self._keys if hmac.compare_digest(hashed, given)]:
            return matching[0]
        try:
            if self._tokens is None:
                raise BadToken("That key is not known. Whoever runs Askrow lists keys under [api.keys].")
            return await to_thread.run_sync(self._tokens.caller, token, limiter=self._threads)
        except LacksScope as error:
            raise self._refusal(403, str(error), resource, "insufficient_scope") from None
        except BadToken as error:
            raise self._refusal(401, str(error), resource, "invalid_token") from None
        except Unavailable as error:
            raise Problem(503, str(error), {"Retry-After": "10"}) from None

    def metadata(self, resource: str) -> dict[str, Any]:
        """As RFC 9728 has it. By it a client finds where to sign in."""
        settings = self._settings
        return {
            "resource": settings.base_url + resource,
            "resource_name": "Askrow",
            "authorization_servers": [settings.issuer],
            "bearer_methods_supported": ["header"],
            **({"scopes_supported": settings.scopes} if settings.scopes else {}),
        }

    def _refusal(self, status: int, detail: str, resource: str, error: str = "") -> Problem:
        settings, fields = self._settings, {"realm": "askrow", "error": error}
        if settings.issuer:
            fields |= {"resource_metadata": settings.base_url + METADATA_PATH + resource}
            fields |= {"scope": " ".join(settings.scopes)}
        challenge = ", ".join(f'{name}="{value}"' for name, value in fields.items() if value)
        return Problem(status, detail, {"WWW-Authenticate": f"Bearer {challenge}"})


def _hashed(token: str) -> bytes:
    return sha256(token.encode()).digest()
