"""The guard on real queries: whether it passes them with unchanged results, and how long it takes.

    python -m benchmarks.guard SPIDER_FOLDER

The folder holds dev.jsonl, sparc_dev.jsonl, cosql_dev.jsonl and databases/NAME.sqlite.
"""

import argparse
import json
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from agent.config.databases import DatabaseSettings
from agent.core.errors import AskrowError
from agent.database.database import Database
from agent.database.rights import Rights


def reference_queries(folder):
    for path in sorted(folder.glob("*.jsonl")):
        for line in path.read_text(encoding="utf-8").splitlines():
            record = json.loads(line)
            for turn in record.get("turns", [record]):
                yield record["db"], turn["sql"]


def open_database(path):
    database = Database(path.stem, DatabaseSettings(url=f"sqlite:///{path}"))
    database.schema(Rights())
    return database


def timed_check(database, sql, rights, timings):
    started = time.thread_time()
    query = database.check(sql, rights)
    timings.append((time.thread_time() - started) * 1000)
    return query


def spread(timings):
    return f"median {statistics.median(timings):.2f} ms, p95 {statistics.quantiles(timings, n=20)[-1]:.2f} ms of CPU"


def spider(folder):
    databases, timings, total, unchanged = {}, [], 0, 0
    for name, sql in reference_queries(folder):
        path = (folder / "databases" / f"{name}.sqlite").absolute()
        if name not in databases:
            databases[name] = open_database(path)
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            connection.text_factory = lambda raw: raw.decode(errors="replace")
            cursor = connection.execute(sql)
            expected = [column[0] for column in cursor.description], cursor.fetchall()
        total += 1
        try:
            table = databases[name].run(timed_check(databases[name], sql, Rights(), timings))
        except AskrowError as error:
            print(f"{name}: {sql}\n  {error}", file=sys.stderr)
            continue
        if (table.names, list(table.rows)) == expected:
            unchanged += 1
        else:
            print(f"{name}: {sql}\n  The result changed.", file=sys.stderr)
    print(f"Reference queries with the same headings and rows  {unchanged:,} of {total:,}")
    print(f"Check                                              {spread(timings)}")
    return unchanged == total


def large_schema(folder):
    path = folder / "large.sqlite"
    columns = ", ".join(f"column_{number} TEXT" for number in range(15))
    with closing(sqlite3.connect(path)) as connection:
        tables = (f"CREATE TABLE table_{number} (id INTEGER PRIMARY KEY, {columns});" for number in range(1000))
        connection.executescript(f"BEGIN; {' '.join(tables)} COMMIT;")
    started = time.thread_time()
    database = open_database(path)
    print(f"Reading 1,000 tables                               {time.thread_time() - started:.2f} s of CPU")
    rights = Rights(hide=("*.column_9",), rows=(("table_*", "column_1 = :asker_email"),))
    timings = []
    for number in range(300):
        sql = (
            f"SELECT a.column_2, count(*) FROM table_{number % 50} a JOIN table_{number % 50 + 500} b USING (id) "
            f"WHERE b.column_3 = 'value {number}' GROUP BY 1 ORDER BY 2 DESC LIMIT 5"
        )
        timed_check(database, sql, rights, timings)
    print(f"Check with 1,000 tables, under a role              {spread(timings)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("spider", type=Path)
    passed = spider(parser.parse_args().spider)
    with tempfile.TemporaryDirectory() as scratch:
        large_schema(Path(scratch))
    sys.exit(0 if passed else 1)
