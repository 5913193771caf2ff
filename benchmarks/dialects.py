"""Does the guard pass the SQL that analysts really write for warehouses?

    python -m benchmarks.dialects QUERIES.jsonl.xz [--schemas SCHEMAS.jsonl.xz] [--verbose]

Each query has an `id`, a `dialect` and its `sql`. Every third by id, from the second, is held out, and --verbose never
shows those. Scripts of several statements are counted apart, since the guard is meant to refuse them.
With SCHEMAS, the queries whose schema it holds also go through the whole guard, which resolves every name.
"""

import argparse
import json
import lzma
import statistics
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import sqlglot
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import TokenType

from agent.config.databases import DatabaseSettings
from agent.core.errors import AskrowError
from agent.database.catalog import Catalog
from agent.database.guard.guard import Guard
from agent.database.guard.syntax import read_query
from agent.database.rights import Rights
from agent.database.schema import Column, Table, TableId
from agent.database.spelling import Spelling
from agent.sql.tables import stored_tables
from bot.cli.terminal import print_table

KINDS = {"TEXT": "text", "NUMBER": "decimal", "FLOAT": "float", "BOOLEAN": "boolean", "DATE": "date"}


def records(file):
    return [json.loads(line) for line in lzma.decompress(file.read_bytes()).splitlines()]


def is_script(case):
    with suppress(SqlglotError):
        kinds = [token.token_type for token in sqlglot.tokenize(case["sql"], case["dialect"])]
        return TokenType.SEMICOLON in kinds and set(kinds[kinds.index(TokenType.SEMICOLON) :]) != {TokenType.SEMICOLON}
    return False


def guard_for(schema, case):
    """The schemas are Snowflake's copies. For BigQuery, tables get back the spelling that the query gives them."""
    named = stored_tables(sqlglot.parse_one(case["sql"], case["dialect"]))
    spell = str.lower if case["dialect"] == "bigquery" else str
    tables = [
        Table(
            TableId("db", spell(table["schema"]), spell(table["name"])),
            tuple(Column(name, kind, KINDS.get(kind, "other")) for name, kind, *_ in table["columns"]),
        )
        for table in schema["tables"]
    ]
    catalog = Catalog(tables, Spelling(case["dialect"], ()), "", {table.catalog for table in named})
    return Guard("db", catalog, DatabaseSettings(url="unused"))


def refusal(check, *arguments):
    try:
        check(*arguments)
    except AskrowError as error:
        return error
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--schemas", type=Path)
    parser.add_argument("--verbose", action="store_true", help="print each refusal that is not held out")
    options = parser.parse_args()
    schemas = {
        question["id"].removeprefix("sf_"): schema
        for schema in (records(options.schemas) if options.schemas else ())
        for question in schema["questions"]
    }
    counts, timings = defaultdict(Counter), []
    for place, case in enumerate(sorted(records(options.queries), key=lambda case: case["id"])):
        part, found = "held out" if place % 3 == 1 else "tuned", Counter(scripts=is_script(case))
        if not found["scripts"]:
            started = time.thread_time()
            error = refusal(read_query, case["sql"], Spelling(case["dialect"], ()), ())
            timings.append((time.thread_time() - started) * 1000)
            found.update(single=1, passed=error is None)
            if schema := schemas.get(case["id"].removeprefix("sf_")):
                error = error or refusal(guard_for(schema, case).check, case["sql"], Rights(), {})
                found.update(with_schema=1, bound=error is None)
            if error and options.verbose and part == "tuned":
                print(f"{case['id']}: {error}")
        for group in ("all", part, case["dialect"]):
            counts[group].update(found)
    rows = [
        [
            group,
            f"{own['passed']:d}/{own['single']} ({own['passed'] / max(own['single'], 1):.1%})",
            f"{own['bound']:d}/{own['with_schema']}",
            f"{own['scripts']:d}",
        ]
        for group, own in sorted(counts.items())
    ]
    print_table(["Queries", "Form and functions", "Whole guard", "Scripts"], rows)
    print(f"Checking form and functions takes a median of {statistics.median(timings):.0f} ms of CPU.")


if __name__ == "__main__":
    main()
