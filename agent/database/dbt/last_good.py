"""What was last read from one of dbt's files, for the times when dbt leaves that file broken."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeVar

from agent.core.errors import AskrowError
from agent.core.files import digest
from agent.core.records import FolderRecords, Records, packed, unpacked
from agent.core.values import Value

_T = TypeVar("_T")

log = logging.getLogger(__name__)


class _Copy(Value):
    version: Literal[1] = 1
    packed: str


class LastGood:
    """In the shared records, where a new machine finds it, and in the home folder. Neither can fail a reading."""

    def __init__(self, owner: str, home: Path | None, shared: Records | None) -> None:
        self._owner = owner
        self._places = [place for place in (shared, home and FolderRecords(home / "dbt")) if place]

    def keep(self, part: str, text: str) -> None:
        key, mark = self._key(part), digest(text)
        for place in self._places:
            try:
                # Every process reads the file when it starts, and a copy can take megabytes.
                if place.read(f"{key}-digest") != f'"{mark}"' or not place.revision(key):
                    _write(place, key, _Copy(packed=packed(text.encode())).model_dump_json())
                    _write(place, f"{key}-digest", f'"{mark}"')
            except AskrowError as error:
                log.warning("No copy of dbt's %s was kept. %s", part, error)

    def read(self, part: str, parse: Callable[[bytes], _T]) -> _T | None:
        for place in self._places:
            with suppress(AskrowError, ValueError, KeyError):
                copy = _Copy.model_validate_json(place.read(self._key(part)) or "")
                return parse(unpacked(copy.packed))
        return None

    def _key(self, part: str) -> str:
        return f"{self._owner}-dbt-{part}"


def _write(place: Records, key: str, text: str) -> None:
    place.change(key, lambda _: text)


def stamp_of(path: Path) -> tuple[object, ...]:
    """Another after every change of the file."""
    with suppress(OSError):
        found = path.stat()
        return path, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return ()
