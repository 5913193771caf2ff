"""Whether the whole of `ask` gives what the database gives, and whether its warnings are true.

    python -m benchmarks.differential ANSWERS [--spider SPIDER] [--sqlglot CHECKOUT] [--pgexercises CHECKOUT]

A scripted model replies with each reference query, so this measures Askrow's own code and no model. The checkouts are
of tobymao/sqlglot, which holds TPC-H and TPC-DS, and of AlisdairO/pgexercises. Answers are saved to the file ANSWERS as
they come, so the same command resumes.
"""

import argparse
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.differential import suites
from benchmarks.differential.asking import Asker, Outcome
from benchmarks.differential.recount import recount
from bot.cli.terminal import print_table

_COLUMNS = [
    "Queries",
    "Same",
    "Differs, disclosed",
    "By case",
    "Differs in silence",
    "No result",
    "Warnings",
    "Not confirmed",
]
_REPAIR = re.compile(
    r"keeps its fraction|last day is included|list to exclude|counted in days|is stored with spaces|was found in"
)


def findings(case: suites.Case, outcome: Outcome) -> Iterator[tuple[str, str]]:
    """The columns in which it counts, each with what is worth printing."""
    if outcome.result == "invalid":
        return
    yield "Queries", ""
    if outcome.result == "same":
        yield "Same", ""
    elif outcome.result == "none":
        yield "No result", outcome.text
    elif outcome.respelled or any(map(_REPAIR.search, outcome.notes)):
        yield "Differs, disclosed", ""
    elif _differ_in_case(outcome.sql, case.sql):
        yield "By case", ""  # A value that is stored in another case is matched without a word.
    else:
        yield "Differs in silence", " ".join(outcome.sql.split())[:200]
    for note in outcome.notes:
        if (true := recount(case, outcome.sql, note)) is not None:
            yield "Warnings", ""
            if not true:
                yield "Not confirmed", note


def _differ_in_case(ran: str, written: str) -> bool:
    """Whether their quoted values are the same but for case, and not the same."""
    ours, theirs = (" ".join(re.findall(r"""['"](.*?)['"]""", sql)) for sql in (ran, written))
    return ours != theirs and ours.casefold() == theirs.casefold()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("answers", type=Path)
    for name in ("spider", "sqlglot", "pgexercises"):
        parser.add_argument(f"--{name}", type=Path)
    options = parser.parse_args()
    with ExitStack() as stack:
        chosen = {
            "pgexercises": options.pgexercises and suites.pgexercises(options.pgexercises, stack),
            "TPC-H": options.sqlglot and suites.tpc("tpc-h", options.sqlglot, stack),
            "TPC-DS": options.sqlglot and suites.tpc("tpc-ds", options.sqlglot, stack),
            "Spider": options.spider and suites.spider(options.spider, stack),
        }
        if not any(chosen.values()):
            parser.error("Give at least one of --spider, --sqlglot and --pgexercises.")
        saved = stack.enter_context(options.answers.open("a+", buffering=1))
        saved.seek(0)
        known = {outcome.name: outcome for outcome in map(Outcome.model_validate_json, saved)}
        asker = Asker(stack)
        os.environ.update(asker.environment)
        rows = []
        for suite, cases in chosen.items():
            counts: Counter[str] = Counter()
            for case in cases or ():
                if case.name not in known:
                    known[case.name] = asker.ask(case)
                    print(known[case.name].model_dump_json(), file=saved)
                for column, detail in findings(case, known[case.name]):
                    counts[column] += 1
                    if detail:
                        print(f"{case.name}: {column}: {detail}", flush=True)
            rows += [[suite, *(str(counts[column]) for column in _COLUMNS)]] if counts else []
    print_table(["Suite", *_COLUMNS], rows)


if __name__ == "__main__":
    main()
