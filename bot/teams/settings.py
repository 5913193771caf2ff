"""The `[teams]` table."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator

from agent.core.errors import SetupError
from agent.core.values import Section
from bot.addresses import is_private_line

_GUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class TeamsSettings(Section):
    client_id: str = Field("", description="The bot's application (client) id. Setting it turns Teams on.")
    client_secret: SecretStr | None = Field(None, description="A client secret of that application.")
    certificate: Path | None = Field(
        None, description="In place of a secret: a PEM file with that application's certificate and its RSA key."
    )
    tenant_id: str = Field("", description="Your directory (tenant) id. Messages from other tenants are refused.")
    service_hosts: tuple[str, ...] = Field(
        ("smba.trafficmanager.net",),
        description="The hosts that a message may name as its `serviceUrl`. The bot's token is sent to no others.",
    )
    login_url: str = Field("https://login.microsoftonline.com", description="Where the bot gets its token.")
    openid_url: str = Field(
        "https://login.botframework.com/v1/.well-known/openidconfiguration",
        description="Leads to the keys with which Teams signs what it sends.",
    )

    @field_validator("login_url", "openid_url")
    @classmethod
    def _encrypted(cls, url: str) -> str:
        if not is_private_line(url):
            raise ValueError("must start with https://")
        return url.rstrip("/")

    def serves(self, url: str) -> bool:
        """Whether the bot's token may be sent to this address."""
        return is_private_line(url) and urlsplit(url).hostname in self.service_hosts


def require_id(value: str, name: str) -> None:
    if not _GUID.fullmatch(value):
        raise SetupError(f"Set ASKROW_TEAMS_{name} to the id on the app registration's overview page. It is a GUID.")
