"""`askrow audit`, `failed` and `forget`."""

import csv
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner

from agent.core.errors import SetupError, Unavailable
from bot.cli import audit as audit_command
from bot.cli.main import askrow
from bot.demo.local.ports import free_port
from bot.demo.slack.reading import text_of
from workers.store import audit


def run(*arguments):
    return CliRunner().invoke(askrow, arguments, catch_exceptions=False)


def lines(*arguments):
    return [json.loads(line) for line in run(*arguments, "--json").stdout.splitlines()]


def test_the_trail_says_who_where_what_and_how_but_holds_no_row(desk, slack):
    asked = desk.ask("orders by city?")
    desk.ask("his question", user=slack.add_user("Ben"))
    [entry] = lines("audit", "--user", "ANA@example.com")
    expected = {"user": slack.user, "channel": slack.channel, "thread": asked, "question": "orders by city?"}
    expected |= {"sql": ["SELECT city, orders FROM totals"], "rows": 3, "outcome": "answered", "models": ["scripted"]}
    assert expected.items() <= entry.items() and "City 1" not in json.dumps(entry)
    assert "Ben" in run("audit").stdout
    assert lines("audit", "--since", "2999-01-01") == []


def test_the_export_is_whole_and_no_cell_is_a_formula(desk, monkeypatch):
    monkeypatch.setattr(audit_command, "MAX_ROWS", 2)
    texts = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", 'Zoë, "quoted"\nline']
    for text in texts:
        desk.ask(text)
    run("audit", "--csv", "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["question"] for row in csv.DictReader(file)] == [*(f"'{text}" for text in texts[:4]), texts[4]]
    with pytest.raises(SetupError, match="Cannot write"):
        run("audit", "--csv", "nowhere/out.csv")


def test_paging_and_retention(desk, monkeypatch):
    monkeypatch.setattr(audit, "_PAGE_SIZE", 2)
    desk.ask("orders?")
    [entry] = desk.audit()
    for number in range(5):
        desk.stores.audit.add(entry.model_copy(update={"id": str(number)}))
    desk.stores.audit.add(entry.model_copy(update={"time": datetime.now(UTC) - timedelta(days=91)}))
    assert sorted(each.id for each in desk.audit()) == sorted([entry.id, *"01234"])
    desk.stores.prune()
    assert desk.client.zcard("askrow:audit") == 6


def test_failed_questions_are_listed_replayed_and_dropped(desk, slack):
    desk.agent.gives(KeyError(), KeyError(), desk.agent.table("Mended."))
    asked = desk.ask("first")
    desk.ask("second")
    first, second = lines("failed")
    assert (first["question"], second["question"]) == ("first", "second") and "second" in run("failed").stdout
    assert run("failed", "--replay", "nonsense").exit_code == 2
    run("failed", "--replay", first["id"])
    run("failed", "--drop", "all")
    desk.drain()
    assert "Mended." in text_of(slack.replies(asked)[1]) and lines("failed") == []


@pytest.mark.parametrize("by_address", [True, False])
def test_forget_leaves_no_word_of_the_person_and_all_of_the_others(desk, slack, by_address):
    desk.agent.gives(desk.agent.table("Hi.", private=True), KeyError(), desk.agent.table("Hi."))
    asked = desk.ask("zebra one")
    desk.ask("zebra two")
    desk.ask("giraffe", thread=asked, user=slack.add_user("Ben"))
    slack.ask("zebra three")
    assert "Audit entries" in run("forget", "Ana@Example.com" if by_address else slack.user).stdout
    desk.drain()

    client = desk.client
    read = {"string": client.get, "hash": client.hgetall, "set": client.smembers}
    read |= {"list": lambda key: client.lrange(key, 0, -1), "zset": lambda key: client.zrange(key, 0, -1)}
    stored = str([read[client.type(key)](key) for key in client.scan_iter()])
    assert "giraffe" in stored and "zebra" not in stored and "ana@example.com" not in stored
    assert run("forget", " ").exit_code == 2


@pytest.mark.parametrize("command", [["audit"], ["failed"], ["forget", "U1"]])
def test_a_redis_that_is_down_is_named(monkeypatch, command):
    monkeypatch.setenv("ASKROW_REDIS_URL", f"redis://127.0.0.1:{free_port()}")
    with pytest.raises(Unavailable, match="Redis cannot be reached"):
        run(*command)
