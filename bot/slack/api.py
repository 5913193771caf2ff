"""Slack's Web API. A 429 pauses every process, and each failure becomes the `ChatError` that says what to do."""

import logging
import socket
import ssl
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from typing import Any, TypeAlias
from urllib.error import URLError

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.web import SlackResponse

from agent.core.caching import cached_property
from agent.core.errors import SetupError
from agent.core.values import Value
from bot.pacing import Pacing, retry_after
from bot.presentation.fallback import Rejected
from bot.slack.manifest import AGENT_SCOPE
from bot.slack.settings import SlackSettings
from workers.chat import ChatError, MessageGone, Misconfigured, OutcomeUnknown, TryLater, Unreachable

Json: TypeAlias = dict[str, Any]

TIMEOUT_SECONDS = 10

# Its successor is only for apps that have the agent view.
warnings.filterwarnings("ignore", "assistant.threads.setStatus is deprecated")


class _Busy(TryLater):
    """Slack asked for a pause, which every process must keep."""


_ERRORS: dict[type[ChatError], str] = {
    _Busy: "ratelimited rate_limited",
    TryLater: "service_unavailable request_timeout team_added_to_org org_login_required",
    OutcomeUnknown: "internal_error fatal_error",
    Rejected: """invalid_blocks invalid_blocks_format invalid_attachments msg_blocks_too_long msg_too_long no_text
        invalid_arguments metadata_too_large invalid_metadata_format invalid_metadata_schema""",
    MessageGone: """message_not_found cant_update_message edit_window_closed block_mismatch streaming_state_conflict
        invalid_thread_ts""",
    Misconfigured: """not_authed invalid_auth account_inactive token_revoked token_expired missing_scope
        not_allowed_token_type""",
}
"""Any other code, such as channel_not_found or file_uploads_disabled, means that trying again will not help."""
_KIND_OF = {code: kind for kind, codes in _ERRORS.items() for code in codes.split()}

_NOT_REPEATABLE = frozenset({"chat.postMessage", "chat.postEphemeral", "files.completeUploadExternal"})
_JSON_BODY = ("agents.", "assistant.", "chat.", "views.")


class Identity(Value):
    """Who the bot is."""

    team_id: str
    user_id: str
    bot_id: str = ""
    enterprise_id: str | None = None
    is_enterprise_install: bool = False
    """The token serves every workspace of an organisation that the app has been added to."""
    is_agent: bool = False
    """The app has Slack's agent view."""


class SlackApi:
    def __init__(self, settings: SlackSettings, pacing: Pacing | None = None, timeout: int = TIMEOUT_SECONDS) -> None:
        if settings.bot_token is None:
            raise SetupError("Slack needs a bot token. Set SLACK_BOT_TOKEN to the app's xoxb-… token.")
        if not settings.api_url.startswith(("https://", "http://")):
            raise SetupError("ASKROW_SLACK_API_URL must start with https:// or http://.")
        token = settings.bot_token.get_secret_value().strip()
        if not (token.isascii() and token.isprintable()):
            raise SetupError("SLACK_BOT_TOKEN holds characters that no token has. Copy it again from Slack.")
        self._pacing = pacing
        self._direct_channels: dict[str, str] = {}
        self._bots: dict[str, bool] = {}
        self.client = WebClient(
            token=token,
            base_url=settings.api_url.rstrip("/") + "/",
            timeout=timeout,
            # Left to itself, urllib reads every root certificate again for each call.
            ssl=ssl.create_default_context() if settings.api_url.startswith("https:") else None,
            # By default the SDK sends again after a dropped connection, which posts twice.
            retry_handlers=[],
            logger=quiet_logger("slack_sdk"),
        )

    @cached_property
    def identity(self) -> Identity:
        response = self._request("auth.test", {})
        assert isinstance(response.data, dict)
        # An organisation's token may name no workspace, and the organisation then stands for all of them.
        team = response.data.get("team_id") or response.data.get("enterprise_id")
        return Identity.model_validate(
            response.data | {"team_id": team, "is_agent": AGENT_SCOPE in scopes_of(response)}
        )

    def workspaces(self) -> list[str | None]:
        """The `team_id` for each call of a method that lists one workspace's things."""
        if not self.identity.is_enterprise_install:
            return [None]
        return [team["id"] for team in self.call("auth.teams.list", limit=1000)["teams"]]

    def direct_channel(self, user: str) -> str:
        """The bot's own conversation with this user."""
        if user not in self._direct_channels:
            self._direct_channels[user] = self.call("conversations.open", users=user)["channel"]["id"]
        return self._direct_channels[user]

    def is_bot(self, user: str) -> bool:
        if user not in self._bots:
            self._bots[user] = bool(self.call("users.info", user=user)["user"].get("is_bot"))
        return self._bots[user]

    def call(self, method: str, **arguments: Any) -> Json:
        """Raises a `ChatError`, and never sleeps. Arguments that are None are left out."""
        response = self._request(method, {name: value for name, value in arguments.items() if value is not None})
        assert isinstance(response.data, dict)
        return response.data

    def _request(self, method: str, given: Json) -> SlackResponse:
        key = limit_key(method, given.get("channel", ""))
        if self._pacing:
            self._pacing.check(key)
        try:
            with translated(method):
                if method.startswith(_JSON_BODY):
                    return self.client.api_call(method, json=given)
                return self.client.api_call(method, params=given)
        except _Busy as busy:
            if self._pacing:
                self._pacing.pause(key, busy.seconds)
            raise


