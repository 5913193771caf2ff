"""Fields that a newer release has stored, at any depth: readers ignore them, rewrites keep them, commands omit them."""

import json
import random
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from click.testing import CliRunner
from pydantic import ValidationError

from agent.config.knowledge import SavedQuery
from agent.core.answer import Answer, Chart, Choice, Draft, ModelCall, NameMatch, Part, Source
from agent.core.errors import SetupError
from agent.core.question import Asker, Turn
from agent.core.schedules import Threshold
from agent.core.table import Heading, ResultTable
from agent.llm.router import Tally
from bot.cli.main import askrow
from bot.settings.loading import load_settings
from workers.chat import Message, Person, Place, Press
from workers.queue.jobs import Job
from workers.redis.records import dump, load
from workers.schedules.schedule import Schedule
from workers.schedules.timing import Timing
from workers.settings import TeachingSettings
from workers.store.answers import KeptAnswer
from workers.store.failures import Failure
from workers.store.lessons import Example, Lessons, LessonStore
from workers.store.router_counts import RedisRouterCounts

ANA = Asker(id="U1", email="ana@example.com")
PLACE = Place(platform="slack", workspace="T1", channel="C1")
REPAIR = NameMatch(mention="Zurich", value="Zürich", table="offices", columns=("city",), score=0.9, sure=True)
DRAFT = Draft(sql="SELECT :day", parameters={"day": date(2026, 1, 2)}, formats={"n": "money"}, repairs=(REPAIR,))
TABLE = ResultTable(headings=(Heading(name="n"),), rows=[(Decimal("1.50"),), ({"a": [b"x", {"b": 1e300}]},)])
PART = Part(
    text="Two.", table=TABLE, query=DRAFT, chart=Chart(kind="bar", x="n", y=("n",)), sources=(Source(source="a.md"),)
)
CALL = ModelCall(model="m", step="write_sql", input_tokens=9, output_tokens=1, seconds=0.1)
ANSWER = Answer(status="answered", parts=(PART, PART), choices=(Choice(label="A", drafts=(DRAFT,)),), calls=(CALL,))
TURN = Turn(asker=ANA, text="How many?", answer=ANSWER)
JOB = Job.of(Message(id="1", place=PLACE, user="U1", text="Why?", addressed=True), follows=TURN, drafts=(DRAFT,))
LESSONS = Lessons(
    queries={name: SavedQuery(asks=(f"{name}?",), sql="SELECT 1") for name in ("one", "two")},
    examples={name: Example(question=f"{name}?", sql="SELECT 1") for name in ("one", "two")},
    terms={"big": "over 500"},
)
ALERT = {"timing": Timing(every="hour"), "threshold": Threshold(side="above", limit=Decimal("1.5"))}
RECORDS = [
    JOB,
    Job.of(Press(id="1", place=PLACE, user="U1", message="2", action="csv")),
    KeptAnswer(turn=TURN, place=PLACE, drafts=(DRAFT,)),
    Failure(time=datetime(2026, 1, 2, tzinfo=UTC), reason="Down.", asker=ANA, job=JOB),
    Schedule(id="s", owner=ANA, place=PLACE, question="How many?", drafts=(DRAFT,), **ALERT),
    Person(asker=ANA),
    LESSONS,
]

DATA = {"rows", "parameters", "formats", "blanks", "stand_ins", "terms"}
"""Their keys are data, so they have no fields."""
BY_NAME = {"queries", "examples", "models"}
UNKNOWN = [None, 0, 2**70, 0.1, False, "", "Zoë", [], [1, {"a": None}], {"decimal": "x", "version": 9}]


