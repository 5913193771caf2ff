"""`askrow index`."""

from contextlib import closing

import click

from agent.flows.resources import Resources
from agent.text.inflection import counted
from bot.cli.options import json_option, with_settings
from bot.cli.terminal import err, inert, out, print_json, print_table, progress
from bot.settings.settings import Settings
from bot.setup.rule_store import shared_rules


@click.command("index")
@click.option("--rebuild", is_flag=True, help="Index names and documents anew. The old index serves meanwhile.")
@with_settings
@json_option
def command(settings: Settings, rebuild: bool, as_json: bool) -> None:
    """Refresh the search index. Only what has changed is written."""
    with closing(Resources(settings, rules=shared_rules(settings))) as resources, progress() as report:
        resources.validate()
        done = resources.names.refresh(report, anew=rebuild)
        documents = resources.documents.refresh(report, anew=rebuild)
        embedder = resources.new_gate().embedder
        resources.catalogues.refresh(report, embedder)
        resources.retriever.refresh(report, embedder)
    problems = [*done.problems, *(f"{one.name}: {problem}" for one in documents for problem in one.problems)]
    if as_json:
        columns = [
            {"database": one.table.database, "table": one.table.label, "columns": one.columns, "values": one.count}
            for one in done.sources
        ]
        totals = {"values": done.values, "added": done.added, "removed": done.removed}
        sets = [
            {"name": one.name, "documents": one.documents, "passages": one.passages, **one.change._asdict()}
            for one in documents
        ]
        print_json({**totals, "indexed": columns, "documents": sets, "problems": problems})
        return
    if done.sources:
        several = len(settings.databases) > 1
        rows = ((f"{one.table.database}: " * several + one.label, f"{one.count:,}") for one in done.sources)
        print_table(("Column", "Values"), rows, right=(False, True))
    out.print(f"Values indexed: {done.values:,} ({done.added:,} added, {done.removed:,} removed).")
    for one in documents:
        change = f"{one.change.added:,} added, {one.change.removed:,} removed"
        size = f"{counted(one.documents, 'document')} in {counted(one.passages, 'passage')}"
        out.print(inert(f"{one.name}: {size} ({change})."))
    for name in settings.catalogues:
        out.print(inert(f"{name}: the catalogue is up to date."))
    for problem in problems:
        err.print(inert(f"Warning: {problem}"))
