"""Output for the terminal. Text from people, rows and models is never read as markup or as an escape sequence."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import click
from rich import box
from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as ProgressBar
from rich.table import Table
from rich.text import Text

from agent.core.progress import Progress

out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

_UNBOUNDED = 10_000
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text.replace("\r\n", "\n"))


def print_json(content: object) -> None:
    click.echo(json.dumps(content, allow_nan=False))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[bool] = ()) -> None:
    """`right` says which columns are aligned to the right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, heading in enumerate(headings):
        aligned_right = position < len(right) and right[position]
        table.add_column(Text(inert(heading)), justify="right" if aligned_right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(inert(cell)) for cell in row))
    # A file or a pipe has no edge, and a value that is folded there cannot be searched for.
    (out if out.is_terminal else Console(width=_UNBOUNDED)).print(table, soft_wrap=False, crop=False)


@contextmanager
def progress() -> Iterator[Progress]:
    """A bar on standard error. It appears at the first report, and only on a terminal."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bar = ProgressBar(*columns, console=err, transient=True, disable=not err.is_terminal, redirect_stdout=False)
    task = bar.add_task("")

    def report(doing: str, done: int, total: int) -> None:
        bar.start()
        bar.tasks[0].total = total or None
        bar.update(task, description=inert(doing), completed=done)

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()
