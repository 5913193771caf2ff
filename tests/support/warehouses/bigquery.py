"""The URL names a project in which the account may create datasets.

For the emulator: bigquery://test-project?anonymous=true&api_endpoint=http://127.0.0.1:PORT
"""

from sqlalchemy import make_url
from sqlglot import exp

from agent.core.caching import cached_property
from tests.support.warehouses import Warehouse


class Scratch(Warehouse):
    dialect = "bigquery"

    @property
    def lacks(self):
        is_emulated = "anonymous" in make_url(self.url).query
        return Warehouse.lacks | ({"cancel", "set operations", "ISO weeks"} if is_emulated else set())

    @cached_property
    def client(self):
        return self.open()._engine.open(30).api

    def send(self, *statements):
        for statement in statements:
            rows = self.client.query(statement, job_retry=None).result()
        return [tuple(row) for row in rows]

    def enter(self, schema):
        self.dataset = self.client.create_dataset(schema)
        self.url = make_url(self.url).set(database=schema).render_as_string(False)
        self.settings = {"schemas": [schema]}

    def leave(self, schema):
        self.client.delete_dataset(schema, delete_contents=True)

    def translated(self, tree):
        for table in tree.find_all(exp.Table):
            # The emulator takes no space in a table's name.
            table.set("this", exp.to_identifier(table.name.replace(" ", "_")))
            table.set("db", exp.to_identifier(self.dataset.dataset_id))
            table.set("catalog", exp.to_identifier(self.dataset.project, quoted=True))
        return super().translated(tree)
