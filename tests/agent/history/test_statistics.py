"""The histories that PostgreSQL and MySQL keep themselves."""

import uuid

import pytest
from sqlalchemy import make_url

from agent.core.errors import SetupError
from agent.database.rights import UNRESTRICTED
from tests.support.history_fixtures import SCHEMA

PEOPLE = (
    "SELECT region, count(*) FROM accounts WHERE is_test = false GROUP BY region",
    "SELECT max(company) FROM accounts WHERE is_test = false AND region IN ('EMEA', 'APAC') LIMIT 5",
    """SELECT EXTRACT(YEAR FROM issued), sum(amount) FROM invoices i JOIN accounts a ON a.account_id = i.account_id
    WHERE a.is_test = false AND issued > DATE '2024-01-01' - INTERVAL '3' DAY GROUP BY 1""",
)


@pytest.fixture(params=["postgresql", "mysql"])
def server(request, scratch):
    database = scratch(request.param)
    database.execute(*SCHEMA)
    return database


def test_peoples_queries_are_learned_and_askrows_are_not(server, learn):
    if server.engine == "postgresql":
        with pytest.raises(SetupError, match="CREATE EXTENSION pg_stat_statements"):
            learn(url=server.url)
        server.execute("CREATE EXTENSION pg_stat_statements")
    # Askrow sends a query first, and then a person sends the very same text.
    database = server.open()
    shared = database.check("SELECT sum(goal) FROM targets", UNRESTRICTED)
    for _ in range(3):
        database.run(shared)
    database.query("WITH s AS (SELECT * FROM staff) SELECT count(*) FROM s", UNRESTRICTED)
    server.execute(shared.executed, *PEOPLE, PEOPLE[0])
    learn(url=server.url)  # Its sampling and its checks are in the statistics by the second time.
    found = learn(url=server.url)
    assert {one["table"]: (one["queries"], one["runs"]) for one in found["tables"]} == {
        "accounts": (3, 4),
        "invoices": (1, 1),
        "targets": (1, 1),
    }
    [proposal] = found["proposals"]
    assert proposal["condition"] in ("NOT is_test", "is_test = FALSE")


def test_a_text_that_mysql_cut_gives_its_join_and_no_example(mysql_database, learn):
    joined = "SELECT sum(amount) FROM invoices i JOIN accounts a ON a.account_id = i.account_id"
    mysql_database.execute(*SCHEMA, f"{joined} WHERE {' AND '.join(['amount + 1 <> invoice_id'] * 90)}")
    found = learn(url=mysql_database.url)
    assert (found["read"]["cut"], found["examples"], len(found["joins"])) == (1, 0, 1)


def test_a_missing_grant_is_named(server, learn):
    user, url = f"reader_{uuid.uuid4().hex[:8]}", make_url(server.url)
    if server.engine == "postgresql":
        grant = f"GRANT pg_read_all_stats TO {user}"
        server.execute("CREATE EXTENSION pg_stat_statements", f"CREATE USER {user} PASSWORD 'pw'")
        server.execute(f"GRANT SELECT ON accounts TO {user}")
    else:
        grant = f"GRANT SELECT ON performance_schema.events_statements_summary_by_digest TO '{user}'@'127.0.0.1'"
        server.execute(f"CREATE USER {user}@127.0.0.1 IDENTIFIED BY 'pw'".replace("127.0.0.1", "'127.0.0.1'"))
        server.execute(f"GRANT SELECT ON accounts TO {user}@'127.0.0.1'")
    server.execute(PEOPLE[0])
    limited = url.set(username=user, password="pw").render_as_string(hide_password=False)
    with pytest.raises(SetupError, match=grant):
        learn(url=limited)
    server.execute(grant)
    assert learn(url=limited)["queries"] == 1
