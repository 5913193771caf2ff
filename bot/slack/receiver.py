"""Slack's inbound half: Socket Mode if there is an app token, else signed HTTP."""

import logging

from slack_bolt import BoltRequest
from slack_bolt.adapter.socket_mode import SocketModeHandler
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from agent.core.errors import SetupError, Unavailable
from bot.server import read_body
from bot.slack.api import SlackApi, translated
from bot.slack.app import build_app
from bot.slack.manifest import EVENTS_PATH
from bot.slack.settings import SlackSettings
from workers.chat import ChatError, Misconfigured, TryLater
from workers.intake import Intake

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 2
"""Slack waits three seconds for an acknowledgement."""


class SlackReceiver:
    """A `bot.server.Receiver`."""

    def __init__(self, settings: SlackSettings, intake: Intake) -> None:
        self._api = SlackApi(settings, timeout=_TIMEOUT_SECONDS)
        self._socket: SocketModeHandler | None = None
        self.routes: list[Route] = []
        if not (settings.app_token or settings.signing_secret):
            raise SetupError("Set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET to receive by HTTP.")
        try:
            logger.info("signed_in", extra={"workspace": self._api.identity.team_id})
        except TryLater as error:
            logger.warning("slack_down", extra={"reason": str(error)})  # The first event tries again.
        except ChatError as error:
            raise SetupError(str(error)) from None
        if settings.app_token:
            self._app = build_app(self._api, intake, None)
            self._socket = SocketModeHandler(self._app, settings.app_token.get_secret_value().strip())
            self._connect(self._socket)
        elif settings.signing_secret:
            self._app = build_app(self._api, intake, settings.signing_secret.get_secret_value().strip())
            self.routes.append(Route(EVENTS_PATH, self._receive, methods=["POST"]))

    def close(self) -> None:
        if self._socket:
            self._socket.client.close()

    def ready(self) -> bool:
        return self._socket is None or self._socket.client.is_connected()

    @staticmethod
    def _connect(socket: SocketModeHandler) -> None:
        try:
            with translated("apps.connections.open"):
                socket.client.connect()
        except ChatError as error:
            socket.client.close()
            if isinstance(error, Misconfigured):
                raise SetupError(
                    "Slack rejected SLACK_APP_TOKEN. It must be an app-level token, xapp-…, with connections:write."
                ) from None
            raise Unavailable(f"{error}. Check that this machine can reach Slack.") from None

    async def _receive(self, request: Request) -> Response:
        if not request.headers.get("x-slack-request-timestamp", "").isdecimal():
            return Response(status_code=401)
        body = await read_body(request)
        try:
            parsed = BoltRequest(body=body.decode(), headers=dict(request.headers))
        except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
            return Response("That is not a request from Slack.", status_code=400)
        # Bolt's own adapter would dispatch on the event loop, where one slow call holds up every other request.
        response = await run_in_threadpool(self._app.dispatch, parsed)
        return Response(response.body, response.status, response.first_headers_without_set_cookie())
