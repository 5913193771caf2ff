"""ASKROW_TEST_DATABRICKS_URL=databricks://token:TOKEN@host?http_path=...&catalog=..."""

from databricks import sql as driver
from sqlalchemy import make_url
from sqlglot import exp

from tests.support.warehouses import Warehouse


class Scratch(Warehouse):
    def send(self, *statements):
        url = make_url(self.url)
        options = {**url.query, "_port": url.port or 443, "access_token": url.password, "enable_telemetry": False}
        with driver.connect(url.host, **options) as connection, connection.cursor() as cursor:
            for sql in statements:
                rows = cursor.execute(sql).fetchall_arrow()
            return list(zip(*(column.to_pylist() for column in rows.columns), strict=True))

    def enter(self, schema):
        self.send(f"CREATE SCHEMA {schema}")
        self.url = make_url(self.url).update_query_dict({"schema": schema}).render_as_string(hide_password=False)
        self.settings = {"schemas": [schema]}

    def translated(self, tree):
        """A table's name holds no space."""
        for table in tree.find_all(exp.Table):
            table.this.set("this", table.name.replace(" ", "_"))
        return self.with_casts(super().translated(tree))

    def running(self):
        """Only the Spark server of these tests can tell at once."""
        is_spark = make_url(self.url).host == "127.0.0.1"
        return [sql for (sql,) in self.send("SHOW RUNNING") if "askrow question" in sql] if is_spark else None
