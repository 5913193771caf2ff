"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import click
import tzlocal

from agent.core.errors import SetupError
from agent.core.question import Asker
from bot.settings.loading import load_settings
from bot.settings.settings import Settings
from bot.setup.records import readable_records

Handler: TypeAlias = Callable[..., Any]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, one object a line.")
config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The settings file. Default: ASKROW_CONFIG, else askrow.toml in this folder.",
)
database_option = click.option(
    "--database",
    metavar="URL",
    help="A SQLAlchemy URL, or the path of SQLite, DuckDB, CSV, Excel or Parquet data.",
)


def with_settings(handler: Handler) -> Handler:
    """Adds --config and --database, and passes `settings`."""

    @functools.wraps(handler)
    def with_them(*args: Any, config: Path | None, database: str | None, **options: Any) -> Any:
        with readable_records():
            return handler(*args, settings=load_settings(config, database), **options)

    return database_option(config_option(with_them))


def require_database(settings: Settings) -> None:
    if not settings.databases:
        raise SetupError("There is no database to search. Give --database URL, or set ASKROW_DATABASE_URL.")


def with_asker(handler: Handler) -> Handler:
    """Adds --as, and passes `asker`."""
    return click.option(
        "--as",
        "asker",
        metavar="USER",
        default="",
        callback=lambda context, option, user: Asker.known_as(user, local_time_zone()),
        help="Ask with the rights of this user id or e-mail address. Default: the role `everyone`.",
    )(handler)


def local_time_zone() -> str:
    try:
        return tzlocal.get_localzone_name() or "UTC"
    except (LookupError, ValueError, OSError):  # TZ may hold a rule rather than a zone's name.
        return "UTC"
