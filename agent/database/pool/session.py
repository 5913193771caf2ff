"""One use of a connection, and what the pool needs of an engine."""

import threading
import time
from dataclasses import dataclass, field
from typing import Any, Protocol

from agent.core.errors import Cancelled
from agent.core.work import Tag, current_tag


@dataclass
class Session:
    """One use of a connection: a statement, or a reading of the schema."""

    connection: Any
    seconds: float
    limit: int | None
    """How many rows may be read."""
    tag: Tag = field(default_factory=current_tag)
    scan_limit: int | None = None
    """How many bytes the server may scan for the statement."""
    cursor: Any = None
    """The running statement: the driver's cursor, a job or its id."""
    stream: Any = None
    """Rows on their way from the server, where a driver keeps those apart from the cursor."""
    exhausted: bool = True
    """False from a statement's start until its last row has been read."""
    stopped: threading.Event = field(default_factory=threading.Event)
    """Set when nobody waits for the driver any more."""
    began: float = field(default_factory=time.monotonic)
    """`seconds` count from here."""

    def step(self) -> None:
        """Before each of many round trips, so that each has the whole time limit."""
        if self.stopped.is_set():
            raise Cancelled("Stopped.")
        self.began = time.monotonic()


class Driver(Protocol):
    """See `Engine`."""

    name: str

    @property
    def embedded(self) -> bool: ...

    def open(self, seconds: float) -> Any: ...

    def ping(self, connection: Any) -> None: ...

    def interrupt(self, session: Session) -> None: ...

    def reset(self, session: Session) -> bool: ...

    def close(self, session: Session) -> None: ...

    def sever(self, connection: Any) -> None: ...
