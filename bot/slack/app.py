"""The Bolt app: each listener stores what it heard, and only then is Slack told that it arrived."""

import logging
import os
import re

from slack_bolt import Ack, App, BoltResponse
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.error import BoltUnhandledRequestError
from slack_sdk import WebClient

from agent.core.errors import AskrowError
from bot.server import NOT_STORED
from bot.slack import buttons, events
from bot.slack.api import Json, SlackApi, quiet_logger
from bot.slack.lookups import Lookups
from workers.chat import ChatError
from workers.intake import Intake

logger = logging.getLogger(__name__)

_ANY = re.compile("")
_ELSEWHERE = "I can't write in this conversation, so answers come in your direct messages with me."


def build_app(api: SlackApi, intake: Intake, signing_secret: str | None) -> App:
    """With no signing secret, the app must be reachable by Socket Mode only."""
    app = _bare_app(api, signing_secret)
    _listen_to_events(app, api, intake)
    _listen_to_interactions(app, api, intake)
    app.error(_respond_to_error)
    return app


def _listen_to_events(app: App, api: SlackApi, intake: Intake) -> None:
    @app.event(re.compile("^(message|app_mention)$"))
    def hear(event: Json) -> None:
        if deletion := events.deletion_of(event, api.identity):
            intake.withdraw(*deletion)
        elif marker := events.marker_of(event, api.identity):
            intake.heard_own_post(marker, event["ts"])
        elif message := events.message_of(event, Lookups(api)):
            intake.hear(message)

    @app.event("agent_session_stopped")
    def stop(event: Json) -> None:
        intake.hear(events.stop_of(event, api.identity))

    @app.event("app_home_opened")
    def opened(event: Json) -> None:
        if view := events.opening_of(event, api.identity):
            intake.opened(view)


def _listen_to_interactions(app: App, api: SlackApi, intake: Intake) -> None:
    # Any name will do, so that a workspace can rename the command.
    @app.command(_ANY)
    def command(ack: Ack, command: Json) -> None:
        message = events.command_of(command, Lookups(api))
        try:
            intake.hear(message)
        except AskrowError as error:
            logger.error("not_stored", extra={"reason": str(error)})
            ack(NOT_STORED)
        else:
            ack("" if message.place.channel == command["channel_id"] else _ELSEWHERE)

    @app.action(_ANY)
    def press(ack: Ack, body: Json, action: Json) -> None:
        button = buttons.pressed(action)
        pressed = events.press_of(body, button, Lookups(api))
        if button.asks:
            # A trigger lives three seconds, too short to hand to a worker.
            api.call("views.open", trigger_id=body["trigger_id"], view=buttons.text_box(button, pressed))
        else:
            intake.press(pressed)
        ack()

    @app.view(buttons.TEXT_BOX)
    def submit(ack: Ack, view: Json) -> None:
        try:
            intake.press(buttons.submitted(view))
        except AskrowError as error:
            logger.error("not_stored", extra={"reason": str(error)})
            ack(response_action="errors", errors={buttons.TEXT_BOX: NOT_STORED})
        else:
            ack()


def _bare_app(api: SlackApi, signing_secret: str | None) -> App:
    def authorize() -> AuthorizeResult:
        # Bolt's own check answers 200 when Slack cannot be reached, and the question would be lost.
        bot = api.identity
        return AuthorizeResult(
            enterprise_id=bot.enterprise_id, team_id=bot.team_id, bot_user_id=bot.user_id, bot_id=bot.bot_id
        )

    # If it finds this variable, Bolt turns to OAuth and ignores the token.
    os.environ.pop("SLACK_CLIENT_SECRET", None)
    return App(
        name="askrow",
        logger=quiet_logger("slack_bolt"),
        client=WebClient(base_url=api.client.base_url, ssl=api.client.ssl, logger=api.client.logger),
        authorize=authorize,
        signing_secret=signing_secret,
        request_verification_enabled=signing_secret is not None,
        ignoring_self_events_enabled=False,
        process_before_response=True,
        raise_error_for_unhandled_request=True,
    )


def _respond_to_error(error: Exception) -> BoltResponse:
    if isinstance(error, BoltUnhandledRequestError):
        # Slack counts a 404 as a failure, and switches off an app that has too many.
        return BoltResponse(status=200, body="")
    expected = isinstance(error, AskrowError | ChatError)
    logger.error("not_stored", extra={"reason": str(error)}, exc_info=None if expected else error)
    return BoltResponse(status=500, body="")
