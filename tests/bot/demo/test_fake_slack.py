"""The fake, through Slack's own SDK and Bolt."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st
from slack_bolt import App, BoltRequest
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.webhook import WebhookClient

from bot.demo.slack.blocks import check_blocks
from bot.demo.slack.reading import notified_by, text_of
from bot.demo.slack.workspace import Refusal


@pytest.fixture
def client(slack):
    return WebClient(slack.bot_token, base_url=slack.api_url, retry_handlers=[])


@pytest.fixture
def app(slack, client):
    return App(client=client, signing_secret=slack.signing_secret, process_before_response=True)


@contextmanager
def over_http(slack, app):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            response = app.dispatch(BoltRequest(body=body, headers=dict(self.headers)))
            self.send_response(response.status)
            self.end_headers()
            self.wfile.write(response.body.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        slack.connect(f"http://127.0.0.1:{server.server_port}")
        yield
        server.shutdown()


@contextmanager
def over_a_socket(slack, app):
    handler = SocketModeHandler(app, slack.app_token)
    handler.connect()
    slack.wait_for_socket()
    yield
    handler.close()


def error_of(call, **arguments):
    with pytest.raises(SlackApiError) as caught:
        call(**arguments)
    return caught.value.response["error"]


def plain(text):
    return {"type": "plain_text", "text": text}


def section(text):
    return {"type": "section", "text": plain(text)}


def table(rows, columns, text="x"):
    return {"type": "table", "rows": [[{"type": "raw_text", "text": text}] * columns] * rows}


def buttons(count=1, **fields):
    elements = [{"type": "button", "text": plain("Go"), "action_id": f"a{at}", **fields} for at in range(count)]
    return {"type": "actions", "elements": elements}


LIMITS = {
    "blocks": (50, lambda n: [section("x")] * n),
    "section": (3000, lambda n: [section("x" * n)]),
    "fields": (10, lambda n: [{"type": "section", "fields": [plain("x")] * n}]),
    "header": (150, lambda n: [{"type": "header", "text": plain("x" * n)}]),
    "context": (10, lambda n: [{"type": "context", "elements": [plain("x")] * n}]),
    "block_id": (255, lambda n: [section("x") | {"block_id": "x" * n}]),
    "markdown": (12_000, lambda n: [{"type": "markdown", "text": "x" * size} for size in (6000, n - 6000)]),
    "tables": (1, lambda n: [table(1, 1)] * n),
    "rows": (100, lambda n: [table(n, 1)]),
    "columns": (20, lambda n: [table(1, n)]),
    "cells": (100, lambda n: [table(10, 10, "x" * n)]),
    "buttons": (25, lambda n: [buttons(n)]),
    "label": (75, lambda n: [buttons(text=plain("x" * n))]),
    "value": (2000, lambda n: [buttons(value="x" * n)]),
    "whole message": (4, lambda n: [section("x" * 3000)] * n),
}


def test_each_block_limit_is_exact(slack, client):
    for name, (limit, blocks) in LIMITS.items():
        assert client.chat_postMessage(channel=slack.channel, text="x", blocks=blocks(limit))["ok"], name
        error = error_of(client.chat_postMessage, channel=slack.channel, text="x", blocks=blocks(limit + 1))
        assert error == ("msg_blocks_too_long" if name == "whole message" else "invalid_blocks"), name
    assert len(slack.refused) == len(slack.messages()) == len(LIMITS)


@pytest.mark.parametrize(
    "block",
    [section(""), table(1, 1, ""), {"type": "carousel"}, buttons(2, action_id="same"), section("x") | {"bold": True}],
)
def test_malformed_blocks_are_refused(block):
    with pytest.raises(Refusal, match="invalid_blocks"):
        check_blocks([block])


WORDS = st.sampled_from(["section", "actions", "button", "table", "rich_text", "plain_text", "raw_text", "input", ""])
KEYS = st.sampled_from(["text", "elements", "rows", "fields", "block_id", "style", "element", "label"])
TREES = st.recursive(
    st.none() | st.integers() | WORDS,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.builds(lambda kind, rest: {"type": kind, **rest}, WORDS, st.dictionaries(KEYS, inner, max_size=2))
    ),
    max_leaves=8,
)


@given(TREES)
def test_any_json_is_accepted_or_refused_with_a_slack_code(tree):
    try:
        check_blocks([tree])
    except Refusal as refusal:
        assert refusal.reply["error"].startswith("invalid_blocks")


def test_tokens_scopes_and_membership(slack, client):
    for token, error in ((None, "not_authed"), ("xoxb-x", "invalid_auth"), (slack.app_token, "not_allowed_token_type")):
        assert error_of(WebClient(token, base_url=slack.api_url).auth_test) == error
    for private, error in ((False, "not_in_channel"), (True, "channel_not_found")):
        elsewhere = slack.add_channel("elsewhere", private=private, joined=False)
        assert error_of(client.chat_postMessage, channel=elsewhere, text="x") == error
    assert client.users_info(user=slack.user)["user"]["profile"]["email"] == "ana@example.com"
    slack.scopes -= {"users:read.email", "chat:write"}
    assert "email" not in client.users_info(user=slack.user)["user"]["profile"]
    assert error_of(client.chat_postMessage, channel=slack.channel, text="x") == "missing_scope"


def test_updates_and_metadata(slack, client):
    asked, marker = slack.ask("Hi"), {"event_type": "reply", "event_payload": {"id": "7"}}
    where = {"channel": slack.channel}
    ts = client.chat_postMessage(**where, thread_ts=asked, text="x", blocks=[section("One")], metadata=marker)["ts"]
    assert error_of(client.chat_update, **where, ts=ts, text="x" * 4001) == "msg_too_long"
    assert error_of(client.chat_update, **where, ts=asked, text="x") == "cant_update_message"
    client.chat_update(**where, ts=ts, text="Two")
    assert [text_of(reply) for reply in slack.replies(asked)] == ["Two"]
    assert client.conversations_replies(**where, ts=asked)["messages"][1]["metadata"] == {"event_type": "reply"}
    pages = client.conversations_replies(**where, ts=asked, include_all_metadata=True, limit=1)
    assert [page["messages"][0].get("metadata") for page in pages] == [None, marker]


def test_an_upload_lands_in_its_thread_once(slack, client):
    asked = slack.ask("Hi")
    client.files_upload_v2(channel=slack.channel, thread_ts=asked, content=b"a=1&b\xff", filename="rows.csv")
    [file] = slack.files(asked)
    assert (file.name, file.content) == ("rows.csv", b"a=1&b\xff")
    assert error_of(client.files_completeUploadExternal, files=[{"id": file.id}]) == "file_not_found"
    assert error_of(client.files_getUploadURLExternal, filename="empty.csv", length=0) == "missing_argument"


def test_an_ephemeral_is_not_seen_in_a_thread_that_has_no_replies(slack, client):
    asked = slack.ask("Hi")
    whisper = {"channel": slack.channel, "user": slack.user, "thread_ts": asked}
    client.chat_postEphemeral(**whisper, text="lost")
    slack.say("more", thread=asked)
    client.chat_postEphemeral(**whisper, text="seen")
    assert [one["text"] for one in slack.ephemerals()] == ["seen"]
    assert slack.ephemerals(slack.add_user("Bo")) == []


def test_faults(slack, client):
    post = {"channel": slack.channel, "text": "x"}
    for drop, posted in (("before", 0), ("after", 1)):
        slack.fail("chat.postMessage", drop=drop)
        with pytest.raises(ConnectionError):
            client.chat_postMessage(**post)
        assert len(slack.messages()) == posted
    slack.fail("chat.postMessage", status=429, retry_after=7)
    with pytest.raises(SlackApiError) as caught:
        client.chat_postMessage(**post)
    assert caught.value.response.headers["Retry-After"] == "7"
    slack.fail("chat.postMessage", error="is_archived")
    assert error_of(client.chat_postMessage, **post) == "is_archived"
    assert client.chat_postMessage(**post)["ok"]
    assert not slack.refused


def test_rate_limits(slack, client):
    slack.rate_limits = True
    group = slack.add_group("finance", [slack.user])
    for _ in range(20):
        assert client.usergroups_users_list(usergroup=group)["users"] == [slack.user]
    assert error_of(client.usergroups_users_list, usergroup=group) == "ratelimited"


def test_who_is_notified():
    bare = {"type": "mrkdwn", "text": "@here &lt;@U1&gt;"}
    assert notified_by({"text": "<!channel> <@U2>", "blocks": [{"text": bare}]}) == {"here", "channel", "U2"}
    assert notified_by({"text": "&lt;!channel&gt;", "blocks": [{"text": bare | {"verbatim": True}}]}) == set()


@pytest.mark.parametrize("transport", [over_http, over_a_socket])
def test_a_whole_conversation_with_bolt(slack, app, transport):
    heard = []
    box = {"type": "input", "block_id": "b", "label": plain("Why?")}
    box["element"] = {"type": "plain_text_input", "action_id": "why"}
    view = {"type": "modal", "callback_id": "form", "title": plain("Form"), "submit": plain("Send"), "blocks": [box]}

    @app.event("app_mention")
    def mentioned(event, say):
        say(text="x", blocks=[section("Hello"), buttons()], thread_ts=event["ts"])

    @app.event("message")
    def message(event):
        heard.append(event.get("subtype", event.get("text")))

    @app.action("a0")
    def pressed(ack, body, client):
        client.views_open(trigger_id=body["trigger_id"], view=view)
        heard.append(error_of(client.views_open, trigger_id=body["trigger_id"], view=view))
        ack()

    @app.view("form")
    def submitted(ack, view):
        heard.append(view["state"]["values"]["b"]["why"]["value"])
        ack()

    @app.command("/askrow")
    def command(ack, command):
        webhook = WebhookClient(command["response_url"])
        heard.append([webhook.send(text="later").status_code for _ in range(6)])
        ack("at once")

    with transport(slack, app):
        slack.press(slack.wait_for_reply(slack.ask("1 < 2"), "Hello"), "Go")
        slack.submit("Because")
        slack.command("help")
        slack.delete(slack.say("Oops"))
    mention = f"<@{slack.bot_user}> 1 &lt; 2"
    assert heard == [mention, "exchanged_trigger_id", "Because", [200] * 5 + [404], "Oops", "message_deleted"]
    assert [one["text"] for one in slack.ephemerals()] == ["later"] * 5 + ["at once"]
    assert slack.modal() is None


def test_an_event_waits_for_the_app_and_is_retried_three_times(slack, app):
    tries = []

    @app.event("message")
    def failing(request):
        tries.append(request.headers.get("x-slack-retry-num", ["first"])[0])
        raise RuntimeError("Redis is down")

    slack.delivery.retry_delays = (0, 0, 0)
    slack.say("Hi")
    with over_http(slack, app):
        slack.wait_for(lambda: len(slack.delivery.attempts) == 4)
    assert tries == ["first", "1", "2", "3"]
