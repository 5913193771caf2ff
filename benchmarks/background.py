"""How long questions wait for indexing and the like, in a real worker, beside an earlier release.

python -m benchmarks.background [CHECKOUT] [--only first table wide saved] [--scale 0.1]

CHECKOUT is a checkout of the release, whose worker then runs in the same environment. The model is a script that
answers at once. `wide` embeds values, so it needs the local embedding model. `table` runs on PostgreSQL.
"""

import argparse
import itertools
import random
import sqlite3
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import duckdb
import tomli_w

from tests.support.database_fixtures import PostgreSQLServer
from tests.support.scripted_model import answer
from tests.support.stack import Stack

SYLLABLES = [a + b + c for a in "bdgklmnprstvz" for b in "aeiou" for c in ("", "n", "r", "l")]
COUNT = "SELECT count(*) AS n FROM orders"
ORDERS = "CREATE TABLE orders (id INTEGER, status TEXT)", "INSERT INTO orders VALUES (1, 'placed'), (2, 'shipped')"


def word(generator, syllables=3):
    return "".join(generator.choices(SYLLABLES, k=syllables)).title()


def table_names(count):
    """Not numbered, since those would be taken for the shards of one table."""
    return ["_".join(pair) + "s" for pair in itertools.islice(itertools.permutations(SYLLABLES[::3], 2), count)]


class Run:
    """One release's worker on one database, with nothing indexed."""

    def __init__(self, stack, checkout, limit):
        self.stack, self._checkout, self._limit = stack, checkout, limit
        stack.model.respond = lambda request: answer(COUNT, "There are {n} orders.")

    def start(self):
        self.stack.env["PYTHONPATH"] = str(self._checkout)
        self.worker = self.stack.start_worker(wait=False)

    def ask(self, text, expected="There are"):
        began, slack = time.monotonic(), self.stack.slack
        asked = slack.ask(text)
        took = self.until(lambda: any(expected in str(reply) for reply in slack.replies(asked)), began)
        if took.startswith("over"):
            print(f"{text} got {[reply['text'] for reply in slack.replies(asked)]}", file=sys.stderr)
        return took

    def until(self, condition, began=None):
        began = began or time.monotonic()
        while not condition():
            if time.monotonic() - began > self._limit:
                return f"over {self._limit:g} s"
            time.sleep(0.01)
        return f"{time.monotonic() - began:.2f} s"

    def settle(self):
        """Until the first refresh has ended."""
        self.stack.wait_for_worker(self.worker)
        client = self.stack.client
        return self.until(lambda: set(client.mget(client.keys("askrow:refresh:*[^d]") or ["none"])) == {"resting"})


def first(folder, running, scale):
    """The first answer, with many tables, many names and no index."""
    generator, path = random.Random(1), folder / "large.sqlite"
    tables, names = round(5_000 * scale), round(5_000_000 * scale)
    with closing(sqlite3.connect(path)) as connection, connection:
        for statement in (
            "BEGIN",
            *ORDERS,
            "CREATE TABLE customers (id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT)",
        ):
            connection.execute(statement)
        given, family = ([word(generator, size) for _ in range(count)] for size, count in ((2, 5_000), (3, 200_000)))
        people = zip(generator.choices(given, k=names), generator.choices(family, k=names), strict=True)
        connection.executemany("INSERT INTO customers VALUES (NULL, ?, ?)", people)
        for name in table_names(tables - 2):
            more = ", ".join(f"{column}_total REAL" for column in generator.sample(SYLLABLES, 7))
            connection.execute(
                f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, title TEXT, status TEXT, made DATE, {more})"
            )
            rows = [(word(generator), generator.choice(("open", "closed"))) for _ in range(20)]
            connection.executemany(f"INSERT INTO {name} (title, status, made) VALUES (?, ?, '2026-01-02')", rows)
    with running(f"sqlite:///{path}") as run:
        run.start()
        yield f"{tables:,} tables, {names:,} names: start to first answer", run.ask("How many orders are there?")
        yield "  the next question, with a name", run.ask(f"How many orders has {given[0]} {family[0]} made?")


