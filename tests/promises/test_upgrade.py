"""Today's bot and worker carry on from what the release stored, and store nothing that the release cannot read.

The tests share one installation, and each has its own thread in it. They look for figures and not for wording.
"""

import json
import tomllib

import pytest

from bot.demo.slack.reading import buttons_of, charts_of, text_of
from tests.promises import snapshots, surface
from tests.promises.installation import RELEASED, answer_the_last_question, released
from tests.support.scripted_model import Failure

PROMISED = released("surface.json")
STORED = released("redis.json")


def after(stack, act):
    """The text of all that the bot says in answer to an act."""
    workspace = stack.slack.workspace
    before = {*workspace.messages, *workspace.ephemerals}
    stack.model.requests.clear()
    act()
    stack.wait_until_idle()
    new = [message for ts, message in (workspace.messages | workspace.ephemerals).items() if ts not in before]
    return "\n".join(text_of(message) for message in new if "bot_id" in message)


def press(stack, thread, label, text=None, user=""):
    def act():
        offered = [one for one in stack.slack.replies(stack.threads[thread]) if label in buttons_of(one)]
        stack.slack.press(offered[0], label, user=user)
        if text is not None:
            stack.slack.submit(text, user=user)

    return after(stack, act)


def printed(stack, *command):
    return [json.loads(line) for line in stack.run(*command, "--json").splitlines()]


def run_schedule(stack, question):
    [schedule] = [name for name, record in stack.client.hgetall("askrow:schedules").items() if question in record]
    stack.client.zadd("askrow:schedules:due", {schedule: 1})
    stack.slack.wait_for(lambda: stack.client.zscore("askrow:schedules:due", schedule) > 1)


@pytest.mark.parametrize(
    ("thread", "figure"),
    [("not started", "644"), ("with the model", "412"), ("answered, not posted", "131"), ("posted, in doubt", "365")],
)
def test_a_waiting_question_gets_one_reply(upgraded, thread, figure):
    [reply] = upgraded.slack.replies(upgraded.threads[thread])
    assert figure in text_of(reply)


def test_a_stored_answer_is_not_paid_for_again(upgraded):
    assert "largest office" in upgraded.asked_on_start and "lockers in one office" not in upgraded.asked_on_start


def test_a_follow_up_in_an_old_thread_needs_no_mention_and_has_its_history(upgraded):
    thread = upgraded.threads["table"]
    assert "644" in after(upgraded, lambda: upgraded.slack.say("How many lockers are there?", thread=thread))
    assert "Which offices have the most desks?" in upgraded.model.sent


def test_a_private_thread_and_a_terminals_go_on(upgraded):
    slack, fay = upgraded.slack, upgraded.users["finance"]
    said = after(upgraded, lambda: slack.say("How many desks are there?", user=fay, channel=slack.direct(fay)))
    assert "843" in said and "max(salary)" in upgraded.model.sent.lower()
    upgraded.model.requests.clear()
    assert printed(upgraded, "ask", "How many lockers are there?", "--thread", "terminal")[0]["rows"] == [[644]]
    assert "How many desks are there?" in upgraded.model.sent


def test_old_buttons_give_the_query_the_rows_and_a_chart(upgraded):
    assert "ORDER BY desks DESC" in press(upgraded, "table", "SQL")
    press(upgraded, "table", "CSV")
    press(upgraded, "table", "Chart")
    [csv] = upgraded.slack.files(upgraded.threads["table"])
    [chart] = charts_of(upgraded.slack.replies(upgraded.threads["table"])[-1])
    assert (
        "São Paulo,412" in csv.content.decode() and {"label": "São Paulo", "value": 412} in chart["series"][0]["data"]
    )


def test_old_buttons_take_feedback(upgraded):
    before = printed(upgraded, "usage", "--days", "36500")[0]
    press(upgraded, "report", "Good")
    press(upgraded, "report", "Wrong", "")
    now = printed(upgraded, "usage", "--days", "36500")[0]
    assert before["good"] >= 2 and (now["good"], now["wrong"]) == (before["good"] + 1, before["wrong"] + 1)


def test_the_router_keeps_its_counts_and_takes_each_verdict_once(upgraded):
    def outcomes(record):
        return sum(tally["successes"] + tally["failures"] for tally in json.loads(record)["models"].values())

    key = "askrow:router:write_sql"
    counts = upgraded.client.get(key)
    assert outcomes(counts) > outcomes(STORED["keys"][key]["value"]) > 5
    press(upgraded, "judged", "Good")
    assert upgraded.client.get(key) == counts


def test_a_pending_choice_can_be_made(upgraded):
    assert "50" in press(upgraded, "choice of names", "Adam Fripp") and not upgraded.model.requests
    upgraded.model.say(lambda request: answer_the_last_question({"messages": "How many desks are there?"}))
    assert "843" in press(upgraded, "model's choice", "Desks") and "Of what?" in upgraded.model.sent


def test_a_report_runs_with_no_model(upgraded):
    assert "843" in after(upgraded, lambda: run_schedule(upgraded, "How many desks are there?"))
    assert not upgraded.model.requests


def test_an_alert_keeps_its_threshold(upgraded):
    runs = upgraded.metric("askrow_questions_total", outcome="answered")
    assert after(upgraded, lambda: run_schedule(upgraded, "How many lockers are there?")) == ""
    assert upgraded.metric("askrow_questions_total", outcome="answered") == runs + 1


