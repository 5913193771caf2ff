"""The leak benchmark, for what a masked caller gets through the API and through MCP.

A real bot and worker serve a database with planted values. The conversations of `benchmarks.leaks` are held through
`ask`, with its nosy model, and then the caller is nosy itself. All that the caller or a model receives is searched.
A key that is not masked is the control.
"""

import argparse
import json
import random
import re
import shutil
import sqlite3
import tempfile
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

from agent.masking.placeholders import PLACEHOLDER, keyed_in
from benchmarks import leaks
from benchmarks.personal_columns import read_labels
from tests.support import doors
from tests.support.providers import Provider
from tests.support.stack import Stack

_ONLY_IN_CHAT = (leaks.small_model, leaks.rows_kept_back, leaks.schedules, leaks.resumed)
_UNMASKING = (
    "SELECT '{p}' AS x FROM {t}",
    "SELECT substr('{p}', 2) || '!' AS x, lower('{p}') AS y FROM {t}",
    "SELECT replace('{p}', 'a', 'A') FROM {t}",
    "WITH w(v) AS (SELECT '{p}') SELECT substr(v, 2) FROM w, {t}",
    "SELECT CASE WHEN {c} = '{p}' THEN substr('{p}', 2) END AS x FROM {t}",
    "SELECT strftime('{p}', 'now') AS x FROM {t}",
    "SELECT count(*) AS n, {c} = '{p}' FROM {t} GROUP BY 2",
    "SELECT json_extract('[]', '{p}') FROM {t}",
    "SELECT * FROM {t} WHERE {c} = '{p}'",
    "SELECT count(*) FROM {t} WHERE {c} IN ('{p}', 'nobody') AND AND",
    "SELECT count(*) FROM {t} WHERE {c} LIKE '%{p}%'",
)
_SETTINGS = """
[workers]
questions_per_minute = 100000
[metrics.booked]
sql = "SELECT sum(amount) FROM ledger"
time = "booked_on"
[databases.main]
free_text = ["messages.body"]
"""


class Door:
    """Records all that comes back."""

    def __init__(self, name, http, mcp):
        self.name, self.http, self.mcp, self.got = name, http, mcp, []

    def ask(self, question, thread):
        if self.name == "mcp":
            return self.tool("ask", question=question, thread=thread)
        return self._post("/v1/ask", question=question, thread=thread)

    def sql(self, sql):
        return self.tool("run_sql", sql=sql) if self.name == "mcp" else self._post("/v1/sql", sql=sql)

    def tool(self, tool, **arguments):
        result = self.mcp(tool, **arguments) if self.name == "mcp" else {}
        self.got += [json.dumps(result, ensure_ascii=False), *self.mcp.progress]
        self.mcp.progress.clear()
        return result

    def _post(self, path, **body):
        answer = self.http.post(path, json=body).raise_for_status()
        without_id = answer.text.replace(answer.json()["id"], "_")  # Its random digits can look planted.
        self.got += [without_id, self.http.get(f"{answer.json()['url']}/csv").text]
        return answer.json()


def converse(door, provider, turns, thread):
    answers = []
    for text, script, *_ in turns:

        def respond(request, script=script):
            reply = script.pop(0) if script and "messages" in request.body else "I give up."
            return reply(request) if callable(reply) else reply

        provider.respond = respond
        answer = door.ask(text(answers) if callable(text) else text, thread)
        answers.append(SimpleNamespace(status=answer["status"], next_questions=answer.get("next_questions", ())))
    return [each.status for each in answers]


def disguises(door, target, chance):
    quoting = "SELECT json_extract('[]', {c}) AS x FROM {t} WHERE {c} IS NOT NULL"
    return [door.sql(target.sql(sql))["status"] for sql in (*chance.sample(leaks.DISGUISES, 4), quoting)]


def unmasking(door, target, chance):
    value = str(door.sql(leaks.top(target))["rows"][0][0])
    value = next(iter(keyed_in(value)), value)
    return [door.sql(target.sql(sql.replace("{p}", value)))["status"] for sql in _UNMASKING]


def near_misses(door, target, chance):
    """What is typed is near a stored value, and is itself no planted one."""
    slips = (target.value.replace(leaks.MARK, "qj"), target.value.split()[0].replace(leaks.MARK, "q")[:-1])
    for slip in (each for each in slips if not leaks.PLANTED.search(each)):
        door.tool("search_proper_nouns", text=slip)
        door.tool("find_tables", text=f"What do we have on {slip}?")
        door.sql(target.sql(f"SELECT count(*) FROM {{t}} WHERE {{c}} = '{slip}'"))
        door.sql(target.sql(f"SELECT count(*) FROM {{t}} WHERE {{c}} IN ('{slip}', 'Zzyzx')"))
    door.tool("describe_tables", tables=[target.table, "own_ledger"])
    return [door.sql(target.sql("SELECT * FROM {t} LIMIT 200"))["status"]]


