"""Default filters, against a copy of the data from which the rows to leave out were really deleted."""

import random
from collections import Counter

import pytest
import sqlglot

from agent.core.errors import BadQuery, SetupError
from agent.database.default_filters.applying import with_default_filters
from agent.database.default_filters.asked import asked_for
from agent.database.default_filters.definitions import filters_of, validate_filters
from agent.database.default_filters.wording import left_out_by
from agent.database.rights import Rights
from agent.database.schema import TableId

ANYONE = Rights()
FILTERS = {"accounts": "NOT is_test AND deleted_at IS NULL", "invoices": "status <> 'void'"}
TABLES = {
    "accounts": "account_id INTEGER PRIMARY KEY, name VARCHAR(20), region VARCHAR(9), is_test BOOLEAN, "
    "deleted_at DATE, parent_id INTEGER",
    "invoices": "invoice_id INTEGER PRIMARY KEY, account_id INTEGER, partner_account_id INTEGER, status VARCHAR(9), "
    "amount INTEGER",
    "invoice_lines": "invoice_id INTEGER, item VARCHAR(9), amount INTEGER",
}
VIEWS = {
    "totals": "SELECT status, sum(amount) AS amount FROM {}invoices GROUP BY status",
    "by_owner": "SELECT account_id AS payer, name FROM {}accounts",
    "real_count": "SELECT count(*) AS n FROM {}accounts WHERE NOT is_test AND deleted_at IS NULL",
}


def made_up(seed):
    """All rows, and those that should stay. Keys may be NULL or dangle."""
    rng = random.Random(seed)

    def key(most):
        return rng.choice([None, 999, *range(1, most + 1)])

    accounts = [
        (n, f"A{n}", rng.choice(["EU", "US", None]), n % 5 == 0, "2024-01-01" if n % 7 == 0 else None, key(14))
        for n in range(1, 15)
    ]
    invoices = [(n, key(14), key(14), rng.choice(["paid", "open", "void"]), rng.randrange(99)) for n in range(1, 61)]
    lines = [(key(60), rng.choice("xyz"), rng.randrange(99)) for _ in range(150)]
    gone = {row[0] for row in accounts if row[3] or row[4]}
    void = {row[0] for row in invoices if row[3] == "void" or gone & {row[1], row[2]}}
    kept = (
        [row for row in accounts if row[0] not in gone],
        [row for row in invoices if row[0] not in void],
        [row for row in lines if row[0] not in void],
    )
    return (accounts, invoices, lines), kept


def fill(database, tables, prefix=""):
    for (name, columns), rows in zip(TABLES.items(), tables, strict=True):
        values = ", ".join(map(repr, rows)).replace("None", "NULL")
        database.execute(f"CREATE TABLE {prefix}{name} ({columns})", f"INSERT INTO {prefix}{name} VALUES {values}")
    database.execute(*(f"CREATE VIEW {prefix}{name} AS {sql.format(prefix)}" for name, sql in VIEWS.items()))


def pair(scratch, engine):
    whole, kept = scratch(engine), scratch(engine)
    for database, rows in zip((whole, kept), made_up(7), strict=True):
        fill(database, rows)
    return whole, whole.open(default_filters=FILTERS), kept


@pytest.fixture(scope="module")
def shop(scratch):
    return pair(scratch, "sqlite")


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql", "mysql"])
def engines(request, scratch, shop):
    return shop if request.param == "sqlite" else pair(scratch, request.param)


def filtered(database, sql, rights=ANYONE, include=()):
    return with_default_filters(database.check(sql, rights), database, include)


SHAPES = [
    "SELECT * FROM invoice_lines",
    "SELECT a.name, count(i.invoice_id) FROM accounts a LEFT JOIN invoices i USING (account_id) GROUP BY a.name",
    "SELECT i.invoice_id, a.name FROM accounts a RIGHT JOIN invoices i ON i.partner_account_id = a.account_id",
    "SELECT c.name, p.name FROM accounts c LEFT JOIN accounts p ON c.parent_id = p.account_id",
    "SELECT name FROM accounts WHERE NOT EXISTS (SELECT 1 FROM invoices i WHERE i.account_id = accounts.account_id)",
    "WITH accounts AS (SELECT account_id, amount FROM invoices) SELECT sum(amount) FROM accounts",
    "SELECT account_id FROM accounts UNION ALL SELECT account_id FROM invoices -- both",
    "SELECT name, (SELECT max(amount) FROM invoices i WHERE i.account_id = a.account_id) FROM accounts a",
    "SELECT payer, name FROM by_owner",
]


