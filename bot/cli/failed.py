"""`askrow failed`."""

import click

from bot.cli.options import json_option, with_settings
from bot.cli.terminal import err, print_json, print_table
from bot.settings.settings import Settings
from workers.queue.inbox import Inbox
from workers.redis.connection import connect, reaching_redis
from workers.store.failures import Failure, Failures


@click.command("failed")
@click.option("--replay", multiple=True, metavar="ID", help="Queue this question again, or `all` of them.")
@click.option("--drop", multiple=True, metavar="ID", help="Take this question off the list, or `all` of them.")
@json_option
@with_settings
def command(settings: Settings, replay: tuple[str, ...], drop: tuple[str, ...], as_json: bool) -> None:
    """List the questions that got an apology, met a long outage or could not be delivered."""
    with reaching_redis(), connect(settings.redis) as client:
        failures = Failures(client, settings.audit)
        listed = failures.all()
        replaying, dropping = _named(replay, listed, "--replay"), _named(drop, listed, "--drop")
        for failure in replaying:
            failures.replay(failure, Inbox(client, settings.workers))
        for failure in dropping:
            failures.drop(failure)
    if replay or drop:
        err.print(f"Queued again: {len(replaying):,}. Dropped: {len(dropping):,}.")
    elif as_json:
        for failure in listed:
            print_json(_fields(failure))
    elif listed:
        rows = [[value[:200] for value in _fields(failure).values()] for failure in listed]
        print_table(["Id", "Time", "User", "Channel", "Question", "Reason"], rows)
    else:
        err.print("No question has failed.")


def _named(ids: tuple[str, ...], listed: list[Failure], option: str) -> list[Failure]:
    if unknown := set(ids) - {"all", *(failure.job.id for failure in listed)}:
        raise click.BadParameter(f"{min(unknown)!r} is not in the list. `askrow failed` shows it.", param_hint=option)
    return [failure for failure in listed if "all" in ids or failure.job.id in ids]


def _fields(failure: Failure) -> dict[str, str]:
    event = failure.job.event
    return {
        "id": failure.job.id,
        "time": failure.time.isoformat(timespec="seconds"),
        "user": event.user,
        "channel": event.place.channel,
        "question": event.text,
        "reason": failure.reason,
    }
