"""Do the tables that a question needs reach the prompt, in how many tokens, and how fast?

    python -m benchmarks.grounding DATABASES_FOLDER [SPIDER_FOLDER] [--embeddings local]

DATABASES_FOLDER holds adventureworks.sqlite and adventureworks.comments.json. Its 40 questions and their tables are
model-written, and so are 30 more that were held out from tuning.
For the large schema, AdventureWorks is buried among generated tables that reuse its own words.
SPIDER_FOLDER holds dev.jsonl and databases/. A table has reached the prompt if its columns are there.
"""

import argparse
import json
import random
import shutil
import sqlite3
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

import sqlglot
from tokenizers import Tokenizer

from agent.config.settings import AgentSettings
from agent.database.rights import UNRESTRICTED
from agent.llm.embeddings import LocalEmbedder, open_embedder
from agent.service.agent import Agent
from agent.text.words import words
from bot.cli.terminal import print_table

DATA = Path(__file__).parent / "data"
QUESTIONS = {"": "adventureworks_tables.jsonl", ", held out": "adventureworks_tables_held_out.jsonl"}
TOKENISER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
AREAS = [
    "Audit",
    "Legacy",
    "Billing",
    "Fleet",
    "Campaign",
    "Support",
    "Payroll",
    "Asset",
    "Claim",
    "Survey",
    "Forecast",
]


def bury(source, target, total):
    """A copy with generated tables added, some of which point to real ones."""
    shutil.copyfile(source, target)
    chance = random.Random(4)
    with closing(sqlite3.connect(target)) as connection:
        names = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        info = {name: connection.execute(f'PRAGMA table_info("{name}")').fetchall() for name in names}
        columns = sorted({(row[1], row[2]) for rows in info.values() for row in rows if not row[1].endswith("ID")})
        nouns = sorted({word.title() for name in names for word in words(name)})
        keys = [(name, key[0]) for name in names if len(key := [row[1] for row in info[name] if row[5]]) == 1]
        connection.execute("BEGIN")
        while len(names) < total:
            name = chance.choice(AREAS) + "".join(chance.sample(nouns, chance.randint(1, 2)))
            if name in names:
                continue
            parts = {column: f'"{column}" {kind}' for column, kind in chance.sample(columns, chance.randint(4, 16))}
            for table, key in chance.sample(keys, 2):
                parts[key] = f'"{key}" INTEGER REFERENCES "{table}" ("{key}")'
            connection.execute(f'CREATE TABLE "{name}" ("{name}ID" INTEGER PRIMARY KEY, {", ".join(parts.values())})')
            names.append(name)
            keys.append((name, f"{name}ID"))
        connection.commit()


def opened(database, descriptions, home):
    settings = {"url": f"sqlite:///{database.absolute()}", "descriptions": descriptions}
    return closing(Agent(AgentSettings(home=home, embeddings="none", databases={"main": settings})))


def linked(database, cases, home):
    """Each case with the columns of the stored values that its question surely mentions."""
    with opened(database, {}, home) as agent:
        for question, needed in cases:
            best = [mention.candidates[0] for mention in agent.names.link(question, UNRESTRICTED).mentions]
            yield question, needed, [column for candidate in best if candidate.sure for column in candidate.columns]


def measure(database, descriptions, cases, home, embedder, tokeniser, verbose):
    results = []
    with opened(database, descriptions, home) as agent:
        # A question embeds a few seconds' worth of tables, until all are done.
        for _ in range(50 if embedder else 0):
            agent.retriever.ground("", UNRESTRICTED, embedder=embedder)
        for question, needed, matched in cases:
            agent.retriever.ground(question, UNRESTRICTED, matched=matched, embedder=embedder)
            started, cpu_started = time.perf_counter(), time.process_time()
            grounding = agent.retriever.ground(question, UNRESTRICTED, matched=matched, embedder=embedder)
            took = 1000 * (time.perf_counter() - started), 1000 * (time.process_time() - cpu_started)
            shown = {table.name.lower() for table in grounding.shown}
            focus = [table.id.name.lower() for table in grounding.focus]
            if verbose and not needed <= set(focus):
                print(question, "| not in focus:", needed - set(focus), "| not in prompt:", needed - shown, "|", focus)
            tokens = len(tokeniser.encode(grounding.text).ids)
            results.append((needed <= shown, needed <= set(focus), len(focus), len(needed), tokens, *took))
    return results


def labelled_cases(file):
    lines = map(json.loads, file.read_text().splitlines())
    return [(case["question"], {table.lower() for table in case["tables"]}) for case in lines]


def spider_cases(folder):
    cases = defaultdict(list)
    for case in map(json.loads, (folder / "dev.jsonl").read_text().splitlines()):
        tables = {table.name.lower() for table in sqlglot.parse_one(case["sql"], "sqlite").find_all(sqlglot.exp.Table)}
        cases[case["db"]].append((case["question"], tables))
    return cases


def summary(name, results):
    prompt, focus, size, needed, tokens, wall, cpu = zip(*results, strict=True)
    return [
        name,
        f"{sum(prompt)}/{len(results)}",
        f"{sum(focus)}/{len(results)}",
        f"{statistics.mean(size):.1f} ({statistics.mean(needed):.1f})",
        f"{max(tokens):,}",
        *(f"{statistics.median(each):.1f} / {max(each):.1f}" for each in (wall, cpu)),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("databases", type=Path)
    parser.add_argument("spider", type=Path, nargs="?")
    parser.add_argument("--embeddings", default="none")
    parser.add_argument("--tables", type=int, default=1000, help="size of the large schema; 0 leaves it out")
    parser.add_argument("--verbose", action="store_true", help="print each miss")
    options = parser.parse_args()

    sets = {label: labelled_cases(DATA / file) for label, file in QUESTIONS.items()}
    comments = json.loads((options.databases / "adventureworks.comments.json").read_text())
    source = options.databases / "adventureworks.sqlite"
    embedder = open_embedder(options.embeddings, AgentSettings().home)
    if isinstance(embedder, LocalEmbedder):
        embedder.preload()  # As a worker does.
    common = embedder, Tokenizer.from_pretrained(TOKENISER), options.verbose
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        schemas = {"AdventureWorks": (source, comments), "With no comments": (source, {})}
        if options.tables:
            bury(source, folder / "large.sqlite", options.tables)
            schemas[f"Among {options.tables:,} tables"] = folder / "large.sqlite", comments
        # The generated tables are empty, so every schema holds the same values.
        questions = list(linked(source, chain(*sets.values()), folder / "names"))
        rows = []
        for title, schema in schemas.items():
            results = iter(measure(*schema, questions, folder / title, *common))
            rows += [summary(title + label, list(islice(results, len(cases)))) for label, cases in sets.items()]
        if options.spider:
            results = []
            for database, asked in spider_cases(options.spider).items():
                file = options.spider / "databases" / f"{database}.sqlite"
                results += measure(file, {}, list(linked(file, asked, folder / database)), folder / database, *common)
            rows.append(summary("Spider dev", results))
    print_table(
        ["", "In prompt", "In focus", "Focus size (needed)", "Most tokens", "Warm ms, p50 / max", "CPU ms"], rows
    )


if __name__ == "__main__":
    main()
