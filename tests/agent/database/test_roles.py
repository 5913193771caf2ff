"""A role sees exactly what it would in a copy of the database that holds only its data."""

from collections import Counter

import pytest

from agent.config.databases import DatabaseSettings, RoleSettings
from agent.core.errors import BadQuery, Restricted, SetupError
from agent.core.question import Asker
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED, Rights, everyone, rights_of
from agent.database.schema import TableId
from tests.support.roles import ONLY_THE_ROLES_DATA, ROLE, SCHEMA, VIEWS, Queries

ENGINES = ["sqlite", "postgresql", "mysql", "duckdb"]


@pytest.fixture(scope="module", params=ENGINES)
def admin(request, scratch):
    admin = scratch(request.param)
    admin.execute(
        *SCHEMA,
        *VIEWS,
        "CREATE VIEW cards AS SELECT name, pay * 2 AS twice, api_key AS k FROM staff",
        "CREATE VIEW rich AS SELECT name FROM staff WHERE pay > 1",
        "CREATE VIEW marks AS SELECT mark FROM reviews",
    )
    return admin


@pytest.fixture(scope="module")
def database(admin):
    return admin.open()


def test_a_role_gets_a_refusal_or_the_result_of_a_copy_with_only_its_data(admin, database, scratch):
    copy = scratch(admin.engine)
    copy.execute(*SCHEMA, *ONLY_THE_ROLES_DATA, *VIEWS)
    queries, total = Queries(5, admin.engine), 200 if admin.engine in ("sqlite", "postgresql") else 50
    answered, refused = 0, Counter()
    for _ in range(total):
        sql = queries.query()
        try:
            query = database.check(sql, ROLE)
            table = database.run(query)
        except (Restricted, BadQuery) as error:
            refused[type(error).__name__] += 1
            # Any other query that fails must fail on the copy too. But some overlook mistakes in an unused CTE.
            may_overlook = admin.engine == "sqlite" or (admin.engine == "duckdb" and sql.startswith("WITH"))
            if not isinstance(error, Restricted) and not may_overlook:
                with pytest.raises(Exception, match=r"(?i)column|ambiguous|table"):
                    copy.execute(sql.lower())
            continue
        assert Counter(map(repr, table.rows)) == Counter(map(repr, copy.execute(query.sql))), query.sql
        for selected, name in zip(query.tree.selects, table.names, strict=True):
            assert not query.sql.startswith("SELECT *") or selected.name == name, query.sql
        answered += 1
    print(f"{admin.engine}: {answered} of {total} answered, {dict(refused)}")
    assert answered > total * 0.6


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("SELECT pay FROM staff", "staff.pay"),
        ("SELECT id FROM staff s ORDER BY s.PAY", "staff.pay"),
        ("SELECT count(*) FROM staff JOIN deals USING (pay)", "staff.pay"),
        ("SELECT count(*) FROM reviews", "reviews"),
        ("SELECT api_key FROM staff", "secret"),
        ("SELECT twice FROM cards", "comes from staff.pay"),
        ("SELECT name FROM rich", "depends on staff.pay"),
        ("SELECT * FROM marks", "depends on reviews"),
    ],
)
def test_a_refusal_says_what_is_restricted_and_whom_to_ask(database, sql, named):
    with pytest.raises(Restricted, match=f"{named}.*Ask #data-help"):
        database.check(sql, ROLE)


def test_hidden_things_are_absent_from_the_schema_and_from_hints(database):
    tables = {table.id.name: [column.name for column in table.columns] for table in database.schema(ROLE).tables}
    assert sorted(tables) == ["busy", "cards", "deals", "depts", "staff", "totals"]
    assert (tables["staff"], tables["cards"]) == (["id", "name", "dept"], ["name"])
    for sql, hidden in (("SELECT pai FROM staff", "pay"), ("SELECT * FROM review", "reviews")):
        with pytest.raises(BadQuery) as error:
            database.check(sql, ROLE)
        assert hidden not in str(error.value)


