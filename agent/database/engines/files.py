"""The file of an embedded database."""

from pathlib import Path

from sqlalchemy.engine import URL

from agent.core.errors import SetupError


def existing_file(name: str, url: URL) -> Path:
    """Checked first, because a driver would create a missing file or report it obscurely."""
    scheme = url.get_backend_name()
    cure = f"Write {scheme}:///relative/path or {scheme}:////absolute/path."
    if url.host or not url.database or url.database == ":memory:":
        raise SetupError(f"The URL of the database {name} names no file. {cure}")
    path = Path(url.database.removeprefix("file:") if "uri" in url.query else url.database).expanduser().absolute()
    if not path.is_file():
        raise SetupError(f"The database {name} cannot be opened: there is no file {path}. {cure}")
    return path
