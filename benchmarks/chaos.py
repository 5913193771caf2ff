"""Exactly one reply, in order, while processes are killed, Redis restarts or fails over, and Slack fails.

python -m benchmarks.chaos [--questions 1000] [--sentinel] [--upgrade-from CHECKOUT]

An upgrade comes first, since the first release cannot follow a failover: its processes are given the primary's own
address, and the new ones Sentinel's. Workers and the bot are replaced one by one, between 10% and 30% of the questions.
Then the primary is killed, switched over by an operator, and killed again. Processes are killed throughout.
"""

import argparse
import resource
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from bot.cli.terminal import print_table
from bot.demo.company import create
from tests.support.chaos import NO_LIMITS, run_chaos
from tests.support.redis_servers import Sentinels
from tests.support.stack import Stack, released_in

_EACH = 5


class Rollout:
    """Which release each process runs. One that is killed comes back as it was."""

    def __init__(self, stack, checkout):
        self._stack = stack
        self._old = released_in(checkout) if checkout else {}
        if checkout and isinstance(stack.redis, Sentinels):
            self._old |= {"ASKROW_REDIS_URL": stack.redis.nodes[0].url, "ASKROW_REDIS_MIN_REPLICAS": None}
        stack.release = self._old
        self._new_workers, self._bot = [], self._old

    def events(self):
        steps = [(0.1, self._upgrade_worker), (0.2, self._upgrade_bot), (0.3, self._upgrade_worker)]
        return [(share, "upgrade of a process", step) for share, step in steps] if self._old else []

    def kill_worker(self, stack, rng):
        stack.kill(worker := rng.choice(stack.workers))
        self._start_worker(new=worker in self._new_workers)

    def kill_bot(self, stack, rng=None):
        stack.kill(stack.bot)
        stack.release = self._bot
        stack.start_bot()

    def _start_worker(self, new):
        self._stack.release = {} if new else self._old
        worker = self._stack.start_worker()
        self._new_workers += [worker] * new

    def _upgrade_worker(self):
        old = [worker for worker in self._stack.workers if worker not in self._new_workers]
        self._start_worker(new=True)
        old[0].stop(patience=60)
        self._stack.workers.remove(old[0])

    def _upgrade_bot(self):
        self._stack.bot.stop()
        self._bot = {}
        self.kill_bot(self._stack)


class Failovers:
    def __init__(self, sentinels, pause):
        self._switch_over = partial(sentinels.switch_over, pause)
        self._sentinels = sentinels
        self._begun = False

    def events(self):
        steps = [(0.45, "failover", self._crash), (0.6, "switchover", self._switch_over)]
        return [*steps, (0.75, "failover", self._crash)]

    def kill_redis(self, stack, rng):
        """A restart from the append-only file. Once failovers have begun, it is a replica that restarts."""
        primary = self._sentinels.primary
        node = rng.choice([node for node in self._sentinels.nodes if (node is primary) != self._begun])
        node.kill()
        time.sleep(rng.uniform(0, 1))
        node.start()

    def _crash(self):
        self._begun = True
        self._sentinels.fail_over().start()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--questions", type=int, default=1000, help=f"in threads of {_EACH}")
    parser.add_argument("--investigations", type=float, default=0.05, help="their share of the questions")
    parser.add_argument("--kill-every", type=float, default=1.5, help="seconds; a worker's start is the main cost")
    parser.add_argument("--sentinel", action="store_true", help="a primary, two replicas and three failovers")
    parser.add_argument("--min-replicas", type=int, default=1, help="the setting, with --sentinel")
    parser.add_argument("--no-pause", action="store_true", help="switch over without CLIENT PAUSE, which loses some")
    parser.add_argument("--upgrade-from", type=Path, metavar="CHECKOUT", help="of commit 64b4d5f")
    parser.add_argument("--logs", type=Path, metavar="FOLDER", help="keep them here")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        tally, rows = _run((options.logs or Path(name)).absolute(), options)
    print_table(["Measure", "Count"], [(name, f"{count:,}") for name, count in rows.items()], right=[False, True])
    sys.exit(bool(tally.lost or tally.doubled or tally.out_of_order or tally.other_replies))


def _run(folder, options):
    # Some answers are slower than this, so statuses and placeholders meet the faults.
    env, sentinels = NO_LIMITS | {"ASKROW_WORKERS_PLACEHOLDER_SECONDS": "0.5"}, None
    if options.sentinel:
        sentinels = Sentinels(folder / "redis", "appendonly yes", replicas=2)
        env["ASKROW_REDIS_MIN_REPLICAS"] = str(options.min_replicas)
    folder.mkdir(parents=True, exist_ok=True)
    url = f"sqlite:///{create(folder / 'company.sqlite')}"
    stack = Stack(folder, url, env=env, workers=2, concurrency=8, append_only=True, redis=sentinels)
    rollout = Rollout(stack, options.upgrade_from)
    kills, events = {"worker": rollout.kill_worker, "bot": rollout.kill_bot}, rollout.events()
    if sentinels:
        failovers = Failovers(sentinels, pause=not options.no_pause)
        kills["Redis"], events = failovers.kill_redis, events + failovers.events()
    with stack:
        started = time.monotonic()
        tally = run_chaos(
            stack,
            threads=options.questions // _EACH,
            each=_EACH,
            seed=options.seed,
            fault_seconds=options.kill_every,
            think_seconds=0.6,
            kills=kills,
            events=events,
            investigated=options.investigations,
        )
        return tally, {
            "Questions": tally.questions,
            "Answered by an investigation": tally.investigations,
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
            "CPU seconds of the fake Slack and model": round(sum(resource.getrusage(resource.RUSAGE_SELF)[:2])),
        }


if __name__ == "__main__":
    main()
