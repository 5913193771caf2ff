"""The URL names a database in which the role may create schemas.

For the emulator: snowflake://fake:snow@127.0.0.1:PORT/db1?protocol=http
"""

from sqlalchemy import make_url

from agent.core.caching import cached_property
from tests.support.warehouses import Warehouse


class Scratch(Warehouse):
    dialect = "snowflake"
    # The connector refuses to work in a process that was forked after its first use, so a worker forks first.
    lacks = Warehouse.lacks | {"forks", "named windows"}

    @cached_property
    def connection(self):
        return self.open()._engine.open(30)

    def send(self, *statements):
        with self.connection.cursor() as cursor:
            for statement in statements:
                rows = cursor.execute(statement).fetchall()
        self.connection.commit()
        return rows

    def enter(self, schema):
        self.send(f"CREATE SCHEMA {schema}", f"USE SCHEMA {schema}")
        url = make_url(self.url)
        self.url = url.set(database=f"{url.database.partition('/')[0]}/{schema}").render_as_string(False)
        self.settings = {"schemas": [schema]}
