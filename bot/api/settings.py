"""The `[api]` table."""

import re
from typing import Self
from zoneinfo import available_timezones

from pydantic import Field, SecretStr, field_validator, model_validator

from agent.core.values import Section
from bot.addresses import is_private_line


class KeySettings(Section):
    token: SecretStr = Field(description="Sent as `Authorization: Bearer TOKEN`. Make one with `openssl rand -hex 24`.")
    user: str = Field(pattern=r"\S", description="The e-mail address or user id whose rights the key has.")
    role: str = Field("", description="The role that it has, whichever role lists the user.")
    masked: bool = Field(True, description="Replace personal values with placeholders in all that the key gets.")
    time_zone: str = Field("UTC", description="Whose days its questions count in, such as `Europe/Berlin`.")

    @field_validator("token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr) -> SecretStr:
        if not re.fullmatch(r"[!-~]+", token.get_secret_value()):
            raise ValueError("must be ASCII with no spaces, and not empty")
        return token

    @field_validator("time_zone")
    @classmethod
    def _known(cls, zone: str) -> str:
        if zone not in available_timezones():
            raise ValueError("is no time zone. Write one such as Europe/Berlin")
        return zone


class ApiSettings(Section):
    keys: dict[str, KeySettings] = Field({}, description="By name. One key, or an `issuer`, turns the API and MCP on.")
    issuer: str = Field(
        "", description="The identity provider whose access tokens are accepted, as their `iss` has it."
    )
    url: str = Field("", description="Where clients reach the bot, such as `https://askrow.example.com`.")
    audience: str = Field("", description="The `aud` that a token must have. Default: `url`, or `url` and `/mcp`.")
    scopes: tuple[str, ...] = Field((), description="Those that clients ask for, and that a token must have.")
    user_claim: str = Field("email", description="The claim that holds the person's e-mail address or user id.")
    masked: bool = Field(True, description="Replace personal values with placeholders in all that a token gets.")
    origins: tuple[str, ...] = Field(
        (), description="The web pages that may call it, such as `https://tools.example.com`. Others are refused."
    )

    @field_validator("issuer", "url")
    @classmethod
    def _encrypted(cls, url: str) -> str:
        if url and not is_private_line(url):
            raise ValueError("must start with https://")
        return url

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.issuer and not self.url:
            raise ValueError("With `issuer`, set `url` too: tokens are issued for that address")
        if len({key.token.get_secret_value() for key in self.keys.values()}) < len(self.keys):
            raise ValueError("Two keys have the same token. Give each its own")
        return self

    @property
    def is_on(self) -> bool:
        return bool(self.keys or self.issuer)

    @property
    def base_url(self) -> str:
        return self.url.rstrip("/")