def scopes_of(response: SlackResponse) -> set[str]:
    """Those that the token has. Empty if a proxy has dropped the header."""
    granted = (value for name, value in response.headers.items() if name.lower() == "x-oauth-scopes")
    return set(next(granted, "").replace(",", " ").split())


def limit_key(method: str, channel: str = "") -> str:
    """Slack limits posts by channel, and everything else by method."""
    return f"slack:{method}:{channel}" if method == "chat.postMessage" else f"slack:{method}"


def quiet_logger(name: str) -> logging.Logger:
    """Below the level of errors, Slack's libraries log whole messages, rows and all."""
    logger = logging.getLogger(name)
    logger.setLevel(logging.ERROR)
    return logger


@contextmanager
def translated(method: str) -> Iterator[None]:
    """Turns what the SDK and the network raise into a `ChatError`."""
    in_doubt = OutcomeUnknown if method in _NOT_REPEATABLE else TryLater
    try:
        yield
    except SlackApiError as error:
        raise _refusal(method, error.response, in_doubt) from None
    except (OSError, HTTPException) as error:
        cause = error.reason if isinstance(error, URLError) else error
        never_sent = isinstance(cause, ConnectionRefusedError | socket.gaierror | ssl.SSLCertVerificationError)
        raise (TryLater if never_sent else in_doubt)(f"Slack did not answer {method}: {cause}") from None


def _refusal(method: str, response: SlackResponse, in_doubt: type[ChatError]) -> ChatError:
    body = response.data if isinstance(response.data, dict) else {}
    code = str(body.get("error", ""))
    kind = _Busy if response.status_code == 429 else _KIND_OF.get(code)
    if kind is _Busy:
        return _Busy(f"Slack is limiting {method}", retry_after(response.headers))
    if kind is None and not code.isidentifier():
        # Not the API's own answer: a proxy's page, or a reply that was cut short.
        code, kind = f"HTTP {response.status_code}", Rejected if response.status_code == 413 else OutcomeUnknown
    if kind is OutcomeUnknown or (kind is None and response.status_code >= 500):
        kind = in_doubt
    if code == "missing_scope":
        needed = body.get("needed", "that it needs")
        return Misconfigured(f"The Slack app lacks the scope {needed} for {method}. Add it and reinstall the app.")
    if kind is Misconfigured:
        return Misconfigured(f"Slack rejected the token ({code}). Copy SLACK_BOT_TOKEN from OAuth & Permissions.")
    return (kind or Unreachable)(f"Slack answered {method} with {code}")
