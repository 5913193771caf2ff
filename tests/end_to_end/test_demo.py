"""`askrow demo` as a newcomer meets it: real processes and a real browser, with a scripted model."""

import csv
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
from pathlib import Path

import httpx
import psutil
import pytest
from filelock import FileLock

from bot.demo.slack.reading import text_of
from tests.support.demo import RunningDemo, chromium, chromium_path, survivors
from tests.support.scripted_model import ScriptedModel, answer, together, tool

MANAGER = """SELECT e.first_name || ' ' || e.last_name AS employee, m.first_name || ' ' || m.last_name AS manager
FROM employees e JOIN employees m ON m.employee_id = e.manager_id WHERE e.last_name = '{}'"""
SAYS = "The manager of {employee} is {manager}."
HEADCOUNT = """SELECT department_name, count(*) AS people FROM employees JOIN departments USING (department_id)
GROUP BY department_name ORDER BY people DESC"""


@pytest.fixture(scope="module")
def script():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def showing(tmp_path_factory, script):
    if not chromium_path():
        pytest.skip("no Chromium on PATH")
    folder = tmp_path_factory.mktemp("demo")
    env = script.env | {"ASKROW_HOME": str(folder / "home"), "ASKROW_EMBEDDINGS": "none"}
    with RunningDemo(folder, env=env) as demo, chromium() as browser:
        yield demo, browser


@pytest.fixture
def page(showing):
    """The first test does not wait for the demo to be ready, so its question has to."""
    demo, browser = showing
    page, errors = browser.new_page(reduced_motion="reduce"), []  # With no GPU, a spinner takes a core.
    page.on("pageerror", errors.append)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.set_default_timeout(120_000)
    page.goto(demo.url)
    page.get_by_text("Sample company").wait_for()
    yield page
    page.close()
    assert errors == []


def type_in(page, text, box="Message"):
    page.get_by_label(box, exact=True).fill(text)
    page.keyboard.press("Enter")


def reply(page, words, pane="#thread"):
    found = page.locator(f"{pane} .from-bot", has_text=words).last
    found.or_(page.locator("#status.error")).first.wait_for()
    assert found.count(), page.locator("body").inner_text()
    return found


def press(message, label):
    message.get_by_role("button", name=label, exact=True).click()


def test_a_question_and_its_follow_up(page, script):
    script.say(answer(MANAGER.format("Gruenberg"), SAYS))
    page.get_by_role("button", name="Who is the manager of Scyara?").click()
    first = reply(page, "The manager of Ismael Sciarra is Nancy Gruenberg.")
    assert "Scyara" in first.inner_text()
    type_in(page, "and her manager?", "Reply")
    assert (
        "'Gruenberg'" in reply(page, "The manager of Nancy Gruenberg is Margaret Okafor.").locator("pre").inner_text()
    )
    type_in(page, "thanks!", "Reply")
    page.locator("#thread .reaction").wait_for()


def test_a_table_its_chart_and_its_file(page, script):
    script.say(answer(HEADCOUNT, "People by department", chart="bar"))
    type_in(page, "Headcount by department as a bar chart")
    table = reply(page, "Shipping")
    assert table.locator("tbody tr").first.locator("td").all_inner_texts() == ["Shipping", "15"]
    assert table.locator(".chart .mark").first.text_content() == "People, Shipping: 15"
    press(table, "People ↕")
    people = [int(text) for text in table.locator("td.right").all_inner_texts()]
    assert people == sorted(people) and people[-1] == 15
    table.get_by_role("button", name="CSV").dblclick()
    with page.expect_download() as download:
        page.locator("#thread a.file").click()
    rows = list(csv.reader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))
    assert (len(rows), rows[1]) == (9, ["Shipping", "15"])
    assert download.value.suggested_filename.endswith(".csv")


def test_a_kind_of_chart_that_slack_lacks_is_a_picture(page, script):
    script.say(answer("SELECT price, stock FROM products", "Stock against price", chart="scatter"))
    type_in(page, "Plot stock against price")
    reply(page, "Page 1 of 2")
    table = page.locator("#thread .table")
    press(table, "Next page")
    assert table.locator("tbody tr").count() == 8
    assert page.locator("#thread .picture").evaluate("picture => picture.decode().then(() => picture.naturalWidth)") > 0


def test_a_slow_answer_shows_a_status_that_can_stop_it(page, script):
    stopped = threading.Event()
    script.say(lambda request: stopped.wait(240) and "Too late.")
    type_in(page, "How many orders will there ever be?")
    try:
        press(page.locator("#working"), "Stop")
        reply(page, "Stopped.")
    finally:
        stopped.set()
    page.locator(".working").wait_for(state="detached")
    assert page.locator("#thread .from-bot").count() == 1


