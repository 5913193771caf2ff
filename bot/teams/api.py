"""Calls to Teams, with its rate limits shared between processes and its failures sorted by what to do next."""

import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeAlias, TypeVar

import httpx
from microsoft_teams.api import ApiClient
from microsoft_teams.api.activities.message import MessageActivityInput
from microsoft_teams.api.clients.conversation import ConversationClient
from microsoft_teams.api.models import Account, ChannelInfo

from bot.pacing import Pacing, retry_after
from bot.presentation.fallback import Rejected
from bot.teams.login import Login
from bot.teams.places import address_of, conversation_of
from bot.teams.sdk import Sdk
from bot.teams.settings import TeamsSettings
from workers.chat import ChatError, MessageGone, Misconfigured, OutcomeUnknown, Place, TryLater, Unreachable

Json: TypeAlias = dict[str, Any]
_Result = TypeVar("_Result")

_NO_ID = "DO_NOT_USE_PLACEHOLDER_ID"


class TeamsApi:
    def __init__(self, settings: TeamsSettings, pacing: Pacing | None = None) -> None:
        self.settings = settings
        self._login = Login(settings)
        self._pacing = pacing
        self._sdk: Sdk | None = None
        self._starting = threading.Lock()

    @property
    def sdk(self) -> Sdk:
        """Started on first use, since its thread would not survive a worker's fork."""
        with self._starting:
            self._sdk = self._sdk or Sdk(self.settings, self._login)
            return self._sdk

    def send(self, place: Place, message: Json, only_to: str = "") -> str:
        """`only_to` is the id of the one member who is to see it."""
        activity = MessageActivityInput.model_validate(message)
        create = ConversationClient.create_activity
        if only_to:
            activity.recipient = Account(id=only_to, is_targeted=True)
            create = ConversationClient.create_targeted_activity
        sent = self.call(place, lambda to: create(to, conversation_of(place), activity), repeatable=False)
        if sent.id == _NO_ID:
            raise OutcomeUnknown("Teams took the message but gave it no id")
        return sent.id

    def replace(self, place: Place, message_id: str, message: Json) -> None:
        activity = MessageActivityInput.model_validate(message).with_id(message_id)
        self.call(place, lambda to: to.update_activity(conversation_of(place), message_id, activity))

    def delete(self, place: Place, message_id: str) -> None:
        self.call(place, lambda to: to.delete_activity(conversation_of(place), message_id))

    def call(
        self,
        place: Place,
        request: Callable[[ConversationClient], Coroutine[Any, Any, _Result]],
        *,
        repeatable: bool = True,
    ) -> _Result:
        """Raises a `ChatError`, and never sleeps."""
        return self._call(place, lambda api: request(api.conversations), repeatable)

    def channels(self, place: Place) -> list[ChannelInfo]:
        """Those of the place's team."""
        return self._call(place, lambda api: api.teams.get_conversations(address_of(place).team), repeatable=True)

    def _call(
        self, place: Place, request: Callable[[ApiClient], Coroutine[Any, Any, _Result]], repeatable: bool
    ) -> _Result:
        service_url = address_of(place).service_url
        if not self.settings.serves(service_url):
            raise Unreachable("The conversation's host is not in `teams.service_hosts`.")
        key, in_doubt = limit_key(place), TryLater if repeatable else OutcomeUnknown
        if self._pacing:
            self._pacing.check(key)
        try:
            return self.sdk.submit(request(self.sdk.app.api.from_service_url(service_url))).result()
        except httpx.HTTPStatusError as error:
            if error.response.status_code == 429 and self._pacing:
                self._pacing.pause(key, retry_after(error.response.headers))
            if error.response.status_code == 401:
                self._login.forget()
            raise _refusal(error.response, in_doubt) from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout) as error:
            raise TryLater(f"Teams cannot be reached ({type(error).__name__})") from None
        except (httpx.HTTPError, ValueError) as error:
            raise in_doubt(f"Teams did not answer in full ({type(error).__name__})") from None


def limit_key(place: Place) -> str:
    """Teams limits each conversation, and a whole channel is one."""
    return f"teams:{place.channel}"


def _refusal(response: httpx.Response, in_doubt: type[ChatError]) -> ChatError:
    status = response.status_code
    try:
        code = str(response.json()["error"]["code"])
    except (ValueError, KeyError, TypeError):
        code = ""
    said = f"Teams answered {status} {code}".strip()
    if status in (412, 429, 503):
        return TryLater(said, retry_after(response.headers))
    if status >= 500:
        return in_doubt(said)
    if status == 401 or code == "BotDisabledByAdmin":
        return Misconfigured(f"{said}. Check the bot's registration, and that an administrator allows the app.")
    if status in (400, 413):
        return Rejected(said)
    return MessageGone(said) if code == "ActivityNotFoundInConversation" else Unreachable(said)