def with_unknown(stored, rng):
    """The JSON of a record with one or two unknown fields in each of its objects."""

    def inject(node, name=""):
        if name in DATA or not isinstance(node, dict | list):
            return node
        if isinstance(node, list):
            return [inject(item) for item in node]
        if name in BY_NAME:
            return {key: inject(item) for key, item in node.items()}
        fields = [(key, inject(item, key)) for key, item in node.items()]
        for _ in range(rng.randint(1, 2)):
            fields.insert(rng.randint(0, len(fields)), (f"newer_{rng.getrandbits(40)}", rng.choice(UNKNOWN)))
        return dict(fields)

    return inject(json.loads(stored))


@pytest.fixture(params=range(2))
def newer(request, redis_client):
    """Adds unknown fields to the one record under a key, and gives its JSON."""
    client, rng = redis_client, random.Random(request.param)

    def rewritten_by_newer_release(pattern):
        [key] = client.keys(pattern)
        name, stored = only_record(client, key)
        record = with_unknown(stored, rng)
        if client.type(key) == "zset":
            client.zadd(key, {json.dumps(record): client.zscore(key, stored)})
            client.zrem(key, stored)
        elif client.type(key) == "list":
            client.lset(key, 0, json.dumps(record))
        elif name:
            client.hset(key, name, json.dumps(record))
        else:
            client.set(key, json.dumps(record))
        return record

    return rewritten_by_newer_release


def only_record(client, key):
    match client.type(key):
        case "hash":
            [found] = [(name, text) for name, text in client.hgetall(key).items() if text.startswith("{")]
        case "zset":
            [found] = [("", text) for text in client.zrange(key, 0, -1)]
        case "list":
            [found] = [("", text) for text in client.lrange(key, 0, -1)]
        case _:
            found = "", client.get(key)
    return found


def stored(client, pattern):
    [key] = client.keys(pattern)
    return json.loads(only_record(client, key)[1])


def run(*arguments):
    return CliRunner().invoke(askrow, arguments, catch_exceptions=False).stdout


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: type(record).__name__)
def test_unknown_fields_are_ignored_kept_and_not_shown(record):
    assert dump(record) == record.model_dump_json()
    for seed in range(25):
        fields = with_unknown(dump(record), random.Random(seed))
        loaded = load(type(record), json.dumps(fields))
        assert loaded.model_dump_json() == record.model_dump_json()
        assert loaded.model_dump() == record.model_dump()
        assert json.loads(dump(loaded.model_copy())) == fields


def test_unknown_fields_do_not_tell_values_apart():
    turn, place = (load(type(one), json.dumps(with_unknown(dump(one), random.Random(0)))) for one in (TURN, PLACE))
    assert turn == TURN and len({place, PLACE}) == 1
    assert turn != TURN.model_copy(update={"text": "Other"})


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: type(record).__name__)
def test_a_later_version_is_not_read(record):
    with pytest.raises(ValidationError, match="version"):
        load(type(record), json.dumps(json.loads(dump(record)) | {"version": 3}))


def test_teaching_unteaching_and_importing_keep_them(redis_client, redis_url, newer, monkeypatch):
    monkeypatch.setenv("ASKROW_REDIS_URL", redis_url)
    LessonStore(redis_client).add(LESSONS)
    shown = run("lessons"), run("lessons", "--eval")
    record = newer("askrow:lessons")
    assert (run("lessons"), run("lessons", "--eval")) == shown
    Path("export.toml").write_text(shown[0])
    run("lessons", "--import", "export.toml")
    store = LessonStore(redis_client)
    store.add(Lessons(rules=("Be brief.",)))
    assert store.remove("two") and not store.remove("three")
    del record["queries"]["two"], record["examples"]["two"]
    assert stored(redis_client, "askrow:lessons") == record | {"rules": ["Be brief."]}


def test_files_that_people_edit_stay_strict():
    Path("askrow.toml").write_text('[queries.one]\nasks = ["one?"]\nsql = "SELECT 1"\nsqll = ""')
    with pytest.raises(SetupError, match="sqll"):
        load_settings()
    for mistake in ("rule = []", Path("askrow.toml").read_text()):
        Path("export.toml").write_text(mistake)
        Path("askrow.toml").unlink(missing_ok=True)
        with pytest.raises(SetupError, match="Nothing was imported"):
            run("lessons", "--import", "export.toml")


