"""What workers need from a chat platform, and the values that pass between them."""

from collections.abc import Sequence
from typing import Literal, Protocol, TypeAlias

from agent.core.answer import Answer
from agent.core.question import Asker
from agent.core.values import Value
from workers.redis.records import Record

HOME = "home"
"""The `message` of a press on the app's own page, and the `action` of opening that page."""
OPENED_CHAT = "opened_chat"
"""The `action` of opening one's direct messages with the bot, where questions can be suggested."""


class Place(Value):
    """Where a message is, or goes."""

    platform: str
    workspace: str
    channel: str
    thread: str = ""
    """Empty for the channel itself."""
    direct: bool = False
    """Only the bot and one person are here."""
    address: str = ""
    """What else the platform needs to reach the place, such as a service or response URL."""

    def top_level(self) -> "Place":
        """The channel itself, outside any thread."""
        return self.model_copy(update={"thread": ""})

    def shares_workspace(self, other: "Place") -> bool:
        return (self.platform, self.workspace) == (other.platform, other.workspace)


class Message(Value):
    """Something a person wrote where the bot can hear."""

    id: str
    """The same for every delivery of this message, and unique in its channel."""
    place: Place
    """Where its reply belongs."""
    user: str
    text: str
    """Plain text, without the mention of the bot."""
    addressed: bool
    """It mentions the bot, is a direct message or is a command."""
    mentions_others: bool = False
    command: bool = False
    """It came as a slash command, so there is no message to thread under until one is posted."""


class Button(Value):
    label: str
    action: str
    value: str = ""
    """An id of at most 200 characters."""
    asks: str = ""
    """If set, a press first opens a text box with this label, and the `Press` carries what was typed."""
    prefill: str = ""


class Press(Value):
    """A person pressed a button."""

    id: str
    place: Place
    user: str
    message: str
    """The message that holds the button."""
    action: str
    value: str = ""
    text: str = ""


class Reply(Value):
    """One message from the bot. All of its strings are plain text, to be shown literally."""

    text: str = ""
    """Shown above the answer, or alone."""
    answer: Answer | None = None
    code: str = ""
    """Shown in a fixed-width block."""
    choices: tuple[Button, ...] = ()
    """Things that the reader can say next."""
    buttons: tuple[Button, ...] = ()
    """Things that the reader can do with this reply."""
    openers: tuple[Button | None, ...] = ()
    """For each part of the answer, the button beside it that opens to what it rests on."""
    about: str = ""
    """Id of a user to name before the text. Only this field can mention someone."""
    charts: tuple[int, ...] = ()
    """The parts of the answer whose charts are drawn in the message itself."""
    notice: str = ""
    """What a notification says, if not the message's own words."""


AttachmentKind: TypeAlias = Literal["csv", "chart"]


class Person(Record):
    """Who is asking, as the platform knows them."""

    asker: Asker
    guest: bool = False
    outsider: bool = False
    """From another organisation."""
    deactivated: bool = False


class Room(Record):
    """Who can read a place."""

    shared_outside: bool = False
    closed: bool = False
    """A private channel or a group chat: what is said here is not for the whole organisation."""


class ChatError(Exception):
    """A platform call failed. The subclass says what to do next."""


class TryLater(ChatError):
    """Nothing happened, and the same call may work after `seconds`."""

    def __init__(self, reason: str, seconds: float = 1) -> None:
        super().__init__(reason)
        self.seconds = seconds


class OutcomeUnknown(ChatError):
    """The message may or may not have been posted. Look for it before sending it again."""


class MessageGone(ChatError):
    """The message cannot be updated. Post anew."""


class Unreachable(ChatError):
    """The bot cannot write in this place, and trying again will not change that."""


class ChartsRefused(ChatError):
    """Nothing was posted. The message may be taken without its `charts`."""


class Misconfigured(ChatError):
    """The token or its scopes are wrong. Only an operator can fix it."""


class Chat(Protocol):
    """A platform's outbound half. Calls never sleep on a rate limit: they raise `TryLater`."""

    @property
    def reads_back(self) -> bool:
        """Whether `find` and `delete` work. If not, every reply is a placeholder, an update and perhaps a `mention`."""
        ...

    def person(self, place: Place, user: str) -> Person: ...

    def room(self, place: Place) -> Room: ...

    def direct_place(self, place: Place, user: str) -> Place:
        """Where only this user reads."""
        ...

    def channel_of(self, place: Place, user: str, name: str) -> tuple[Place, str] | None:
        """The channel with this name or id, and its name. None unless both the user and the bot are in it."""
        ...

    def under(self, place: Place, message: str) -> Place:
        """Where replies to a message of this place go. Makes no call."""
        ...

    def post(self, place: Place, reply: Reply, marker: str) -> str:
        """Post, in a simpler form if the platform rejects the full one, and return the message's id."""
        ...

    def find(self, place: Place, marker: str) -> str | None:
        """The id of the message that was posted with this marker, if there is one."""
        ...

    def reserve_update(self, place: Place) -> bool:
        """Whether the platform's rate limits leave room for a placeholder, or for one more change to it."""
        ...

    def update(self, place: Place, message: str, reply: Reply) -> None:
        """Replace a message. Safe to repeat."""
        ...

    def delete(self, place: Place, message: str) -> None: ...

    def has_status(self, place: Place) -> bool:
        """Whether the platform can show here, with no message, that the bot is at work. Makes no call."""
        ...

    def show_status(self, place: Place, title: str) -> None:
        """It may lapse after two minutes. `title` names the conversation, where the platform lists them."""
        ...

    def clear_status(self, place: Place) -> None: ...

    def mention(self, place: Place, user: str, text: str) -> None:
        """Notify someone with a few fixed words, which follow their name."""
        ...

    def drawable(self, answer: Answer) -> tuple[int, ...]:
        """The parts whose charts can be drawn in the answer's own message. Makes no call."""
        ...

    def attach(self, place: Place, answer: Answer, part: int, kind: AttachmentKind, user: str) -> None:
        """Share one part of an answer as a file or a picture."""
        ...

    def whisper(self, place: Place, user: str, reply: Reply) -> None:
        """Show a passing note to one person only."""
        ...

    def publish_home(self, place: Place, user: str, replies: Sequence[Reply]) -> None:
        """Replace what this user sees on the app's own page, where the platform has one. Safe to repeat."""
        ...

    def suggest(self, place: Place, questions: Sequence[str]) -> None:
        """Offer questions at the top of a direct conversation, where the platform can."""
        ...

    def react(self, place: Place, message: str) -> None:
        """Acknowledge a message without words, where the platform can."""
        ...
