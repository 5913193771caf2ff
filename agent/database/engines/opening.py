"""From a URL to its engine."""

import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from sqlalchemy.engine import URL, make_url
from sqlalchemy.exc import ArgumentError

from agent.config.databases import DatabaseSettings
from agent.core.errors import SetupError
from agent.database.engines.engine import Engine

# By scheme: the module, its class, and the one driver whose limits and cancelling that class relies on.
_ENGINES = {
    "sqlite": ("sqlite", "SQLite", "sqlite"),
    "duckdb": ("duckdb", "DuckDB", "duckdb"),
    "files": ("tabular", "Tabular", "files"),
    "postgresql": ("postgresql", "PostgreSQL", "postgresql+psycopg"),
    "postgres": ("postgresql", "PostgreSQL", "postgresql+psycopg"),
    "mysql": ("mysql", "MySQL", "mysql+pymysql"),
    "mariadb": ("mysql", "MySQL", "mysql+pymysql"),
    "clickhouse": ("clickhouse", "ClickHouse", "clickhouse"),
    "clickhousedb": ("clickhouse", "ClickHouse", "clickhouse"),
    "trino": ("trino", "Trino", "trino"),
    "databricks": ("databricks", "Databricks", "databricks"),
    "redshift": ("redshift", "Redshift", "redshift"),
    "sqlserver": ("sqlserver", "SQLServer", "sqlserver"),
    "snowflake": ("snowflake.engine", "Snowflake", "snowflake"),
    "bigquery": ("bigquery.engine", "BigQuery", "bigquery"),
    "oracle": ("oracle", "Oracle", "oracle+oracledb"),
}
_ODBC = ("mssql", "mssql+pyodbc", "mssql+mssqlpython")
_AT_AFTER_THE_PASSWORD = re.compile(r"[^/]*//[^:/]*:[^@]*@[^?]*(\?[^=]*)?@")


def open_engine(name: str, settings: DatabaseSettings, home: Path | None = None) -> Engine:
    """Does not connect."""
    text = settings.url.get_secret_value().strip()
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise SetupError(
            f"The URL of the database {name} cannot be read. "
            "Write it like postgresql://user:password@host/database or sqlite:///path/to/file.sqlite. "
            "A path alone must be a folder, or end in .sqlite, .duckdb, .csv, .xlsx, .parquet or the like."
        ) from None
    elsewhere = f"{url.host}{'' if url.password else url.database}"
    if url.host and ("@" in elsewhere or _AT_AFTER_THE_PASSWORD.match(text)):
        # The rest of the password would be taken for the host, and be quoted in the driver's error.
        raise SetupError(f"The URL of the database {name} has a stray @. In a password, write @ as %40 and / as %2F.")
    module, kind, driver = _ENGINES.get(url.get_backend_name().lower(), ("generic", "Generic", url.drivername))
    if url.drivername in _ODBC:
        module, kind, driver = "sqlserver", "SQLServer", url.drivername
    elif module == "redshift" and _is_for_psycopg(url):
        module, kind, driver = "generic", "Generic", url.drivername
    engine: Engine = getattr(import_module(f"{__package__}.{module}"), kind)(name, url.set(drivername=driver), settings)
    engine.home = home
    if settings.catalogs and not engine.has_catalogs:
        raise SetupError(
            f"`databases.{name}.catalogs` is for Trino, Databricks, Snowflake and BigQuery. "
            "List schemas in `schemas`, or give each database its own entry."
        )
    if any(settings.cost.model_dump().values()) and not engine.limits_scans:
        raise SetupError(
            f"`databases.{name}.cost` cannot be kept, as that engine can neither estimate nor cap a scan. "
            "Remove it, and set `timeout_seconds`."
        )
    return engine


def _is_for_psycopg(url: URL) -> bool:
    """With that driver and its dialect installed, `redshift://` has always meant them, and takes their options."""
    if url.drivername == "redshift":
        return bool(find_spec("psycopg2") and find_spec("sqlalchemy_redshift"))
    return url.drivername != "redshift+redshift_connector"
