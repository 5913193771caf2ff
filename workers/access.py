"""Who is served, and where. What they may see is the agent's business."""

from agent.errors import Refused
from agent.question import Asker, Audience
from workers.chat import Chat, Place
from workers.settings import AccessSettings


def admit(chat: Chat, place: Place, user: str, access: AccessSettings) -> Asker:
    """Raises `Refused`, or the `ChatError` of a lookup that failed."""
    person = chat.person(place, user)
    if person.outsider and not access.outsiders:
        raise Refused(_only("people from other organisations", "outsiders"))
    if person.guest and not access.guests:
        raise Refused(_only("guests of this workspace", "guests"))
    if not place.direct and not access.shared_channels and chat.room(place).shared_outside:
        raise Refused(
            "I don't answer in channels that are shared with other organisations. Ask me in a direct message, "
            "or ask whoever runs Askrow about `access.shared_channels`."
        )
    return person.asker


def audience_of(place: Place) -> Audience:
    return Audience(channel="" if place.direct else place.channel)


def _only(who: str, setting: str) -> str:
    return f"I don't answer {who}. Whoever runs Askrow here can allow it with `access.{setting}`."
