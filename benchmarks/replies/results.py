"""The results folder: one JSON file for each finished piece of work, so that a run resumes."""

import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from traceback import format_exception
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel


class Record(BaseModel, frozen=True):
    version: Literal[1] = 1


class Reply(Record, frozen=True):
    shown: str
    """All that the asker sees. Empty if nothing was posted."""
    status: str = "answered"
    sql: str = ""
    mismatch: str = ""
    """How the rows of its query differ from the reference's. Empty if they match."""
    model_calls: int = 0
    input_tokens: int = 0


R = TypeVar("R", bound=Record)
W = TypeVar("W")


class Shelf(Generic[R]):
    """A folder of records of one kind."""

    def __init__(self, folder: Path, kind: type[R]) -> None:
        self.folder, self.kind = folder, kind

    def get(self, key: str) -> R | None:
        path = self._path(key)
        return self.kind.model_validate_json(path.read_bytes()) if path.exists() else None

    def put(self, key: str, record: R) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        partial = self._path(key).with_suffix(".partial")
        partial.write_text(record.model_dump_json(indent=1), encoding="utf-8")
        partial.replace(self._path(key))

    def drop(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def fill(self, work: Mapping[str, W], do: Callable[[W], R], at_once: int) -> None:
        """Does the work that has no record yet. A piece that fails is reported, and left for the next run."""
        with ThreadPoolExecutor(at_once) as pool:
            futures = {
                pool.submit(lambda key: self.put(key, do(work[key])), key): key for key in work if not self.get(key)
            }
            try:
                for count, future in enumerate(as_completed(futures), 1):
                    error = future.exception()
                    outcome = "not saved\n" + "".join(format_exception(error, limit=-3)) if error else "saved"
                    print(f"{self.folder.name} {count}/{len(futures)}, {futures[future]}: {outcome}", file=sys.stderr)
            finally:
                pool.shutdown(cancel_futures=True)

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.json"
