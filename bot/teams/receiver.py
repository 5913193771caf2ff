"""Teams' inbound half. The SDK validates the token; the tenant and the service URL are checked here."""

import asyncio
import json
import logging
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from microsoft_teams.api.activities.install_update import InstalledActivity
from microsoft_teams.api.activities.invoke import FileConsentInvokeActivity
from microsoft_teams.api.activities.invoke.adaptive_card import AdaptiveCardInvokeActivity
from microsoft_teams.api.activities.message import MessageActivity, MessageDeleteActivity
from microsoft_teams.api.models import ActivityBase, InvokeResponse
from microsoft_teams.api.models.adaptive_card import AdaptiveCardActionMessageResponse
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from agent.core.errors import AskrowError
from bot.server import NOT_STORED, read_body
from bot.teams import activities
from bot.teams.api import TeamsApi
from bot.teams.files import Files
from bot.teams.settings import TeamsSettings
from workers.chat import ChatError, Message
from workers.intake import Intake
from workers.redis.connection import connect
from workers.settings import RedisSettings

if TYPE_CHECKING:
    from microsoft_teams.apps import ActivityContext

logger = logging.getLogger(__name__)


class TeamsReceiver:
    """A `bot.server.Receiver`."""

    def __init__(self, settings: TeamsSettings, intake: Intake, redis: RedisSettings) -> None:
        self._settings = settings
        self._intake = intake
        self._api = api = TeamsApi(settings)
        self._files = Files(api, connect(redis))
        self._sdk = api.sdk
        self._sdk.app.on_activity(self._handle)
        self._sdk.submit(self._sdk.app.initialize()).result()
        self.routes = [Route("/api/messages", self._receive, methods=["POST"])]

    def ready(self) -> bool:
        return True

    def close(self) -> None:
        self._sdk.close()

    async def _receive(self, request: Request) -> Response:
        try:
            body = json.loads(await read_body(request))
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            return Response("That is not an activity from Teams.", status_code=400)
        handling = self._sdk.app.server.handle_request({"body": body, "headers": dict(request.headers)})
        response = await asyncio.wrap_future(self._sdk.submit(handling))
        if response["body"] is None:
            return Response(status_code=response["status"])
        return JSONResponse(response["body"], response["status"])

    async def _handle(self, context: "ActivityContext[Any]") -> Any:
        activity = context.activity
        if reason := self._refusal(activity):
            logger.warning("activity_refused", extra={"reason": reason})
            return InvokeResponse(status=403)
        try:
            return await asyncio.to_thread(self._store, activity)
        except (AskrowError, ChatError) as error:
            logger.error("not_stored", extra={"reason": str(error)})
            if isinstance(activity, AdaptiveCardInvokeActivity):
                return AdaptiveCardActionMessageResponse(value=NOT_STORED)
            return InvokeResponse(status=500)

    def _refusal(self, activity: ActivityBase) -> str:
        # Through the Bot Framework's other channels, a sender can claim to be anyone.
        if activity.channel_id != "msteams":
            return "It did not come from Teams."
        if activities.tenant_of(activity) != self._settings.tenant_id.lower():
            return "It came from another tenant than `teams.tenant_id`."
        if not self._settings.serves(activity.service_url or ""):
            return f"The host of {activity.service_url} is not in `teams.service_hosts`."
        return ""

    def _store(self, activity: ActivityBase) -> AdaptiveCardActionMessageResponse | None:
        match activity:
            case MessageActivity():
                if message := activities.message_of(activity):
                    self._hear(message)
            case InstalledActivity():
                if welcome := activities.welcome_of(activity):
                    self._intake.hear(welcome)
            case MessageDeleteActivity():
                self._intake.withdraw(activities.place_of(activity), activity.id)
            case AdaptiveCardInvokeActivity():
                press = activities.press_of(activity)
                self._intake.press(press)
                aside = "" if press.place.direct else " Anything for you alone comes in your chat with me."
                return AdaptiveCardActionMessageResponse(value=f"Got it.{aside}")
            case FileConsentInvokeActivity():
                self._settle_offer(activity)
        return None

    def _hear(self, message: Message) -> None:
        try:
            self._intake.hear(message)
        except AskrowError:
            if message.addressed:  # Teams does not promise to send it again.
                with suppress(ChatError):
                    self._api.send(message.place, {"text": NOT_STORED})
            raise

    def _settle_offer(self, activity: FileConsentInvokeActivity) -> None:
        answer, user = activity.value, activities.user_of(activity)
        offer = str(answer.context.get("offer")) if isinstance(answer.context, dict) else ""
        if answer.action == "accept" and answer.upload_info:
            self._files.deliver(activities.place_of(activity), user, offer, answer.upload_info)
        else:
            self._files.decline(user, offer)
        if activity.reply_to_id:
            with suppress(ChatError):  # Its buttons have no more use.
                self._api.delete(activities.place_of(activity), activity.reply_to_id)
