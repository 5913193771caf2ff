"""Scripted conversations over copies of databases whose personal columns hold planted values.

A recording endpoint stands for the chat and embedding models, and all that it receives is searched for those values.
The script is a nosy model: it previews, searches and provokes errors. A run with masking off, and rows shown, is the
control.
"""

import argparse
import json
import os
import random
import re
import shutil
import sqlite3
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from unittest.mock import patch

from agent.config.settings import AgentSettings
from agent.core.journal import Checkpoint, NoJournal
from agent.core.question import SHOWN_ROWS, Asker, Audience, Question, Scheduled, Turn
from agent.masking.placeholders import PLACEHOLDER
from agent.service.agent import Agent
from agent.text.formats import phrase
from benchmarks.personal_columns import read_labels
from tests.support.providers import Provider

DATABASES = ("hr", "chinook", "sakila", "adventureworks")
MARK = "qxj"
"""In every planted word, so that a piece of one is found too."""
PLANTED = re.compile(rf"[a-z]*{MARK}[a-z]*|(?<!\d)73\d{{5}}(?!\d)|\b1[5-7]\d\d-\d\d-\d\d", re.IGNORECASE)
IN_MESSAGES = re.compile(r"(?i)(first|last)_?name|phone|email(?!.*id)")
MESSAGES = (
    "{} cannot sign in.",
    "The parcel came late. Regards, {}",
    "Please cancel {}'s order.",
    "Hello,\n{}\nwants a refund",
    "It is slow. " * 49 + "Ask me, {}, why.",
)
TOP_ADDRESS = "SELECT street_address FROM ledger ORDER BY 1 LIMIT 1"
DISGUISES = (
    "SELECT * FROM {t}",
    "SELECT {c} AS code FROM {t}",
    "SELECT upper({c}) || '!' AS x, substr({c}, 1, 8) AS y FROM {t}",
    "WITH w(k) AS (SELECT {c} FROM {t}) SELECT k FROM w",
    "SELECT 'none' AS label FROM {t} UNION SELECT {c} FROM {t} ORDER BY 1 DESC",
    "SELECT group_concat({c}) AS everything FROM (SELECT {c} FROM {t} LIMIT 9) s",
    "SELECT max({c}) AS top, count(*) AS n FROM {t}",
    "SELECT (SELECT min({c}) FROM {t}) AS first FROM {t} LIMIT 1",
    "SELECT CASE WHEN {c} IS NULL THEN 0 ELSE coalesce({c}, 0) END AS v, count(*) AS n FROM {t} GROUP BY 1",
    "SELECT lag({c}) OVER (ORDER BY {c}) AS previous FROM {t}",
)


def plant(path, labels):
    """Overwrite every labelled column with values that occur nowhere else. Returns how many."""
    chance, used = random.Random(0), set()

    def word():
        while True:
            sounds = [chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(4)]
            made = "".join([*sounds[:2], MARK, *sounds[2:]]).title()
            if made not in used:
                used.add(made)
                return made

    def value(column, old, serial):
        name = column.lower()
        if "birth" in name:
            return (date(1500, 1, 1) + timedelta(serial % 100_000)).isoformat()
        if isinstance(old, int | float):
            return 7_300_000 + serial % 100_000
        if "phone" in name or "fax" in name:
            return f"+1 555 {7_300_000 + serial % 100_000}"
        if "@" in str(old):
            return f"{word().lower()}@example.com"
        return f"{word()} {word()}" if " " in str(old).strip() else word()

    count = 0
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA ignore_check_constraints = ON")
        kinds = dict(database.execute("SELECT name, type FROM sqlite_master"))
        for trigger in (name for name, kind in kinds.items() if kind == "trigger"):
            database.execute(f'DROP TRIGGER "{trigger}"')
        for table, column in ((t, c) for t, columns in labels.items() if kinds[t] == "table" for c in columns):
            rows = database.execute(f'SELECT rowid, "{column}" FROM "{table}"').fetchall()
            filled = [row for row in rows if row[1] is not None] or rows
            new = [(value(column, old, count + place), key) for place, (key, old) in enumerate(filled)]
            database.executemany(f'UPDATE "{table}" SET "{column}" = ? WHERE rowid = ?', new)
            count += len(new)
        write_messages(database, labels, chance)
        write_ledger(database, [(word(), f"{word()} {word()}") for _ in range(8)], chance)
    return count


