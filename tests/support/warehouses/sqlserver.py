"""SQL Server, in a database of its own."""

from contextlib import closing

from sqlalchemy import make_url

from tests.support.warehouses import Warehouse


class Scratch(Warehouse):
    lacks = frozenset({"recursion"})

    def enter(self, schema):
        self.given = self.url
        self.send(f"CREATE DATABASE {schema}")
        self.url = make_url(self.url).set(database=schema).render_as_string(hide_password=False)

    def leave(self, schema):
        self.url = self.given
        self.send(f"ALTER DATABASE {schema} SET SINGLE_USER WITH ROLLBACK IMMEDIATE", f"DROP DATABASE {schema}")

    def send(self, *statements):
        with closing(self.open()._engine.open(60)) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []
