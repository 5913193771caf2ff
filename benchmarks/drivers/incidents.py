"""Real incidents with labelled causes, beside RobustSpot and Adtributor.

    python -m benchmarks.drivers.incidents streaming.jsonl.xz [--riskloc CHECKOUT] [--part tuning|held-out]

Each minute is compared with the four before it, as the other two methods do. Every third incident is held out.
"""

import argparse
import json
import lzma
import sqlite3
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import closing, redirect_stdout
from datetime import UTC, datetime
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any, TypeAlias

from benchmarks.drivers.asking import ask, slices

Incident: TypeAlias = dict[str, Any]
Method: TypeAlias = Callable[[Incident, Path], Callable[[], list[dict[str, str]]]]
"""Stores an incident as the method reads it, and gives the call that is timed."""

_MINUTES_BEFORE = 4


def _clock(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}"


def askrow(incident: Incident, folder: Path) -> Callable[[], list[dict[str, str]]]:
    types = {"min": "TIMESTAMP", "value": "INTEGER", "cnt": "INTEGER"}
    columns, at, file = incident["columns"], incident["at"], folder / "incident.sqlite"
    with closing(sqlite3.connect(file)) as connection, connection:
        declared = ", ".join(f'"{name}" {types.get(name, "TEXT")}' for name in columns)
        connection.execute(f"CREATE TABLE viewing ({declared})")
        rows = (
            [_clock(cell) if name == "min" else cell for name, cell in zip(columns, row, strict=True)]
            for row in incident["rows"]
        )
        connection.executemany(f"INSERT INTO viewing VALUES ({', '.join('?' * len(columns))})", rows)
    during, against = f"{_clock(at)}..{_clock(at + 60)}", f"{_clock(at - 60 * _MINUTES_BEFORE)}..{_clock(at)}"
    return lambda: slices(ask(file, "SELECT sum(value) * 1.0 / sum(cnt) FROM viewing", during, against))


def rival(name: str, incident: Incident, folder: Path) -> Callable[[], list[dict[str, str]]]:
    """With that repository's own reader and defaults. Its slices are taken in the order in which it gives them."""
    import pandas as pd
    from algorithms.adtributor import adtributor
    from algorithms.robustspot.robustspot import robustspot
    from utils.robustspot_data_utils import read_rs_dataframe

    pd.DataFrame(incident["rows"], columns=incident["columns"]).to_csv(folder / "case.csv", index=False)
    (folder / "anomaly.yaml").write_text(json.dumps([{"data": "case", "timestamp": incident["at"]}]))

    def run() -> list[dict[str, str]]:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()):
            table, attributes, *_ = read_rs_dataframe(str(folder), "case")
            if name == "Adtributor":
                found = adtributor(table, attributes, derived=True)
                return [{each["dimension"]: str(value)} for each in found for value in each["elements"]]
            found = robustspot(table, attributes, k=3, derived=True)
        return [{column: str(value) for column, value in each} for group in found for each in group]

    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--riskloc", type=Path, help="A checkout of shaido987/riskloc. It needs pandas and kneed.")
    parser.add_argument("--part", choices=("tuning", "held-out"))
    parser.add_argument("--misses", action="store_true", help="Print those where Askrow's first slice is another.")
    options = parser.parse_args()
    with lzma.open(options.file, "rt", encoding="utf-8") as lines:
        incidents = [json.loads(line) for line in lines]
    parts = {"tuning": [each for at, each in enumerate(incidents) if at % 3 != 2], "held-out": incidents[2::3]}
    methods: dict[str, Method] = {"Askrow": askrow}
    if options.riskloc:
        sys.path.append(str(options.riskloc))
        methods |= {name: partial(rival, name) for name in ("RobustSpot", "Adtributor")}
    print("method      part       first  in three  seconds each  CPU seconds each")
    for name, method in methods.items():
        for part in [options.part] if options.part else parts:
            first = three = 0
            wall = cpu = 0.0
            for incident in parts[part]:
                with tempfile.TemporaryDirectory() as folder:
                    run = method(incident, Path(folder))
                    started = time.perf_counter(), time.process_time()
                    found = run()
                    wall, cpu = wall + time.perf_counter() - started[0], cpu + time.process_time() - started[1]
                hits = [each in incident["causes"] for each in found[:3]]
                first, three = first + any(hits[:1]), three + any(hits)
                if options.misses and name == "Askrow" and not any(hits[:1]):
                    print(f"  {incident['id']}: {incident['causes']}, found {found[:3]}")
            count = len(parts[part])
            print(
                f"{name:11} {part:9} {first:3}/{count} {three:6}/{count} {wall / count:13.2f} {cpu / count:17.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
