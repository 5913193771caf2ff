"""Engines that the tests cannot start. A module here is used when `ASKROW_TEST_<MODULE>_URL` is set.

Each has one subclass of `Warehouse`, named `Scratch`.
"""

import os
import uuid
from contextlib import contextmanager
from importlib import import_module
from pkgutil import iter_modules

import sqlglot
from sqlglot import exp

from tests.support import scratch

URLS = {
    module.name: url
    for module in iter_modules(__path__)
    if (url := os.environ.get(f"ASKROW_TEST_{module.name.upper()}_URL"))
}


class Warehouse(scratch.Scratch):
    """A schema of its own on somebody's server. All that tests give `execute` is taken as PostgreSQL's."""

    lacks = frozenset({"keys", "unique"})
    short_seconds = 3

    def send(self, *statements):
        """Run the engine's own SQL. Gives the rows of the last."""
        raise NotImplementedError

    def enter(self, schema):
        """Create the schema, and make `url` and `settings` lead to it alone."""
        raise NotImplementedError

    def leave(self, schema):
        self.send(f"DROP SCHEMA {schema} CASCADE")

    def translated(self, tree):
        """A statement's tree, changed where sqlglot's translation is not enough."""
        kinds = [exp.PrimaryKeyColumnConstraint, exp.Reference, exp.PrimaryKey, exp.ForeignKey] * ("keys" in self.lacks)
        for node in list(tree.find_all(*kinds, *[exp.UniqueColumnConstraint] * ("unique" in self.lacks))):
            (node.parent if isinstance(node.parent, exp.ColumnConstraint) else node).pop()
        return tree

    def with_casts(self, tree):
        """For an engine that will not store text as a date."""
        if isinstance(tree, exp.Insert) and isinstance(tree.expression, exp.Values):
            dialect = self.dialect
            types = [exp.DataType.build(row[1], dialect) for row in self.send(f"DESCRIBE {tree.this.sql(dialect)}")]
            for row in tree.expression.expressions:
                cells = zip(row.expressions, types, strict=True)
                row.set(
                    "expressions",
                    [exp.Cast(this=cell, to=kind.copy()) if cell.is_string else cell for cell, kind in cells],
                )
        return tree

    def execute(self, *statements):
        trees, dialect = (sqlglot.parse_one(sql, read="postgres") for sql in statements), self.dialect
        return [self.send(self.translated(tree).sql(dialect)) for tree in trees][-1]

    def write(self, *statements):
        return self.execute(*statements)


@contextmanager
def new_schema(engine):
    warehouse = import_module(f"{__name__}.{engine}").Scratch(engine, URLS[engine])
    warehouse.enter(schema := f"scratch_{uuid.uuid4().hex[:12]}")
    yield warehouse
    warehouse.leave(schema)
