"""`askrow init`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bot.cli.options import config_option, database_option
from bot.cli.terminal import inert, out, progress
from bot.settings.loading import FILE_NAME, settings_file
from bot.settings.variables import DATABASE_URL, load_dotenv, variable

if TYPE_CHECKING:
    from bot.setup.proposal import Proposal


@click.command("init")
@click.argument("url", required=False)
@click.option(
    "--dbt",
    type=click.Path(path_type=Path),
    help="A dbt project's folder, or its manifest.json. By default one is looked for in and around this folder.",
)
@database_option
@config_option
def command(url: str | None, dbt: Path | None, database: str | None, config: Path | None) -> None:
    """Write a first askrow.toml for the database at URL.

    It hides pay and identity numbers from `everyone`, holds no password, and never replaces a file. In a
    warehouse it proposes the marts over raw and staging copies, and filters for test and deleted rows.
    """
    load_dotenv(Path.cwd())
    url = url or database or variable(DATABASE_URL)
    if not url:
        raise click.UsageError("Name the database, as in: askrow init postgresql://askrow:PASSWORD@host/shop")
    from bot.setup.first_file import write_first_file

    path = settings_file(config) or Path(FILE_NAME)
    with progress() as report:
        report("Reading the database", 0, 0)
        written = write_first_file(path, url, dbt)

    lines = [f"Wrote {path}. Tables and views found: {written.tables:,}."]
    lines += _proposed(written.proposal)
    if written.hidden:
        lines.append("It hides these from everyone. Give a role to the people who may see them:")
        lines += [f"  {column.label} ({kind})" for column, kind in written.hidden.items()]
    lines += [f"Warning: {warning}" for warning in written.warnings]
    if written.variables:
        lines.append(f"The file holds no secret. Set {' and '.join(written.variables)} in the environment or in .env.")
    lines.append(f"Next: askrow doctor{f' --config {path}' if config else ''}")
    out.print(inert("\n".join(lines)))


def _proposed(proposal: "Proposal") -> Iterator[str]:
    if proposal.manifest:
        yield f"It uses the dbt manifest {proposal.manifest}."
    if left_out := Counter(".".join(table.parts[:-1]) or "the default schema" for table in proposal.layers.left_out):
        places = ", ".join(f"{count:,} in {schema}" for schema, count in left_out.items())
        yield f"It leaves out raw and staging tables: {places}. Add any that people need to `allow`."
    if proposal.layers.preferred:
        yield "It prefers the marts to other tables that hold the same."
    if proposal.filters:
        yield "It counts only these rows unless a question asks for the others. Check that this is right:"
        for table, filters in proposal.filters.items():
            for one in filters:
                yield f"  {table}: {one.keep}{'' if one.follow else ' (rows that point to the others still count)'}"
    if proposal.unfiltered:
        yield f"It avoids views that those filters cannot reach into: {', '.join(proposal.unfiltered)}."
    if proposal.deprecated:
        yield f"It avoids tables that are marked as deprecated: {', '.join(one.label for one in proposal.deprecated)}."
