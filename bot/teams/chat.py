"""Teams' outbound half."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress

from cachetools import TTLCache, cached
from microsoft_teams.api.clients.conversation import CreateConversationParams
from microsoft_teams.api.models import Account, TeamsChannelAccount
from microsoft_teams.api.models.conversation import PagedMembersResult

from agent.core.answer import Answer
from agent.core.question import Asker
from bot.pacing import Pacing
from bot.presentation.attachments import attachment
from bot.presentation.fallback import first_accepted
from bot.teams import cards
from bot.teams.api import Json, TeamsApi, limit_key
from bot.teams.files import Files
from bot.teams.places import address_of, place_in
from bot.teams.settings import TeamsSettings
from workers.chat import AttachmentKind, ChatError, Person, Place, Reply, Room, Unreachable
from workers.delivery.rate_limits import RateLimits
from workers.redis.connection import connect
from workers.settings import RedisSettings

_NAME_SECONDS = 3600
_OFFERED_PRIVATELY = "has the CSV file waiting in their chat with me, since Teams takes files only there."
_NO_PERSONAL_CHAT = "Teams takes files only in a personal chat. Add Askrow to your own apps, then press CSV again."


class TeamsChat:
    """A `workers.chat.Chat`."""

    reads_back = False

    def __init__(self, settings: TeamsSettings, limits: RateLimits, redis: RedisSettings) -> None:
        self._tenant = settings.tenant_id.lower()
        self._pacing = Pacing(limits)
        self._api = TeamsApi(settings, self._pacing)
        self._files = Files(self._api, connect(redis))
        # For names and ids only. What decides rights is always asked afresh.
        known = cached(TTLCache(2000, _NAME_SECONDS), lambda place, user: user, threading.Lock())
        self._member = known(self._look_up_member)

    def person(self, place: Place, user: str) -> Person:
        member = self._look_up_member(place, user)
        outsider = self._is_outsider(member)
        guest = (member.user_role or "").lower() == "guest" or "#ext#" in (member.user_principal_name or "").lower()
        asker = Asker(
            id=user,
            name=member.name or "",
            # Another organisation vouches for its own addresses, which must not earn a role here.
            email="" if outsider else member.email or member.user_principal_name or "",
            timezone=address_of(place).timezone,
        )
        return Person(asker=asker, guest=guest, outsider=outsider)

    def room(self, place: Place) -> Room:
        kind = address_of(place).kind
        if kind in ("personal", "channel", "privateChannel", "sharedChannel"):
            return Room(shared_outside=kind == "sharedChannel", closed=kind in ("privateChannel", "sharedChannel"))
        return Room(shared_outside=self._has_outsiders(place), closed=True)

    def direct_place(self, place: Place, user: str) -> Place:
        if place.direct:
            return place
        wanted = CreateConversationParams(
            members=[Account(id=self._member(place, user).id)],
            tenant_id=self._tenant,
            channel_data={"tenant": {"id": self._tenant}},
        )
        chat = self._api.call(place, lambda conversations: conversations.create(wanted))
        return place_in(place.workspace, chat.id, address_of(place).model_copy(update={"kind": "personal"}))

    def channel_of(self, place: Place, user: str, name: str) -> tuple[Place, str] | None:
        """Teams lets a bot list only the channels of the team that it is spoken to in."""
        address, wanted = address_of(place), name.strip().lstrip("#@").casefold()
        with suppress(Unreachable):
            for channel in self._api.channels(place) if address.team else ():
                title = channel.name or "General"  # Teams leaves that one's name to each client's language.
                if channel.id and wanted in (channel.id.casefold(), title.casefold()):
                    kind = {"private": "privateChannel", "shared": "sharedChannel"}.get(channel.type or "", "channel")
                    found = place_in(place.workspace, channel.id, address.model_copy(update={"kind": kind}))
                    self._look_up_member(found, user)
                    return found, title
        return None

    def under(self, place: Place, message: str) -> Place:
        """Chats have no threads."""
        if place.thread or place.direct or address_of(place).kind == "groupChat":
            return place
        return place.model_copy(update={"thread": f"{place.channel};messageid={message}"})

    def post(self, place: Place, reply: Reply, marker: str) -> str:
        return first_accepted(self._forms(place, reply), lambda form: self._api.send(place, form))

    def find(self, place: Place, marker: str) -> str | None:
        """A bot cannot read a conversation back."""
        return None

    def reserve_update(self, place: Place) -> bool:
        return not self._pacing.wait(limit_key(place))

    def update(self, place: Place, message: str, reply: Reply) -> None:
        first_accepted(self._forms(place, reply), lambda form: self._api.replace(place, message, form))

    def delete(self, place: Place, message: str) -> None:
        self._api.delete(place, message)

    def has_status(self, place: Place) -> bool:
        return False

    def show_status(self, place: Place, title: str) -> None:
        """Teams has none."""

    def clear_status(self, place: Place) -> None:
        """Teams has none."""

    def mention(self, place: Place, user: str, text: str) -> None:
        member = self._member(place, user)
        self._api.send(place, cards.mention(member.id, member.name or "", text))

    def drawable(self, answer: Answer) -> tuple[int, ...]:
        return ()

    def attach(self, place: Place, answer: Answer, part: int, kind: AttachmentKind, user: str) -> None:
        self._pacing.check(limit_key(place))  # Before the work of drawing.
        file = attachment(answer.parts[part], kind)
        if kind == "chart":
            self._api.send(place, cards.picture(file))
            return
        try:
            self._files.offer(self.direct_place(place, user), user, file)
        except Unreachable:
            if place.direct:
                raise
            self.post(place, Reply(text=_NO_PERSONAL_CHAT), "")
            return
        if not place.direct:
            with suppress(ChatError):  # A retry would offer the file twice.
                self.post(place, Reply(about=user, text=_OFFERED_PRIVATELY), "")

    def whisper(self, place: Place, user: str, reply: Reply) -> None:
        """Targeted messages are a preview, so they serve only those who have no personal chat."""
        try:
            self.post(self.direct_place(place, user), reply, "")
        except Unreachable:
            if place.direct:
                raise
            member = self._member(place, user).id
            first_accepted(self._forms(place, reply), lambda form: self._api.send(place, form, only_to=member))

    def publish_home(self, place: Place, user: str, replies: Sequence[Reply]) -> None:
        """A bot has no page of its own."""

    def suggest(self, place: Place, questions: Sequence[str]) -> None:
        """Teams does not say when a chat is opened. The welcome holds the suggestions."""

    def react(self, place: Place, message: str) -> None:
        self._api.call(place, lambda to: to.add_reaction(place.thread or place.channel, message, "like"))

    def _forms(self, place: Place, reply: Reply) -> Iterator[Json]:
        name = ""
        if reply.about:
            with suppress(Unreachable):  # They have left.
                name = self._member(place, reply.about).name or ""
        return cards.forms(reply, name)

    def _look_up_member(self, place: Place, user: str) -> TeamsChannelAccount:
        member: TeamsChannelAccount = self._api.call(place, lambda to: to.get_member_by_id(place.channel, user))
        return member

    def _has_outsiders(self, place: Place, token: str | None = None) -> bool:
        page: PagedMembersResult = self._api.call(place, lambda to: to.get_paged_members(place.channel, 500, token))
        if any(map(self._is_outsider, page.members)):
            return True
        return bool(page.continuation_token) and self._has_outsiders(place, page.continuation_token)

    def _is_outsider(self, member: TeamsChannelAccount) -> bool:
        return (member.tenant_id or "").lower() != self._tenant or (member.user_role or "").lower() == "anonymous"
