"""A seeded sample of Spider's questions, half of them with a misspelled name."""

import json
import random
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from itertools import islice
from pathlib import Path

from benchmarks.langchain_agent import proper_nouns
from benchmarks.replies.askrow import Reference, References, SetupError
from benchmarks.replies.results import Record
from benchmarks.typos import typos

MAX_REFERENCE_ROWS = 100
"""The judge reads every reference row, so a question with more is passed over."""


class SpiderQuestion(Record, frozen=True):
    id: str
    database: str
    text: str
    name: str = ""
    """The stored value that is misspelled, if one is."""
    typed: str = ""
    sql: str
    rows: tuple[tuple[int | float | str | None, ...], ...]
    ordered_by: tuple[int, ...] = ()

    @property
    def reference(self) -> Reference:
        return Reference(self.sql, self.rows, self.ordered_by)


class Sample(Record, frozen=True):
    seed: int
    questions: tuple[SpiderQuestion, ...]


def database_path(spider: Path, name: str) -> Path:
    return (spider / "databases" / f"{name}.sqlite").resolve()


def draw(spider: Path, count: int, seed: int) -> Sample:
    """Spider words most queries in two ways. A query is drawn once at most."""
    lines = [json.loads(line) for line in (spider / "dev.jsonl").read_text(encoding="utf-8").splitlines() if line]
    random.Random(seed).shuffle(lines)
    drawn: set[tuple[str, str]] = set()

    @cache
    def stored(database: str) -> set[str]:
        return {noun.strip().casefold() for noun in proper_nouns(database_path(spider, database))}

    def misspelling(line: dict[str, str]) -> dict[str, str] | None:
        for typo in typos(line["question"], line["sql"], seed):
            if typo.name.casefold() in stored(line["db"]) and typo.typed.casefold() not in stored(line["db"]):
                return {"text": typo.question, "name": typo.name, "typed": typo.typed}
        return None

    def candidates(kind: str, references: References) -> Iterator[SpiderQuestion]:
        number = 0
        for line in lines:
            wording = misspelling(line) if kind == "misspelled" else {"text": line["question"]}
            if not wording or (line["db"], line["sql"]) in drawn:
                continue
            reference = references.run(database_path(spider, line["db"]), line["sql"])
            if not reference or len(reference.rows) > MAX_REFERENCE_ROWS:
                continue
            # Where the right name finds nothing either, a missed name would count as right.
            if kind == "misspelled" and not any(cell for row in reference.rows for cell in row):
                continue
            drawn.add((line["db"], line["sql"]))
            number += 1
            fields = {"id": f"{kind}-{number:02}", "database": line["db"], **wording, **vars(reference)}
            yield SpiderQuestion.model_validate(fields)

    with closing(References()) as references:
        misspelled = list(islice(candidates("misspelled", references), count // 2))
        plain = list(islice(candidates("plain", references), count - count // 2))
    if len(misspelled) + len(plain) < count:
        raise SetupError(f"{spider} has too few questions for a sample of {count}. Lower --questions.")
    return Sample(seed=seed, questions=(*plain, *misspelled))
