"""`askrow usage`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from agent.core.answer import ModelCall
from agent.database.cost.days import Spender
from agent.database.cost.limits import size
from bot.cli.options import json_option, with_settings
from bot.cli.terminal import out, print_json, print_table
from bot.settings.settings import Settings
from workers.callers import DOORS
from workers.redis.connection import connect, reaching_redis
from workers.store.audit import AuditTrail, Entry
from workers.store.scans import RedisScans

_SCAN_COUNTS = ("queries", "refused", "bytes", "seconds")


@click.command("usage")
@click.option("--days", type=click.IntRange(1, 36_500), default=30, show_default=True, help="How far back to look.")
@json_option
@with_settings
def command(settings: Settings, days: int, as_json: bool) -> None:
    """Report questions, feedback, tokens and cost by model and step, programs' calls, and what warehouses scanned."""
    with reaching_redis(), connect(settings.redis) as client:
        usage = _summed(AuditTrail(client, settings.audit).entries(datetime.now(UTC) - timedelta(days)))
        usage["scans"] = _scans(RedisScans(client).spenders(days))
    if as_json:
        print_json(usage)
        return
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in usage["questions"].items())
    out.print(f"Questions in the last {days} days: {outcomes or 'none'}.")
    out.print(f"Marked good: {usage['good']:,}. Marked wrong: {usage['wrong']:,}.")
    if rows := usage["models"]:
        out.print()
        counts = ("calls", "input_tokens", "output_tokens", "good", "wrong")
        print_table(
            ["Model", "Step", "Calls", "Tokens in", "Tokens out", "Good", "Wrong", "Seconds a call", "Cost"],
            (
                [
                    row["model"],
                    row["step"],
                    *(f"{row[name]:,}" for name in counts),
                    f"{row['seconds'] / row['calls']:.1f}",
                    f"{row['cost']:,.4f}",
                ]
                for row in rows
            ),
            right=[False, False, *[True] * 7],
        )
    if usage["callers"]:
        out.print()
        print_table(
            ["Door", "Credential", "User", "Calls", "Failed or refused", "Tokens"],
            ([f"{each:,}" if isinstance(each, int) else each for each in row.values()] for row in usage["callers"]),
            right=[False, False, False, True, True, True],
        )
    if usage["scans"]:
        out.print()
        print_table(
            ["Database", "Who", "Queries", "Refused", "Scanned", "Seconds"],
            (row for database in usage["scans"] for row in _scan_rows(database)),
            right=[False, False, *[True] * 4],
        )


def _scans(spenders: Sequence[Spender]) -> list[dict[str, Any]]:
    def total(some: Sequence[Spender]) -> dict[str, Any]:
        return {name: round(sum(getattr(one, name) for one in some), 3) for name in _SCAN_COUNTS}

    def of(database: str) -> dict[str, Any]:
        own = sorted((one for one in spenders if one.database == database), key=lambda one: (-one.bytes, -one.seconds))
        return {
            "database": database,
            **total(own),
            "background": total([one for one in own if one.background]),
            "people": [{"user": one.user, "email": one.email, **total([one])} for one in own if not one.background],
        }

    return [of(database) for database in sorted({one.database for one in spenders})]


def _scan_rows(database: dict[str, Any]) -> Iterator[list[str]]:
    people = ((one["email"] or one["user"] or "Nobody in particular", one) for one in database["people"])
    for who, one in (("All", database), ("Background", database["background"]), *people):
        counts = f"{one['queries']:,}", f"{one['refused']:,}", size(one["bytes"]), f"{one['seconds']:,.0f}"
        yield [database["database"], who, *counts]


def _summed(entries: Iterable[Entry]) -> dict[str, Any]:
    questions, feedback = Counter[str](), Counter[str]()
    calls: dict[tuple[str, str], list[ModelCall]] = defaultdict(list)
    verdicts = Counter[tuple[str, str, str]]()
    callers: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    for entry in entries:
        if entry.platform in DOORS:
            unanswered = int(entry.outcome in ("failed", "refused"))
            callers[entry.platform, entry.channel, entry.user].update(
                calls=1, unanswered=unanswered, tokens=entry.tokens
            )
        if entry.action == "ask" and entry.outcome not in ("taught", "untaught"):
            questions[entry.outcome] += 1
            for call in entry.calls:
                calls[call.model, call.step].append(call)
        elif entry.outcome in ("good", "wrong"):
            feedback[entry.outcome] += 1
            verdicts.update({(call.model, call.step, entry.outcome) for call in entry.calls})
    models = [
        {"model": model, "step": step, "calls": len(made)}
        | {
            name: sum(getattr(call, name) for call in made)
            for name in ("input_tokens", "output_tokens", "seconds", "cost")
        }
        | {verdict: verdicts[model, step, verdict] for verdict in ("good", "wrong")}
        for (model, step), made in sorted(calls.items())
    ]
    return {
        "questions": dict(questions.most_common()),
        "good": feedback["good"],
        "wrong": feedback["wrong"],
        "models": models,
        "callers": [
            {"door": door, "credential": credential, "user": user, **counts}
            for (door, credential, user), counts in sorted(callers.items())
        ],
    }
