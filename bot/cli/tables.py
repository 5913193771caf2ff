"""`askrow tables`."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

import click

from agent.core.errors import Unavailable
from agent.core.progress import Progress, quietly
from agent.core.question import Asker, Question
from agent.flows.context import RunContext
from agent.flows.resources import Resources
from agent.flows.retrieving import gather
from agent.retrieval.ranges import abridged
from agent.retrieval.retriever import RetrievedSchema
from agent.retrieval.tokens import estimate_tokens
from bot.cli.inputs import for_each, with_inputs, with_no
from bot.cli.options import json_option, require_database, with_asker, with_settings
from bot.cli.terminal import out, print_json, print_table, progress
from bot.settings.settings import Settings
from bot.setup.rule_store import shared_rules

_failed = with_no("tables")


@click.command("tables")
@with_inputs("text", _failed)
@with_settings
@with_asker
@json_option
def command(texts: Iterator[str], settings: Settings, asker: Asker, as_json: bool) -> None:
    """List the tables that the first prompt for TEXT shows with their columns. With `-`, read one text a line."""
    require_database(settings)
    with ExitStack() as stack:
        resources = stack.enter_context(closing(Resources(settings, rules=shared_rules(settings))))
        with progress() as report:
            stack.enter_context(prepared(resources, asker, report))

        def look_up(line: str) -> None:
            schema, tokens = first_prompt(resources, asker, line)
            if as_json:
                print_json({"tables": [table.label for table in schema.shown], "tokens": tokens})
            else:
                _print(resources, asker, schema, tokens)

        for_each(texts, look_up, _failed if as_json else None)


@contextmanager
def prepared(resources: Resources, asker: Asker, report: Progress = quietly) -> Iterator[None]:
    """With the indexes that a running worker has, so that the first text is treated like any other."""
    rights = resources.rights(asker)
    resources.databases.validate()
    with ExitStack() as stack:
        for database in resources.retriever.reachable(rights):
            stack.enter_context(database.kept_open())
        with suppress(Unavailable):
            resources.names.ensure(report)
        with suppress(Unavailable):  # Each text then warns that it went by words alone.
            resources.retriever.embed(rights, resources.new_gate().embedder, report)
        yield


def first_prompt(resources: Resources, asker: Asker, text: str) -> tuple[RetrievedSchema, int]:
    """The schema that a model with tools is first shown, and its tokens."""
    schema = gather(RunContext(Question(text=text, asker=asker), resources)).grounding
    return schema, estimate_tokens(schema.text)


def _print(resources: Resources, asker: Asker, schema: RetrievedSchema, tokens: int) -> None:
    rows = [
        (
            abridged([table.label for table in tables]),
            entry.id.database,
            f"{len(schema.shown[entry.id])} of {len(entry.columns)}",
        )
        for entry, tables in resources.retriever.grouped(schema.shown, resources.rights(asker))
    ]
    if rows:
        print_table(("Table", "Database", "Columns shown"), rows)
    out.print(f"{len(schema.shown):,} {'table' if len(schema.shown) == 1 else 'tables'}, in about {tokens:,} tokens.")