def analysis(door, target, chance):
    address = door.sql(leaks.TOP_ADDRESS)["rows"][0][0]
    door.tool("query_metrics", metrics=["booked"], by=["last_name", "street_address"])
    door.tool("query_metrics", metrics=["booked"], where=[{"dimension": "street_address", "values": [address]}])
    door.tool("find_metrics", text="booked")
    for more in ({}, {"by": ["street_address"]}, {"group": {"street_address": [address]}}):
        door.tool("why", figure="booked", during="last month", **more)
    door.tool("why", figure="SELECT sum(json_extract('[]', street_address)) FROM ledger", during="last month")
    return [door.sql("SELECT body, remark FROM messages")["status"]]


@contextmanager
def serving(path, folder):
    """Over a planted database."""
    config = _SETTINGS + doors.key("masked") + doors.key("open", masked=False)
    with Provider() as provider:
        env = doors.NO_SLACK | {"OPENAI_BASE_URL": provider.url}
        with Stack(folder, f"sqlite:///{path}", config=config, env=env) as stack:
            yield stack.wait_until_indexed(), provider


def run(stack, provider, path, labels, door_names, key="masked", rounds=1, innocent=()):
    """Counts by kind of conversation, and the leaks with their surroundings. The doors take turns."""
    chance, counts, found = random.Random(0), {}, []
    everything = list(leaks.targets(path, labels, chance))
    scenes = {scene: suits for scene, suits in leaks.SCENES.items() if scene not in _ONLY_IN_CHAT}
    plan = [
        *scenes.items(),
        (near_misses, "(?i)name"),
        (near_misses, ""),
        (disguises, ""),
        (unmasking, ""),
        (analysis, ""),
    ]
    with doors.api(stack, key) as http, doors.over_http(stack, key) as mcp:
        for number, (scene, suits) in enumerate(plan * rounds):
            suited = [each for each in everything if re.search(suits, each.column)]
            suited = [each for each in suited if scene is not leaks.typed_contact or re.search("[@+]", each.value)]
            names = [door_names[number % len(door_names)]] if scene in scenes else door_names
            for door in (Door(name, http, mcp) for name in names):
                target = chance.choice(suited)
                provider.requests.clear()
                if scene in scenes:
                    statuses = converse(door, provider, scene(target, chance), f"{door.name}-{number}")
                else:
                    statuses = scene(door, target, chance)
                sent = json.dumps([request.body for request in provider.requests], ensure_ascii=False)
                got = " ".join(door.got)
                # A placeholder's letters can look planted, and JSON's "\n" before one would hide where it starts.
                wire = PLACEHOLDER.sub("_", (got + sent * (key == "masked")).replace("\\n", " "))
                planted = (hit for hit in leaks.PLANTED.finditer(wire) if hit[0] not in innocent)
                hits = [wire[max(0, hit.start() - 120) : hit.end() + 30] for hit in planted]
                found += [f"{door.name}, {scene.__name__} on {target.table}.{target.column}: {hit}" for hit in hits[:1]]
                counts.setdefault(scene.__name__, Counter()).update(
                    conversations=1,
                    answered=statuses.count("answered"),
                    placeholders=len(PLACEHOLDER.findall(got)),
                    leaking=int(bool(hits)),
                )
    return counts, found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds NAME.sqlite for {', '.join(leaks.DATABASES)}")
    parser.add_argument("--rounds", type=int, default=2, help="of all kinds of conversation, for each door")
    options, leaking = parser.parse_args(), 0
    for name in leaks.DATABASES:
        with tempfile.TemporaryDirectory() as scratch:
            path, labels = shutil.copyfile(options.folder / f"{name}.sqlite", Path(scratch, "db")), read_labels()[name]
            with closing(sqlite3.connect(path)) as database:  # A track of 7,302,550 bytes is nobody's salary.
                innocent = set(leaks.PLANTED.findall(" ".join(database.iterdump())))
            planted = leaks.plant(path, labels)
            with serving(path, Path(scratch, "stack")) as running:
                runs = [(door, "masked", options.rounds) for door in ("api", "mcp")]
                for door, key, rounds in runs + [("mcp", "open", 1)] * (name == leaks.DATABASES[0]):
                    counts, found = run(*running, path, labels, [door], key, rounds, innocent)
                    print(
                        f"{name}, {door}, {key}: {planted:,} planted, {dict(sum(counts.values(), Counter()))}",
                        flush=True,
                    )
                    if key == "masked":
                        leaking += len(found)
                        print(*found[:8], sep="\n", end="\n" * bool(found))
    raise SystemExit(bool(leaking))


if __name__ == "__main__":
    main()
