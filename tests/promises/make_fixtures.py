"""Records what a release offers and stores, by running it. In a checkout of that release, with its own packages:

    PYTHONPATH=. python PATH/TO/make_fixtures.py FOLDER

FOLDER holds an askrow.toml with every setting, and gets the rest. Never remake a fixture to get a test to pass.
"""

# ruff: noqa: E402
import dataclasses
import json
import os
import sys
import tempfile
import threading
from pathlib import Path

import tests

# The release supplies the product and its test support, and this checkout supplies `tests.promises`.
tests.__path__.append(str(Path(__file__).parents[1]))

from tests.promises import snapshots, surface
from tests.promises.installation import answer_the_last_question, stack_in
from tests.support.scripted_model import Failure, answer, tool


def record_schemas():
    """These are the modules of the release."""
    from workers import answers, audit, chat, failures, jobs, lessons, router_counts, threads
    from workers.schedules import store

    models = {
        "answer": answers.KeptAnswer,
        "asker": threads.Asker,
        "audit entry": audit.Entry,
        "failure": failures.Failure,
        "job": jobs.Job,
        "lessons": lessons.Lessons,
        "person": chat.Person,
        "place": chat.Place,
        "room": chat.Room,
        "schedule": store.Schedule,
        "thread turn": threads._StoredTurn,
        "turn": threads.Turn,
    }
    tally = {"type": "object", "required": router_counts.Tally._fields}
    counts = {"version": {"const": router_counts._VERSION}, "models": {"additionalProperties": tally}}
    schemas = {name: model.model_json_schema() for name, model in models.items()}
    return schemas | {"router counts": {"required": list(counts), "properties": counts}}


def converse(stack):
    """Leaves every kind of finished work behind. Returns the people, and each thread by what it holds."""
    slack, model = stack.slack, stack.model
    curator = slack.add_user("Cy Tran", email="cy@example.com")
    finance = slack.add_user("Fay Osei", email="fay@example.com", time_zone="America/Sao_Paulo")

    def ask(text, *script, **where):
        model.say(*script)
        asked = slack.ask(text, **where)
        stack.wait_until_idle()
        return asked

    def press(message, label, text=None, user=""):
        slack.press(message, label, user=user)
        if text is not None:
            slack.submit(text, user=user)
        stack.wait_until_idle()

    by_city = answer("SELECT city, desks FROM offices ORDER BY desks DESC LIMIT 3")
    threads = {"table": ask("Which offices have the most desks?", by_city)}
    threads["judged"] = ask("How many lockers are there?")
    press(slack.replies(threads["judged"])[0], "Good")
    press(slack.replies(threads["judged"])[0], "Wrong", "")
    threads["private"] = ask("sql SELECT max(salary) AS top FROM employees", user=finance)
    threads["refused"] = ask("sql SELECT salary FROM employees")
    threads["model's choice"] = ask("How many?", tool("ask_user", question="Of what?", choices=["Desks", "Lockers"]))
    fripp = answer("SELECT department_id AS n FROM employees WHERE last_name = 'Frip'", "Frip is in department {n}.")
    threads["choice of names"] = ask("Which department is Frip in?", fripp)

    for name, question, request in [
        ("report", "How many desks are there?", "send this every Monday at 9"),
        ("alert", "How many lockers are there?", "tell me when this goes above 900"),
        ("proposal", "How many desks has the largest office?", "send this every day at 7"),
    ]:
        threads[name] = ask(question)
        ask(request, thread=threads[name])
        if name != "proposal":
            press(slack.replies(threads[name])[-1], "Yes")

    ask("teach roomy means over 300 desks", user=curator)
    ask("teach leave out offices that are being rebuilt", user=curator)
    press(slack.replies(ask("How many desks are in Oslo?"))[0], "Good", user=curator)
    press(slack.ephemerals(curator)[-1], "Verify", "How many desks are in Oslo?", user=curator)
    stack.run("ask", "How many desks are there?", "--thread", "terminal")

    model.respond = lambda request: Failure(500)
    threads["failed"] = ask("How many desks has the smallest office?")
    model.respond = answer_the_last_question
    return {"users": {"curator": curator, "finance": finance}, "threads": threads}


def interrupt(stack):
    """Kills the worker with a question at each stage. Returns their threads."""
    slack, never = stack.slack, threading.Event()
    stack.model.say(lambda request: never.wait())
    threads = {"with the model": slack.ask("How many desks has the largest office?")}
    slack.wait_for_reply(threads["with the model"])
    slack.fail("chat.postMessage", delay=60)
    threads["posted, in doubt"] = slack.ask("What is the most lockers in one office?")
    slack.wait_for_reply(threads["posted, in doubt"], "365")
    slack.fail("chat.postMessage", status=429, retry_after=3)
    threads["answered, not posted"] = slack.ask("What is the fewest lockers in one office?")
    slack.wait_for(lambda: any(stack.client.hget(job, "waits") for job in stack.client.keys("askrow:job:*")))
    stack.kill(stack.workers[0])
    threads["not started"] = slack.ask("How many lockers are there?")
    assert stack.client.zcard("askrow:waiting") == len(threads)
    return threads


def main(folder):
    def write(name, content):
        text = json.dumps(content, indent=1, ensure_ascii=False, sort_keys=True)
        (folder / name).write_text(text + "\n", encoding="utf-8")

    described = {name: getattr(surface, name)() for name in ("commands", "settings", "variables", "log_events")}
    write("settings-as-read.json", surface.settings_read_from(folder / "askrow.toml"))
    write("record-schemas.json", record_schemas())
    with tempfile.TemporaryDirectory() as scratch, stack_in(Path(scratch), concurrency=3) as stack:
        os.chdir(scratch)
        cast = converse(stack)
        described["json"] = {command: surface.json_fields(stack, command) for command in surface.JSON_COMMANDS}
        cast["threads"] |= interrupt(stack)
        write("redis.json", snapshots.dump(stack.client))
        workspace = stack.slack.workspace
        cast["people"] = [dataclasses.asdict(user) for user in workspace.users.values()]
        write("slack.json", cast | {"messages": list(workspace.messages.values())})
        described |= {name: getattr(surface, name)(stack) for name in ("routes", "metrics", "logged")}
        for name, command in {"lessons.toml": ["lessons"], "audit.jsonl": ["audit", "--json"]}.items():
            (folder / name).write_text(stack.run(*command), encoding="utf-8")
    write("surface.json", described)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
