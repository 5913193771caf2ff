"""What a Slack workspace holds: people, channels, messages and files. Messages have Slack's own JSON shape."""

import itertools
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]

TEAM = "T0EXAMPLE"
ORGANISATION = "E0EXAMPLE"
OTHER_TEAM = "T0PARTNER"
APP = "A0ASKROW"
BOT = "B0ASKROW"
BOT_USER = "U0ASKROW"


class Refusal(Exception):
    """Slack's `{"ok": false}`. `more` holds the reply's other fields."""

    def __init__(self, code: str, detail: str = "", **more: Any) -> None:
        super().__init__(f"{code}: {detail}" if detail else code)
        self.reply: Json = {"ok": False, "error": code, **more}
        if detail:
            self.reply["response_metadata"] = {"messages": [f"[ERROR] {detail}"]}


@dataclass
class User:
    id: str
    name: str
    email: str = ""
    time_zone: str = "UTC"
    guest: bool = False
    outsider: bool = False
    deleted: bool = False
    bot: bool = False

    @property
    def team(self) -> str:
        return OTHER_TEAM if self.outsider else TEAM

    @property
    def handle(self) -> str:
        return self.name.lower().replace(" ", ".")


@dataclass
class Channel:
    id: str
    name: str
    private: bool = False
    shared: bool = False
    """With another organisation."""
    joined: bool = True
    """The bot is a member."""
    archived: bool = False
    direct_with: str = ""
    members: set[str] | None = None
    """None means everyone."""

    @property
    def kind(self) -> str:
        return "im" if self.direct_with else "group" if self.private else "channel"

    def scope(self, right: str) -> str:
        return f"{'im' if self.direct_with else self.kind + 's'}:{right}"


@dataclass
class File:
    id: str
    name: str
    length: int
    title: str = ""
    alt_text: str = ""
    content: bytes | None = None
    completed: bool = False
    channel: str = ""
    thread: str = ""


@dataclass
class Group:
    id: str
    handle: str
    members: list[str]


@dataclass
class Modal:
    user: str
    view: Json
    errors: Json = field(default_factory=dict)


@dataclass
class Status:
    """What a thread shows while the app works."""

    text: str
    until: float
    """By the monotonic clock."""
    stoppable: bool = False
    """It is an agent's session, which no reply ends."""


@dataclass
class ResponseUrl:
    user: str
    channel: str
    message: str
    """The message whose button was pressed. Empty for a command."""
    issued: float = field(default_factory=time.monotonic)
    uses: int = 0


class Workspace:
    """Hold `lock` to read or change it."""

    def __init__(self) -> None:
        self.lock = threading.Condition()
        self.version = 0
        self.organisation_wide = False
        """The app's token is an Enterprise organisation's, of which this is one workspace."""
        self.users = {BOT_USER: User(BOT_USER, "Askrow", bot=True)}
        self.channels: dict[str, Channel] = {}
        self.groups: dict[str, Group] = {}
        self.messages: dict[str, Json] = {}
        """By `ts`, which is unique across channels here, oldest first."""
        self.replies: defaultdict[str, list[Json]] = defaultdict(list)
        self.ephemerals: dict[str, Json] = {}
        self.files: dict[str, File] = {}
        self.modals: dict[str, Modal] = {}
        self.homes: dict[str, Json] = {}
        """What each user sees on the app's Home tab."""
        self.statuses: dict[str, Status] = {}
        """By thread."""
        self.prompts: dict[str, list[Json]] = {}
        """The suggestions at the top of each direct conversation."""
        self.triggers: dict[str, tuple[str, float] | None] = {}
        """Who caused each trigger and when. None once it is used."""
        self.response_urls: dict[str, ResponseUrl] = {}
        self._numbers = itertools.count(1)
        self._microseconds = 0

    def changed(self) -> None:
        self.version += 1
        self.lock.notify_all()

    def new_id(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers):08d}"

    def new_ts(self) -> str:
        self._microseconds = max(self._microseconds + 1, time.time_ns() // 1000)
        return "{}.{:06d}".format(*divmod(self._microseconds, 1_000_000))

    def direct(self, user: str) -> Channel:
        """The channel between this user and the bot."""
        key = f"D{user[1:]}"
        return self.channels.setdefault(key, Channel(key, "directmessage", direct_with=user, members={user}))

    def status(self, thread: str) -> Status | None:
        status = self.statuses.get(thread)
        return status if status and status.until > time.monotonic() else None

    def find(self, channel: str, ts: object) -> Json | None:
        message = self.messages.get(ts) if isinstance(ts, str) else None
        return message if message and message["channel"] == channel else None

    def add(self, channel: str, user: str, content: Json, thread: str | None = None) -> Json:
        message = self._message(channel, user, content)
        # Slack posts to the channel itself when it does not know the parent.
        if parent := self.find(channel, thread):
            parent = self.messages[parent.get("thread_ts") or parent["ts"]]
            message["thread_ts"] = parent["thread_ts"] = parent["ts"]
            self.replies[parent["ts"]].append(message)
            if user == BOT_USER and (status := self.status(parent["ts"])) and not status.stoppable:
                del self.statuses[parent["ts"]]
            parent["reply_count"] = len(self.replies[parent["ts"]])
        self.messages[message["ts"]] = message
        return message

    def whisper(self, channel: str, user: str, content: Json, thread: str | None = None) -> Json:
        """An ephemeral message. `seen` is false if Slack would show it nowhere: its thread has no replies yet."""
        message: Json = self._message(channel, BOT_USER, content) | {"to": user, "seen": True}
        if thread:
            message |= {"thread_ts": thread, "seen": bool(self.replies.get(thread))}
        self.ephemerals[message["ts"]] = message
        return message

    def remove(self, message: Json) -> None:
        """A parent with replies leaves a tombstone."""
        ts = message["ts"]
        if self.replies.get(ts):
            message |= {"subtype": "tombstone", "text": "This message was deleted.", "user": "USLACKBOT"}
            for key in ("blocks", "metadata", "bot_id", "app_id", "files"):
                message.pop(key, None)
        else:
            del self.messages[ts]
            if (parent := message.get("thread_ts") or ts) != ts:
                self.replies[parent].remove(message)
                self.messages[parent]["reply_count"] -= 1
        self.changed()

    def _message(self, channel: str, user: str, content: Json) -> Json:
        self.changed()
        author = {"user": user, "team": self.users[user].team}
        if user == BOT_USER:
            author |= {"bot_id": BOT, "app_id": APP}
        return {"type": "message", "ts": self.new_ts(), "channel": channel, "text": "", **author, **content}