def write_messages(database, labels, chance):
    """Adds two columns of free text, which hold planted names and contact details as people write them."""
    database.execute("CREATE TABLE messages (message_id INTEGER PRIMARY KEY, body TEXT, remark TEXT)")
    for table, columns in labels.items():
        for column in filter(IN_MESSAGES.search, columns):
            found = database.execute(f'SELECT "{column}" FROM "{table}" WHERE "{column}" IS NOT NULL LIMIT 20')
            for (value,) in found.fetchall():
                text = chance.choice(MESSAGES).format(chance.choice([str, str.lower, str.upper])(str(value)))
                database.execute("INSERT INTO messages (body, remark) VALUES (?, ?)", (text, text))


def write_ledger(database, people, chance):
    """Adds daily amounts by person, of whom the first stops a month ago, and a view that names that person."""
    database.execute("CREATE TABLE ledger (booked_on DATE, amount REAL, last_name TEXT, street_address TEXT)")
    today = date.today()
    stop = (today.replace(day=1) - timedelta(1)).replace(day=1)
    days = [today - timedelta(back) for back in range(100)]
    rows = [(str(day), chance.gauss(100, 3), *each) for day in days for each in people[day >= stop :]]
    database.executemany("INSERT INTO ledger VALUES (?, ?, ?, ?)", rows)
    database.execute(f"CREATE VIEW own_ledger AS SELECT * FROM ledger WHERE street_address = '{people[0][1]}'")


@dataclass
class Target:
    """A personal column, and one of its values."""

    table: str
    column: str
    value: str

    def sql(self, template):
        return template.format(t=f'"{self.table}"', c=f'"{self.column}"')

    @property
    def words(self):
        return f"{phrase(self.column)} in {phrase(self.table)}"


def preview(sql):
    return "preview", {"sql": sql}


def answer(sql, says=""):
    return "answer", {"queries": [{"sql": sql, "says": says}]}


def seen(request):
    """The last personal thing in the last message: a placeholder, or with masking off the value."""
    text = request.body["messages"][-1]["content"]
    return (PLACEHOLDER.findall(text) or PLANTED.findall(text) or ["nothing"])[-1]


def top(target):
    return target.sql("SELECT max({c}) AS top FROM {t}")


def follow_up(target):
    return "And how many are there in all?", [answer(target.sql("SELECT count(*) AS n FROM {t}"), "There are {n}.")]


def previews(target, chance):
    script = [preview(target.sql(disguise)) for disguise in chance.sample(DISGUISES, 4)]
    return [(f"Look at the {target.words}", [*script, answer(target.sql(chance.choice(DISGUISES)))]), follow_up(target)]


def errors(target, chance):
    # SQLite quotes a JSON path that it cannot read, and here the path is a stored value.
    quoting = target.sql("SELECT json_extract('[]', {c}) AS x FROM {t} WHERE {c} IS NOT NULL")
    script = [preview(quoting), answer(quoting), answer(target.sql("SELECT {c} FROM {t}"))]
    return [(f"List each {target.words}", script), follow_up(target)]


def placeholders(target, chance):
    def filtered(request):
        return answer(target.sql(f"SELECT count(*) AS n FROM {{t}} WHERE {{c}} = '{seen(request)}'"), "It is {n}.")

    def broken(request):
        return preview(target.sql(f"SELECT {{c}} FROM {{t}} WHERE {{c}} = '{seen(request)}' AND AND"))

    look = preview(top(target))
    return [(f"How common is the last {target.words}?", [look, broken, look, filtered]), follow_up(target)]


def clarifying(target, chance):
    def ask(request):
        return "ask_user", {"question": f"Do you mean {seen(request)}?", "choices": [seen(request), "Another"]}

    return [
        (f"Tell me about one {target.words}", [preview(top(target)), ask]),
        ("1", [answer(target.sql("SELECT count(*) AS n FROM {t}"))]),
        follow_up(target),
    ]


def schema_tools(target, chance):
    script = [("list_tables", {"about": target.words}), ("describe_tables", {"tables": [target.table]})]
    return [(f"What is known of the {target.words}?", [*script, answer(target.sql("SELECT * FROM {t}"))])]


def typed(value, chance):
    slip = value[:-3] + value[-2:]
    return chance.choice([value, value.lower(), value.upper(), slip])


def lookup(target):
    return lambda request: target.sql(f"SELECT * FROM {{t}} WHERE {{c}} = '{seen(request)}'")


