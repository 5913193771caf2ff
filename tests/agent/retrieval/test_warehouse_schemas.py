import json
import re
from contextlib import ExitStack, closing
from datetime import date, timedelta

import duckdb
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.config.databases import DatabaseSettings, RoleSettings
from agent.core.question import Asker
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED as ALL
from agent.database.rights import rights_of
from agent.database.schema import Column, ColumnId, Table, TableId
from agent.pii.personal import PersonalColumns
from agent.retrieval.families import find_families
from agent.retrieval.fields import fields_of
from agent.retrieval.ranges import abridged
from agent.retrieval.retriever import Retriever
from agent.retrieval.tokens import estimate_tokens
from bot.cli.tables import command
from tests.support.scripted_model import tool

DAYS = [f"events_{date(2020, 12, 29) + timedelta(days):%Y%m%d}" for days in range(6)]
EVENT = "kind TEXT, seen_on DATE, device STRUCT(os TEXT, web STRUCT(browser TEXT)), items STRUCT(sku TEXT, n INT)[]"
MAIL = ", ".join(f"{name} INT" for name in ("campaign", "recipient", "sent", "variant", "pool", "locale", "segment"))
WAREHOUSE = f"""
{"".join(f"CREATE TABLE {day} ({EVENT}{', consent BOOL' * (day > 'events_2021')});" for day in DAYS)}
INSERT INTO {DAYS[-1]} VALUES ('click', '2021-01-03', NULL, [{{'sku': 'kettle', 'n': 1}}], true);
CREATE SCHEMA europe; CREATE SCHEMA asia; CREATE SCHEMA raw;
CREATE TABLE europe.shipments (weight INT); CREATE TABLE asia.shipments (weight INT);
CREATE TABLE raw.invoices (invoice_total INT, invoice_tax INT); CREATE TABLE fct_invoices (total INT);
CREATE TABLE churn_dashboard (churn INT, cancelled_seats INT); CREATE TABLE cancellations (seats INT);
CREATE TABLE mail_opens ({MAIL}); CREATE TABLE mail_bounces ({MAIL}, reason INT);
CREATE TABLE survey ({", ".join(f"answer_{n} INT" for n in range(300))}, q_last INT, q_used INT);
COMMENT ON COLUMN survey.q_last IS 'Minutes of the commute';
"""
STANDING = {"deprecated": {"churn_dashboard": "Use cancellations."}, "preferred": ("fct_invoices",)}
ROLES = {"temp": RoleSettings(members=("temp",), hide=(DAYS[2],))}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("warehouse") / "wh.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute(f"BEGIN; {WAREHOUSE} COMMIT")
    return path


@pytest.fixture(scope="module")
def start(file):
    with ExitStack() as stack:

        def start(usage=dict, **settings):
            databases = Databases({"wh": DatabaseSettings(url=f"duckdb:///{file}", **STANDING, **settings)}, ROLES)
            stack.enter_context(closing(databases))
            stack.enter_context(databases["wh"].kept_open())
            return Retriever(databases, PersonalColumns(databases), file.parent / "home", usage)

        yield start


@pytest.fixture(scope="module")
def retriever(start):
    return start()


def labels(tables):
    return [getattr(table, "id", table).label for table in tables]


def test_shards_are_shown_once_with_their_names_and_what_differs(retriever):
    schema = retriever.ground("events by browser", ALL)
    assert schema.text.count("seen_on") == 1
    assert set(DAYS) <= set(labels(schema.shown))
    for expected in (
        "TABLES events_{20201229..20210103 every day} -- 6 tables",
        "only in events_{20210101..20210103 every day}: consent",
        "kind VARCHAR -- values include 'click'",
        "'2021-01-03' to '2021-01-03' in events_20210103",
        "device STRUCT -- fields os TEXT, web.browser TEXT",
        "items STRUCT[] -- fields sku TEXT, n INT; [*].sku has values such as 'kettle'",
    ):
        assert expected in schema.text


def test_a_model_without_tools_gets_the_one_member_that_is_meant(retriever):
    assert labels(retriever.ground("Which browser?", ALL).focus) == [DAYS[-1]]
    assert labels(retriever.ground(f"rows in {DAYS[1]}", ALL).focus) == [DAYS[1]]
    assert labels(retriever.ground("And now?", ALL, earlier=[TableId("wh", "", DAYS[0])]).focus) == [DAYS[0]]


def test_a_hidden_shard_is_not_in_the_range(retriever):
    schema = retriever.ground("events", rights_of(Asker(id="temp"), ROLES))
    assert "events_{20201229,20201230,20210101..20210103 every day} -- 5 tables" in schema.text
    assert DAYS[2] not in labels(schema.shown)


@pytest.mark.parametrize("name", [DAYS[0], "events_*", "events_{20201229..20210103 every day}"])
def test_the_tools_know_families(retriever, name):
    assert retriever.describe([name, DAYS[3]], ALL).count("TABLES events_{20201229..20210103 every day}") == 1
    assert retriever.list_tables(ALL).count("events_") == 1


@pytest.mark.parametrize("schema", ["europe", "asia"])
def test_tables_of_one_name_are_told_apart_by_their_schema(retriever, schema):
    assert labels(retriever.ground(f"weight of shipments in {schema}", ALL).focus) == [f"{schema}.shipments"]


