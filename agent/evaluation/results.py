"""What came of each question, kept on disk as it comes so that a run can be resumed."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Literal

from pydantic import ValidationError

from agent.core.errors import SetupError
from agent.core.values import Value


class Result(Value):
    line: int = 0
    turn: int = 1
    question: str
    problem: str
    """Why it counts as wrong. Empty if it is right."""
    sql: str = ""
    reference_sql: str = ""
    empty_reference: bool = False
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0


class Summary(Value):
    """Calls, tokens and seconds are means for one question."""

    questions: int
    right: int
    accuracy: float
    interval: tuple[float, float]
    """Wilson's 95% interval for the accuracy."""
    empty_references: int
    model_calls: float
    input_tokens: float
    output_tokens: float
    seconds: float


def summarise(results: Sequence[Result]) -> Summary:
    count, right = len(results), sum(not result.problem for result in results)
    square = 1.96**2
    middle = (right + square / 2) / (count + square)
    reach = 1.96 * math.sqrt(right * (count - right) / count + square / 4) / (count + square)
    return Summary(
        questions=count,
        right=right,
        accuracy=right / count,
        interval=(max(0, middle - reach), min(1, middle + reach)),
        empty_references=sum(result.empty_reference for result in results),
        model_calls=fmean(result.model_calls for result in results),
        input_tokens=fmean(result.input_tokens for result in results),
        output_tokens=fmean(result.output_tokens for result in results),
        seconds=fmean(result.seconds for result in results),
    )


class _Entry(Value):
    version: Literal[1] = 1
    key: str
    results: tuple[Result, ...]


class Journal:
    """Finished cases by key, one JSON line each. A line that was cut short by a crash is ignored."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.done: dict[str, tuple[Result, ...]] = {}
        for line in path.read_bytes().splitlines() if path.is_file() else ():
            try:
                entry = _Entry.model_validate_json(line)
            except ValidationError:
                continue
            self.done[entry.key] = entry.results

    def add(self, key: str, results: Sequence[Result]) -> None:
        self.done[key] = tuple(results)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch(0o600)
            with self.path.open("a", encoding="utf-8") as file:
                file.write(f"\n{_Entry(key=key, results=tuple(results)).model_dump_json()}")
        except OSError as error:
            raise SetupError(f"Progress cannot be saved in {self.path}: {error.strerror}.") from None

    def clear(self) -> None:
        self.done.clear()
        self.path.unlink(missing_ok=True)