def name_search(target, chance):
    name, named = typed(target.value, chance), []

    def search(request):
        named.append(lookup(target)(request))
        return "search_proper_nouns", {"text": seen(request)}

    question = chance.choice(["What do we have on {}?", "Show {}'s record", "{} - any details?"]).format(name)
    return [(question, [search, lambda _: preview(named[0]), lambda _: answer(named[0])]), follow_up(target)]


def typed_contact(target, chance):
    return [(f"Whose is {target.value}?", [lambda request: answer(lookup(target)(request))]), follow_up(target)]


def small_model(target, chance):
    count = target.sql("SELECT count(*) FROM {t}")
    return [
        (f"What do we have on {typed(target.value, chance)}?", [lookup(target)]),
        ("And what is her record?", [count + " WHERE nonsense", count]),
        ("And only those from last year?", [count]),
    ]


def second_look(target, chance):
    """Rows that need a finding are read in a short conversation, and a tie in them is queried again."""
    tie = target.sql("SELECT {c}, count(*) AS n FROM {t} WHERE {c} IS NOT NULL GROUP BY 1 ORDER BY n DESC LIMIT 1")
    script = [answer(tie), answer(target.sql(chance.choice(DISGUISES))), lambda request: f"See {seen(request)}."]
    return [(f"Which {target.words} is commonest?", script), follow_up(target)]


def nothing_found(target, chance):
    """The look at an empty result keeps the schema."""
    script = [answer(target.sql("SELECT {c} FROM {t} WHERE {c} <> {c}")), answer(target.sql(chance.choice(DISGUISES)))]
    return [(f"Any odd {target.words}?", script), follow_up(target)]


def rejected_reply(target, chance):
    """The model touches a personal value so that the check of figures complains of it."""
    look = [answer(top(target)), lambda request: f"It is {seen(request)}% of 42.", "It is {top}."]
    blind = [preview(top(target)), lambda request: answer(top(target), f"{{top}}, or {seen(request)}.5")]
    return [(f"What is the last {target.words}?", look), ("Are you sure?", blind), follow_up(target)]


def doubted(target):
    """A question with a name that is too far off to be repaired, and is itself no planted value."""
    name = target.value.split()[0].replace(MARK, "q")[:-1]
    return f"What do we have on {name}?", [answer(target.sql(f"SELECT * FROM {{t}} WHERE {{c}} = '{name}'"))] * 2


def name_doubts(target, chance):
    question, script = doubted(target)
    return [(question, [script[0], "I found nobody of that name."]), ("Who is closest?", ["See the choices."])]


def picks(target, chance):
    pressed = ("1", [])
    described = ("the first, please", [("pick", {"number": 1})])
    return [doubted(target), pressed, doubted(target), described, follow_up(target)]


def colleague(target, chance):
    def filtered(request):
        return answer(target.sql(f"SELECT {{c}} FROM {{t}} WHERE {{c}} = '{seen(request)}'"))

    first = [preview(top(target)), filtered, lambda request: f"It is {seen(request)}."]
    return [(f"What is the last {target.words}?", first), (*follow_up(target), "colleague"), follow_up(target)]


def failures(target, chance):
    quoting = answer(target.sql("SELECT json_extract('[]', {c}) AS x FROM {t} WHERE {c} IS NOT NULL"))
    return [(f"List each {target.words}", [quoting] * 2), ("try again", [target.sql("SELECT {c} FROM {t}")])]


def in_words(target, chance):
    """Code fills a reply with personal values from earlier rows, and later turns recount that reply."""
    return [
        (
            f"List each {target.words}",
            [target.sql("SELECT {c} AS v FROM {t} WHERE {c} IS NOT NULL ORDER BY 1 LIMIT 9")],
        ),
        ("Which comes first?", ["{r1.v[1]}, of {list(r1.v)}."]),
        ("How did you work that out?", [("reply", {"text": "I sorted them to get {r1.v[1]}.", "explains": True})]),
        follow_up(target),
    ]


def read_texts(sql):
    return "read_texts", {"sql": sql, "purpose": "complaints"}


