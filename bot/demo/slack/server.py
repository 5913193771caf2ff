"""A fake Slack that refuses what Slack's documentation says it refuses. A test drives it like this:

    with FakeSlack() as slack:                 # or the `slack` fixture, which also sets `slack.env`
        ...                                       # start the bot and a worker with `slack.env`
        slack.connect("http://127.0.0.1:3000")    # or start the bot with `slack.socket_env`, and `wait_for_socket()`

        asked = slack.ask("Who is the manager of Scyara?")       # a mention; returns its ts
        reply = slack.wait_for_reply(asked, "Nancy Gruenberg")   # a message, in Slack's JSON
        slack.say("and her manager?", thread=asked)              # no mention
        slack.say("How many orders?", channel=slack.direct())
        slack.command("help")
        slack.press(reply, "Wrong")                              # by label or action_id
        slack.submit("It counted returns")                       # the modal that the press opened
        slack.wait_for(lambda: slack.files(asked))[0].content
        slack.open_app()                                         # then `slack.home()` and `press_at_home(label)`

        guest = slack.add_user("Gus", guest=True)                # also add_channel and add_group
        slack.ask("Who earns most?", user=guest, channel=slack.add_channel("partners", shared=True))

        slack.fail("chat.postMessage", status=429, retry_after=2)
        slack.fail("chat.postMessage", drop="after")             # posted, but the app never hears so
        slack.fail("chat.update", error="message_not_found", times=3)
        assert not slack.refused                                 # calls that broke one of Slack's rules

`reading.py` has `text_of(message)`, `buttons_of(message)` and `notified_by(message)`. `calls` lists what the app
called, and `delivery.attempts` what it was sent, with each acknowledgement's time. For load, `ask(..., wait=False)`.
The app has no agent view unless `scopes` holds `assistant:write`.
"""

import json
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self, TypeVar

from bot.demo.slack.api import WebApi
from bot.demo.slack.delivery import Delivery
from bot.demo.slack.limits import RateLimits
from bot.demo.slack.people import People
from bot.demo.slack.reading import text_of
from bot.demo.slack.wire import Request, Response, Wire
from bot.demo.slack.workspace import BOT_USER, File, Json, Refusal
from bot.slack.manifest import BOT_SCOPES

_Found = TypeVar("_Found")


@dataclass
class Call:
    method: str
    arguments: Json
    error: str = ""
    """Slack's error code, or `injected` for a fault."""
    detail: str = ""
    at: float = field(default_factory=time.time)


@dataclass
class Fault:
    error: str = ""
    status: int = 200
    retry_after: int = 1
    drop: Literal["", "before", "after"] = ""
    after: bool = False
    delay: float = 0
    times: int = 1
    when: Callable[[Json], object] = lambda arguments: True