def test_an_offered_schedule_can_be_confirmed(upgraded):
    press(upgraded, "proposal", "Yes")
    assert "412" in after(upgraded, lambda: run_schedule(upgraded, "largest office"))


def test_lessons_apply(upgraded):
    assert "257" in after(upgraded, lambda: upgraded.slack.ask("How many desks are in Zürich?"))
    assert not upgraded.model.requests
    after(upgraded, lambda: upgraded.slack.ask("Of the roomy offices: How many lockers are there?"))
    assert "over 300 desks" in upgraded.model.sent and "being rebuilt" in upgraded.model.sent


def test_lessons_are_whole_in_redis_and_from_an_export(upgraded):
    exported = RELEASED / "lessons.toml"
    taught = tomllib.loads(exported.read_text(encoding="utf-8"))
    assert tomllib.loads(upgraded.run("lessons")) == taught
    upgraded.client.delete("askrow:lessons", "askrow:lessons:revision")
    upgraded.run("lessons", "--import", str(exported))
    assert tomllib.loads(upgraded.run("lessons")) == taught


def test_the_audit_trail_is_whole(upgraded):
    def holds(now, was):
        if isinstance(was, dict):
            return all(holds(now.get(name), value) for name, value in was.items())
        return len(now) == len(was) and all(map(holds, now, was)) if isinstance(was, list) else now == was

    listed = {entry["id"]: entry for entry in printed(upgraded, "audit")}
    entries = list(map(json.loads, (RELEASED / "audit.jsonl").read_text(encoding="utf-8").splitlines()))
    assert entries and [entry for entry in entries if not holds(listed.get(entry["id"], {}), entry)] == []


@pytest.mark.parametrize("command", PROMISED["json"])
def test_json_keeps_its_fields_and_their_types(upgraded, command):
    today = surface.json_fields(upgraded, command)
    if command == "ask a saved query":
        # Its list of notes is empty, since a model writes the line on what was measured. So a model's answer shows one.
        today |= {path: kinds for path, kinds in surface.json_fields(upgraded, "ask").items() if "notes[]" in path}
    assert {path: today.get(path) for path in PROMISED["json"][command]} == PROMISED["json"][command]


def test_a_failed_question_can_be_replayed_or_tried_again(upgraded):
    [failure] = [one for one in printed(upgraded, "failed") if "smallest office" in one["question"]]
    assert "174" in after(upgraded, lambda: upgraded.run("failed", "--replay", failure["id"]))
    assert "174" in press(upgraded, "failed", "Try again")


@pytest.mark.parametrize("kind", ["routes", "metrics", "logged"])
def test_routes_metrics_and_log_lines_stay(upgraded, kind):
    after(upgraded, lambda: upgraded.slack.command("How many desks are there?"))
    today = getattr(surface, kind)(upgraded)
    assert {name: today.get(name) for name in PROMISED[kind]} == PROMISED[kind]


def test_the_release_can_read_all_that_is_stored_today(upgraded):
    slack, curator, written = upgraded.slack, upgraded.users["curator"], set()
    asked = slack.ask("How many desks has the smallest office?")
    after(upgraded, lambda: slack.ask("send this every Friday at 8", thread=asked))
    written.update(snapshots.records(snapshots.dump(upgraded.client)))
    after(upgraded, lambda: slack.press(slack.replies(asked)[-1], "Yes"))
    after(upgraded, lambda: slack.ask("teach cramped means under 200 desks", user=curator))
    after(upgraded, lambda: slack.press(slack.replies(asked)[0], "Good", user=curator))
    slack.press(slack.ephemerals(curator)[-1], "Verify", user=curator)
    after(upgraded, lambda: slack.submit("How many desks does the tiniest office have?", user=curator))
    upgraded.model.say(*[Failure(500)] * 20)
    after(upgraded, lambda: slack.ask("How many desks are there?"))
    upgraded.model._script.clear()

    # A reply that Slack puts off leaves its job's steps to be seen.
    fault = slack.fail("chat.postMessage", status=429, times=1000)
    slack.ask("sql SELECT city, opened, 1.5 AS share FROM offices")
    slack.wait_for(lambda: any(upgraded.client.hget(job, "turn") for job in upgraded.client.keys("askrow:job:*")))
    written.update(snapshots.records(snapshots.dump(upgraded.client)))
    fault.times = 0
    upgraded.wait_until_idle()

    kinds = {kind for kind, _ in written - set(snapshots.records(STORED))}
    assert kinds >= {"answer", "audit entry", "failure", "job", "lessons", "schedule", "thread turn", "turn"}
    assert snapshots.unreadable_by_release(written) == []


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("lessons", '"version":1', '"version":1,"authors":{}'),
        ("thread turn", '"status":"answered"', '"status":"silent"'),
        ("schedule", '"version":1', '"version":2'),
    ],
)
def test_the_schemas_reject_what_the_release_would(kind, old, new):
    record = next(record for name, record in snapshots.records(STORED) if name == kind and old in record)
    assert not snapshots.unreadable_by_release([(kind, record)])
    assert snapshots.unreadable_by_release([(kind, record.replace(old, new))])