def test_a_suggestion_on_the_home_tab_is_answered_in_direct_messages(page, script):
    script.say("I would have to look that up.")
    page.locator("#to-home").click()
    page.locator("#home .action").last.click()
    page.locator("#to-direct.unread").click()
    page.locator("#suggestions button").first.wait_for()
    page.locator("#room .replies").last.click()
    page.locator("#thread .from-bot").nth(1).wait_for()
    script._script.clear()


def test_a_choice_and_then_feedback(page, script):
    counting = "SELECT count(*) AS n FROM orders WHERE status = '{}'"
    script.say(
        tool("ask_user", question="Which orders?", choices=["Pending ones", "Shipped ones"]),
        answer(counting.format("pending"), "{n} orders are pending."),
        answer(counting.format("shipped"), "{n} orders are on their way."),
    )
    type_in(page, "How many open orders are there?")
    press(reply(page, "Which orders?"), "Pending ones")
    press(reply(page, "orders are pending."), "Wrong")
    page.get_by_role("dialog").get_by_role("textbox").fill("I meant those in the post")
    press(page.get_by_role("dialog"), "Send")
    reply(page, "orders are on their way.")
    assert "those in the post" in script.sent


def test_a_saved_query_and_its_scheduled_report(page, script, showing):
    calls = len(script.requests)
    type_in(page, "How many people work in Shiping?")
    assert "erified" in reply(page, "15 people work in Shipping.").inner_text()
    type_in(page, "send this every Monday at 9", "Reply")
    press(reply(page, "every Monday at 09:00"), "Yes")
    reply(page, "Scheduled.")
    with showing[0].redis() as redis:
        [schedule] = redis.zrange("askrow:schedules:due", 0, -1)
        redis.zadd("askrow:schedules:due", {schedule: 1})
    assert "15 people work in Shipping." in reply(page, "gets this every Monday", "#room").inner_text()
    assert len(script.requests) == calls


@pytest.mark.parametrize(("name", "expected"), [("api.md", "people work in Sales."), ("mcp.md", "Name_")])
def test_the_manuals_curl_works(showing, name, expected):
    address = showing[0].wait_for(r"(?<=For programs: )http://127\.0\.0\.1:\d+")
    curl = re.search(r"(?sm)^curl .*?\n(?=```)", (Path(__file__).parents[2] / "docs" / name).read_text("utf-8"))[0]
    if not shutil.which("curl"):
        pytest.skip("no curl on PATH")
    printed = subprocess.check_output(curl.replace("http://127.0.0.1:8643", address), shell=True, text=True)
    assert expected in printed and "Name_" in printed and "Sciarra" not in printed


def test_the_saved_ranking_leads_with_its_first_row(page):
    type_in(page, "What are the top 3 sellers of last year?")
    ranking = reply(page, "top_sellers")
    name, revenue = ranking.locator("tbody tr").first.locator("td").all_inner_texts()
    assert f"The {name} leads, with {revenue} in revenue." in ranking.inner_text()


def test_the_demo_has_a_curator(page):
    page.get_by_label("Asking as").select_option(label="Nancy Gruenberg")
    type_in(page, "teach big order means an amount over 500")
    assert "big order" in reply(page, "From now on").inner_text()


def test_a_correction_reaches_the_curators_channel_and_her_queue(page, script):
    count = "SELECT count(*) AS n FROM products"
    lesson = tool("correction", text="The range leaves out what costs under 50", question="How wide is our range?")
    script.say(
        answer(count, "The range has {n}."), together(lesson, answer(f"{count} WHERE price >= 50", "It has {n}."))
    )
    type_in(page, "How wide is our range?")
    press(reply(page, "The range has"), "Wrong")
    page.locator("#modal textarea").fill("leave out what costs under 50")
    press(page.locator("#modal"), "Send")
    reply(page, "Proposed to the curators")
    page.locator("#channels button", has_text="curators").click()
    assert "under 50" in reply(page, "marked an answer wrong", "#room").inner_text()
    page.get_by_label("Asking as").select_option(label="Nancy Gruenberg")
    page.locator("#to-home").click()
    home = page.locator("#home")
    home.get_by_text("price >= 50").wait_for()
    home.get_by_role("button", name="Accept").first.click()
    home.get_by_text("price >= 50").wait_for(state="detached")
    page.locator("#channels button", has_text="data").click()
    type_in(page, "how wide is our range")
    assert "price >= 50" in reply(page, "Verified query").inner_text()


