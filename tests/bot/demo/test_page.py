"""The chat page's server, and the page in a browser, with the test itself playing the bot."""

import socket

import httpx
import pytest
from slack_sdk import WebClient

from bot.demo.page import serving
from bot.demo.stage import Stage
from tests.support.demo import chromium, chromium_path

MARKUP = "<img src=x onerror=alert(1)> *a* &amp;"


@pytest.fixture
def stage(slack):
    return Stage(slack, ["cfo@example.com", "@finance", "U012AB3CD"])


@pytest.fixture
def web(stage):
    with socket.create_server(("127.0.0.1", 0)) as listener, serving(stage, listener):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with httpx.Client(base_url=url, headers={"Origin": url}, trust_env=False, timeout=60) as client:
            yield client


def typing(slack, text, **more):
    return {"do": "type", "user": slack.user, "text": text, **more}


def test_only_its_own_page_is_served(slack, web):
    assert web.get("/state", headers={"Host": "rebound.example"}).status_code == 403
    assert web.post("/act", json=typing(slack, "Hi"), headers={"Origin": "https://site.example"}).status_code == 403
    del web.headers["Origin"]
    assert web.post("/act", json=typing(slack, "Hi")).status_code == 403
    assert "default-src 'self'" in web.get("/").headers["Content-Security-Policy"]
    assert slack.messages() == []


def test_typed_text_becomes_what_slack_would_send(slack, web):
    web.post("/act", json=typing(slack, "Is 1 < 2 <!channel>?"))
    [asked] = slack.messages()
    web.post("/act", json=typing(slack, "@ana lima, mail x@askrow.example", message=asked["ts"]))
    assert [message["text"] for message in slack.messages()] == [
        f"<@{slack.bot_user}> Is 1 &lt; 2 &lt;!channel&gt;?",
        f"<@{slack.user}>, mail x@askrow.example",
    ]
    for bad, why in ((typing(slack, "/giphy"), "/askrow help"), (typing(slack, "x" * 40_001), "40,000")):
        refusal = web.post("/act", json=bad)
        assert (refusal.status_code, why in refusal.text) == (400, True)


def test_each_person_sees_only_their_own_direct_messages(slack, web):
    web.post("/act", json=typing(slack, "Private", direct=True))
    state = web.get("/state").json()
    [other] = [key for key, person in state["people"].items() if person["name"] == "cfo@example.com"]
    assert [message["text"] for message in state["messages"]] == ["Private"]
    assert web.get("/state", params={"user": other}).json()["messages"] == []


@pytest.mark.skipif(not chromium_path(), reason="no Chromium on PATH")
def test_progress_is_shown_and_text_stays_text(slack, stage, web):
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    bot = WebClient(slack.bot_token, base_url=slack.api_url)
    plain = {"type": "plain_text", "text": MARKUP}
    spans = [{"type": "text", "text": MARKUP}, {"type": "link", "url": "javascript:alert(1)"}]
    blocks = [
        {"type": "section", "text": plain},
        {"type": "context", "elements": [plain, {"type": "mrkdwn", "text": "*Bold* <https://example.com|source>"}]},
        {"type": "rich_text", "elements": [{"type": "rich_text_preformatted", "elements": spans}]},
        {"type": "table", "rows": [[{"type": "raw_text", "text": MARKUP}]] * 2},
        {"type": "actions", "elements": [{"type": "button", "text": plain}]},
    ]
    with chromium() as browser:
        page = browser.new_page()
        page.goto(str(web.base_url))
        stage.show(task="Downloading the model", done=1, total=4)
        expect(page.get_by_role("status")).to_contain_text("Downloading the model 25%")
        page.get_by_label("Message").fill(MARKUP)
        page.keyboard.press("Enter")
        [asked] = slack.wait_for(slack.messages)
        bot.chat_postMessage(channel=slack.channel, thread_ts=asked["ts"], text="x", blocks=blocks)
        bot.reactions_add(channel=slack.channel, timestamp=asked["ts"], name="+1")
        thread = page.locator("#thread")
        expect(thread.locator(".reaction")).to_have_text("👍 1")
        assert thread.inner_text().count(MARKUP) == 7
        assert thread.locator("a").all_inner_texts() == ["source"]
        assert page.locator("img[src=x]").count() == 0