def table(folder, running, scale):
    """One new empty table among many."""
    with tempfile.TemporaryDirectory() as own, ExitStack() as stack:
        server = PostgreSQLServer(Path(own))
        server.start()
        stack.callback(server.stop)
        database, tables = server.new_database(), table_names(round(500 * scale))
        filled = "AS SELECT n AS id, 'Title ' || chr(65 + n) AS title, 'open' AS status FROM generate_series(1, 20) n"
        database.execute(*ORDERS, *(f"CREATE TABLE {name} {filled}" for name in tables))
        sessions = "SELECT sessions FROM pg_stat_database WHERE datname = current_database()"
        with running(database.url, concurrency=1) as run:
            run.start()
            run.settle()
            run.ask("How many orders are there?")
            yield f"{len(tables):,} tables: a question", run.ask("How many orders are there now?")
            time.sleep(11)  # The release reads the schema again only after ten seconds.
            [(before,)] = database.execute(sessions)
            database.execute("CREATE TABLE refunds (id INTEGER, reason TEXT)")
            usual, about_refunds = run.stack.model.respond, "SELECT count(*) + 1 AS n FROM refunds"
            run.stack.model.respond = lambda request: answer(about_refunds, "With mine, it is {n}.")
            yield "  about a table that was just made", run.ask("How many refunds are there?", "With mine")
            run.stack.model.respond = usual
            yield "  the next question", run.ask("How many orders are there by now?")
            time.sleep(5)
            yield "  connections meanwhile", str(database.execute(sessions)[0][0] - before - 2)


def wide(folder, running, scale):
    """Wide tables of small text columns, with lookup by meaning."""
    generator, path, tables = random.Random(2), folder / "wide.duckdb", table_names(round(94 * scale))
    colours = ("red", "green", "blue", "amber", "violet", "silver", "golden", "purple")
    with duckdb.connect(path) as connection:
        for statement in ORDERS:
            connection.execute(statement)
        for name in tables:
            columns = (
                f"{generator.sample(colours, 3)}[n % 3 + 1] AS {column}_shade"
                for column in generator.sample(SYLLABLES, 60)
            )
            connection.execute(f"CREATE TABLE {name} AS SELECT {', '.join(columns)} FROM range(30) t (n)")
    with running(f"duckdb:///{path}", env={"ASKROW_EMBEDDINGS": "local"}) as run:
        run.start()
        yield f"{len(tables)} wide tables: start to first answer", run.ask("How many orders are for crimson footwear?")
        yield "  until all is indexed", run.settle()
        yield "  a question then", run.ask("How many orders are for scarlet clothing?")


def saved(folder, running, scale):
    """A process's first question, with many saved queries."""
    generator, path = random.Random(3), folder / "saved.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(";".join(ORDERS))
    queries = {
        f"q{n}": {
            "asks": [f"How many {word(generator).lower()} orders have the status {{status}}?"],
            "sql": f"{COUNT} WHERE status = :status AND id > {n}",
        }
        for n in range(round(2_000 * scale))
    }
    with running(f"sqlite:///{path}", config=tomli_w.dumps({"queries": queries}), concurrency=1) as run:
        run.start()
        run.settle()
        yield f"{len(queries):,} saved queries: the first question", run.ask("How many orders are there?")
        yield "  the next", run.ask("How many orders are there now?")


def main():
    cases = {case.__name__: case for case in (first, table, wide, saved)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", nargs="?", type=Path)
    parser.add_argument("--only", nargs="+", choices=cases, default=cases)
    parser.add_argument("--scale", type=float, default=1, help="A share of the full sizes.")
    parser.add_argument("--limit", type=float, default=120, help="Seconds to wait for each thing.")
    options = parser.parse_args()
    releases = {"now": Path(__file__).parents[1]} | (
        {"release": options.checkout.resolve()} if options.checkout else {}
    )
    print(f"{'':60}" + "".join(f"{name:>14}" for name in releases))
    for name in options.only:
        columns = []
        for checkout in releases.values():
            with tempfile.TemporaryDirectory() as folder:

                @contextmanager
                def running(url, checkout=checkout, folder=folder, **more):
                    with Stack(Path(folder) / "stack", url, workers=0, **more) as stack:
                        yield Run(stack, checkout, options.limit)

                columns.append(dict(cases[name](Path(folder), running, options.scale)))
        for label in columns[0]:
            print(f"{label:60}" + "".join(f"{column[label]:>14}" for column in columns), flush=True)


if __name__ == "__main__":
    main()
