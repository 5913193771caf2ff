import sqlite3
from contextlib import closing

import psycopg
import pytest

from agent.config.databases import DatabaseSettings
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED
from agent.database.schema import Column, Table, TableId
from agent.pii.detection import kind_by_schema, kind_by_values
from agent.pii.patterns import find_patterns
from agent.pii.personal import PersonalColumns


@pytest.mark.parametrize(
    "case",
    """
    users.name text name | dim_customer.full_name text name | orders.ShipToName text name | t.FIRSTNAME text name
    t.e_mail text email | t.EmailAddress text email | t.mobile text phone | t.phone2 integer phone
    t.billing_zip integer address | t.address_line_1 text address | t.dob date birth | patients.age integer birth
    t.SSN text identity | t.tax_id text identity | t.cc_number text card | cards.exp_year integer card
    t.base_salary decimal pay | payroll.gross decimal pay | t.last_login_ip text login | t.gender boolean trait
    t.notes text text | staff.photo binary picture | t.iban text account
    t.sname text name | t.first_nm text name | t.mob text phone | t.bank_acct text account
    products.name text - | customer_segments.name text - | users.company_name text - | t.file_name text -
    jobs.min_salary integer - | t.email_verified boolean - | t.address_id integer - | t.phone_type text -
    users.last_login timestamp - | t.billing_city text - | t.pay_date date - | payments.amount decimal -
    stores.name text - | t.comment_count integer - | categories.parent_name text - | products.photo text -
    """.replace("\n", "|")
    .strip(" |")
    .split("|"),
)
def test_by_name_table_and_type(case):
    label, kind, expected = case.split()
    table, name = label.split(".")
    column = Column(name, kind, kind)
    assert (kind_by_schema(Table(TableId("d", "", table), (column,)), column) or "-") == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["a@b.example", "c@d.example"], "email"),
        (["+44 20 7946 0958", "(780) 428-9482"], "phone"),
        (["4111111111111111", "5500005555555559"], "card"),
        (["078-05-1120"], "identity"),
        (["192.0.2.7", "2001:db8::1"], "login"),
        (["Nancy Gruenberg", "Steven King", "Qiu Wen"], "name"),
        (["fine", "late", "write to ann@b.example", "ok"], "text"),
        (["OK", "NA", "MS", "CX"], None),
        (["Seattle", "Austin", "Oxford", "Toronto"], None),
        (["2024-01-05", "1.2.3", "SO43659", "BK-M68B-42", "9780306406157"], None),
        (["Mountain Bike", "Road Frame", "Touring Tire"], None),
    ],
)
def test_by_values(values, expected):
    assert kind_by_values(Column("c7", "text", "text"), values) == expected


def test_a_full_name_is_a_persons_under_any_word_for_people():
    name, email = (Column(each, "text", "text") for each in ("full_name", "email"))
    assert kind_by_schema(Table(TableId("d", "", "couriers"), (name, email)), name) == "name"
    assert kind_by_schema(Table(TableId("d", "", "countries"), (name,)), name) is None
    assert kind_by_values(name, ["Mateusz Nowak", "Kwame Boateng", "Tariq Aziz", "Eleanor Shaw"]) == "name"
    assert kind_by_values(name, ["United Kingdom", "New Zealand", "South Africa"]) is None


@pytest.mark.parametrize(
    "value",
    [
        "ana.o'neil+x@mail.example.co.uk",
        "jörg@bücher.example",
        "+55 (12) 3923-5555",
        "1 (11) 500 555-0132",
        "1.515.555.0100",
        "020 7946 0958",
        "4111 1111 1111 1111",
        "3782 822463 10005",
        "GB82 WEST 1234 5698 7654 32",
        "14033335568",
        "221B Baker Street",
    ],
)
def test_a_pattern_is_found_whole(value):
    text = f"Hello.\nWhose is {value}, please?"
    assert value in [text[span.start : span.end] for span in find_patterns(text)]


@pytest.mark.parametrize(
    "text",
    [
        "from 2024-01-05 to 05.01.2025 at 10:30:00+01:00",
        "compare 2021 2022 2023 2024",
        "over 1,250,000.50 or 1000000000, up +12.5%",
        "order 43659 of model BK-M68B-42, 0.123456789012",
    ],
)
def test_figures_are_no_pattern(text):
    assert list(find_patterns(text)) == []


