"""Oracle, as a user of its own. The URL's account must be able to create users."""

from contextlib import closing

from sqlalchemy import make_url

from tests.support.warehouses import Warehouse


class Scratch(Warehouse):
    lacks = frozenset({"recursion"})

    def enter(self, schema):
        self.given = self.url
        self.send(
            f"CREATE USER {schema} IDENTIFIED BY {schema}",
            f"GRANT CREATE SESSION, CREATE TABLE, CREATE VIEW, UNLIMITED TABLESPACE TO {schema}",
        )
        self.url = make_url(self.url).set(username=schema, password=schema).render_as_string(hide_password=False)

    def leave(self, schema):
        self.url = self.given
        self.send(f"DROP USER {schema} CASCADE")

    def send(self, *statements):
        with closing(self.open()._engine.open(60)) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall() if cursor.description else []
