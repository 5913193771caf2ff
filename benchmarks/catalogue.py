"""Whether returned products keep to a request's limits, beside vector search that knows no filters.

"Filters given" are the labelled limits, as a model that read each request rightly would pass them. "Filters read by
code" is the way of a model with no tools. "None that fits" counts requests that got no fitting row, though one exists.
"""

import argparse
import csv
import operator
import re
import sqlite3
import statistics
import tempfile
import time
import tomllib
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

from agent.config.settings import AgentSettings
from agent.core.question import Question
from agent.flows.context import RunContext
from agent.flows.no_tools.products.requests import requests_in
from agent.flows.products.search import Request, search_products
from agent.products.filters import Filter
from agent.products.wording import guessed_kind
from agent.service.agent import Agent

CASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
SHOWN = 5
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def keeps(row, limit):
    """Judged on the CSV file's own row, with none of the product's code."""
    column, op, wanted = re.fullmatch(r"(\w+)([<>!=]+)(.+)", limit).groups()
    if op in ORDERS:
        return ORDERS[op](float(row[column]), float(wanted))
    return bool(set(row[column].split("; ")) & set(wanted.split("|"))) == (op == "=")


def shop(rows, folder):
    key, *others = rows[0]
    types = {"price": "REAL", "stock": "INTEGER"}
    columns = ", ".join(f"{name} {types.get(name, 'TEXT')}" for name in others)
    with closing(sqlite3.connect(folder / "shop.sqlite")) as connection, connection:
        connection.execute(f"CREATE TABLE products ({key} TEXT PRIMARY KEY, {columns})")
        cells = [[cell or None for cell in row.values()] for row in rows]
        connection.executemany(f"INSERT INTO products VALUES ({', '.join('?' * len(rows[0]))})", cells)
    settings = {
        "home": folder,
        "databases": {"shop": {"url": f"sqlite:///{folder / 'shop.sqlite'}"}},
        "catalogues": {"products": {"table": "products", "text": ["title", "description"], "show": [key, "title"]}},
    }
    return Agent(AgentSettings.model_validate(settings))


def measure(agent, rows, cases, tallies, seconds):
    by_key = {next(iter(row.values())): row for row in rows}
    agent.names.ensure()
    agent.catalogues.refresh(embedder=agent.embedder)
    vectors = agent.embedder.embed([f"{row['title']}\n{row['description']}" for row in rows])

    def returned(requests, ctx):
        return [
            by_key[row[0]] for part in search_products(ctx, requests).parts if part.table for row in part.table.rows
        ]

    for asked, wanted, *limits in cases:
        ctx = RunContext(Question(text=asked), agent)
        nearest = (-vectors @ agent.embedder.embed([asked])[0]).argsort()[:SHOWN]
        started = time.perf_counter()
        given = [Request(text=wanted, kind=guessed_kind(wanted), filters=list(map(Filter.parse, limits)))]
        ways = {"Filters given": returned(given, ctx), "Vectors alone": [rows[at] for at in nearest]}
        seconds.append(time.perf_counter() - started)
        if guess := requests_in(ctx, asked):
            ways["Filters read by code"] = returned(guess[1], ctx)
        else:
            yield f"Not taken for a catalogue request: {asked}"
        any_fits = any(all(keeps(row, limit) for limit in limits) for row in rows)
        for way, found in ways.items():
            broken = sum(not all(keeps(row, limit) for limit in limits) for row in found)
            short = any_fits and len(found) == broken
            tallies[way].update(requests=1, rows=len(found), broken=broken, spoilt=bool(broken), short=short)
            if (broken or short) and way != "Vectors alone":
                yield f"{way}: {broken} of {len(found)} rows break a limit: {asked}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds clothing.csv and shoes-and-fashion.csv")
    folder = parser.parse_args().folder
    tallies, seconds, misses = defaultdict(Counter), [], []
    for name, cases in CASES.items():
        with (folder / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        with tempfile.TemporaryDirectory() as home, closing(shop(rows, Path(home))) as agent:
            misses += measure(agent, rows, cases, tallies, seconds)
    print(f"{'':22}{'Requests':>9}{'Rows':>6}{'Break a limit':>15}{'In requests':>13}{'None that fits':>18}")
    for way, tally in tallies.items():
        print("{:22}{requests:>9}{rows:>6}{broken:>15}{spoilt:>13}{short:>18}".format(way, **tally))
    print(f"A search with filters, whole: median {statistics.median(seconds) * 1000:.0f} ms", *misses, sep="\n")


if __name__ == "__main__":
    main()