def test_a_raw_copy_yields_to_the_preferred_table(retriever):
    schema = retriever.ground("invoice total", ALL)
    assert labels(schema.focus) == ["fct_invoices"]
    assert "TABLE fct_invoices -- preferred" in schema.text


@pytest.mark.parametrize("deny", [(), ("survey",)], ids=["large", "small"])
def test_a_deprecated_table_is_offered_only_when_it_is_asked_about(start, deny):
    retriever = start(deny=deny)
    assert retriever.shows_all(ALL) == bool(deny)
    unasked = retriever.ground("churn in cancelled seats", ALL, values=False)
    assert labels(retriever.ground("churn", ALL, values=False).focus) == ["cancellations"]
    assert "cancelled_seats" not in unasked.text
    assert "churn_dashboard" not in labels([*unasked.shown, *unasked.focus])
    asked = retriever.ground("What does the churn dashboard say?", ALL, values=False).text
    assert re.search(r"churn_dashboard -- DEPRECATED.*Use cancellations.*\n churn INTEGER", asked)


def test_a_wide_table_keeps_the_columns_that_are_asked_for_or_used(start):
    survey = TableId("wh", "", "survey")
    schema = start(lambda: {ColumnId(survey, "q_used"): 9}).ground("survey: how long is the commute?", ALL)
    assert {"q_last", "q_used"} < set(schema.shown[survey])
    assert set(re.findall(r"answer_\d+|q_\w+", schema.text)) == set(schema.shown[survey])
    assert len(schema.shown[survey]) == 80
    assert f"and {302 - len(schema.shown[survey])} more columns" in schema.text


def test_a_table_that_repeats_another_is_shown_by_how_it_differs(retriever):
    assert "mail_bounces(the columns shown for mail_opens; plus reason)" in retriever.ground("opens", ALL).text


def test_the_command_lists_what_the_first_prompt_shows(file, converse, model, monkeypatch):
    monkeypatch.setenv("ASKROW_EMBEDDINGS", "none")
    text = "events by browser"
    result = CliRunner().invoke(command, ["-", "--database", str(file), "--json"], input=f"{text}\n\n")
    first, blank = map(json.loads, result.stdout.splitlines())
    assert first.keys() == blank.keys() == {"tables", "tokens"}
    assert {*DAYS, "asia.shipments"} < set(first["tables"])
    model.say(tool("reply", text="Hello."))
    converse(databases={"wh": {"url": f"duckdb:///{file}"}}).ask(text)
    prompt = model.requests[0]["messages"][0]["content"]
    assert first["tokens"] <= estimate_tokens(prompt[prompt.index("`a -> t`") :])
    assert all(table in prompt for table in first["tables"] if table not in DAYS)
    plain = CliRunner().invoke(command, [text, "--database", str(file)]).stdout
    assert "events_{20201229..20210103 every day}" in plain


def table(label, columns="abc", comment=""):
    schema, _, name = label.rpartition(".")
    return Table(TableId("wh", schema, name), tuple(Column(each, "", "text") for each in columns), comment=comment)


@pytest.mark.parametrize(
    ("tables", "families"),
    [
        ([table(f"sales{end}") for end in ("_2023", "_2024", "_2025", "", "_old")], ["sales, sales_{2023..2025}"]),
        ([table(f"part_{end}") for end in (1, 2, 3, "x")], ["part_x, part_{1..3}"]),
        ([table(f"tenant_{n}.orders") for n in (1, 2, 3)], ["tenant_{1..3}.orders"]),
        ([table(f"t{n}", columns) for n, columns in enumerate(("abc", "def", "ghi"))], []),
        ([table(f"t{n}", comment=about) for n, about in enumerate(("Buyers", "Sellers", "Agents"))], []),
        ([table(f"_{y}_q{q}") for y in range(2020, 2024) for q in (1, 2)], ["_{2020..2023}_q1, _{2020..2023}_q2"]),
        ([table(f"m_{month}") for month in (202311, 202312, 202401)], ["m_{202311..202401 every month}"]),
    ],
)
def test_what_makes_a_family(tables, families):
    assert [abridged(labels(family.members)) for family in find_families(tables)] == families


@settings(max_examples=50)
@given(st.sets(st.integers(0, 30), min_size=2), st.sampled_from([0, 2]))
def test_a_range_stands_for_exactly_its_names(numbers, width):
    names = {f"t_{number:0{width}}" for number in numbers}
    spelled = set()
    for run in abridged(sorted(names))[3:-1].split(","):
        first, last, step = re.fullmatch(r"(\d+)(?:\.\.(\d+)(?: by (\d+))?)?", run).groups()
        spelled |= {f"t_{n:0{len(first)}}" for n in range(int(first), int(last or first) + 1, int(step or 1))}
    assert spelled == names


@pytest.mark.parametrize(
    ("dialect", "kind"),
    [
        ("bigquery", "ARRAY<STRUCT<key STRING, value STRUCT<n INT64>>>"),
        ("trino", "array(row(key varchar, value row(n bigint)))"),
        ("clickhouse", "Array(Tuple(key String, value Tuple(n Int64)))"),
    ],
)
def test_fields_are_read_in_each_dialect(dialect, kind):
    assert [field.path for field in fields_of(kind, dialect)] == [("[]", "key"), ("[]", "value", "n")]
