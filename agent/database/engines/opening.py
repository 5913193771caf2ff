"""From a URL to its engine."""

from importlib import import_module

from sqlalchemy.engine import make_url
from sqlalchemy.exc import ArgumentError

from agent.database.engines.engine import Engine
from agent.database.settings import DatabaseSettings
from agent.errors import SetupError

# By scheme: the module, its class, and the one driver whose limits and cancelling that class relies on.
_ENGINES = {
    "sqlite": ("sqlite", "SQLite", "sqlite"),
    "duckdb": ("duckdb", "DuckDB", "duckdb"),
    "postgresql": ("postgresql", "PostgreSQL", "postgresql+psycopg"),
    "postgres": ("postgresql", "PostgreSQL", "postgresql+psycopg"),
    "mysql": ("mysql", "MySQL", "mysql+pymysql"),
    "mariadb": ("mysql", "MySQL", "mysql+pymysql"),
    "oracle": ("oracle", "Oracle", "oracle+oracledb"),
}


def open_engine(name: str, settings: DatabaseSettings) -> Engine:
    """Does not connect."""
    try:
        url = make_url(settings.url.get_secret_value().strip())
    except (ArgumentError, ValueError):
        raise SetupError(
            f"The URL of the database {name} cannot be read. "
            "Write it like postgresql://user:password@host/database or sqlite:///path/to/file.sqlite."
        ) from None
    if "@" in (url.host or "") or (url.host and not url.password and "@" in (url.database or "")):
        # The rest of the password would be taken for the host, and be quoted in the driver's error.
        raise SetupError(f"The URL of the database {name} has a stray @. In a password, write @ as %40 and / as %2F.")
    module, kind, driver = _ENGINES.get(url.get_backend_name().lower(), ("generic", "Generic", url.drivername))
    engine: Engine = getattr(import_module(f"{__package__}.{module}"), kind)(name, url.set(drivername=driver), settings)
    return engine