def test_secrets_are_hidden_from_askrow_itself_unless_cleared(admin, database):
    assert database.query("SELECT * FROM staff", UNRESTRICTED).names == ["id", "pay", "name", "dept"]
    assert database.query("SELECT * FROM cards", UNRESTRICTED).names == ["name", "twice"]
    assert admin.open(not_secret=["staff.api_key"]).query("SELECT k FROM cards", UNRESTRICTED).rows[0] == ("key",)


def test_a_query_knows_which_filters_narrowed_it(database):
    staff, deals = TableId("db", "", "staff"), TableId("db", "", "deals")
    assert set(database.check("SELECT * FROM busy", ROLE).narrowed) == {staff, deals}
    assert database.check("SELECT * FROM depts", ROLE).narrowed == ()
    assert database.narrows(TableId("db", "", "cards"), ROLE) and not database.narrows(staff, UNRESTRICTED)


@pytest.mark.parametrize("email", ["", "' OR '1' = '1"])
def test_a_missing_or_hostile_address_matches_nothing(database, email):
    assert database.query("SELECT count(*) FROM staff", Rights(email=email, rows=ROLE.rows)).rows == ((0,),)


def test_neither_a_parameter_nor_a_cte_can_steer_a_filter(database):
    sql = "WITH depts AS (SELECT 2 AS dept, 'ana@example.com' AS head) SELECT DISTINCT dept FROM staff ORDER BY 1"
    assert database.query(sql, ROLE, parameters={"asker_email": "bo@example.com"}).rows == ((1,), (3,))


@pytest.mark.parametrize("table", ["staff", "cards"])
def test_a_condition_is_never_tested_on_a_hidden_row(admin, database, table):
    failing = {"sqlite": "json(name) = '0'", "mysql": "json_extract(name, '$') = 0"}
    sql = f"SELECT name FROM {table} WHERE {failing.get(admin.engine, 'CAST(name AS INTEGER) = 0')}"
    assert database.query(sql, ROLE).rows == (("0",),)


def test_an_alias_does_not_open_the_hidden_column_of_its_name(database):
    sql = "SELECT dept AS pay, count(*) FROM staff GROUP BY pay"
    assert len(database.query(sql, Rights(hide=("staff.pay",))).rows) == 4


def test_postgresql_still_groups_by_a_tables_key(postgresql_database):
    postgresql_database.execute(*SCHEMA, "CREATE VIEW each AS SELECT s.name, count(*) FROM staff s GROUP BY s.id")
    database = postgresql_database.open()
    for sql in (
        "SELECT s.name, count(*) FROM staff s GROUP BY s.id",
        "SELECT staff.*, count(deal) FROM staff LEFT JOIN deals USING (id) GROUP BY staff.id",
        "SELECT id, name FROM staff GROUP BY 1 ORDER BY dept",
        "SELECT id AS who, name FROM staff GROUP BY who",
        "SELECT a.name, max(b.name) FROM staff a, staff b GROUP BY a.id",
        "SELECT * FROM each",
    ):
        assert [len(database.query(sql, rights).rows) for rights in (UNRESTRICTED, ROLE)] == [8, 4], sql
    with pytest.raises(BadQuery, match="GROUP BY"):
        database.query("SELECT b.name FROM staff a, staff b GROUP BY a.id", ROLE)


def test_headings_do_not_show_the_rewriting(database):
    [name] = database.query("SELECT (SELECT count(*) FROM deals)", ROLE).names
    assert "size" not in name


def test_a_secret_added_after_the_schema_was_read_does_not_show(scratch):
    admin = scratch("sqlite")
    admin.execute("CREATE TABLE users (id INTEGER)")
    database = admin.open()
    database.schema(ROLE)
    admin.execute("ALTER TABLE users ADD COLUMN password TEXT")
    assert database.query("SELECT * FROM users", UNRESTRICTED).names == ["id"]


