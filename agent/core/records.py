"""Texts that processes share by key: in Redis where there is one, and else in a folder."""

import base64
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypeVar

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from agent.core.errors import SetupError
from agent.core.files import version_of

_M = TypeVar("_M", bound=BaseModel)


class Records(Protocol):
    """Raises `Unavailable` while it is down."""

    def read(self, key: str) -> str | None: ...

    def revision(self, key: str) -> object:
        """Cheap to ask for, and another after every change."""
        ...

    def change(self, key: str, change: Callable[[str | None], str]) -> None:
        """No other process's change is lost. `change` may be called again."""
        ...


class FolderRecords:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read(self, key: str) -> str | None:
        try:
            return self._path(key).read_text("utf-8", "replace")
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise self._failure(error) from None

    def revision(self, key: str) -> object:
        return version_of(self._path(key))

    def change(self, key: str, change: Callable[[str | None], str]) -> None:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self._folder / "lock"):
                draft = self._folder / "draft"
                draft.write_text(change(self.read(key)), "utf-8")
                draft.replace(self._path(key))
        except OSError as error:
            raise self._failure(error) from None

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.json"

    def _failure(self, error: OSError) -> SetupError:
        return SetupError(f"Cannot use {self._folder}: {error.strerror}. Let Askrow write there, or set ASKROW_HOME.")


def parsed(kind: type[_M], text: str | bytes | None) -> _M | None:
    """For a record that can be made again: one that is damaged, or of another version, counts as missing."""
    try:
        return kind.model_validate_json(text) if text else None
    except ValidationError:
        return None


def parsed_or_empty(kind: type[_M], text: str | None, name: str, cure: str) -> _M:
    """For a record that cannot be made again. Raises SetupError, which starts with `name`, if it cannot be read."""
    try:
        return kind.model_validate_json(text) if text else kind()
    except ValidationError as error:
        if any(detail["loc"] == ("version",) for detail in error.errors()):
            raise SetupError(f"{name} was written by a newer Askrow. Upgrade this one.") from None
        raise SetupError(f"{name} is damaged. {cure}") from None


def packed(content: bytes) -> str:
    """For the bulk of a record that grows with the number of tables, and repeats itself."""
    return base64.b64encode(zlib.compress(content, 3)).decode()


def unpacked(text: str) -> bytes:
    """Raises ValueError."""
    try:
        return zlib.decompress(base64.b64decode(text))
    except zlib.error as error:
        raise ValueError(str(error)) from None
