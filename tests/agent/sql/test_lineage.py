"""What the guard's binder records, as the rest of the agent reads it."""

import random
import sqlite3
from contextlib import closing
from functools import partial

import pytest
from sqlglot import exp

from agent.config.databases import DatabaseSettings
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED
from agent.entities.literals.comparisons import comparisons
from agent.lint.advice import advise
from agent.sql.lineage import definitions, result_position, unaliased
from agent.sql.scopes import reference, scope_of


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    path = tmp_path_factory.mktemp("lineage") / "shop.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("""
            CREATE TABLE orders (order_id INTEGER PRIMARY KEY, city TEXT, freight INTEGER);
            CREATE TABLE lines (line_id INTEGER PRIMARY KEY, order_id INTEGER REFERENCES orders, quantity INTEGER);
            INSERT INTO orders VALUES (1, 'Bern', 5), (2, 'Basel', 7);
            INSERT INTO lines VALUES (1, 1, 1), (2, 1, 2), (3, 2, 4);
        """)
    database = Database("shop", DatabaseSettings(url=f"sqlite:///{path}"))
    yield database
    database.close()


@pytest.fixture
def check(database):
    return partial(database.check, rights=UNRESTRICTED)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT freight FROM orders", []),
        ("SELECT n FROM (SELECT freight + 1 AS n FROM orders)", ["orders.freight + 1"]),
        ("SELECT city FROM (SELECT * FROM orders) o", ["orders.city"]),
        ("WITH c (n) AS (SELECT COUNT(*) FROM orders) SELECT n FROM c", ["COUNT(*)"]),
        ("SELECT n FROM (SELECT 1 AS n UNION SELECT quantity FROM lines) u", ["1", "lines.quantity"]),
    ],
)
def test_a_column_leads_to_what_defines_it(check, sql, expected):
    assert [one.sql() for one in definitions(check(sql).tree.selects[0])] == expected


def test_definitions_end_where_a_query_reads_itself(check):
    query = check("WITH RECURSIVE c (n) AS (SELECT 9 UNION ALL SELECT n - 1 FROM c WHERE n > 0) SELECT n FROM c")
    start, step = definitions(query.tree.selects[0])
    assert (start.sql(), step.sql(), definitions(step.this)) == ("9", "c.n - 1", [])


def test_a_name_is_a_result_column_only_where_the_server_takes_it_so(check):
    tree = check("SELECT 1, UPPER(city) AS city FROM (SELECT city FROM orders) WHERE city = 'Bern' ORDER BY city").tree
    tested, key = tree.args["where"].this.this, tree.args["order"].expressions[0].this
    assert (unaliased(tested).sql(), result_position(tested, tree)) == ("city", None)
    assert (unaliased(key).sql(), result_position(key, tree)) == ("UPPER(city)", 1)


def test_a_correlated_column_belongs_to_the_outer_select_and_so_does_its_copy(check):
    query = check("SELECT 1 FROM orders WHERE EXISTS (SELECT 1 FROM lines WHERE freight > 1)")
    inner, outer = query.scopes
    column = query.tree.find(exp.Column)
    assert scope_of(column, query.scopes) is inner
    assert outer.relations == (reference(column).relation,) == (reference(column.copy()).relation,)


def test_a_cte_is_not_the_table_whose_name_it_takes(check, database):
    query = check("WITH orders AS (SELECT * FROM orders o WHERE O.city = 'Bern') SELECT 1 FROM orders WHERE city = 'x'")
    assert [one.alias for one in comparisons(query, database)] == ["O", ""]


def test_using_and_natural_record_what_they_join(check):
    for join in ("JOIN lines USING (order_id)", "NATURAL JOIN lines"):
        [scope] = check(f"SELECT 1 FROM orders {join}").scopes
        assert [(one.left.name, one.right.name, one.name) for one in scope.shared] == [("orders", "lines", "order_id")]


def test_checks_see_through_a_ctes_list_of_columns(check, database):
    sql = "WITH j (f) AS (SELECT freight FROM orders JOIN lines USING (order_id)) SELECT SUM(f) FROM j"
    [fault] = advise(check(sql), database).faults
    assert "the join to lines repeats each row of orders" in fault.for_model


def test_a_join_on_rowid_is_a_join(check, database):
    assert advise(check("SELECT COUNT(*) FROM orders o, lines l WHERE o.rowid = l.order_id"), database).faults == ()


def test_definitions_lead_to_the_stored_column_whose_values_come_back(check, database):
    chance = random.Random(5)
    stored = {"order_id": 1, "city": "Bern", "freight": 5}
    for _ in range(60):
        sql, names = "SELECT * FROM orders WHERE order_id = 1", list(stored)
        for level in range(chance.randint(1, 4)):
            old, new = chance.sample(names, 3), chance.sample([*stored, "a", "b"], 3)
            items = ", ".join(f"{name} AS {alias}" for name, alias in zip(old, new, strict=True))
            sql, names = chance.choice(
                [
                    (f"SELECT * FROM ({sql})", names),
                    (f"SELECT {items} FROM ({sql}) t{level}", new),
                    (f"WITH c{level} ({', '.join(new)}) AS ({sql}) SELECT * FROM c{level}", new),
                ]
            )
        query = check(sql)
        for column, value in zip(query.tree.selects, database.run(query).rows[0], strict=True):
            column = column.unalias()
            while behind := definitions(column):
                [column] = behind
            assert (query.table(reference(column).relation.node).name, stored[column.name]) == ("orders", value), sql
