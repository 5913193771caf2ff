"""What `askrow doctor` says of the API."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Literal

from agent.core.errors import Refused, Unavailable
from agent.database.rights import rights_of
from bot.api.credentials import caller_of
from bot.api.tokens import Tokens
from bot.mcp import NOT_INSTALLED
from bot.settings.settings import Settings
from workers.delivery.identity import identified

_GUESSABLE = 20


def findings(settings: Settings) -> Iterator[tuple[Literal["ok", "warning", "problem"], str]]:
    for name, key in settings.api.keys.items():
        asker, asked = caller_of(name, key).asker, list[str]()
        try:
            identified(asker, settings.roles, asked.append if settings.slack.bot_token else None)
        except Refused as refusal:
            if not asked:
                yield "problem", f"The key {name} is refused. {refusal}"
                continue
        role = "the role that Slack decides" if asked else f"the role {rights_of(asker, settings.roles).role}"
        yield "ok", f"The key {name} asks as {key.user}, with {role}, {'masked' if key.masked else 'not masked'}."
        if len(key.token.get_secret_value()) < _GUESSABLE:
            yield "warning", f"The token of the key {name} could be guessed. Make one with `openssl rand -hex 24`."
    if settings.api.issuer:
        try:
            Tokens(settings.api).check()
        except Unavailable as error:
            yield "problem", str(error)
        else:
            yield "ok", f"{settings.api.issuer} publishes its signing keys."
    if not find_spec("mcp"):
        yield "warning", NOT_INSTALLED
