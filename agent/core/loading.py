"""A model that runs inside this process, and that may have to be downloaded first."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Generic, TypeVar

from agent.core.backlog import Backlog, ends_within
from agent.core.errors import Unavailable

T = TypeVar("T")

PATIENCE_SECONDS = 5
"""From the start of the loading. It is ample for a model that is on the disk."""
_RETRY_SECONDS = 300
"""How long a failure stands, so that a machine with no internet does not wait at each question."""


class Loading(Generic[T]):
    """Loads it once, on a thread of its own. In a terminal the caller waits for that, and in a worker only briefly."""

    def __init__(self, name: str, load: Callable[[], T], backlog: Backlog | None = None) -> None:
        self._name, self._load, self._backlog = name, load, backlog or Backlog()
        self._loaded: Future[T] | None = None
        self._began, self._retry_at = 0.0, math.inf
        self._lock = threading.Lock()

    def start(self) -> Future[T]:
        with self._lock:
            if self._loaded is None or time.monotonic() >= self._retry_at:
                self._loaded, self._began, self._retry_at = Future(), time.monotonic(), math.inf
                # Not an executor, whose threads a process waits for when it exits.
                threading.Thread(target=self._run, args=(self._loaded,), name="loading", daemon=True).start()
            return self._loaded

    def get(self) -> T:
        """Raises what the loading did, or `Unavailable` if it is not over."""
        loaded = self.start()
        if not self._backlog.defers:
            loaded.exception()
        elif not ends_within(loaded, self._began + PATIENCE_SECONDS - time.monotonic()):
            raise Unavailable(f"{self._name} is still being downloaded or loaded. Try again in a few minutes.")
        if error := loaded.exception():
            raise error.with_traceback(None)  # Or it would collect the frames of every question.
        return loaded.result()

    def _run(self, loaded: Future[T]) -> None:
        try:
            loaded.set_result(self._load())
        except BaseException as error:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            loaded.set_exception(error)


def model_folder(repository: str, files: Sequence[str], own: Path) -> Path:
    """`own` if the files were put there by hand, else Hugging Face's cache, which all homes share. It may download."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if all((own / name).is_file() for name in files):
        return own
    paths = [try_to_load_from_cache(repository, name) for name in files]
    if not all(isinstance(path, str) for path in paths):
        paths = [hf_hub_download(repository, name) for name in files]
    return Path(str(paths[0])).parents[files[0].count("/")]
