"""Who is served, and where. What they may see is the agent's business."""

from collections.abc import Callable
from typing import TypeVar

from redis import Redis

from agent.core.errors import Refused
from agent.core.question import Asker, Audience
from workers.chat import Chat, Person, Place, Room
from workers.redis.keys import key
from workers.redis.records import Record, dump, load
from workers.settings import AccessSettings

CACHE_SECONDS = 30
"""Platforms allow few lookups a minute, so all processes share each one for this long."""

_Found = TypeVar("_Found", bound=Record)


class Access:
    def __init__(self, client: Redis, settings: AccessSettings) -> None:
        self._client = client
        self._allowed = settings
        self.require_mention = settings.require_mention

    def admit(self, chat: Chat, place: Place, user: str) -> Asker:
        """Raises `Refused`, or the `ChatError` of a lookup that failed."""
        person = self._look_up(Person, place, user, lambda: chat.person(place, user))
        if person.deactivated:
            raise Refused("This account has been deactivated.")
        if person.outsider and not self._allowed.outsiders:
            raise Refused(_not_for("people from other organisations", "outsiders"))
        if person.guest and not self._allowed.guests:
            raise Refused(_not_for("guests of this workspace", "guests"))
        if place.direct or self._allowed.shared_channels:
            return person.asker
        if self._look_up(Room, place, place.channel, lambda: chat.room(place)).shared_outside:
            raise Refused(_not_for("in channels that are shared with other organisations", "shared_channels"))
        return person.asker

    def _look_up(self, kind: type[_Found], place: Place, name: str, ask: Callable[[], _Found]) -> _Found:
        lookup = key(self._client, f"lookup:1:{kind.__name__}:{place.platform}:{place.workspace}:{name}")
        if known := self._client.get(lookup):
            return load(kind, known)
        found = ask()
        self._client.set(lookup, dump(found), ex=CACHE_SECONDS)
        return found


def audience_of(place: Place) -> Audience:
    return Audience(channel="" if place.direct else place.channel)


def _not_for(whom: str, setting: str) -> str:
    return f"I don't answer {whom}. Whoever runs Askrow here can allow it with `access.{setting}`."
