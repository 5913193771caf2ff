"""Keeps DuckDB from reading a file that has been replaced.

Connections to one path share what the first of them opened, so under steady use a new file would never be seen.
"""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agent.core.errors import Unavailable


class OneVersion:
    """A connection to a new file waits until those to the old one are closed."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._changed = threading.Condition()
        self._version: tuple[int, int] | None = None
        self._open: dict[Any, bool] = {}
        """Each connection, and whether it is a spare: it runs nothing, and only keeps the file open."""

    def open(self, path: Path, connect: Callable[[], Any], seconds: float, *, spare: bool = False) -> Any:
        def is_current() -> bool:
            status = path.stat()
            if (version := (status.st_ino, status.st_mtime_ns)) != self._version:
                for connection in [connection for connection, is_spare in self._open.items() if is_spare]:
                    self.close(connection)
                if not self._open:
                    self._version = version
            return version == self._version

        with self._changed:
            if not self._changed.wait_for(is_current, seconds):
                raise Unavailable(
                    f"The file of the database {self._name} has just been replaced. Try again in a moment."
                )
            connection = connect()
            self._open[connection] = spare
            return connection

    def close(self, connection: Any) -> None:
        with self._changed:
            self._open.pop(connection, None)
            self._changed.notify_all()
            connection.close()
