"""On real warehouse schemas, do all the tables that a question needs reach the first prompt?

    python -m benchmarks.warehouses SCHEMAS.jsonl.xz [--queries QUERIES.jsonl.xz] [--keep FOLDER]

Each schema becomes a DuckDB file of empty tables with their comments, and each question goes the way of
`askrow tables`. BM25 and plain vectors rank single tables by their names, columns and comments, and fill the same
budget with a line for each: once with every table apart, and once with Askrow's families.
Every third schema by name, from the second, is held out. QUERIES has reference SQL, whose columns are looked for too.
"""

import argparse
import json
import lzma
import sqlite3
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path

import duckdb
import numpy as np
import sqlglot
from tokenizers import Tokenizer

from agent.config.settings import AgentSettings
from agent.core.question import Asker
from agent.database.rights import UNRESTRICTED
from agent.flows.resources import Resources
from agent.llm.embeddings import LocalEmbedder
from agent.retrieval.ranges import abridged
from agent.retrieval.tokens import estimate_tokens
from agent.search.vectors import VectorStore, cosines
from agent.text.terms import terms
from agent.text.words import words
from benchmarks.grounding import TOKENISER
from bot.cli.tables import first_prompt, prepared
from bot.cli.terminal import print_table

BUDGET = 8000
TYPES = {
    "NUMBER": "BIGINT", "FLOAT": "DOUBLE", "BOOLEAN": "BOOLEAN", "DATE": "DATE", "TIME": "TIME", "BINARY": "BLOB",
    "TIMESTAMP": "TIMESTAMP", "VARIANT": "JSON", "OBJECT": "JSON", "ARRAY": "JSON",
}  # fmt: skip


def records(file):
    return map(json.loads, lzma.decompress(file.read_bytes()).splitlines())


def quoted(*names):
    return ".".join(sqlglot.to_identifier(name, quoted=True).sql("duckdb") for name in names)


def build(tables, file):
    with duckdb.connect(file) as connection:
        connection.execute("BEGIN")
        for table in tables:
            name = quoted(table["schema"], table["name"])
            columns = (f"{quoted(own)} {TYPES.get(kind.split('_')[0], 'TEXT')}" for own, kind, *_ in table["columns"])
            script = [
                f"CREATE SCHEMA IF NOT EXISTS {quoted(table['schema'])}",
                f"CREATE TABLE {name} ({', '.join(columns)})",
            ]
            for column, _, *comment in table["columns"]:
                if any(comment):
                    text = sqlglot.exp.Literal.string(comment[0]).sql("duckdb")
                    script.append(f"COMMENT ON COLUMN {name}.{quoted(column)} IS {text}")
            connection.execute(";".join(script))
        connection.execute("COMMIT")


class Baselines:
    """`groups` are pairs of a table and the ids that it stands for."""

    def __init__(self, groups, embedder, store):
        self.labels = [[table.label for table in members] for _, members in groups]
        self.costs = [
            estimate_tokens(f"{abridged(labels)}({', '.join(column.name for column in table.columns)})")
            for (table, _), labels in zip(groups, self.labels, strict=True)
        ]
        texts = []
        self.words = sqlite3.connect(":memory:")
        self.words.execute("CREATE VIRTUAL TABLE tables USING fts5(name, body, tokenize = porter)")
        for place, (table, _) in enumerate(groups):
            name = " ".join(words(table.id.label))
            columns = ", ".join(" ".join(words(column.name)) for column in table.columns)
            body = " ".join((columns, *(column.comment for column in table.columns)))
            self.words.execute("INSERT INTO tables (rowid, name, body) VALUES (?, ?, ?)", (place, name, body))
            texts.append(f"{name}: {columns}"[:500])
        self.embedder = embedder
        if embedder:
            if missing := store.missing(texts):
                store.add(missing, embedder.embed(missing))
                store.save()
            self.vectors = store.rows(texts)

    def bm25(self, text):
        match = " OR ".join(f'"{word}"' for word in dict.fromkeys(words(text)) if terms(word))
        found = self.words.execute("SELECT rowid FROM tables(?) ORDER BY bm25(tables, 3, 1)", (match,))
        return self.filled([*(place for (place,) in found), *range(len(self.labels))])

    def nearest(self, text):
        return self.filled(np.argsort(-cosines(self.vectors, self.embedder.embed([text])[0])))

    def filled(self, ranking):
        shown, spent = set(), 0
        for place in dict.fromkeys(ranking):
            if spent + self.costs[place] <= BUDGET:
                shown.update(self.labels[place])
                spent += self.costs[place]
        return shown, spent


def timed(function, *arguments):
    started, cpu_started = time.perf_counter(), time.process_time()
    result = function(*arguments)
    return result, (1000 * (time.perf_counter() - started), 1000 * (time.process_time() - cpu_started))


