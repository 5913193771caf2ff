"""What a query with ten million rows costs in memory.

    python -m benchmarks.large_result [URL ...]

With no URL it uses SQLite. It needs no table, and changes nothing.
"""

import argparse
import multiprocessing
import resource
import sqlite3
import sys
import tempfile
from pathlib import Path

from agent.config.databases import DatabaseSettings
from agent.database.database import Database
from agent.database.rights import Rights

DIGITS = " UNION ALL ".join(f"SELECT {digit} AS n" for digit in range(10))
TABLES = [f"d{place}" for place in range(7)]


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure(url, width):
    database = Database("db", DatabaseSettings(url=url, timeout_seconds=150))
    database.query("SELECT 1", Rights())
    before = peak_megabytes()
    number = " + ".join(f"{table}.n * {10**place}" for place, table in enumerate(TABLES))
    sources = ", ".join(f"digits {table}" for table in TABLES)
    table = database.query(f"WITH digits AS ({DIGITS}) SELECT {number}, '{'x' * width}' FROM {sources}", Rights())
    cost = peak_megabytes() - before
    print(f"{database.dialect:10}{width:>11,}{len(table.rows):>11,}{table.truncated!s:>6}{cost:>10.0f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("urls", nargs="*")
    with tempfile.TemporaryDirectory() as scratch:
        sqlite3.connect(empty := Path(scratch) / "empty.sqlite").close()
        print("Engine      Row bytes  Rows kept   Cut  Added MB", flush=True)
        for url in parser.parse_args().urls or [f"sqlite:///{empty}"]:
            for width in (40, 4000):
                # A process each, as a peak never comes down.
                process = multiprocessing.Process(target=measure, args=(url, width))
                process.start()
                process.join()
