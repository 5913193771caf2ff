"""What the agent is given."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field

from agent.core.answer import Answer, Draft, Proposal
from agent.core.schedules import Watch
from agent.core.values import Value

MAX_QUESTION_CHARACTERS = 4000
SHOWN_ROWS = 20
"""How many rows of a result a reply shows, and so how many a thread remembers."""


class Asker(Value):
    id: str = ""
    """The platform's user id. Empty for nobody in particular, who has the role `everyone`."""
    name: str = ""
    email: str = ""
    groups: tuple[str, ...] = ()
    timezone: str = "UTC"
    role: str = Field("", exclude_if=lambda role: not role)
    """Set where a key names one. It then holds, whichever role lists the asker."""

    @classmethod
    def known_as(cls, user: str, timezone: str = "UTC", role: str = "") -> "Asker":
        """By a user id or an e-mail address."""
        user = user.strip()
        return cls(id=user, email=user if "@" in user[1:] else "", timezone=timezone, role=role)

    @property
    def zone(self) -> ZoneInfo:
        try:
            return ZoneInfo(self.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo("UTC")

    def is_among(self, members: Iterable[str]) -> bool:
        """By id, address or group. A display name does not count: people choose their own."""
        known_as = {name.removeprefix("@").casefold() for name in (self.id, self.email, *self.groups) if name}
        return any(member.strip().removeprefix("@").casefold() in known_as for member in members)


class Audience(Value):
    """Who will read the answer."""

    channel: str = ""
    """Empty when only the asker will: a direct message or a terminal."""


class Turn(Value):
    """An earlier question of the thread, with its answer's tables cut to the rows that were shown."""

    asker: Asker
    text: str
    answer: Answer


class Question(Value):
    text: str
    asker: Asker = Asker()
    audience: Audience = Audience()
    history: tuple[Turn, ...] = ()
    """Oldest first, whoever asked. The agent decides what this asker may inherit."""
    overheard: bool = False
    """It does not mention Askrow, in a thread where people also talk to each other. It may get no reply."""
    drafts: tuple[Draft, ...] = ()
    """Queries to run as they are, with no model and no name repair: an analyst's own, or a report's."""
    watch: Watch | None = None
    """To be checked with no model."""
    last_state: str | None = None
    """What the watch found the last time. None before its first run."""


class Scheduled(Value):
    """One of the asker's schedules, or an offer of one that is open in this thread."""

    id: str
    proposal: Proposal
    """What would start it as it is."""
    description: str
    is_offer: bool = False
    is_here: bool = False
    """This thread is about it."""
    is_private: bool = False
    """Those who read this thread do not know of it."""


OwnSchedules: TypeAlias = Callable[[], Sequence[Scheduled]]


def too_long(text: str) -> Answer:
    return Answer.saying(
        "refused",
        f"That question has {len(text):,} characters, and the limit is {MAX_QUESTION_CHARACTERS:,}. Please shorten it.",
    )
