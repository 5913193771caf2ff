"""Who is asking and who can read, as Slack tells it. A lookup that fails raises: nothing is guessed."""

import threading
from collections.abc import Iterable, Iterator

from cachetools import TTLCache, cached

from agent.core.question import Asker
from bot.slack.api import Json, SlackApi
from workers.chat import Misconfigured, Person, Room
from workers.delivery.identity import SLACK_GROUP

_GROUP_SECONDS = 60


class Directory:
    def __init__(self, api: SlackApi, role_members: Iterable[str]) -> None:
        """Slack cannot list a user's groups, so only those among `role_members` are looked up, by id or @handle."""
        self._api = api
        self._groups = [member for member in dict.fromkeys(role_members) if SLACK_GROUP.fullmatch(member)]
        self.members = cached(TTLCache(1, _GROUP_SECONDS), condition=threading.Condition())(self._members_of_groups)

    def person(self, user: str) -> Person:
        """By id, or by e-mail address."""
        call = self._api.call
        found = (call("users.lookupByEmail", email=user) if "@" in user else call("users.info", user=user))["user"]
        user = found["id"] if "@" in user else user
        profile, us = found.get("profile") or {}, self._api.identity
        company = (found.get("enterprise_user") or {}).get("enterprise_id")
        ours = found.get("team_id") == us.team_id or bool(company and company == us.enterprise_id)
        outsider = not ours or bool(found.get("is_stranger"))
        asker = Asker(
            id=user,
            name=profile.get("real_name") or found.get("real_name") or found.get("name") or "",
            # Another organisation vouches for its own addresses, which must not earn a role here.
            email="" if outsider else profile.get("email") or "",
            groups=tuple(group for group in self._groups if user in self.members().get(group, ())),
            timezone=found.get("tz") or "UTC",
        )
        guest = bool(found.get("is_restricted") or found.get("is_ultra_restricted"))
        return Person(asker=asker, guest=guest, outsider=outsider, deactivated=bool(found.get("deleted")))

    def room(self, channel: str) -> Room:
        found = self._api.call("conversations.info", channel=channel)["channel"]
        return Room(
            shared_outside=bool(found.get("is_ext_shared") or found.get("is_pending_ext_shared")),
            closed=bool(found.get("is_private") or found.get("is_mpim")),
        )

    def channel_of(self, user: str, name: str) -> tuple[str, str] | None:
        """Its id and its name."""
        wanted = name.strip().removeprefix("#").casefold()
        for channel in (each for team in self._api.workspaces() for each in self._channels(user, team)):
            named = wanted in (channel["id"].casefold(), channel["name"].casefold())
            # The list leaves out whether the bot is a member.
            if named and self._api.call("conversations.info", channel=channel["id"])["channel"].get("is_member"):
                return channel["id"], channel["name"]
        return None

    def _channels(self, user: str, team: str | None) -> Iterator[Json]:
        cursor = None
        listing = {"user": user, "types": "public_channel,private_channel", "exclude_archived": True, "limit": 999}
        while True:
            page = self._api.call("users.conversations", cursor=cursor, team_id=team, **listing)
            yield from page["channels"]
            if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
                return

    def _members_of_groups(self) -> dict[str, frozenset[str]]:
        """One call for each workspace: the calls for a single group's members are as scarce as this one."""
        if not self._groups:
            return {}
        members: dict[str, frozenset[str]] = {}
        ids: dict[str, str] = {}
        for team in self._api.workspaces():
            for group in self._api.call("usergroups.list", include_users=True, team_id=team)["usergroups"]:
                known_as = (group["id"].lower(), f"@{group.get('handle')}")
                for name in (name for name in self._groups if name.lower() in known_as):
                    if ids.setdefault(name, group["id"]) != group["id"]:
                        raise Misconfigured(f"Several workspaces have a user group {name}. Name it by its id.")
                    users = group.get("users")
                    if users is None:
                        users = self._api.call("usergroups.users.list", usergroup=group["id"], team_id=team)["users"]
                    members[name] = members.get(name, frozenset()) | frozenset(users)
        if unknown := [name for name in self._groups if name not in members]:
            raise Misconfigured(f"Settings name the user group {unknown[0]}, which Slack does not have.")
        return members
