"""The manifest from which a workspace creates its own Askrow app."""

from typing import Any

EVENTS_PATH = "/slack/events"

BOT_SCOPES = (
    "app_mentions:read",
    "channels:history",
    "channels:read",
    "chat:write",
    "commands",
    "files:write",
    "groups:history",
    "groups:read",
    "im:history",
    "im:write",
    "mpim:history",
    "mpim:read",
    "reactions:write",
    "usergroups:read",
    "users:read",
    "users:read.email",
)
AGENT_SCOPE = "assistant:write"
"""Slack gives it to just those apps that have the agent view."""
_BOT_EVENTS = ("app_home_opened", "app_mention", "message.channels", "message.groups", "message.im", "message.mpim")


_AGENT_VIEW = {
    "agent_description": "Ask about your company's data in plain words. Every figure comes from a query.",
    # Each person's own questions take the place of this one when they open the chat.
    "suggested_prompts": [{"title": "What can I ask?", "message": "help"}],
}


def manifest(url: str | None = None, *, agent_view: bool = True, organisation: bool = False) -> dict[str, Any]:
    """For Socket Mode, or for signed HTTP if given the bot's public address."""
    endpoint = url and url.rstrip("/").removesuffix(EVENTS_PATH) + EVENTS_PATH
    request_url = {"request_url": endpoint} if endpoint else {}
    command = {
        "command": "/askrow",
        "description": "Ask your company's database a question",
        "usage_hint": "How many orders came in last week?",
        "should_escape": True,
    }
    return {
        "display_information": {
            "name": "Askrow",
            "description": "Ask your company's database a question and get a checked answer in the thread.",
            "background_color": "#0b4f79",
        },
        "features": {
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "bot_user": {"display_name": "Askrow", "always_online": True},
            "slash_commands": [command | {"url": endpoint} if endpoint else command],
            **({"agent_view": _AGENT_VIEW} if agent_view else {}),
        },
        "oauth_config": {"scopes": {"bot": sorted([*BOT_SCOPES, *[AGENT_SCOPE] * agent_view])}},
        "settings": {
            "event_subscriptions": {
                **request_url,
                "bot_events": [*["agent_session_stopped"] * agent_view, *_BOT_EVENTS],
            },
            "interactivity": {**request_url, "is_enabled": True},
            "socket_mode_enabled": not endpoint,
            "org_deploy_enabled": organisation,
            "token_rotation_enabled": False,
        },
    }
