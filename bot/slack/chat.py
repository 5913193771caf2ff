"""Slack's outbound half."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any
from urllib.request import Request, urlopen

from slack_sdk.webhook import WebhookClient

from agent.core.answer import Answer
from bot.pacing import Pacing
from bot.presentation.attachments import Attachment, attachment
from bot.presentation.fallback import Rejected, first_accepted
from bot.presentation.text import line
from bot.slack.api import Json, SlackApi, limit_key, translated
from bot.slack.blocks import forms, home_forms
from bot.slack.charts import MAX_CHARTS, native_chart
from bot.slack.directory import Directory
from bot.slack.events import marker_of
from bot.slack.markup import escape
from bot.slack.settings import SlackSettings
from workers.chat import AttachmentKind, ChartsRefused, Misconfigured, Person, Place, Reply, Room, Unreachable
from workers.delivery.rate_limits import RateLimits

_MARKER_EVENT = "askrow_reply"
_PLACEHOLDERS_A_MINUTE, _PLACEHOLDER_BURST = 30, 10
"""Slack allows about 50 updates and 50 deletions a minute. The rest are left for those that nobody reserved."""
_PROMPTS = 4
_PLAIN = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
_PAGES_SEARCHED = 5
_UPLOAD_SECONDS = 60


class SlackChat:
    """A `workers.chat.Chat`."""

    reads_back = True

    def __init__(self, settings: SlackSettings, limits: RateLimits, role_members: Iterable[str] = ()) -> None:
        self._pacing = Pacing(limits)
        self._api = SlackApi(settings, self._pacing)
        self._directory = Directory(self._api, role_members)

    def person(self, place: Place, user: str) -> Person:
        return self._directory.person(user)

    def room(self, place: Place) -> Room:
        # The only reader of a direct message is its asker, whom `person` judges.
        return Room() if place.direct else self._directory.room(place.channel)

    def direct_place(self, place: Place, user: str) -> Place:
        channel = self._api.direct_channel(user)
        return Place(platform=place.platform, workspace=place.workspace, channel=channel, direct=True)

    def channel_of(self, place: Place, user: str, name: str) -> tuple[Place, str] | None:
        found = self._directory.channel_of(user, name)
        return found and (Place(platform=place.platform, workspace=place.workspace, channel=found[0]), f"#{found[1]}")

    def under(self, place: Place, message: str) -> Place:
        return place.model_copy(update={"thread": place.thread or message})

    def post(self, place: Place, reply: Reply, marker: str) -> str:
        posted = self._send(
            "chat.postMessage",
            reply,
            channel=place.channel,
            thread_ts=place.thread or None,
            metadata={"event_type": _MARKER_EVENT, "event_payload": {"marker": marker}} if marker else None,
            **_PLAIN,
        )
        return str(posted["ts"])

    def find(self, place: Place, marker: str) -> str | None:
        method = "conversations.replies" if place.thread else "conversations.history"
        where = {"channel": place.channel, "ts": place.thread or None, "include_all_metadata": True, "limit": 200}
        cursor = None
        for _ in range(_PAGES_SEARCHED):
            page = self._api.call(method, cursor=cursor, **where)
            for message in page["messages"]:
                if marker_of(message, self._api.identity) == marker:
                    return str(message["ts"])
            if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
                break
        return None

    def reserve_update(self, place: Place) -> bool:
        if self._pacing.wait(limit_key("chat.postMessage", place.channel)):
            return False
        return self._pacing.spare(limit_key("chat.update"), _PLACEHOLDERS_A_MINUTE, _PLACEHOLDER_BURST)

    def update(self, place: Place, message: str, reply: Reply) -> None:
        self._send("chat.update", reply, channel=place.channel, ts=message)

    def delete(self, place: Place, message: str) -> None:
        self._api.call("chat.delete", channel=place.channel, ts=message)

    def has_status(self, place: Place) -> bool:
        return bool(place.thread)

    def show_status(self, place: Place, title: str) -> None:
        # In a channel the text may be SQL from a command, which the others there have not seen.
        self._set_status(place, "processing", "is working on it…", line(title, 200) if place.direct else "")

    def clear_status(self, place: Place) -> None:
        self._set_status(place, "active", "")

    def mention(self, place: Place, user: str, text: str) -> None:
        self.post(place, Reply(about=user, text=text), "")

    def drawable(self, answer: Answer) -> tuple[int, ...]:
        return tuple(position for position, part in enumerate(answer.parts) if native_chart(part))[:MAX_CHARTS]

    def attach(self, place: Place, answer: Answer, part: int, kind: AttachmentKind, user: str) -> None:
        if kind == "chart" and (chart := native_chart(answer.parts[part])):
            where = {"channel": place.channel, "thread_ts": place.thread or None, "parse": "none", **_PLAIN}
            with suppress(Rejected):
                self._api.call("chat.postMessage", text=escape(chart["title"]), blocks=[chart], **where)
                return
        for method in ("files.getUploadURLExternal", "files.completeUploadExternal"):
            self._pacing.check(limit_key(method))  # Before the work of drawing.
        self._upload(place, attachment(answer.parts[part], kind))

    def whisper(self, place: Place, user: str, reply: Reply) -> None:
        if place.address and self._respond(place.address, reply):
            return
        self._send("chat.postEphemeral", reply, channel=place.channel, user=user, thread_ts=place.thread or None)

    def publish_home(self, place: Place, user: str, replies: Sequence[Reply]) -> None:
        def publish(blocks: list[Json]) -> Json:
            # A press on the page names no channel, so the page carries the one for its replies.
            view = {"type": "home", "private_metadata": place.channel, "blocks": blocks}
            return self._api.call("views.publish", user_id=user, view=view)

        first_accepted(home_forms(replies), publish)

    def suggest(self, place: Place, questions: Sequence[str]) -> None:
        prompts = [{"title": line(question, 75), "message": question} for question in questions[:_PROMPTS]]
        self._api.call("assistant.threads.setSuggestedPrompts", channel_id=place.channel, prompts=prompts)

    def react(self, place: Place, message: str) -> None:
        self._api.call("reactions.add", channel=place.channel, timestamp=message, name="+1")

    def _set_status(self, place: Place, of_session: str, words: str, title: str = "") -> None:
        """An agent's session has a stop button. Any app may show the older status, which has none."""
        thread = {"channel_id": place.channel, "thread_ts": place.thread}
        if self._api.identity.is_agent:
            with suppress(Unreachable, Misconfigured):
                self._api.call("agents.sessions.setStatus", status=of_session, title=title or None, **thread)
                return
        self._api.call("assistant.threads.setStatus", status=words, **thread)

    def _send(self, method: str, reply: Reply, **where: Any) -> Json:
        def send(form: Json) -> Json:
            # An update must say that there are no blocks, or the placeholder's would stay.
            blocks = form["blocks"] or ([] if method == "chat.update" else None)
            try:
                return self._api.call(method, text=form["text"], blocks=blocks, parse="none", **where)
            except Rejected as error:
                if "metadata" in str(error) and where.pop("metadata", None):
                    return send(form)
                if reply.charts:
                    raise ChartsRefused(str(error)) from None
                raise

        return first_accepted(forms(reply), send)

    def _respond(self, url: str, reply: Reply) -> bool:
        """A response URL works even where the bot is not a member, but only five times and for half an hour."""
        client = self._api.client
        webhook = WebhookClient(url, timeout=client.timeout, ssl=client.ssl, retry_handlers=[], logger=client.logger)
        private = {"response_type": "ephemeral", "replace_original": False}
        with translated("chat.postEphemeral"):
            response = webhook.send_dict(next(forms(reply)) | private | {"unfurl_links": False, "unfurl_media": False})
        return response.status_code == 200

    def _upload(self, place: Place, file: Attachment) -> None:
        ticket = self._api.call("files.getUploadURLExternal", filename=file.filename, length=len(file.content))
        with translated("the upload"):
            request = Request(ticket["upload_url"], data=file.content, method="POST")
            urlopen(request, timeout=_UPLOAD_SECONDS, context=self._api.client.ssl).close()
        self._api.call(
            "files.completeUploadExternal",
            files=json.dumps([{"id": ticket["file_id"], "title": escape(file.title)}]),
            channel_id=place.channel,
            thread_ts=place.thread or None,
        )
