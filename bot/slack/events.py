"""Slack's payloads as the values that workers know."""

from contextlib import suppress

from bot.slack.api import Identity, Json, SlackApi
from bot.slack.markup import mentioned, typed
from workers.chat import HOME, Button, ChatError, Message, Place, Press

PLATFORM = "slack"

_SPOKEN = (None, "thread_broadcast", "file_share")
_NAMES_LOOKED_UP = 3
"""Each lookup delays the acknowledgement."""


def message_of(event: Json, api: SlackApi) -> Message | None:
    """None for what cannot be a question: joins, edits, other bots, and talk outside threads."""
    if event.get("subtype") not in _SPOKEN or event.get("bot_id") or event.get("user") in (None, "USLACKBOT"):
        return None
    text, bot = event.get("text") or "", api.identity
    names = mentioned(text)
    place = _place(bot, event["channel"], event["ts"], event.get("thread_ts"))
    addressed = place.direct or bot.user_id in names or event["type"] == "app_mention"
    if not addressed and not event.get("thread_ts"):
        return None
    return Message(
        id=event["ts"],
        place=place,
        user=event["user"],
        text=typed(text, bot.user_id, _names(text, api) if addressed else {}),
        addressed=addressed,
        mentions_others=bool(names - {bot.user_id}),
    )


def deletion_of(event: Json, bot: Identity) -> tuple[Place, str] | None:
    """Where a person's deleted message was, and its id. One that has replies is not deleted but made a tombstone."""
    before = event.get("previous_message") or {}
    if event.get("subtype") == "message_deleted":
        deleted = event["deleted_ts"]
    elif (event.get("message") or {}).get("subtype") == "tombstone":
        deleted = event["message"]["ts"]
    else:
        return None
    return None if before.get("bot_id") else (_place(bot, event["channel"], deleted, before.get("thread_ts")), deleted)


def command_of(command: Json, api: SlackApi) -> Message:
    text, bot = command.get("text") or "", api.identity
    place = _place(bot, _within_reach(command["channel_id"], command["user_id"], api), "", None)
    return Message(
        id=command["trigger_id"],
        place=place.model_copy(update={"address": command.get("response_url", "")}),
        user=command["user_id"],
        text=typed(text, bot.user_id, _names(text, api)),
        addressed=True,
        command=True,
    )


def opening_of(event: Json, bot: Identity) -> Press | None:
    if event.get("tab") != "home":
        return None
    user, place = event["user"], _place(bot, event["channel"], "", None)
    return Press(id=f"{user}-{event['event_ts']}", place=place, user=user, message=HOME, action=HOME)


def press_of(body: Json, button: Button, api: SlackApi) -> Press:
    container, user = body["container"], body["user"]["id"]
    if container["type"] == "view":
        message, place = HOME, _place(api.identity, body["view"]["private_metadata"], "", None)
    else:
        message, place = container["message_ts"], _place_of_press(body, api)
    return Press(
        id=f"{user}-{body['actions'][0]['action_ts']}",
        place=place,
        user=user,
        message=message,
        action=button.action,
        value=button.value,
    )


def _place_of_press(body: Json, api: SlackApi) -> Place:
    container = body["container"]
    message, user = container["message_ts"], body["user"]["id"]
    thread = (body.get("message") or {}).get("thread_ts") or container.get("thread_ts")
    channel = container.get("channel_id") or body["channel"]["id"]
    if container.get("is_ephemeral") and not thread:
        # Nothing can be threaded under a message that only one person sees.
        place = _place(api.identity, _within_reach(channel, user, api), "", None)
    else:
        place = _place(api.identity, channel, message, thread)
    if not thread:
        # Slack shows no whisper in a thread that has no replies yet.
        place = place.model_copy(update={"address": body.get("response_url", "")})
    return place


def _within_reach(channel: str, user: str, api: SlackApi) -> str:
    """A command can be typed in a direct message with a colleague, where the bot cannot write."""
    if channel.startswith("D"):
        with suppress(ChatError):  # Most such commands are typed to the bot anyway.
            return api.direct_channel(user)
    return channel


def _names(text: str, api: SlackApi) -> dict[str, str]:
    """Slack sends "orders of @Ana" with her id, and a database knows her by name."""
    users = sorted(user for user in mentioned(text) - {api.identity.user_id} if user.isalnum())
    names = {}
    with suppress(ChatError):  # The question is still worth asking.
        for user in users[:_NAMES_LOOKED_UP]:
            names[user] = api.call("users.info", user=user)["user"].get("real_name") or ""
    return names


def _place(bot: Identity, channel: str, message: str, thread: str | None) -> Place:
    """A reply goes under the message, except in a direct message, which reads as one running conversation."""
    direct = channel.startswith("D")
    if direct and thread == message:
        thread = None
    # The workspace is ours even when the event names another, as it may in a shared channel.
    return Place(
        platform=PLATFORM,
        workspace=bot.team_id,
        channel=channel,
        thread=thread or ("" if direct else message),
        direct=direct,
    )
