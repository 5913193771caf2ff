"""What the chat page shows: the fake's workspace as one person sees it, and how far the start has got."""

import hashlib
import json
import re
import threading
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from bot.demo.slack.people import escaped
from bot.demo.slack.server import FakeSlack
from bot.demo.slack.workspace import BOT_USER, Json, User

CURATOR = "nancy.gruenberg@example.com"
_PEOPLE = (("Nancy Gruenberg", CURATOR), ("Ismael Sciarra", "ismael.sciarra@example.com"))


@dataclass
class Status:
    task: str = "Starting"
    """Empty once all is running."""
    done: int = 0
    total: int = 0
    error: str = ""
    database: str = ""
    model: str = ""
    model_is_small: bool = False
    meanwhile: str = "Ask now if you like: questions wait."
    """What can be done while the task runs."""
    tour: tuple[str, ...] = ()
    """The suggestions that come first, numbered."""
    suggestions: tuple[str, ...] = ()


class Stage:
    def __init__(self, slack: FakeSlack, role_members: Iterable[str] = ()) -> None:
        """Each e-mail address among `role_members` becomes a person, so that their role can be tried."""
        self.slack = slack
        self.ready = threading.Event()
        self._status = Status()
        executives, self.curators = slack.add_channel("exec"), slack.add_channel("curators")
        self.topics = {
            slack.channel: "Answers come in the thread.",
            executives: "A place to send reports to.",
            self.curators: "Hears of wrong answers.",
        }
        """Of the channels on the page."""
        for name, email in _PEOPLE:
            slack.add_user(name, email=email)
        slack.add_user("Gus Porter", email="gus@example.org", guest=True)
        known = {user.email for user in slack.workspace.users.values()}
        for email in sorted({member.lower() for member in role_members if "@" in member[1:]} - known):
            # Schedules outlast the demo, so a person's id must not depend on who else is in the settings.
            key = f"U{hashlib.sha256(email.encode()).hexdigest()[:10].upper()}"
            slack.workspace.users[key] = User(key, email, email)

    def show(self, **news: object) -> None:
        """Change fields of the `Status`."""
        with self.slack.workspace.lock:
            vars(self._status).update(news)
            self.slack.workspace.changed()

    def seen_by(self, user: str) -> str:
        """As JSON, made while nothing can change."""
        workspace = self.slack.workspace
        with workspace.lock:
            direct = self.slack.direct(user)
            messages = [one for one in workspace.messages.values() if one["channel"] in (direct, *self.topics)]
            statuses = {message["ts"]: workspace.status(message["ts"]) for message in messages}
            modal = workspace.modals.get(user)
            view: Json = {
                "version": workspace.version,
                "status": asdict(self._status),
                "you": user,
                "bot": BOT_USER,
                "people": {key: {"name": one.name, "guest": one.guest} for key, one in workspace.users.items()},
                "channels": [
                    {"id": key, "name": workspace.channels[key].name, "topic": topic}
                    for key, topic in self.topics.items()
                ],
                "direct": direct,
                "prompts": [prompt["message"] for prompt in workspace.prompts.get(direct, ())],
                "working": {
                    thread: {"text": one.text, "stoppable": one.stoppable} for thread, one in statuses.items() if one
                },
                "messages": sorted(messages + self.slack.ephemerals(user), key=lambda message: message["ts"]),
                "modal": asdict(modal) if modal else None,
                "home": workspace.homes.get(user),
            }
            return json.dumps(view)

    def type(self, user: str, channel: str, thread: str, text: str) -> None:
        """Send what a person typed. In a channel itself, every message is for the bot."""
        if command := re.fullmatch(r"(/\w+)(?:\s+(.*))?", text, re.DOTALL):
            self._command(user, channel, thread, command[1], command[2] or "")
            return
        text = self._encoded(text)
        if channel in self.topics and not thread and f"<@{BOT_USER}>" not in text:
            text = f"<@{BOT_USER}> {text}"
        self.slack.say(text, user=user, channel=channel, thread=thread)

    def _command(self, user: str, channel: str, thread: str, name: str, text: str) -> None:
        if name != "/askrow":
            raise ValueError(f"{name} is not a command here. Try /askrow help.")
        if thread:
            raise ValueError("Slack does not allow an app's command in a thread. Just type the question.")

        def send() -> None:
            self.ready.wait()
            if self.slack.command(self._encoded(text), user=user, channel=channel).failure:
                with self.slack.workspace.lock:
                    self.slack.workspace.whisper(channel, user, {"text": "/askrow failed: the app did not respond."})

        threading.Thread(target=send, daemon=True).start()

    def _encoded(self, text: str) -> str:
        text = escaped(text)
        for user in self.slack.workspace.users.values():
            text = re.sub(rf"(?<![\w<])@{re.escape(user.name)}\b", f"<@{user.id}>", text, flags=re.IGNORECASE)
        return text
