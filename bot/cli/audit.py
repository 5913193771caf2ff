"""`askrow audit`."""

from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import click

from agent.core.errors import SetupError
from agent.core.table import Heading, ResultTable
from bot.cli.options import json_option, with_settings
from bot.cli.terminal import err, print_json, print_table
from bot.presentation.spreadsheet import MAX_ROWS, to_csv
from bot.settings.settings import Settings
from workers.redis.connection import connect, reaching_redis
from workers.store.audit import AuditTrail, Entry
from workers.store.stores import is_user

_LISTED = 50
_COLUMNS = [name for name in Entry.model_fields if name not in ("version", "calls")]


@click.command("audit")
@click.option("--user", metavar="USER", help="Only this user id or e-mail address.")
@click.option("--since", type=click.DateTime(["%Y-%m-%d", "%Y-%m-%dT%H:%M"]), help="Only from this time on, in UTC.")
@click.option("--csv", "csv_file", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="Export all.")
@json_option
@with_settings
def command(settings: Settings, user: str | None, since: datetime | None, csv_file: Path | None, as_json: bool) -> None:
    """List who asked what. The table shows the latest entries; --csv and --json give them all."""
    if csv_file and as_json:
        raise click.UsageError("Give --csv or --json, not both.")
    with reaching_redis(), connect(settings.redis) as client:
        entries = AuditTrail(client, settings.audit).entries(since and since.replace(tzinfo=UTC))
        if user is not None:
            is_them = is_user(user.strip())
            entries = (entry for entry in entries if is_them(entry.asker))
        if csv_file:
            _export(list(entries), csv_file)
        elif as_json:
            for entry in entries:
                print_json(entry.model_dump(mode="json"))
        else:
            _list(entries)


def _list(entries: Iterable[Entry]) -> None:
    latest = deque(enumerate(entries, start=1), maxlen=_LISTED)
    if not latest:
        err.print("The audit trail has no such entries.")
        return
    rows = [
        [f"{e.time:%Y-%m-%d %H:%M}", e.id, e.name or e.user, e.channel, e.action, e.outcome, e.question[:200]]
        for _, e in latest
    ]
    print_table(["Time (UTC)", "Id", "Who", "Where", "Action", "Outcome", "Question"], rows)
    if (total := latest[-1][0]) > _LISTED:
        err.print(f"These are the latest {_LISTED} of {total:,}. --csv and --json give them all, with their SQL.")


def _export(entries: list[Entry], path: Path) -> None:
    headings = tuple(Heading(name=name) for name in _COLUMNS)
    rows = tuple(_row(entry) for entry in entries)
    header = to_csv(ResultTable(headings=headings, rows=()))
    try:
        with path.open("wb") as file:
            file.write(header)
            # An answer's file has a cap on its rows, and an export must not.
            for start in range(0, len(rows), MAX_ROWS):
                page = ResultTable(headings=headings, rows=rows[start : start + MAX_ROWS])
                file.write(to_csv(page).removeprefix(header))
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from None
    err.print(f"Entries written to {path}: {len(rows):,}")


def _row(entry: Entry) -> tuple[str | int, ...]:
    joined = {
        "sql": "\n\n".join(entry.sql),
        "models": ", ".join(entry.models),
        "time": f"{entry.time:%Y-%m-%d %H:%M:%S}",
    }
    fields = entry.model_dump() | joined
    return tuple(fields[name] for name in _COLUMNS)
