"""`askrow init`."""

from pathlib import Path

import click

from bot.cli.options import config_option, database_option
from bot.cli.terminal import inert, out, progress
from bot.settings.loading import FILE_NAME, settings_file
from bot.settings.variables import DATABASE_URL, load_dotenv, variable


@click.command("init")
@click.argument("url", required=False)
@database_option
@config_option
def command(url: str | None, database: str | None, config: Path | None) -> None:
    """Write a first askrow.toml for the database at URL.

    It hides pay and identity numbers from `everyone`, holds no password, and never replaces a file.
    """
    load_dotenv(Path.cwd())
    url = url or database or variable(DATABASE_URL)
    if not url:
        raise click.UsageError("Name the database, as in: askrow init postgresql://askrow:PASSWORD@host/shop")
    from bot.setup.first_file import write_first_file

    path = settings_file(config) or Path(FILE_NAME)
    with progress() as report:
        report("Reading the database", 0, 0)
        written = write_first_file(path, url)

    lines = [f"Wrote {path}. Tables and views found: {written.tables:,}."]
    if written.hidden:
        lines.append("It hides these from everyone. Give a role to the people who may see them:")
        lines += [f"  {column.label} ({kind})" for column, kind in written.hidden.items()]
    lines += [f"Warning: {warning}" for warning in written.warnings]
    if written.variables:
        lines.append(f"The file holds no secret. Set {' and '.join(written.variables)} in the environment or in .env.")
    lines.append(f"Next: askrow doctor{f' --config {path}' if config else ''}")
    out.print(inert("\n".join(lines)))