class FakeSlack(People):
    """Slack waits 3 seconds for an acknowledgement, and retries after 0, 60 and 300. The defaults suit tests."""

    def __init__(
        self,
        *,
        scopes: Iterable[str] = BOT_SCOPES,
        rate_limits: bool = False,
        retry_delays: Sequence[float] = (0.1, 2, 10),
        ack_seconds: float = 3,
    ) -> None:
        self.bot_token = f"xoxb-{secrets.token_hex(12)}"
        self.app_token = f"xapp-{secrets.token_hex(12)}"
        self.signing_secret = secrets.token_hex(16)
        self._wire = Wire(self._answer)
        super().__init__(Delivery(self.signing_secret, retry_delays, ack_seconds), set(scopes), self._wire.url)
        self.api_url = f"{self.url}/api/"
        self.env = {
            "SLACK_BOT_TOKEN": self.bot_token,
            "SLACK_SIGNING_SECRET": self.signing_secret,
            "ASKROW_SLACK_API_URL": self.api_url,
        }
        self.socket_env = self.env | {"SLACK_APP_TOKEN": self.app_token}
        self.rate_limits = rate_limits
        self.calls: list[Call] = []
        self._api = WebApi(self.workspace, self.scopes, self.url, trigger_seconds=ack_seconds)
        self._limits = RateLimits()
        self._faults: defaultdict[str, list[Fault]] = defaultdict(list)

    def __enter__(self) -> Self:
        threading.Thread(target=self._wire.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.delivery.close()
        self._wire.shutdown()
        self._wire.server_close()

    def connect(self, bot_url: str) -> None:
        """Send signed requests to this bot, starting with the events so far. The path defaults to /slack/events."""
        self.delivery.connect(bot_url)

    def wait_for_socket(self, seconds: float = 60) -> None:
        self.wait_for(lambda: self.delivery.sockets and self.delivery.sockets.open, seconds)
        self.delivery.connect("")

    def fail(
        self,
        method: str,
        *,
        error: str = "",
        status: int = 200,
        retry_after: int = 1,
        drop: Literal["", "before", "after"] = "",
        after: bool = False,
        delay: float = 0,
        times: int = 1,
        when: Callable[[Json], object] = lambda arguments: True,
    ) -> Fault:
        """Spoil the next `times` calls of `method` (or `upload`, or `respond`) whose arguments satisfy `when`.

        With `after`, the call takes effect before the error is returned. `delay` holds the reply back.
        Set the returned fault's `times` to 0 to end it early.
        """
        fault = Fault(error, status, retry_after, drop, after or drop == "after", delay, times, when)
        with self.workspace.lock:
            self._faults[method].append(fault)
        return fault

    @property
    def refused(self) -> list[Call]:
        return [call for call in self.calls if call.error not in ("", "injected")]

    def called(self, method: str) -> list[Call]:
        return [call for call in self.calls if call.method == method]

    def thread(self, ts: str) -> list[Json]:
        """The parent and its replies, as they are now."""
        with self.workspace.lock:
            parent = [self.workspace.messages[ts]] if ts in self.workspace.messages else []
            return [dict(message) for message in (*parent, *self.workspace.replies.get(ts, ()))]

    def replies(self, ts: str) -> list[Json]:
        """The bot's messages in a thread, without its uploads."""
        return [one for one in self.thread(ts)[1:] if one["user"] == BOT_USER and "files" not in one]

    def messages(self, channel: str = "") -> list[Json]:
        """All that is in a channel, its threads included."""
        with self.workspace.lock:
            return [
                dict(one) for one in self.workspace.messages.values() if one["channel"] == (channel or self.channel)
            ]

    def files(self, thread: str | None = None) -> list[File]:
        with self.workspace.lock:
            return [file for file in self.workspace.files.values() if file.completed and thread in (None, file.thread)]

    def reactions(self, ts: str) -> list[str]:
        with self.workspace.lock:
            return [reaction["name"] for reaction in self.workspace.messages[ts].get("reactions", ())]

    def ephemerals(self, user: str = "") -> list[Json]:
        """Those that this person can see."""
        with self.workspace.lock:
            shown = self.workspace.ephemerals.values()
            return [dict(one) for one in shown if one["to"] == (user or self.user) and one["seen"]]

    def modal(self, user: str = "") -> Json | None:
        modal = self.workspace.modals.get(user or self.user)
        return modal.view if modal else None

    def status(self, thread: str) -> str:
        """What the thread shows after the app's name while it works."""
        status = self.workspace.status(thread)
        return status.text if status else ""

    def home(self, user: str = "") -> Json | None:
        """This person's Home tab, which reads like a message."""
        return self.workspace.homes.get(user or self.user)

    def wait_for(self, look: Callable[[], _Found | None], seconds: float = 60) -> _Found:
        """The first true value that `look` returns."""
        deadline = time.monotonic() + seconds
        while not (found := look()):
            if time.monotonic() > deadline:
                with self.workspace.lock:
                    last = [text_of(message)[:300] for message in list(self.workspace.messages.values())[-6:]]
                refused = [f"{call.method}: {call.detail}" for call in self.refused[-4:]]
                raise TimeoutError(f"Nothing came in {seconds:g} s. Last messages: {last}. Refused calls: {refused}.")
            time.sleep(0.02)
        return found

    def wait_for_reply(self, ts: str, containing: str = "", seconds: float = 60) -> Json:
        """The bot's first message in the thread that shows these words."""
        return self.wait_for(lambda: [one for one in self.replies(ts) if containing in text_of(one)], seconds)[0]

    def _answer(self, request: Request) -> Response | None:
        call = Call(request.method, request.arguments or {})
        with self.workspace.lock:
            self.calls.append(call)
            faults = self._faults.get(call.method, ())
            fault = next((one for one in faults if one.times > 0 and one.when(call.arguments)), None) or Fault()
            fault.times -= 1
            spoiled = bool(fault.error or fault.drop or fault.status != 200)
            response = self._serve(request, call) if fault.after or not spoiled else None
            if spoiled:
                call.error = "injected"
        if fault.delay:
            time.sleep(fault.delay)
        if not spoiled:
            return response
        if fault.drop:
            return None
        if fault.status == 429:
            return _too_many(fault.retry_after)
        return Response(fault.status, json.dumps(Refusal(fault.error).reply) if fault.error else "Server error")

    def _serve(self, request: Request, call: Call) -> Response:
        tokenless = request.method in ("upload", "respond")
        try:
            if request.arguments is None:
                raise Refusal("invalid_json")
            if request.method == "upload":
                self._api.upload(request.key, request.body)
                return Response(200, f"OK - {len(request.body)}")
            if request.method == "respond":
                self._api.respond(request.key, request.arguments)
                return Response(200, "ok")
            self._check_token(request)
            if self.rate_limits and (wait := self._limits.retry_after(call.method, str(call.arguments.get("channel")))):
                call.error = call.detail = "ratelimited"
                return _too_many(wait)
            if request.method == "apps.connections.open":
                return Response(200, json.dumps({"ok": True, "url": self.delivery.socket_url()}))
            reply = self._api.call(request.method, request.arguments)
            return Response(200, json.dumps(reply), {"x-oauth-scopes": ",".join(sorted(self.scopes))})
        except Refusal as refusal:
            call.error, call.detail = refusal.reply["error"], str(refusal)
            if tokenless:
                return Response(404 if call.error.endswith("_url") else 400, call.error)
            return Response(200, json.dumps(refusal.reply))

    def _check_token(self, request: Request) -> None:
        if not request.token:
            raise Refusal("not_authed")
        if request.token not in (self.bot_token, self.app_token):
            raise Refusal("invalid_auth")
        if (request.token == self.app_token) != (request.method == "apps.connections.open"):
            raise Refusal("not_allowed_token_type")


def _too_many(seconds: int) -> Response:
    return Response(429, json.dumps(Refusal("ratelimited").reply), {"Retry-After": str(seconds)})
