"""`askrow index`."""

from contextlib import closing

import click

from agent.resources import Resources
from bot.cli.options import json_option, with_settings
from bot.cli.terminal import err, inert, out, print_json, print_table, progress
from bot.settings.settings import Settings


@click.command("index")
@click.option("--rebuild", is_flag=True, help="Build it anew. Questions use the old index until the new one is whole.")
@with_settings
@json_option
def command(settings: Settings, rebuild: bool, as_json: bool) -> None:
    """Refresh the search index. Only what has changed is written."""
    with closing(Resources(settings)) as resources, progress() as report:
        resources.validate()
        done = resources.names.refresh(report, anew=rebuild)
        resources.grounder.refresh(report)
    if as_json:
        columns = [
            {"database": one.table.database, "table": one.table.label, "columns": one.columns, "values": one.count}
            for one in done.sources
        ]
        totals = {"values": done.values, "added": done.added, "removed": done.removed}
        print_json({**totals, "indexed": columns, "problems": done.problems})
        return
    if done.sources:
        several = len(settings.databases) > 1
        rows = ((f"{one.table.database}: " * several + one.label, f"{one.count:,}") for one in done.sources)
        print_table(("Column", "Values"), rows, right=(False, True))
    out.print(f"Values indexed: {done.values:,} ({done.added:,} added, {done.removed:,} removed).")
    for problem in done.problems:
        err.print(inert(f"Warning: {problem}"))