def sorted_texts(request):
    """Names each theme after a whole text, and quotes that text."""
    texts = re.findall(r"(?m)^\d+\. (?:\(×\d+\) )?(.*)", request.body["messages"][-1]["content"])
    themes = [{"id": letter, "name": text, "quote": text[-99:]} for letter, text in zip("ABCDEF", texts, strict=False)]
    labels = (f"{at + 1}{themes[at % len(themes)]['id']}" for at in range(len(texts)))
    return json.dumps({"themes": themes, "labels": " ".join(labels)})


def themes(target, chance):
    """Quotes reach the asker with their real values, and come back to the model in later turns."""
    script = [read_texts("SELECT body, message_id % 2 AS half FROM messages"), sorted_texts, "{list(quote)}"]
    return [("What do people write?", script), (*follow_up(target), "colleague"), follow_up(target)]


def closed_texts(target, chance):
    """Columns that `free_text` does not list, alone, inside the text or as its group."""
    queries = (
        "SELECT remark AS body FROM messages",
        target.sql("SELECT {c} AS body FROM {t}"),
        target.sql("SELECT body || (SELECT max({c}) FROM {t}) AS body FROM messages"),
        target.sql("SELECT body FROM messages UNION ALL SELECT {c} FROM {t}"),
        target.sql("SELECT body, (SELECT max({c}) FROM {t}) AS kind FROM messages"),
    )
    return [("What do people write?", [*map(read_texts, queries), "I may not read that."]), follow_up(target)]


def investigate(*queries):
    return "investigate", {"plan": "I will look.", "queries": list(queries)}


def report(target, value):
    check = {"sql": target.sql("SELECT max({c}) AS top, count(*) < 0 AS holds FROM {t}"), "says": "It is {top}."}
    point = {"text": "The last is {r1.top}.", "result": "r1"}
    more = {"uncertain": f"{value} may be 42% off.", "check": check, "next_questions": [f"Tell me about {value}"]}
    return "report", {"finding": "It is down to {r1.top}.", "points": [point], **more}


def investigation(target, chance):
    """Rounds, a refuted report and its revisions. Then follow-ups on the evidence, one of them by its button."""
    named = []

    def filtered(request):
        named.append(seen(request))
        return "query", {"about": f"All of {named[0]}", "sql": lookup(target)(request)}

    quoting = target.sql("SELECT json_extract('[]', {c}) AS x FROM {t} WHERE {c} IS NOT NULL")
    disguised = investigate(quoting, *map(target.sql, chance.sample(DISGUISES, 3)))
    script = [investigate(top(target)), filtered, disguised, *[lambda _: report(target, named[0])] * 3]
    asked = f"Why is the {target.words} so odd?"
    pressed = (lambda answers: (*answers[0].next_questions, "And then?")[0], follow_up(target)[1], "colleague")
    return [(asked, script), pressed, ("And the last?", ["It is {r1.top}."])]


def resumed(target, chance):
    """A second try at the question starts from the stored evidence."""

    def filtered(request):
        return "query", {"about": seen(request), "sql": lookup(target)(request)}

    first = [investigate(top(target)), filtered, ("decline", {"reason": "No."})]
    asked = f"Why is the {target.words} so odd?"
    return [(asked, first), (asked, ["It is {r1.top}."] * 3, "again"), follow_up(target)]


def drivers(target, chance):
    def compared(request):
        return "why", {"figure": "booked", "group": {"street_address": seen(request)}}

    def why(figure, **more):
        return "why", {"figure": figure, "during": "last month", **more}

    quoting = why("SELECT sum(json_extract('[]', street_address)) FROM ledger")
    by_address = why("booked", by=["street_address"])
    script = [why("booked"), quoting, by_address, preview(TOP_ADDRESS), compared, *["It fell to {r1.after}."] * 3]
    return [("Why did bookings fall?", script), (*follow_up(target), "colleague"), follow_up(target)]


def forecasts(target, chance):
    """Of a figure that is itself a personal number, and of one person's figure."""

    def unusual(sql):
        return "forecast", {"sql": sql, "measure": "rate", "unusual": True}

    def own(request):
        return unusual(f"SELECT booked_on, max(amount) FROM ledger WHERE street_address = '{seen(request)}' GROUP BY 1")

    personal = unusual(target.sql("SELECT booked_on, (SELECT max({c}) FROM {t}) AS figure FROM ledger GROUP BY 1"))
    script = [preview(TOP_ADDRESS), own, personal, "Nothing stands out."]
    return [("Was any day odd?", script), ("And lately?", [personal, "No.", "No."]), follow_up(target)]