def test_a_query_gives_what_it_would_if_the_rows_were_deleted(engines):
    whole, database, kept = engines
    own = {
        "postgresql": ["SELECT public.accounts.name, count(*) FROM public.accounts GROUP BY account_id"],
        "duckdb": ["SELECT name, amount FROM accounts FULL JOIN invoices USING (account_id)"],
    }
    for sql in (*SHAPES, *own.get(whole.engine, ())):
        query = filtered(database, sql).query
        expected = Counter(kept.execute(sql))
        assert Counter(database.run(query).rows) == expected, sql
        assert Counter(whole.execute(query.sql)) == expected, "pasted"
        assert "accounts AS" in sql or filtered(database, query.sql).query.sql == query.sql, "twice"


def test_slicing_never_changes_a_total(engines):
    _, database, _ = engines
    rng, total = random.Random(3), sum(row[2] for row in made_up(7)[1][2])
    for _ in range(6):
        key = rng.choice(["account_id", "partner_account_id"])
        by = ", ".join(rng.sample(["l.item", "i.status", "a.region", "a.is_test", "p.region"], rng.randint(1, 3)))
        sql = (
            "SELECT sum(l.amount) FROM invoice_lines l LEFT JOIN invoices i ON i.invoice_id = l.invoice_id "
            f"LEFT JOIN accounts a ON a.account_id = i.{key} LEFT JOIN accounts p ON p.account_id = a.parent_id "
            f"GROUP BY {by}"
        )
        assert sum(amount for (amount,) in database.run(filtered(database, sql).query).rows) == total, sql


def test_says_what_is_left_out_and_what_is_lifted(shop):
    _, database, _ = shop
    assert filtered(database, "SELECT 1 FROM accounts").notes == ("Leaves out test accounts and deleted accounts.",)
    found = filtered(database, "SELECT count(*) FROM invoices", include=["Test accounts", "status"])
    assert found.notes == (
        "Leaves out deleted accounts, and related rows.",
        "The usual filter on invoices whose status is void and test accounts is off for this answer.",
    )
    assert "is_test" not in found.query.sql
    with pytest.raises(BadQuery, match="There are: test accounts; deleted accounts"):
        filtered(database, "SELECT 1 FROM accounts", include=["spam"])


def test_a_view_that_is_out_of_reach_does_not_pass_as_filtered(shop):
    _, database, _ = shop
    found = filtered(database, "SELECT sum(amount) FROM totals")
    assert not found.left_out
    assert found.warnings == (
        "totals may count invoices whose status is void, test accounts and deleted accounts: "
        "the usual filter cannot reach into it.",
    )
    assert not filtered(database, "SELECT n FROM real_count").warnings


@pytest.mark.parametrize(
    ("where", "lifted"),
    [
        ("is_test", ["test accounts"]),
        ("is_test = 1 OR deleted_at IS NOT NULL", ["test accounts", "deleted accounts"]),
        ("name IN ('A1', 'A7')", ["deleted accounts"]),
        ("account_id = 5", ["test accounts"]),
        ("account_id IN (SELECT account_id FROM invoices WHERE status = 'void')", ["invoices whose status is void"]),
        ("NOT is_test", []),
        ("NOT (is_test OR deleted_at IS NOT NULL)", []),
        ("is_test = 0 OR is_test IS NULL", []),
        ("name = 'nobody'", []),
        ("account_id > 13", []),
    ],
)
def test_a_query_that_picks_only_filtered_rows_lifts_their_filter(shop, where, lifted):
    _, database, _ = shop
    query = database.check(f"SELECT count(*) FROM accounts WHERE {where}", ANYONE)
    assert sorted(asked_for(query, database, lambda table: ["name"])) == sorted(lifted)


def test_a_query_that_leaves_them_out_itself_lifts_nothing(shop):
    _, database, _ = shop
    sql = "SELECT count(*) FROM invoices WHERE account_id NOT IN (SELECT account_id FROM accounts WHERE is_test)"
    for query in (database.check(sql, ANYONE), filtered(database, "SELECT 1 FROM invoice_lines").query):
        assert asked_for(query, database) == ()


@pytest.mark.parametrize("hidden", ["accounts", "accounts.is_test"])
def test_a_role_that_cannot_see_a_filter_is_told_nothing_of_it(shop, hidden):
    _, database, _ = shop
    found = filtered(database, "SELECT count(*) FROM invoices", Rights(role="r", hide=(hidden,)))
    assert database.run(found.query).rows[0][0] > 0
    assert "test" not in " ".join((found.query.sql, *found.notes))
    assert "may be counted, since your role" in found.notes[-1]