def test_the_command_a_direct_message_and_another_person(page, script):
    type_in(page, "/askrow help")
    assert "Only visible to you" in reply(page, "plain words", "#room").inner_text()
    script.say(answer("SELECT count(*) AS n FROM products", "We sell {n} products."))
    page.locator("#to-direct").click()
    type_in(page, "How many products are there?")
    told = reply(page, "We sell 28 products.")
    page.get_by_label("Asking as").select_option(label="Gus Porter (guest)")
    told.wait_for(state="detached")
    type_in(page, "How many products are there?")
    reply(page, "guest")


@pytest.fixture
def own(tmp_path, model, company_url):
    """A demo on the person's own database, in a folder whose settings name services that it must leave alone."""
    (tmp_path / ".env").write_text("SLACK_APP_TOKEN=xapp-real\nASKROW_REDIS_URL=redis://127.0.0.1:1\n")
    (tmp_path / "askrow.toml").write_text('embeddings = "none"\n[roles.finance]\nmembers = ["cfo@example.com"]\n')
    with RunningDemo(tmp_path, "--database", company_url) as demo:
        demo.wait_for("Ready")
        demo.family = psutil.Process(demo.process.pid).children(recursive=True)
        yield demo


def said(demo, text, words):
    """Waits for the bot's reply to what the curator types in the channel, and returns the reply."""
    with httpx.Client(base_url=demo.url, headers={"Origin": demo.url}, trust_env=False, timeout=60) as web:
        state = web.get("/state").json()
        [user] = [key for key, person in state["people"].items() if person["name"] == "Nancy Gruenberg"]
        thread = state["messages"][0]["ts"] if state["messages"] else ""
        web.post("/act", json={"do": "type", "user": user, "text": text, "message": thread}).raise_for_status()
        for _ in range(30):
            state = web.get("/state", params={"user": user, "after": state["version"]}).json()
            if found := [text_of(one) for one in state["messages"] if "bot_id" in one and words in text_of(one)]:
                return found[0]
    pytest.fail(f"No reply with {words!r} in {state['messages']}")


def test_schedules_and_lessons_outlast_a_kill_and_no_process_outlasts_that_or_ctrl_c(own, tmp_path, company_url):
    state = httpx.get(f"{own.url}/state", trust_env=False, timeout=60).json()
    assert state["status"]["database"] == "company"
    assert state["status"]["suggestions"]
    assert "cfo@example.com" in [person["name"] for person in state["people"].values()]
    said(own, "sql SELECT count(*) AS n FROM departments", "1 row")
    said(own, "send this every Monday at 9", "09:00")
    said(own, "ok", "Scheduled")
    said(own, "@Askrow teach big order means an amount over 500", "From now on")
    own.process.kill()
    assert len(own.family) >= 3
    assert survivors(own.family) == []
    with RunningDemo(tmp_path, "--database", company_url) as again:
        again.wait_for("Ready")
        said(again, "@Askrow unteach big order", "forgotten")
        assert "Monday" in said(again, "@Askrow schedules", "1. ")
        family = psutil.Process(again.process.pid).children(recursive=True)
        again.process.send_signal(signal.SIGINT)
        assert again.process.wait(120) == 0
        assert len(family) >= 3 and survivors(family) == []
        assert again.output.endswith("Stopped.\n")


def test_what_needs_no_model_is_answered_while_the_local_one_is_set_up(tmp_path):
    folder = tmp_path / "home" / "local-model"
    folder.mkdir(parents=True)
    # With the lock held, the set-up waits for ever and downloads nothing.
    with FileLock(folder / "setup.lock"), RunningDemo(tmp_path, env={"ASKROW_EMBEDDINGS": "none"}) as demo:
        demo.wait_for("Waiting for another Askrow")
        assert "channel = app" in said(demo, "Why did revenue fall last month?", "Revenue fell")
        assert "Shall I send" in said(demo, "Send me a monthly digest of revenue and tickets", "Tickets")
        said(demo, "ok", "Scheduled")


def test_a_child_that_dies_is_named(own):
    [worker] = [child for child in psutil.Process(own.process.pid).children() if "worker" in child.cmdline()]
    os.kill(worker.pid, signal.SIGKILL)
    assert own.process.wait(120) == 1
    assert "The worker was ended by SIGKILL" in own.output
    assert survivors(own.family) == []


def test_a_wrong_database_or_a_taken_port_is_a_short_error(tmp_path, model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, cause in (
            (("--port", str(taken.getsockname()[1])), "Try another --port"),
            (("--database", "sqlite:///missing.sqlite"), "missing.sqlite"),
        ):
            with RunningDemo(tmp_path, *arguments) as demo:
                assert demo.process.wait(120) == 1
                assert cause in demo.output
                assert "Traceback" not in demo.output
