"""The bot's own token, by OAuth client credentials.

The SDK is always handed this. Left to itself it signs in with no timeout, or turns to the cloud's metadata service.
"""

import time
import uuid
from collections.abc import Callable
from pathlib import Path

import httpx
import jwt
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from jwt.utils import base64url_encode

from agent.core.errors import SetupError
from bot.teams.settings import TeamsSettings, require_id
from workers.chat import Misconfigured, TryLater

TIMEOUT_SECONDS = 10

_SCOPE = "https://api.botframework.com/.default"


class Login:
    def __init__(self, settings: TeamsSettings) -> None:
        require_id(settings.client_id, "CLIENT_ID")
        require_id(settings.tenant_id, "TENANT_ID")
        self._url = f"{settings.login_url}/{settings.tenant_id}/oauth2/v2.0/token"
        self._form = {"grant_type": "client_credentials", "client_id": settings.client_id, "scope": _SCOPE}
        if settings.certificate:
            self._proof = _signed_by(settings.certificate, settings.client_id, self._url)
            self._check = "the certificate has been uploaded to the app registration"
        elif secret := settings.client_secret:
            self._proof = lambda: {"client_secret": secret.get_secret_value().strip()}
            self._check = "_CLIENT_SECRET is the secret's value"
        else:
            raise SetupError(
                "Set ASKROW_TEAMS_CLIENT_SECRET to a client secret of the bot's app registration, "
                "or ASKROW_TEAMS_CERTIFICATE to its certificate."
            )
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
            response = httpx.post(self._url, data=self._form | self._proof(), timeout=TIMEOUT_SECONDS)
            body = response.json()
            if response.status_code not in (400, 401, 403):
                return body["access_token"], float(body["expires_in"])
        except (httpx.HTTPError, ValueError, KeyError) as error:
            raise TryLater(f"Microsoft's sign-in service did not answer ({type(error).__name__})") from None
        raise Misconfigured(
            f"Microsoft refused to sign the bot in ({body.get('error')}). Check ASKROW_TEAMS_CLIENT_ID and "
            f"_TENANT_ID, and that {self._check} and has not expired."
        )


def _signed_by(file: Path, client_id: str, audience: str) -> Callable[[], dict[str, str]]:
    """Makes the fields that stand in for a secret: an assertion that lasts ten minutes."""
    try:
        pem = file.read_bytes()
        key, certificate = serialization.load_pem_private_key(pem, None), x509.load_pem_x509_certificate(pem)
    except OSError as error:
        raise SetupError(f"Cannot read {file} ({error.strerror}). Check ASKROW_TEAMS_CERTIFICATE.") from None
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise SetupError(f"{file} must hold a certificate and its RSA key, both in PEM form and with no password.")
    thumbprint = {"x5t#S256": base64url_encode(certificate.fingerprint(hashes.SHA256())).decode()}

    def proof() -> dict[str, str]:
        now = int(time.time())
        claims = {"aud": audience, "iss": client_id, "sub": client_id, "jti": str(uuid.uuid4())}
        return {
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            "client_assertion": jwt.encode(claims | {"nbf": now, "exp": now + 600}, key, "PS256", thumbprint),
        }

    return proof
