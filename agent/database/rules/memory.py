"""What is remembered of a database's rules from one reading to the next, and where it is kept."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Protocol

from sqlalchemy import make_url

from agent.config.databases import DatabaseSettings
from agent.core.errors import SetupError
from agent.core.files import digest, save
from agent.core.problems import RuleProblem
from agent.core.records import Records, parsed_or_empty
from agent.core.values import Extensible


class Cover(Extensible):
    """A table as it was last seen, and what a rule covered in it."""

    schema_name: str
    name: str
    identity: str = ""
    is_view: bool = False
    columns: tuple[tuple[str, str, str], ...]
    """The name, kind and identity of each."""
    whole: bool = False
    covered: tuple[str, ...] = ()


class Coverage(Extensible):
    """That a rule has one means that it has matched."""

    matched: tuple[Cover, ...] = ()
    escaped: tuple[Cover, ...] = ()
    """What it covered once, and a migration has taken out of its reach."""
    lost: tuple[Cover, ...] = ()
    """What it covered once, and is gone. It may come back, as from a schema that is not read."""
    accepted: tuple[str, ...] = ()
    """What lies under its views and may stay open."""


class Record(Extensible):
    version: Literal[1] = 1
    tables: tuple[str, ...] = ()
    """A fingerprint of each, to tell which are new or changed."""
    rules: dict[str, Coverage] = {}
    moved_at: float = 0
    """When something that a rule covered last changed its name."""


class RuleStore(Protocol):
    """Where all processes share their records. It raises `Unavailable` while it is down."""

    @property
    def learned(self) -> Records:
        """In the same place, what is learned from past queries and from dbt. That changes what a query means too."""
        ...

    @property
    def scans(self) -> Records:
        """In the same place, what was scanned on each day."""
        ...

    def read(self, key: str) -> str | None: ...

    def write(self, key: str, record: str) -> None: ...

    def report(self, database: str, problems: Sequence[RuleProblem]) -> None:
        """Called after every reading of the database's schema."""
        ...


class Memory:
    """One database's record: in the shared store if that has one, else in the home folder, else in this process."""

    def __init__(self, name: str, settings: DatabaseSettings, home: Path | None, shared: RuleStore | None) -> None:
        self._name, self._settings, self._home, self._shared = name, settings, home, shared
        self._last: str | None = None

    def read(self) -> tuple[Record, bool]:
        """The record, and whether every place holds just that."""
        key = address_of(self._name, self._settings)
        copies = [self._shared.read(key)] if self._shared else []
        copies += [_read(self._home / "rules" / f"{key}.json")] if self._home else []
        text = next(filter(None, copies), self._last)
        place = f"askrow:rules:{key} in Redis" if self._shared and copies[0] else f"{self._home}/rules/{key}.json"
        cure = f"It says what the rules of {self._name} covered. Check them against the schema, and then delete it."
        record = parsed_or_empty(Record, text, place, cure)
        self._last = text
        return record, all(copy == text for copy in copies)

    def write(self, record: Record) -> None:
        key, text = address_of(self._name, self._settings), record.model_dump_json()
        if self._shared:
            self._shared.write(key, text)
        if self._home:
            save(self._home / "rules" / f"{key}.json", text.encode())
        self._last = text


def address_of(name: str, settings: DatabaseSettings) -> str:
    """By address as well as name, so that a test database is never taken for the real one, or for a migration of it."""
    url = make_url(settings.url.get_secret_value())
    backend, database = url.get_backend_name(), url.database or ""
    if backend in ("sqlite", "duckdb"):
        database = str(Path(database.removeprefix("file:")).expanduser().resolve())
    return digest(name, url.host or url.query.get("host"), url.port, database)


def _read(path: Path) -> str | None:
    try:
        return path.read_text("utf-8", "replace")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Let Askrow read it, or set ASKROW_HOME.") from None
