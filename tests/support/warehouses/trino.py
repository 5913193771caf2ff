"""ASKROW_TEST_TRINO_URL=trino://admin@host:8080/catalog, for a catalog in which tables and views can be made."""

from contextlib import closing

from sqlalchemy import make_url
from trino.dbapi import connect
from trino.sqlalchemy.dialect import TrinoDialect

from tests.support.warehouses import Warehouse


class Scratch(Warehouse):
    def send(self, *statements):
        with closing(connect(**TrinoDialect().create_connect_args(make_url(self.url))[1])) as connection:
            for sql in statements:
                rows = connection.cursor().execute(sql).fetchall()
            return [tuple(row) for row in rows]

    def enter(self, schema):
        self.send(f"CREATE SCHEMA {schema}")
        url = make_url(self.url)
        self.url = url.set(database=f"{url.database.partition('/')[0]}/{schema}").render_as_string(hide_password=False)
        self.settings = {"schemas": [schema]}

    def leave(self, schema):
        kinds = {"VIEW": "VIEW", "BASE TABLE": "TABLE"}
        left = self.send(
            f"SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = '{schema}'"
        )
        self.send(*(f'DROP {kinds[kind]} "{name}"' for name, kind in left), f"DROP SCHEMA {schema}")

    def translated(self, tree):
        return self.with_casts(super().translated(tree))

    def running(self):
        asked = "SELECT query FROM system.runtime.queries WHERE state = 'RUNNING' AND query LIKE '/* askrow question%'"
        return self.send(asked)