def test_counting_for_the_router_keeps_them(redis_client, newer):
    counts = RedisRouterCounts(redis_client)
    counts.update("grade", lambda _: {"a": Tally(1), "b": Tally(2)})
    record = newer("askrow:router:grade")
    counts.update("grade", lambda tallies: {**tallies, "a": Tally(5)})
    record["models"]["a"]["successes"] = 5
    assert stored(redis_client, "askrow:router:grade") == record
    assert counts.read("grade") == {"a": Tally(5), "b": Tally(2)}


def test_a_schedule_keeps_them_from_the_thread_to_its_runs(desk, slack, newer):
    asked = desk.ask("orders by city?")
    [part] = newer("askrow:thread:*")["turn"]["answer"]["parts"]
    desk.say("tell me when this goes above 5", thread=asked)
    assert stored(desk.client, "askrow:proposal:*")["drafts"] == [part["query"]]
    proposal = newer("askrow:proposal:*")
    desk.press(slack.replies(asked)[-1], "Yes")
    desk.stores.schedules.queue_due(desk.inbox, datetime.now(UTC) + timedelta(days=1))
    job = stored(desk.client, "askrow:job:*")
    assert (job["drafts"], job["event"]["place"]) == (proposal["drafts"], proposal["place"])
    desk.drain()
    assert stored(desk.client, "askrow:schedules") == proposal


def test_a_complaint_keeps_them_in_the_answer_and_in_the_job_that_follows(desk, slack, newer):
    teaching = TeachingSettings(channels={"slack": slack.add_channel("curators")})
    desk.services = replace(desk.services, teaching=teaching)
    desk.agent.gives(desk.agent.table("Pay.", private=True))
    desk.ask("pay by city?")
    kept = newer("askrow:answer:*")
    slack.press(slack.messages(slack.direct())[0], "Wrong")
    slack.submit("It counts returns")
    desk.step()
    assert stored(desk.client, "askrow:answer:*") == kept | {"complaint": "It counts returns"}
    assert stored(desk.client, "askrow:job:*")["follows"] == kept["turn"]
    desk.drain()
    assert len(desk.agent.questions[-1].history) == 1


def test_a_job_keeps_them_when_it_fails_and_is_replayed(desk, slack, newer):
    desk.agent.gives(RuntimeError("A bug."))
    slack.ask("orders?")
    job = newer("askrow:job:*")
    desk.drain()
    assert stored(desk.client, "askrow:failed")["job"] == job
    job = newer("askrow:failed")["job"]
    run("failed", "--replay", "all")
    assert stored(desk.client, "askrow:job:*") | {"id": job["id"]} == job | {"retries": job["id"]}


def test_commands_print_none_of_them(desk, newer):
    desk.agent.gives(desk.agent.table("Down.", retryable=True))
    desk.set(outage_seconds=0)
    desk.ask("orders?")
    commands = [(name, "--json") for name in ("audit", "failed", "usage")]
    before = [run(*command) for command in commands]
    newer("askrow:audit")
    newer("askrow:failed")
    assert all(before) and [run(*command) for command in commands] == before


def test_forgetting_one_person_takes_their_records_and_leaves_the_others_whole(desk, slack, newer):
    asked, ben = desk.ask("orders by city?"), slack.add_user("Ben")
    patterns = ("askrow:thread:*", "askrow:answer:*", "askrow:audit")
    records = [newer(pattern) for pattern in patterns]
    desk.ask("and mine?", thread=asked, user=ben)
    run("forget", ben)
    assert [stored(desk.client, pattern) for pattern in patterns] == records
    run("forget", slack.user)
    assert not any(desk.client.keys(pattern) for pattern in patterns)
