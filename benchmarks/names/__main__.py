"""Name matching beside nearest vectors and trigram search: python -m benchmarks.names SPELLING DATABASES"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from agent.core.errors import Unavailable
from agent.llm.embeddings import open_embedder
from benchmarks.names import finding, repairing, scale
from benchmarks.names.baselines import trigram_search, vector_search
from bot.cli.terminal import err, out, print_table

PARTS = ("questions", "repair", "surnames", "given-names", "places", "scale")
VARIANTS = (("surnames", "last_name"), ("given-names", "full_name"), ("places", "city"))


def arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.names", description=__doc__)
    parser.add_argument("spelling", type=Path, help="folder of questions.jsonl, surnames.jsonl and the value lists")
    parser.add_argument("databases", type=Path, help=f"folder of {', '.join(repairing.COLUMNS)}, as NAME.sqlite")
    parser.add_argument("--weaviate", metavar="URL", help="also measure this server; use one that can be thrown away")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--no-baselines", action="store_true")
    parser.add_argument("--per-column", type=int, default=100, help="values to try repair on in each column")
    parser.add_argument("--names", type=int, default=1_000_000)
    parser.add_argument("--distinct-words", action="store_true", help="give nearly every name a surname of its own")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--misses", action="store_true", help="list the cases that went wrong")
    return parser.parse_args()


def baselines(home):
    found = {"Trigram BM25": trigram_search}
    try:
        if embedder := open_embedder("local", home):
            embedder.embed(["name"])
            return found | {"Nearest vectors": partial(vector_search, embedder=embedder)}
    except Unavailable as error:
        err.print(str(error))
    err.print("Nearest vectors are left out: they need the extra `embeddings` and its model.")
    return found


def main():
    given = arguments()
    spelling, databases = given.spelling.resolve(), given.databases.resolve()
    indexes = {"Askrow, embedded": ""} | ({"Askrow, Weaviate": given.weaviate} if given.weaviate else {})
    misses = err.print if given.misses else lambda *_: None
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        others = {} if given.no_baselines else baselines(home)
        tables = {
            "questions": finding.questions(spelling, databases, home, indexes, others, misses),
            "repair": repairing.repairs(databases, home, indexes, given.per_column, given.seed, misses),
            **{kind: finding.variants_of(kind, column, spelling, home, indexes, others) for kind, column in VARIANTS},
            "scale": scale.scale(spelling, home, given.names, given.seed, distinct_words=given.distinct_words),
        }
        for part in given.only:
            headings, *rows = tables[part]
            print_table(headings, rows)
            out.print()


if __name__ == "__main__":
    main()
