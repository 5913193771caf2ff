"""Exactly one reply, in order, while processes are killed, Redis restarts and Slack fails.

python -m benchmarks.chaos [--threads 200] [--each 5] [--seed 1]
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from bot.cli.terminal import print_table
from bot.demo.company import create
from tests.support.chaos import NO_LIMITS, run_chaos
from tests.support.stack import Stack


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=200)
    parser.add_argument("--each", type=int, default=5, help="questions in each thread")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    # Some answers are slower than this, so statuses and placeholders meet the faults.
    env = NO_LIMITS | {"ASKROW_WORKERS_PLACEHOLDER_SECONDS": "0.3"}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        url = f"sqlite:///{create(folder / 'company.sqlite')}"
        with Stack(folder, url, env=env, workers=2, concurrency=4, append_only=True) as stack:
            started = time.monotonic()
            tally = run_chaos(
                stack,
                threads=options.threads,
                each=options.each,
                seed=options.seed,
                fault_seconds=1.5,
                think_seconds=0.6,
            )
            rows = {
                "Questions": tally.questions,
                "Deliveries of events": len(stack.slack.delivery.attempts),
                **{f"Faults: {kind}": count for kind, count in sorted(tally.faults.items())},
                "Jobs taken over": int(stack.metric("askrow_takeovers_total")),
                "Model calls": tally.model_calls,
                "Calls for a status": len(stack.slack.called("assistant.threads.setStatus")),
                "Calls to delete a placeholder": len(stack.slack.called("chat.delete")),
                "Lost": tally.lost,
                "Doubled": tally.doubled,
                "Threads out of order": tally.out_of_order,
                "Apologies, stray placeholders and statuses": tally.other_replies,
                "Seconds": round(time.monotonic() - started),
            }
    print_table(["Measure", "Count"], [(name, f"{count:,}") for name, count in rows.items()], right=[False, True])
    sys.exit(bool(tally.lost or tally.doubled or tally.out_of_order or tally.other_replies))


if __name__ == "__main__":
    main()