def detect(tmp_path, **settings):
    with closing(sqlite3.connect(tmp_path / "d.sqlite")) as database:
        database.executescript("""
            CREATE TABLE people (id INTEGER PRIMARY KEY, surname TEXT, salary INTEGER, badge TEXT, "odd one" TEXT);
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)
            INSERT INTO people SELECT i, 'S', i, 'B', CASE WHEN i = 450 THEN 'x@y.example' END FROM n;
            CREATE VIEW report AS SELECT id, upper(surname) AS a, salary * 12 AS b, badge AS c FROM people;
            CREATE VIEW summary AS SELECT max(b) AS top, count(*) AS salary FROM report;
            CREATE VIEW badges AS SELECT c AS badge FROM report;
        """)
    with closing(Databases({"d": DatabaseSettings(url=f"sqlite:///{tmp_path}/d.sqlite", **settings)}, {})) as databases:
        personal = PersonalColumns(databases)
        assert personal.shows(None) and not personal.shows(frozenset())
        return {column.label: kind for column, kind in personal.all().items()}


def test_views_and_sparse_columns(tmp_path):
    assert detect(tmp_path) == {
        "people.surname": "name",
        "people.salary": "pay",
        "people.odd one": "email",
        "report.a": "name",
        "report.b": "pay",
        "summary.top": "pay",
    }


def test_settings_correct_the_list_and_reach_views(tmp_path):
    found = detect(tmp_path, personal=["People"], not_personal=["people.salary", "people.id"])
    assert set(found) == {"people.surname", "people.badge", "people.odd one", "report.a", "report.c", "badges.badge"}


@pytest.mark.parametrize("rule", ["d.people.badge", '"people"."badge"', "*.BADGE"])
def test_every_spelling_of_a_rule_applies(tmp_path, rule):
    assert detect(tmp_path, personal=[rule], not_personal=["report.id"])["people.badge"] == "value"


def test_what_is_set_for_a_view_reaches_the_views_over_it(tmp_path):
    assert detect(tmp_path, personal=["report.c"])["badges.badge"] == "value"


def test_a_view_that_gives_a_cryptic_column_a_telling_name_is_believed(scratch):
    admin = scratch("sqlite")
    admin.execute("CREATE TABLE pa0008 (bet01 INTEGER)", "CREATE VIEW staff AS SELECT bet01 AS salary FROM pa0008")
    databases = Databases({"d": DatabaseSettings(url=admin.url)}, {})
    [lineage] = databases["d"].check("SELECT salary * 12 FROM staff", UNRESTRICTED).lineage
    assert PersonalColumns(databases).shows(lineage)


def test_a_table_that_was_too_busy_to_sample_is_personal_only_until_it_is_tried_again(scratch, monkeypatch):
    admin = scratch("postgresql")
    admin.execute(
        "CREATE TABLE moves (kind TEXT, reach TEXT)",
        "INSERT INTO moves VALUES ('churn', 'ana@example.com')",
        "CREATE VIEW recent AS SELECT kind FROM moves",
    )
    monkeypatch.setattr("agent.pii.personal._SAMPLE_SECONDS", 0.5)
    with closing(Databases({"d": DatabaseSettings(url=admin.url)}, {})) as databases:
        personal = PersonalColumns(databases)
        databases["d"].schema(UNRESTRICTED)

        def kinds():
            return {column.label: kind for column, kind in personal.all().items()}

        [moves] = databases["d"].check("SELECT kind FROM moves", UNRESTRICTED).lineage
        with psycopg.connect(admin.url.replace("+psycopg", "")) as busy:
            busy.execute("LOCK TABLE moves")
            assert personal.shows(moves)
        assert kinds() == {"moves.kind": "value", "moves.reach": "value", "recent.kind": "value"}
        monkeypatch.setattr("agent.pii.personal._SAMPLE_SECONDS", 30)
        monkeypatch.setattr("agent.pii.personal._RETRY_SECONDS", 0)
        assert kinds() == {"moves.reach": "email"}
