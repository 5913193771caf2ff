"""How often the checks and disclosures fire on reference queries that people wrote.

    python -m benchmarks.checks SPIDER [--list]

SPIDER holds dev.jsonl, sparc_dev.jsonl, cosql_dev.jsonl and databases/NAME.sqlite. Every reference query is taken to be
right, so every warning on one, and every repair that changes its rows, counts as a false alarm. That is an upper bound:
some references are wrong. Disclosures state facts about the data, and are counted apart.
"""

import argparse
import logging
import statistics
import time
from collections import Counter
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.config.databases import DatabaseSettings
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED
from agent.evaluation.cases import read_cases
from agent.lint.advice import FAULTS, REPAIRS, advise
from agent.lint.coverage import uncovered_periods
from agent.lint.linter import Linter
from agent.lint.lost_rows import lost_rows
from agent.lint.ties import ties
from agent.pii.personal import PersonalColumns
from agent.retrieval.retriever import Retriever
from bot.cli.terminal import print_table


class Skips(logging.Handler):
    count = 0

    def emit(self, record):
        self.count += record.levelno >= logging.WARNING


def examine(query, database, date_range):
    """What each check says about a query, whether that is an alarm, and how long linting took."""
    table = database.run(query)
    started = time.perf_counter()
    linted = advise(query, database)
    seconds = time.perf_counter() - started
    changed = linted.sql != query.sql and Counter(database.query(linted.sql, UNRESTRICTED).rows) != Counter(table.rows)
    linter = Linter(query, database)
    said = {check.__name__: linter.findings(check) for check in (*REPAIRS, *FAULTS, lost_rows)}
    said["ties"] = linter.findings(partial(ties, table=table))
    periods = partial(uncovered_periods, table=table, date_range=date_range, today=date.today())
    said["uncovered_periods"] = linter.findings(periods)
    return {name: found for name, found in said.items() if found}, bool(linted.faults), changed, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("spider", type=Path)
    parser.add_argument("--list", action="store_true", help="print each query that a check fires on")
    options = parser.parse_args()
    files = ("dev.jsonl", "sparc_dev.jsonl", "cosql_dev.jsonl")
    queries = Counter(
        (case.database, turn.sql) for file in files for case in read_cases(options.spider / file) for turn in case.turns
    )
    paths = options.spider.resolve().glob("databases/*.sqlite")
    databases = Databases({path.stem: DatabaseSettings(url=f"sqlite:///{path}") for path in paths}, {})
    logging.getLogger("agent.lint").addHandler(skips := Skips())
    fired, alarms, times, total_alarms = Counter(), Counter(), [], 0
    with TemporaryDirectory() as home:
        date_range = partial(
            Retriever(databases, PersonalColumns(databases), Path(home)).date_range, rights=UNRESTRICTED
        )
        for (name, sql), count in queries.items():
            database = databases[name]
            said, warned, changed, seconds = examine(database.check(sql, UNRESTRICTED), database, date_range)
            times += [seconds * 1000] * count
            total_alarms += count * (warned or changed)
            alarming = [check.__name__ for check in (*FAULTS, *(REPAIRS if changed else ()))]
            for check, found in said.items():
                fired[check] += count
                alarms[check] += count * (check in alarming)
                if options.list:
                    told = [getattr(each, "for_reader", getattr(each, "note", each)) for each in found]
                    print(f"{check}{' ALARM' * (check in alarming)} x{count} {name}: {' '.join(sql.split())}  {told}")
    databases.close()
    total = queries.total()
    rows = [[check.__name__, str(fired[check.__name__]), str(alarms[check.__name__])] for check in (*REPAIRS, *FAULTS)]
    rows += [[name, str(fired[name]), "(disclosure)"] for name in ("ties", "lost_rows", "uncovered_periods")]
    print_table(["Check", "Fires", "Warns or changes rows"], rows)
    print(f"False alarms, at most: {total_alarms} of {total:,} queries ({total_alarms / total:.2%}).")
    print(f"Linting takes {statistics.median(times):.1f} ms (p95 {statistics.quantiles(times, n=20)[-1]:.1f} ms).")
    print(f"Checks that broke and were skipped: {skips.count}.")


if __name__ == "__main__":
    main()
