"""The CPU time and the memory that `askrow learn` takes for a long log, made up for the demo's database."""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from agent.config.databases import DatabaseSettings
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED
from bot.demo.company import create


def log(url, queries, shapes):
    """Each query joins two tables along a key. Those of one shape differ in a value."""
    schema = Database("company", DatabaseSettings(url=url)).schema(UNRESTRICTED)
    keys = [(table, key) for table in schema.tables for key in table.foreign_keys]
    for number in range(queries):
        chance = random.Random(shape := number % shapes)
        table, key = chance.choice(keys)
        group, counted = chance.choice(schema.by_id[key.target].columns).name, chance.choice(table.columns).name
        yield (
            f"SELECT b.{group}, count(DISTINCT a.{counted}) AS figure_{shape}\nFROM {table.id.name} a "
            f"JOIN {key.target.name} b ON a.{key.columns[0]} = b.{key.target_columns[0]}\n"
            f"WHERE a.{counted} IS NOT NULL AND a.{key.columns[0]} > {number} GROUP BY 1 ORDER BY 2 DESC LIMIT 10"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=100_000)
    parser.add_argument("--shapes", type=int, default=2000, help="how many of them differ in more than their values")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        url, file = f"sqlite:///{create(Path(folder) / 'company.sqlite')}", Path(folder) / "log.jsonl"
        file.write_text("".join(json.dumps({"query": sql}) + "\n" for sql in log(url, options.queries, options.shapes)))
        command = [sys.executable, "-m", "bot.cli", "learn", str(file), "--database", url, "--json"]
        found = json.loads(subprocess.check_output(command, env=os.environ | {"ASKROW_HOME": folder}))
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(found["read"])
    print(f"CPU time: {used.ru_utime + used.ru_stime:.0f} s. Peak memory: {used.ru_maxrss / 1024:.0f} MB.")


if __name__ == "__main__":
    main()
