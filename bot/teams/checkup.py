"""What `askrow doctor` checks about Teams."""

import importlib.util

from agent.core.errors import SetupError
from bot.teams.settings import TeamsSettings
from workers.chat import ChatError


def require_sdk() -> None:
    if importlib.util.find_spec("microsoft_teams") is None:
        raise SetupError("Teams is set up, but its SDK is not installed. Install askrow[teams].")


def problems(settings: TeamsSettings) -> list[str]:
    """Each names its cure."""
    try:
        require_sdk()
        from bot.teams.login import Login  # Needs the extra, which a bot for Slack alone does without.

        Login(settings).token()
    except (SetupError, ChatError) as error:
        return [str(error)]
    return []
