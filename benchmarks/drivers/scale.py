"""Time and memory on a large table with 12 dimensions in DuckDB, beside one GROUP BY over all of them.

    python -m benchmarks.drivers.scale FILE.duckdb [--rows 10000000] [--months 2]

The file is made if it is not there. With two months, every row is in one of the periods that are compared.
"""

import argparse
import resource
import time
import tracemalloc
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import duckdb

from benchmarks.drivers.asking import ask, slices

_CARDINALITIES = (2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 50)
_NAMES = [f"dimension_{letter}" for letter in "abcdefghijkl"]
_CAUSE = {"dimension_b": "value 1", "dimension_d": "value 2", "dimension_f": "value 0"}


def _build(file: Path, rows: int, months: int) -> None:
    columns = ", ".join(
        f"'value ' || (hash(i * 16 + {at}) % {cardinality}) AS {name}"
        for at, (name, cardinality) in enumerate(zip(_NAMES, _CARDINALITIES, strict=True))
    )
    inside = " AND ".join(f"{name} = '{value}'" for name, value in _CAUSE.items())
    with closing(duckdb.connect(file)) as connection:
        connection.execute(
            f"CREATE TABLE sales AS SELECT * REPLACE (CASE WHEN {inside} AND sold_on >= '2025-08-01' THEN amount * 0.3 "
            f"ELSE amount END AS amount) "
            f"FROM (SELECT DATE '2025-08-31' - CAST(hash(i * 16 + 14) % {months * 31} AS INTEGER) "
            f"AS sold_on, {columns}, exp((hash(i * 16 + 15) % 5000) / 1000) AS amount FROM range({rows}) t(i))"
        )


def _timed(work: Callable[[], object]) -> tuple[float, float]:
    """The best of three, by the clock and in CPU seconds."""
    times = []
    for _ in range(3):
        started = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - started[0], time.process_time() - started[1]))
    return min(each[0] for each in times), min(each[1] for each in times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--months", type=int, default=2)
    options = parser.parse_args()
    if not options.file.exists():
        _build(options.file, options.rows, options.months)

    def why() -> list[dict[str, str]]:
        return slices(ask(options.file, "SELECT sum(amount) FROM sales", "August 2025"))

    def group_by() -> None:
        """Its rows stay in the database, so only the grouping is timed."""
        with closing(duckdb.connect(options.file, read_only=True)) as connection:
            grouped = f"SELECT sum(amount) AS total FROM sales GROUP BY {', '.join(_NAMES)}"
            connection.execute(f"SELECT count(*), max(total) FROM ({grouped})").fetchall()

    print(f"The planted cause comes first: {why()[:1] == [_CAUSE]}")
    ours = _timed(why)
    process = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    tracemalloc.start()
    why()
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    theirs = _timed(group_by)
    for what, own, other in zip(("seconds", "CPU seconds"), ours, theirs, strict=True):
        print(f"{what}: askrow why {own:.2f}, one GROUP BY {other:.2f}, {own / other:.1f} times")
    print(f"Peak memory: {peak:.0f} MB in Askrow, {process:.0f} MB for the process with DuckDB in it")


if __name__ == "__main__":
    main()
