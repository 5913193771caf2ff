"""The chat platforms and the API, as far as settings turn them on. Each is imported only if it is."""

from agent.core.errors import SetupError
from bot.server import Receiver
from bot.settings.settings import Settings
from bot.teams.checkup import require_sdk
from workers.chat import Chat
from workers.delivery.rate_limits import RateLimits
from workers.intake import Intake

_NONE = (
    "No chat platform is set up, and the API is off. Set SLACK_BOT_TOKEN or ASKROW_TEAMS_CLIENT_ID, "
    "add a key under [api.keys], or try `askrow demo`."
)


def chats(settings: Settings, limits: RateLimits) -> dict[str, Chat]:
    """The outbound halves, for workers, by `Place.platform`. Nothing is contacted yet."""
    found: dict[str, Chat] = {}
    if settings.slack.bot_token:
        from bot.slack.chat import SlackChat

        found["slack"] = SlackChat(settings.slack, limits, settings.members)
    if settings.teams.client_id:
        require_sdk()
        from bot.teams.chat import TeamsChat

        found["teams"] = TeamsChat(settings.teams, limits, settings.redis)
    if not (found or settings.api.is_on):
        raise SetupError(_NONE)
    return found


def receivers(settings: Settings, intake: Intake) -> list[Receiver]:
    """The inbound halves, for the bot."""
    found: list[Receiver] = []
    if settings.slack.bot_token:
        from bot.slack.receiver import SlackReceiver

        found.append(SlackReceiver(settings.slack, intake))
    if settings.teams.client_id:
        require_sdk()
        from bot.teams.receiver import TeamsReceiver

        found.append(TeamsReceiver(settings.teams, intake, settings.redis))
    if settings.api.is_on:
        from bot.api.receiver import ApiReceiver

        found.append(ApiReceiver(settings, intake))
    if not found:
        raise SetupError(_NONE)
    return found
