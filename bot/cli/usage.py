"""`askrow usage`."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from agent.core.answer import ModelCall
from bot.cli.options import json_option, with_settings
from bot.cli.terminal import out, print_json, print_table
from bot.settings.settings import Settings
from workers.redis.connection import connect, reaching_redis
from workers.store.audit import AuditTrail, Entry


@click.command("usage")
@click.option("--days", type=click.IntRange(1, 36_500), default=30, show_default=True, help="How far back to look.")
@json_option
@with_settings
def command(settings: Settings, days: int, as_json: bool) -> None:
    """Report chat's questions, feedback, tokens and cost by model and step, from the audit trail."""
    with reaching_redis(), connect(settings.redis) as client:
        usage = _summed(AuditTrail(client, settings.audit).entries(datetime.now(UTC) - timedelta(days)))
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


def _summed(entries: Iterable[Entry]) -> dict[str, Any]:
    questions, feedback = Counter[str](), Counter[str]()
    calls: dict[tuple[str, str], list[ModelCall]] = defaultdict(list)
    verdicts = Counter[tuple[str, str, str]]()
    for entry in entries:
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
    }
