"""CSV, Excel and Parquet files, through a copy of them in DuckDB."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError
from sqlalchemy.engine import URL

from agent.config.databases import DatabaseSettings
from agent.core.caching import cached_property
from agent.core.errors import AskrowError, SetupError
from agent.database.engines.duckdb import DuckDB
from agent.database.engines.engine import Engine
from agent.database.pool.session import Session
from agent.database.schema import Reading
from agent.database.tabular.columns import Hints
from agent.database.tabular.copies import Copy

_COPYING_SECONDS = 600

log = logging.getLogger(__name__)


class Tabular(DuckDB):
    install = "files"

    def __init__(self, name: str, url: URL, settings: DatabaseSettings) -> None:
        super().__init__(name, url, settings)
        if url.host or not url.database:
            raise SetupError(f"The URL of the database {name} names no file. Write files:///path, or the path alone.")
        self._source = Path(url.database).expanduser().absolute()
        try:
            self._hints = Hints.model_validate(self.options)
        except ValidationError as error:
            wrong = error.errors()[0]
            raise SetupError(
                f"The option `{wrong['loc'][0]}` of the database {name} is wrong: {wrong['msg']}. "
                f"Files take {', '.join(Hints.model_fields)}."
            ) from None
        # Connecting is when a changed file is copied. A question's budget still ends the wait.
        self.wait_seconds = max(self.wait_seconds, _COPYING_SECONDS)

    @cached_property
    def _copy(self) -> Copy:
        if self.home:
            return Copy(self._source, self._hints, self.home)
        self._own_home = tempfile.TemporaryDirectory(prefix="askrow-")
        return Copy(self._source, self._hints, Path(self._own_home.name))

    def file(self) -> Path:
        return self._copy.current()

    def schema_marker(self) -> str:
        try:
            return self._copy.stamp()
        except OSError as error:
            raise self.connection_error(error) from None

    def reflect(self, session: Session) -> Reading:
        for problem in self.account_warnings():
            log.warning("%s", problem)
        return replace(super().reflect(session), database="")

    def account_warnings(self) -> list[str]:
        return [f"Left out of the database {self.name}: {one}" for one in self.call(lambda _: self._copy.problems())]

    def connection_error(self, error: Exception) -> AskrowError:
        if isinstance(error, AskrowError | ImportError):
            return Engine.connection_error(self, error)
        return SetupError(f"Cannot read {self._source}: {self.message_of(error)} Check that Askrow may read it.")
