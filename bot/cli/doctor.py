"""`askrow doctor`."""

import logging
import sys
from collections import Counter
from pathlib import Path

import click
from rich.text import Text

from bot.cli.options import config_option, database_option
from bot.cli.terminal import inert, out
from bot.settings.loading import load_settings, settings_file

_STYLES = {"ok": "green", "skipped": "dim", "warning": "yellow", "problem": "bold red"}


@click.command("doctor")
@click.option(
    "--accept",
    "accepted",
    multiple=True,
    metavar="RULE",
    help="Reopen what was closed in doubt for this rule: what it covered under an earlier name, "
    "and what lies under its views.",
)
@database_option
@config_option
def command(database: str | None, config: Path | None, accepted: tuple[str, ...]) -> None:
    """Check the set-up, say how to mend it, and list the columns that are treated as personal.

    Each model is asked for one word. Exits with 1 if there is a problem.
    """
    settings = load_settings(config, database)
    file = settings_file(config)
    _print("Settings", "ok", f"Read from {file} and variables." if file else "Read from variables. There is no file.")
    from bot.setup.checkup import examine

    for name in ("agent.database.rules", "agent.llm.chat"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # The findings say the same.
    levels: Counter[str] = Counter()
    for finding in examine(settings, accepted):
        _print(*finding)
        levels[finding.level] += 1
    out.print(f"\nProblems: {levels['problem']}. Warnings: {levels['warning']}.")
    sys.exit(1 if levels["problem"] else 0)


def _print(subject: str, level: str, text: str) -> None:
    indented = inert(text).replace("\n", "\n" + " " * 9)
    out.print(Text.assemble((f"{level:<9}", _STYLES[level]), (f"{inert(subject)}: ", "bold"), indented))
