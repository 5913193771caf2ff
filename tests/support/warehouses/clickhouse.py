"""ASKROW_TEST_CLICKHOUSE_URL=clickhouse://admin:password@host:8123"""

import clickhouse_connect
from sqlalchemy import make_url
from sqlglot import exp, parse_one

from tests.support.warehouses import Warehouse


class Scratch(Warehouse):
    short_seconds = 1

    def send(self, *statements):
        with clickhouse_connect.get_client(dsn=self.url, autogenerate_session_id=False) as client:
            for sql in statements:
                rows = client.query(sql).result_rows if sql.startswith("SELECT") else client.command(sql) and []
            return rows

    def enter(self, schema):
        self.send(f"CREATE DATABASE {schema}")
        self.url = make_url(self.url).set(database=schema).render_as_string(hide_password=False)
        self.settings = {"schemas": [schema]}

    def leave(self, schema):
        self.send(f"DROP DATABASE {schema}")

    def translated(self, tree):
        if isinstance(tree, exp.Create) and tree.kind == "TABLE":
            ordered = parse_one("CREATE TABLE t (n Int8) ENGINE = MergeTree ORDER BY tuple()", read="clickhouse")
            tree.set("properties", ordered.args["properties"])
        return super().translated(tree)

    def running(self):
        return self.send("SELECT query FROM system.processes WHERE Settings['log_comment'] LIKE 'askrow question%'")
