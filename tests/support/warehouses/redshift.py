"""Redshift, in a database of its own. With a `postgresql://` URL, that server stands in for it."""

import re
from contextlib import closing

from sqlalchemy import make_url

from tests.support import redshift_stand_in, scratch
from tests.support.warehouses import Warehouse


class Scratch(Warehouse):
    lacks = frozenset()

    def enter(self, schema):
        self.given = self.url
        self.stand_in = scratch.Scratch("postgresql", self.url) if self.url.startswith("postgresql:") else None
        self.send(f"CREATE DATABASE {schema}")
        self.url = make_url(self.url).set(database=schema).render_as_string(hide_password=False)
        if self.stand_in:
            self.stand_in.url = self.url
            self.url = redshift_stand_in.dress(self.stand_in)

    def leave(self, schema):
        self.url = self.given
        if self.stand_in:
            self.stand_in.url = self.given
        self.send(f"DROP DATABASE {schema}{' WITH (FORCE)' if self.stand_in else ''}")

    def execute(self, *statements):
        if self.stand_in:
            # Redshift folds even quoted names.
            return self.send(*(re.sub(r'"[^"]*"', lambda name: name[0].lower(), sql) for sql in statements))
        return super().execute(*statements)

    def send(self, *statements):
        if self.stand_in:
            return self.stand_in.execute(*statements)
        with closing(self.open()._engine.open(60)) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def running(self):
        return self.stand_in.running() if self.stand_in else None
