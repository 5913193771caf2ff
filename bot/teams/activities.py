"""Teams activities as the values that workers know."""

import html
import re
from zoneinfo import ZoneInfo

from microsoft_teams.api.activities.invoke.adaptive_card import AdaptiveCardInvokeActivity
from microsoft_teams.api.activities.message import MessageActivity
from microsoft_teams.api.models import ActivityBase
from microsoft_teams.api.models.entity import MentionEntity

from bot.presentation.text import straightened
from bot.teams.places import Address, place_in
from workers.chat import Message, Place, Press

_ENTITY = re.compile(r"&(?:nbsp|amp|lt|gt|quot|#\d{1,6});")
_MENTION = re.compile(r"<at(?: [^<>]*)?>([^<>]*)</at>")
_QUOTE = re.compile(r"<quoted [^<>]*/>")


def tenant_of(activity: ActivityBase) -> str:
    """Empty if the activity names none, or more than one."""
    data = activity.channel_data
    named = {activity.conversation.tenant_id, data.tenant.id if data and data.tenant else None}
    tenants = {tenant.lower() for tenant in named if tenant}
    return tenants.pop() if len(tenants) == 1 else ""


def user_of(activity: ActivityBase) -> str:
    """The Entra object id, which roles can name. The other id differs from bot to bot."""
    return activity.from_.aad_object_id or activity.from_.id


def place_of(activity: ActivityBase) -> Place:
    data = activity.channel_data
    kind = activity.conversation.conversation_type or "groupChat"
    if data and (
        (data.channel and data.channel.type == "shared") or (data.team and data.team.team_type == "sharedChannel")
    ):
        kind = "sharedChannel"
    elif data and data.channel and data.channel.type == "private":
        kind = "privateChannel"
    team = data.team.id if data and data.team else ""
    address = Address(service_url=activity.service_url or "", timezone=_timezone(activity), kind=kind, team=team)
    return place_in(tenant_of(activity), activity.conversation.id, address)


def message_of(activity: MessageActivity) -> Message | None:
    """None for what cannot be a question: other bots, and talk in a group chat, which has no threads to follow."""
    place = place_of(activity)
    mentions = [entity for entity in activity.entities or () if isinstance(entity, MentionEntity)]
    own = [mention for mention in mentions if mention.mentioned.id == activity.recipient.id]
    addressed = place.direct or bool(own)
    if activity.from_.id.startswith("28:") or not (addressed or place.thread):
        return None
    text = _QUOTE.sub("", activity.text)
    for mention in own:
        text = re.sub(rf" ?{re.escape(mention.text)}[:,]?", "", text) if mention.text else text
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _MENTION.sub(r"@\1", text))
    return Message(
        id=activity.id,
        place=place,
        user=user_of(activity),
        text=straightened(text),
        addressed=addressed,
        mentions_others=len(mentions) > len(own),
    )


def welcome_of(activity: ActivityBase) -> Message | None:
    """Someone who adds the app for themselves is shown the help, as if they had asked for it."""
    place = place_of(activity)
    if not place.direct:
        return None
    return Message(id=activity.id, place=place, user=user_of(activity), text="help", addressed=True)


def press_of(activity: AdaptiveCardInvokeActivity) -> Press:
    data = activity.value.action.data
    return Press(
        id=activity.id,
        place=place_of(activity),
        user=user_of(activity),
        message=activity.reply_to_id or "",
        action=str(data.get("action", "")),
        value=str(data.get("value", "")),
        text=straightened(str(data.get(str(data.get("box"))) or "")),
    )


def _timezone(activity: ActivityBase) -> str:
    names = [(activity.model_extra or {}).get("localTimezone")]
    names += [getattr(entity, "timezone", None) for entity in activity.entities or ()]
    for name in filter(None, names):
        try:
            return ZoneInfo(name).key
        except (LookupError, ValueError, TypeError, OSError):
            continue
    return "UTC"