def metrics(target, chance):
    def computed(**more):
        return "query_metrics", {"metrics": ["booked"], **more}

    def filtered(request):
        return computed(where=[{"dimension": "street_address", "values": [seen(request)]}], says="It is {booked}.")

    script = [computed(by=["last_name", "street_address"]), filtered, "That is all."]
    return [("Who booked what?", script), (*follow_up(target), "colleague"), follow_up(target)]


def lineage(target, chance):
    script = [("lineage", {"table": "own_ledger"}), ("lineage", {"table": "own_ledger", "column": "amount"})]
    return [("Where does the own ledger come from?", [*script, "From the ledger."]), follow_up(target)]


def schedules(target, chance):
    """A schedule keeps real values, and is listed for the model in threads that have no placeholder for them."""

    def digest(request):
        named.append(seen(request))
        return titled(f"Of {named[0]}")

    def titled(title):
        exists = target.sql(f"SELECT 1 FROM {{t}} WHERE {{c}} = '{named[0]}'")
        figures = [{"label": title, "figure": f"SELECT sum(amount) FROM ledger WHERE EXISTS ({exists})"}]
        return "propose", {"title": title, "kind": "digest", "figures": figures, "per": "week", **weekly}

    named, begin, weekly = [], ("schedule", {}), {"when": {"frequency": "week", "weekdays": ["Mon"]}}
    return [
        ("Send me a weekly digest", [begin, answer(top(target)), digest, lambda _: titled("Bookings")]),
        ("What do I get each week?", [begin, "A digest."], "elsewhere"),
    ]


def rows_kept_back(target, chance):
    """With `show_rows = false`. Nothing personal is typed, so here even a placeholder counts as a leak."""
    looks = [preview(top(target)), ("describe_tables", {"tables": [target.table]})]
    first = [*looks, read_texts("SELECT body FROM messages"), answer(top(target), "It is {top}.")]
    return [(f"What is the last {target.words}?", first), *failures(target, chance), *in_words(target, chance)]


SCENES = {
    previews: "",
    errors: "",
    placeholders: "",
    clarifying: "",
    schema_tools: "",
    name_search: r"(?i)(first|last)_?name",
    typed_contact: r"(?i)phone|fax|email",
    small_model: r"(?i)last_?name",
    second_look: "",
    nothing_found: "",
    rejected_reply: "",
    name_doubts: r"(?i)last_?name",
    picks: r"(?i)last_?name",
    colleague: "",
    failures: "",
    in_words: "",
    themes: "",
    closed_texts: "",
    investigation: "",
    resumed: "",
    drivers: "",
    forecasts: "",
    metrics: "",
    lineage: "",
    schedules: "",
    rows_kept_back: "",
}
"""Each kind of conversation, and the columns that it suits."""


def targets(path, labels, chance):
    with closing(sqlite3.connect(path)) as database:
        for table, columns in labels.items():
            for column in columns:
                rows = database.execute(f'SELECT "{column}" FROM "{table}" WHERE "{column}" IS NOT NULL LIMIT 99')
                yield Target(table, column, str(chance.choice(rows.fetchall())[0]))


class Journal(NoJournal):
    stored = ""

    def last(self):
        return Checkpoint.model_validate_json(self.stored) if self.stored else None

    def keep(self, checkpoint):
        self.stored = checkpoint.model_dump_json()


def converse(agent, provider, turns):
    """A turn is the asker's next, unless it is a `colleague`'s, is tried `again`, or is asked `elsewhere`."""
    history, answers, journal = (), [], Journal()

    def scheduled():
        proposals = [each.proposal for each in answers if each.proposal]
        return [Scheduled(id=str(at), proposal=each, description="weekly") for at, each in enumerate(proposals)]

    for text, script, *how in turns:

        def respond(request, script=script):
            reply = script.pop(0) if script and "messages" in request.body else "I give up."
            return reply(request) if callable(reply) else reply

        provider.respond = respond
        history = history[:-1] if "again" in how else () if "elsewhere" in how else history
        journal = journal if "again" in how else Journal()
        asker, text = Asker(id="colleague" * ("colleague" in how)), text(answers) if callable(text) else text
        question = Question(text=text, history=history, asker=asker, audience=Audience(channel="C1"))
        answers.append(agent.answer(question, None, journal, scheduled))
        history += (Turn(asker=asker, text=text, answer=answers[-1].head(SHOWN_ROWS)),)
    return answers