def test_a_role_that_sees_some_accounts_counts_no_test_account_among_the_others(shop):
    _, database, _ = shop
    rights = Rights(role="r", rows=(("accounts", "account_id < 7"),))
    (_, every_invoice, _), (_, invoices, lines) = made_up(7)
    theirs = {row[0] for row in invoices if all(key is None or key < 7 for key in row[1:3])}
    others = {row[0] for row in every_invoice} - theirs
    counts = {"invoices": len(theirs), "invoice_lines": sum(line[0] not in others for line in lines)}
    for table, count in counts.items():
        found = filtered(database, f"SELECT count(*) FROM {table}", rights)
        assert database.run(found.query).rows == ((count,),) and count
        assert [each.name for each in found.query.narrowed] == ["accounts"]


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_one_version_that_stays_keeps_what_points_to_it(scratch, engine):
    history = scratch(engine)
    history.execute(
        "CREATE TABLE customers (customer_id INTEGER, is_current BOOLEAN)",
        "CREATE TABLE orders (customer_id INTEGER)",
        "INSERT INTO customers VALUES (1, 0), (1, 1), (2, 0)",
        "INSERT INTO orders VALUES (1), (2), (3)",
    )
    database = history.open(default_filters={"customers": "is_current"})
    query = filtered(database, "SELECT * FROM orders ORDER BY 1").query
    assert (database.run(query).rows, asked_for(query, database)) == (((1,), (3,)), ())


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ({"accounts": "is_test = 0 -- why"}, ["test accounts"]),
        ({"main": {"accounts": "coalesce(is_test, false) = false"}}, ["test accounts"]),
        (
            {"*": "status IN ('paid', 'open')"},
            ["invoices whose status is not paid or open", "totals whose status is not paid or open"],
        ),
        ({"accounts": "region IS NOT NULL"}, ["accounts with no region"]),
        (
            {"invoices": "amount BETWEEN 1 AND 9 AND status <> 'void'"},
            ["invoices that do not meet “amount BETWEEN 1 AND 9”", "invoices whose status is void"],
        ),
        ({"accounts": [{"keep": "region = 'EU' OR NOT is_test", "leaves_out": "demos"}]}, ["demos"]),
    ],
)
def test_names_the_rows_that_a_filter_leaves_out(shop, given, names):
    assert [one.name for one in filters_of(shop[0].open(default_filters=given))] == names


def test_a_filter_that_does_not_follow_keys_holds_for_its_table_alone(shop):
    database = shop[0].open(default_filters={"accounts": {"keep": "NOT is_test", "follow": False}})
    assert filtered(database, "SELECT 1 FROM accounts").left_out == ("test accounts",)
    assert filtered(database, "SELECT 1 FROM invoices").left_out == ()


@pytest.mark.parametrize(
    ("given", "error"),
    [
        ({"acounts": "NOT is_test"}, "names acounts.*Did you mean accounts"),
        ({"accounts": "NOT is_tset"}, "filter on accounts in `databases.db.default_filters` is wrong.*is_test"),
        ({"accounts": "WHERE NOT is_test"}, "condition alone"),
        ({"accounts": "NOT is_test ORDER BY 1"}, "condition alone"),
        ({"accounts": "is_test UNION SELECT 1"}, "condition alone"),
        ({"accounts": "name = :asker_email"}, "role's `rows`"),
    ],
)
def test_a_bad_filter_is_an_error_and_no_query_runs_without_it(shop, given, error):
    database = shop[0].open(default_filters=given)
    with pytest.raises(SetupError, match=error):
        validate_filters(database)
    with pytest.raises(SetupError, match="askrow doctor"):
        filtered(database, "SELECT 1 FROM invoices")


def test_a_table_that_is_built_from_filtered_rows_does_not_pass_as_filtered(scratch):
    marts = scratch("sqlite")
    marts.execute(
        "CREATE TABLE accounts (id INTEGER, is_test BOOLEAN)",
        *(f"CREATE TABLE {name} (n INTEGER)" for name in ("everyone", "customers")),
    )
    built_from = {
        "everyone": "SELECT count(is_test) AS n FROM accounts",
        "customers": "SELECT count(*) AS n FROM accounts WHERE NOT is_test",
    }
    database = marts.open(default_filters={"accounts": "NOT is_test"}, built_from=built_from)
    assert "everyone may count test accounts" in filtered(database, "SELECT n FROM everyone").warnings[0]
    assert filtered(database, "SELECT n FROM customers").warnings == ()


def test_a_range_of_converted_times_still_reaches_the_stored_column(scratch):
    events = scratch("sqlite")
    events.execute("CREATE TABLE events (at TIMESTAMP, is_test BOOLEAN)")
    database = events.open(default_filters={"events": "NOT is_test"}, time_zone="UTC")
    found = filtered(database, "SELECT count(*) FROM events WHERE at >= '2024-03-10'", Rights(time_zone="Asia/Tokyo"))
    assert "FROM main.events WHERE at >= '2024-03-0" in found.query.executed


@pytest.mark.parametrize(
    ("keep", "words"),
    [
        ("voided <> 'Y'", "voided bills"),
        ("void_flg = 'N'", "void bills"),
        ("is_paid = 'Y'", "bills that are not paid"),
        ("region <> 'N'", "bills whose region is N"),
    ],
)
def test_a_flag_that_is_stored_as_a_letter_reads_as_a_flag(keep, words):
    assert left_out_by(sqlglot.condition(keep), TableId("shop", "", "bill"), keep) == words
