"""Real Spark SQL behind the fake Databricks workspace. It needs Java, and prints its URL.

    uv run --no-project --with pyspark,pyarrow,databricks-sql-connector python -m tests.contract.servers.spark PORT

Spark has no Unity Catalog, so information_schema is made here from Spark's own catalog, as Databricks documents it:
with no text for a view that the account does not own.

The last tests of test_worker.py leave it busy, as a cancelled task runs on inside a cross join. Restart it after them.
"""

import re
import sys
import tempfile
import threading
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

from pyspark.sql import SparkSession

from tests.support.fake_databricks import FakeDatabricks, arrow

NAMED = "table_catalog string, table_schema string, table_name string"
CONSTRAINT = "constraint_catalog string, constraint_schema string, constraint_name string"
INFORMATION = {
    "tables": f"{NAMED}, table_type string, comment string, table_owner string",
    "views": f"{NAMED}, view_definition string",
    "columns": f"{NAMED}, column_name string, ordinal_position int, full_data_type string, is_nullable string, "
    "comment string, partition_index int",
    "key_column_usage": f"{CONSTRAINT}, {NAMED}, column_name string, ordinal_position int, "
    "position_in_unique_constraint int",
    "table_constraints": f"{CONSTRAINT}, {NAMED}, constraint_type string",
    "referential_constraints": f"{CONSTRAINT}, {CONSTRAINT.replace('constraint_', 'unique_constraint_')}",
    "table_privileges": f"{NAMED}, grantee string, privilege_type string",
}
PARAMETERS = {
    "DATE": date.fromisoformat,
    "TIMESTAMP": datetime.fromisoformat,
    "DECIMAL": Decimal,
    "BOOLEAN": lambda text: text.lower() == "true",
    **dict.fromkeys(("INT", "BIGINT"), int),
    **dict.fromkeys(("FLOAT", "DOUBLE"), float),
}


class Session:
    running = {}

    def __init__(self, request):
        self.spark = spark.newSession()
        self.seconds = int(request.configuration.get("STATEMENT_TIMEOUT", 600))
        if request.initialNamespace and request.initialNamespace.schemaName:
            self.spark.sql(f"USE {request.initialNamespace.schemaName}")

    def run(self, key, request):
        sql = request.statement
        if limit := re.fullmatch(r"SET STATEMENT_TIMEOUT = (\d+)", sql):
            self.seconds = int(limit[1])
            return arrow([], 1)
        if sql == "SHOW RUNNING":
            busy = spark.sparkContext.statusTracker().getActiveJobsIds()
            return arrow([(text,) for text in self.running.values() if busy], 1)
        sql = re.sub(r"`spark_catalog`\.information_schema\.(\w+)", lambda name: self.information(name[1], sql), sql)
        sql = re.sub(r"is_account_group_member\(\w+\)", "false", sql)
        spark.sparkContext.setJobGroup(key, "", interruptOnCancel=True)
        (timer := threading.Timer(self.seconds, self.cancel, [key])).start()
        self.running[key] = sql
        try:
            frame = self.spark.sql(sql, [*map(value_of, request.parameters)] if request.parameters else None)
            if "SHOW SCHEMAS" in sql:
                frame = frame.union(self.spark.sql("SELECT 'information_schema'"))
            if not frame.columns:
                return arrow([], 1)
            return (frame.limit(request.resultRowLimit) if request.resultRowLimit else frame).toArrow()
        finally:
            timer.cancel()
            del self.running[key]

    def cancel(self, key):
        spark.sparkContext.cancelJobGroup(key)

    def information(self, name, sql):
        rows, catalog = [], self.spark._jsparkSession.sessionState().catalog().externalCatalog()
        chosen = re.findall(r"'(\w+)'", sql.partition("table_schema IN (")[2].partition(")")[0])
        for schema in chosen if name in ("tables", "views", "columns") else ():
            for table in (catalog.getTable(schema, one) for one in listed(catalog.listTables(schema))):
                named, kind = ("spark_catalog", schema, table.identifier().table()), table.tableType().name()
                if name == "columns":
                    rows += ((*named, *column) for column in columns_of(table))
                elif name == "tables":
                    rows.append((*named, kind, optional(table.comment()), "somebody"))
                elif kind == "VIEW":
                    rows.append((*named, None))
        names = [column.split()[0] for column in INFORMATION[name].split(",")]
        frame = self.spark.createDataFrame(arrow(rows, len(names)).rename_columns(names), INFORMATION[name])
        frame.createOrReplaceTempView(name + "_")
        return name + "_"


def columns_of(table):
    partitions = listed(table.partitionColumnNames())
    for at, field in enumerate(table.schema().fields()):
        partition = partitions.index(field.name()) if field.name() in partitions else None
        nullable = "YES" if field.nullable() else "NO"
        yield field.name(), at, field.dataType().catalogString(), nullable, optional(field.getComment()), partition


def listed(sequence):
    return [sequence.apply(at) for at in range(sequence.size())]


def optional(option):
    return option.get() if option.isDefined() else None


def value_of(parameter):
    text = parameter.value and parameter.value.stringValue
    return text if text is None else PARAMETERS.get(parameter.type.partition("(")[0], str)(text)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.scheduler.mode": "FAIR",
            "spark.sql.warehouse.dir": folder,
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.shuffle.partitions": "1",
        }
        spark = SparkSession.builder.master("local[4]").config(map=settings).getOrCreate()
        spark.sparkContext.setLogLevel("OFF")
        with FakeDatabricks(Path(folder), Session, int(sys.argv[1])) as workspace:
            print(f"databricks://token:good-token@{workspace.address}?{workspace.query}", flush=True)
            threading.Event().wait()