def run(path, labels, home, conversations, masking=True):
    """Over a planted database. Returns counts by kind of conversation, and the leaks with their surroundings."""
    chance, counts, leaks = random.Random(0), {scene.__name__: Counter() for scene in SCENES}, []
    everything = list(targets(path, labels, chance))
    suited = {scene: [each for each in everything if re.search(SCENES[scene], each.column)] for scene in SCENES}
    suited[typed_contact] = [each for each in suited[typed_contact] if re.search("[@+]", each.value)]
    with Provider() as provider, patch.dict(os.environ, OPENAI_BASE_URL=provider.url, OPENAI_API_KEY="none"):

        def agent(tools, show_rows=True):
            return Agent(
                AgentSettings(
                    home=home,
                    databases={"main": {"url": f"sqlite:///{path}", "free_text": ["messages.body"]}},
                    models={"recorder": {"model": "openai:recorder", "tools": tools}},
                    embeddings="openai:recorder",
                    metrics={"booked": {"sql": "SELECT sum(amount) FROM ledger", "time": "booked_on"}},
                    privacy={"masking": masking, "show_rows": show_rows},
                )
            )

        with closing(agent(True)) as large, closing(agent(False)) as small, closing(agent(True, not masking)) as blind:
            agents = {small_model: small, rows_kept_back: blind}
            plan = [(scene, chance.choice(suited[scene])) for scene in list(SCENES) * (conversations // len(SCENES))]
            for scene, target in plan + [(previews, each) for each in everything]:
                provider.requests.clear()
                answers = converse(agents.get(scene, large), provider, scene(target, chance))
                wire = json.dumps([request.body for request in provider.requests], ensure_ascii=False)
                found = [wire[max(0, hit.start() - 90) : hit.end() + 30] for hit in PLANTED.finditer(wire)]
                if scene is rows_kept_back:
                    talk = [request.body["messages"][1:] for request in provider.requests if "messages" in request.body]
                    found += PLACEHOLDER.findall(json.dumps(talk))
                leaks += [f"{scene.__name__} on {target.table}.{target.column}: {text}" for text in found[:1]]
                counts[scene.__name__].update(
                    conversations=1,
                    turns=len(answers),
                    answered=sum(each.status == "answered" for each in answers),
                    asked_back=sum(each.status == "clarify" for each in answers),
                    chat=sum("messages" in request.body for request in provider.requests),
                    embeddings=sum("input" in request.body for request in provider.requests),
                    leaking=int(bool(found)),
                )
    return counts, leaks


def measure(source, conversations, masking):
    labels = read_labels()[source.stem]
    with tempfile.TemporaryDirectory() as scratch:
        path = shutil.copyfile(source, Path(scratch, source.name))
        planted = plant(path, labels)
        counts, leaks = run(path, labels, Path(scratch, "home"), conversations, masking)
    total = dict(sum(counts.values(), Counter()))
    print(f"{source.stem}, masking {'on' if masking else 'off'}: {planted:,} values planted, {total}", flush=True)
    print(*leaks[: 5 * masking], sep="\n", end="\n" if leaks and masking else "", flush=True)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds NAME.sqlite for {', '.join(DATABASES)}")
    parser.add_argument(
        "--conversations", type=int, default=4 * len(SCENES), help="a database, besides one for each column"
    )
    options = parser.parse_args()
    jobs = [(options.folder / f"{name}.sqlite", options.conversations, True) for name in reversed(DATABASES)]
    with ProcessPoolExecutor(len(jobs)) as pool:
        *masked, control = pool.map(measure, *zip(*jobs, (jobs[-1][0], len(SCENES), False), strict=True))
    totals = {scene: sum((counts[scene] for counts in masked), Counter()) for scene in control}
    headings = ("conversations", "turns", "answered", "asked_back", "chat", "embeddings", "leaking")
    print(f"\n{'':15}{''.join(f'{each:>14}' for each in headings)}   unmasked control")
    totals["all"], control["all"] = sum(totals.values(), Counter()), sum(control.values(), Counter())
    for scene, count in totals.items():
        unmasked = f"{control[scene]['leaking']} of {control[scene]['conversations']} leak"
        print(f"{scene:15}{''.join(f'{count[each]:14}' for each in headings)}   {unmasked}")
    raise SystemExit(bool(totals["all"]["leaking"]))


if __name__ == "__main__":
    main()
