"""Slack's payloads as the values that workers know."""

import logging
from contextlib import suppress

from bot.slack.api import Identity, Json
from bot.slack.lookups import Lookups
from bot.slack.markup import mentioned, typed
from workers.chat import HOME, OPENED_CHAT, Button, ChatError, Message, Place, Press, Unreachable

logger = logging.getLogger(__name__)

PLATFORM = "slack"

_SPOKEN = (None, "thread_broadcast", "file_share", "bot_message")
_NAMES_LOOKED_UP = 3
"""Each lookup delays the acknowledgement."""


def message_of(event: Json, slack: Lookups) -> Message | None:
    """None for what cannot be a question: joins, edits, other bots, and talk outside threads."""
    text, bot = event.get("text") or "", slack.bot
    if event.get("subtype") not in _SPOKEN or event.get("user") in (bot.user_id, "USLACKBOT"):
        return None
    names = mentioned(text)
    place = _place(bot, event["channel"], event["ts"], event.get("thread_ts"))
    addressed = place.direct or bot.user_id in names or event["type"] == "app_mention"
    if not addressed and not event.get("thread_ts"):
        return None
    if not _is_a_persons(event, slack):
        if addressed:
            logger.info("bot_ignored", extra={"channel": place.channel, "bot": event.get("bot_id")})
        return None
    if bot.is_agent:  # Its status and its stop button belong to a thread, in direct messages too.
        place = place.model_copy(update={"thread": place.thread or event["ts"]})
    return Message(
        id=event["ts"],
        place=place,
        user=event["user"],
        text=typed(text, bot.user_id, _names(text, slack) if addressed else {}),
        addressed=addressed,
        mentions_others=bool(names - {bot.user_id}),
    )


def _is_a_persons(event: Json, slack: Lookups) -> bool:
    """What a tool posts with a person's own token has a `bot_id` too. Raises if Slack cannot say just now."""
    if not event.get("user") or event.get("subtype") == "bot_message":
        return False
    try:
        return not (event.get("bot_id") and slack.is_bot(event["user"]))
    except Unreachable:
        return False


def marker_of(message: Json, bot: Identity) -> str:
    """Empty unless the bot posted it with one."""
    marked = (message.get("metadata") or {}).get("event_payload") or {}
    return str(marked.get("marker") or "") if message.get("bot_id") == bot.bot_id else ""


def stop_of(event: Json, bot: Identity) -> Message:
    """Slack's own stop button means what the word does."""
    place = _place(bot, event["channel"], "", event["thread_ts"])
    return Message(id=event["event_ts"], place=place, user=event["user"], text="stop", addressed=True)


def deletion_of(event: Json, bot: Identity) -> tuple[Place, str] | None:
    """Where a person's deleted message was, and its id. One that has replies is not deleted but made a tombstone."""
    before = event.get("previous_message") or {}
    if event.get("subtype") == "message_deleted":
        deleted = event["deleted_ts"]
    elif (event.get("message") or {}).get("subtype") == "tombstone":
        deleted = event["message"]["ts"]
    else:
        return None
    if before.get("bot_id") and before.get("user") in (None, bot.user_id):
        return None
    return _place(bot, event["channel"], deleted, before.get("thread_ts")), deleted


def command_of(command: Json, slack: Lookups) -> Message:
    text, bot = command.get("text") or "", slack.bot
    place = _place(bot, _within_reach(command["channel_id"], command["user_id"], slack), "", None)
    return Message(
        id=command["trigger_id"],
        place=place.model_copy(update={"address": command.get("response_url", "")}),
        user=command["user_id"],
        text=typed(text, bot.user_id, _names(text, slack)),
        addressed=True,
        command=True,
    )


def opening_of(event: Json, bot: Identity) -> Press | None:
    action = {"home": HOME, "messages": OPENED_CHAT if bot.is_agent else ""}.get(event.get("tab", ""))
    if not action:
        return None
    user, place = event["user"], _place(bot, event["channel"], "", None)
    return Press(id=f"{user}-{event['event_ts']}", place=place, user=user, message=HOME, action=action)


def press_of(body: Json, button: Button, slack: Lookups) -> Press:
    container, user = body["container"], body["user"]["id"]
    if container["type"] == "view":
        message, place = HOME, _place(slack.bot, body["view"]["private_metadata"], "", None)
    else:
        message, place = container["message_ts"], _place_of_press(body, slack)
    return Press(
        id=f"{user}-{body['actions'][0]['action_ts']}",
        place=place,
        user=user,
        message=message,
        action=button.action,
        value=button.value,
    )


def _place_of_press(body: Json, slack: Lookups) -> Place:
    container = body["container"]
    message, user = container["message_ts"], body["user"]["id"]
    thread = (body.get("message") or {}).get("thread_ts") or container.get("thread_ts")
    channel = container.get("channel_id") or body["channel"]["id"]
    if container.get("is_ephemeral") and not thread:
        # Nothing can be threaded under a message that only one person sees.
        place = _place(slack.bot, _within_reach(channel, user, slack), "", None)
    else:
        place = _place(slack.bot, channel, message, thread)
    if not thread:
        # Slack shows no whisper in a thread that has no replies yet.
        place = place.model_copy(update={"address": body.get("response_url", "")})
    return place


def _within_reach(channel: str, user: str, slack: Lookups) -> str:
    """A command can be typed in a direct message with a colleague, where the bot cannot write."""
    if channel.startswith("D"):
        with suppress(ChatError):  # Most such commands are typed to the bot anyway.
            return slack.direct_channel(user)
    return channel


def _names(text: str, slack: Lookups) -> dict[str, str]:
    """Slack sends "orders of @Ana" with her id, and a database knows her by name."""
    users = sorted(user for user in mentioned(text) - {slack.bot.user_id} if user.isalnum())
    names = {}
    with suppress(ChatError):  # The question is still worth asking.
        for user in users[:_NAMES_LOOKED_UP]:
            names[user] = slack.name(user)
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
