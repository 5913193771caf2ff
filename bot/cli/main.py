"""The `askrow` command. A subcommand's module is imported only when it runs, so that `--help` is instant."""

import gc
import importlib
import io
import logging
import sys

import click

from agent.core.errors import AskrowError

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
"""At Python's own threshold, the collector keeps walking over the imports, a schema and all waiting questions."""

COMMANDS = {
    "demo": "Run everything on this machine, with a sample database and a chat page.",
    "ask": "Answer one question in the terminal.",
    "sql": "Run your own SQL through the guard.",
    "metrics": "List the defined metrics, or compute some.",
    "why": "Find what drove a change in a figure.",
    "names": "Find the stored values that a text mentions.",
    "tables": "List the tables that a model would be shown for a text.",
    "search": "Find the best passages of a document set, or products of a catalogue.",
    "init": "Write a first askrow.toml for a database.",
    "doctor": "Check the set-up and say how to mend it.",
    "index": "Refresh the search index.",
    "learn": "Learn from past queries: tables, joins, examples, and filters and metrics to accept.",
    "eval": "Score a set of questions against reference SQL.",
    "manifest": "Write the app manifest for a chat platform.",
    "mcp": "Serve an MCP client on standard input and output.",
    "bot": "Receive questions from chat and programs, and queue them.",
    "worker": "Answer queued questions.",
    "failed": "List and replay questions that could not be answered.",
    "lessons": "Export or import what was taught in chat.",
    "usage": "Report questions, feedback, tokens and cost.",
    "audit": "List or export who asked what.",
    "redis": "Move the installation to clustered keys or to another Redis.",
    "forget": "Erase what is stored about one person.",
}
"""Each is the `command` of the module of that name in this package."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"bot.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group("askrow", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="askrow")
def askrow() -> None:
    """Ask your database a question in Slack or Teams. Start with `askrow demo`."""


class _InWords(logging.Formatter):
    """In a terminal, an event is shown by its reason. Servers set up logs of their own."""

    def format(self, record: logging.LogRecord) -> str:
        return f"Warning: {record.__dict__['reason']}" if "reason" in record.__dict__ else super().format(record)


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if logging.lastResort:
        logging.lastResort.setFormatter(_InWords())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name must not end a command under an ASCII locale.
    try:
        askrow()
    except AskrowError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(1)