def columns_read(file):
    """For each question, the names that its reference SQL uses as columns."""
    found = {}
    for case in records(file) if file else ():
        with suppress(sqlglot.errors.SqlglotError):
            trees = filter(None, sqlglot.parse(case["sql"], case["dialect"]))
            names = {column.name.casefold() for tree in trees for column in tree.find_all(sqlglot.exp.Column)}
            found[case["id"].removeprefix("sf_")] = names
    return found


def measure(schema, folder, options, tokeniser, read):
    """For each method, a result for each question. No question is asked twice, so only the indexes are warm."""
    file = folder / f"{schema['database'].lower()}_wh.duckdb"
    if not file.exists():
        build(schema["tables"], file)
    databases = {"main": {"url": f"duckdb:///{file.absolute()}"}}
    results = defaultdict(list)
    settings = AgentSettings(home=folder / file.stem, embeddings=options.embeddings, databases=databases)
    resources = Resources(settings)
    if isinstance(resources.embedder, LocalEmbedder):
        resources.embedder.preload()  # As a worker does.
    with closing(resources), prepared(resources, Asker()):
        first_prompt(resources, Asker(), "Warm up")
        tables = resources.databases["main"].schema(UNRESTRICTED).by_id
        for case in schema["questions"]:
            (prompt, tokens), took = timed(first_prompt, resources, Asker(), case["question"])
            missing = set(case["tables"]) - {table.label for table in prompt.shown}
            real = len(tokeniser.encode(prompt.text).ids)
            results["Askrow"].append((not missing and max(tokens, real) <= BUDGET, tokens, *took))
            results["tokens"].append((real, tokens))
            unseen = set()
            if used := read.get(case["id"].removeprefix("sf_")):
                needed = [table for table in tables.values() if table.id.label in case["tables"]]
                unseen = {
                    f"{table.id.label}.{column.name}"
                    for table in needed
                    for column in table.columns
                    if column.name.casefold() in used
                    and column.name.casefold() not in map(str.casefold, prompt.shown.get(table.id, ()))
                }
                results["columns"].append(not unseen)
            if options.verbose and (missing or unseen):
                print(schema["database"], case["id"], "| missing:", sorted(missing)[:5] or sorted(unseen)[:5])
        groupings = {
            "": [(table, [table.id]) for table in tables.values()],
            ", with families": resources.retriever.grouped(tables, UNRESTRICTED),
        }
        for suffix, groups in groupings.items():
            store = VectorStore(settings.home / f"baseline-{options.embeddings}.npz")
            baselines = Baselines(groups, resources.embedder, store)
            methods = {"BM25": baselines.bm25} | ({"Vectors": baselines.nearest} if resources.embedder else {})
            with closing(baselines.words):
                for name, method in methods.items():
                    for case in schema["questions"]:
                        (shown, tokens), took = timed(method, case["question"])
                        results[name + suffix].append((shown >= set(case["tables"]), tokens, *took))
    return results


def report(part, results):
    counts, columns = results.pop("tokens"), results.pop("columns", ())
    rows = []
    for method, own in results.items():
        found, tokens, wall, cpu = zip(*own, strict=True)
        times = (f"{statistics.median(each):.0f} / {np.percentile(each, 95):.0f}" for each in (wall, cpu))
        rows.append([method, f"{sum(found)}/{len(own)}", f"{statistics.median(tokens):,.0f} / {max(tokens):,}", *times])
    print_table([part, "All tables", "Tokens, p50 / max", "Warm ms, p50 / p95", "CPU ms"], rows)
    ratios = [real / estimate for real, estimate in counts]
    print(f"{TOKENISER} counts {min(ratios):.2f} to {max(ratios):.2f} times the estimate, at most {max(counts)[0]:,}.")
    if columns:
        print(f"Every column that the reference SQL reads is shown for {sum(columns)} of {len(columns)}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("schemas", type=Path)
    parser.add_argument("--queries", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the databases and indexes between runs")
    parser.add_argument("--embeddings", default="local")
    parser.add_argument("--only", choices=("tuned", "held out"))
    parser.add_argument("--verbose", action="store_true", help="print each miss")
    options = parser.parse_args()

    schemas = sorted(records(options.schemas), key=lambda schema: schema["database"])
    tokeniser, read = Tokenizer.from_pretrained(TOKENISER), columns_read(options.queries)
    parts = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as name:
        folder = options.keep or Path(name)
        folder.mkdir(exist_ok=True)
        for place, schema in enumerate(schemas):
            part = "held out" if place % 3 == 1 else "tuned"
            if options.only in (None, part):
                for method, results in measure(schema, folder, options, tokeniser, read).items():
                    for each in [part] if options.only else ["all", part]:
                        parts[each][method] += results
    for part, results in parts.items():
        report(part.capitalize(), results)


if __name__ == "__main__":
    main()
