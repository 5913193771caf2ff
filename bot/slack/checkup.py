"""What `askrow doctor` checks about Slack."""

from collections.abc import Iterable

from agent.core.errors import SetupError
from bot.slack.api import SlackApi, scopes_of, translated
from bot.slack.directory import Directory
from bot.slack.manifest import BOT_SCOPES
from bot.slack.settings import SlackSettings
from workers.chat import ChatError, Misconfigured


def problems(settings: SlackSettings, role_members: Iterable[str] = ()) -> list[str]:
    """Each names its cure."""
    found = []
    if not (settings.app_token or settings.signing_secret):
        found.append("Set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET to receive by HTTP.")
    try:
        client = SlackApi(settings).client
        with translated("auth.test"):
            granted = scopes_of(client.auth_test())
    except (SetupError, ChatError) as error:
        return [*found, str(error)]
    if granted and (missing := sorted(set(BOT_SCOPES) - granted)):
        found.append(f"The app lacks the scopes {', '.join(missing)}. Paste `askrow manifest slack` and reinstall it.")
    try:
        Directory(SlackApi(settings), role_members).members()
    except ChatError as error:
        found.append(str(error))
    if settings.app_token:
        try:
            with translated("apps.connections.open"):
                client.apps_connections_open(app_token=settings.app_token.get_secret_value().strip())
        except Misconfigured:
            found.append("Slack rejected SLACK_APP_TOKEN. It must be an app-level token with connections:write.")
        except ChatError as error:
            found.append(str(error))
    return found