def test_a_view_that_cannot_be_traced_is_refused_under_rules(postgresql_database):
    postgresql_database.execute(
        *SCHEMA,
        "CREATE FUNCTION top_pay() RETURNS integer LANGUAGE sql AS 'SELECT max(pay) FROM staff'",
        "CREATE VIEW top AS SELECT top_pay()",
        "CREATE MATERIALIZED VIEW headcount AS SELECT count(*) AS n FROM staff",
    )
    database = postgresql_database.open()
    assert database.check("SELECT * FROM top", UNRESTRICTED).lineage == (None,)
    with pytest.raises(Restricted, match="cannot be worked out"):
        database.check("SELECT * FROM top", ROLE)
    assert database.query("SELECT n FROM headcount", ROLE).rows == ((4,),)
    assert database.query("SELECT max(public.staff.id) FROM public.staff", ROLE).rows == ((6,),)
    renaming = "SELECT b FROM staff AS s (a, b) WHERE a = 4"
    assert database.query(renaming, Rights(hide=("staff.pay",))).rows == (("4",),)


def test_the_first_role_that_lists_the_asker_applies():
    roles = {
        "everyone": RoleSettings(hide=["reviews"]),
        "finance": RoleSettings(members=["Ana@Example.com", "S1"]),
        "sales": RoleSettings(members=["U1", "S1"]),
    }
    askers = [Asker(id="U1", email="ana@example.com"), Asker(id="U1"), Asker(groups=("S1",)), Asker(name="U1"), Asker()]
    assert [rights_of(asker, roles).role for asker in askers] == ["finance", "sales", "finance", "everyone", "everyone"]
    assert everyone(roles, askers[0]) == Rights(email="ana@example.com", hide=("reviews",))


@pytest.mark.parametrize(
    ("role", "settings", "message"),
    [
        ({"hide": ["staff.pai"]}, {}, r"`roles.sales.hide` names staff.pai.*Did you mean staff.pay"),
        ({"hide": ["mark"]}, {}, "Did you mean reviews.mark"),
        ({"rows": {"staf": "id = 1"}}, {}, "`roles.sales.rows` names staf"),
        ({"rows": {"staff": "dep = 1"}}, {}, "row filter of the role sales on staff.*no column dep"),
        ({"rows": {"staff": "name = :asker"}}, {}, "only :asker_email"),
        ({"rows": {"staff": "id ="}}, {}, "syntax error"),
        ({"rows": {"staff": "WHERE id = 1"}}, {}, "a condition alone"),
        ({"rows": {"staff": " "}}, {}, "a condition alone"),
        ({"rows": {"staff": "id = 1) OR (id = 2"}}, {}, "syntax error"),
        ({"rows": {"staff": "name <> ':asker_email'"}}, {}, "without quotes"),
        ({"rows": {"main": {"staf": "id = 1"}}}, {}, "`roles.sales.rows` names main.staf"),
        ({"hide": ["main"]}, {}, r"Did you mean main\.\*"),
        ({}, {"descriptions": {"staff": {"nam": "In full"}}}, "Did you mean staff.name"),
        ({}, {"deny": ["audit_*"]}, "`databases.db.deny` names audit_"),
        ({}, {"personal": ["staff.nam"]}, "Did you mean staff.name"),
    ],
)
def test_a_rule_that_names_nothing_stops_start_up(scratch, role, settings, message):
    admin = scratch("sqlite")
    admin.execute(*SCHEMA[:4])
    databases = Databases({"db": DatabaseSettings(url=admin.url, **settings)}, {"sales": RoleSettings(**role)})
    with pytest.raises(SetupError, match=message):
        databases.validate()


@pytest.mark.parametrize("name", ["Everyone", "evryone", "default"])
def test_a_role_that_was_meant_for_everyone_stops_start_up(name):
    with pytest.raises(SetupError, match=r"applies to nobody\. Did you mean everyone"):
        Databases({}, {name: RoleSettings(hide=["reviews"])}).validate()
