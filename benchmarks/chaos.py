"""Exactly one reply, in order, while processes are killed, Redis restarts or fails over, and Slack fails.

python -m benchmarks.chaos [--questions 1000] [--sentinel] [--upgrade-from CHECKOUT] [--beside CHECKOUT]

An upgrade comes first, since the first release cannot follow a failover: its processes are given the primary's own
address, and the new ones Sentinel's. Workers and the bot are replaced one by one, between 10% and 30% of the questions.
Then the primary is killed, switched over by an operator, and killed again. Processes are killed throughout.
With --beside, another commit first meets the same kills and faults of Slack by itself, on one Redis.

Redis is set up as docs/redis.md says, so nothing may go wrong. --no-pause and --min-replicas 0 depart from that: what
is then lost or doubled during a failover is counted apart, as explained by asynchronous replication.
"""

import argparse
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bot.cli.terminal import print_table
from bot.demo.company import create
from tests.support.chaos import NO_LIMITS, Edges, run_chaos
from tests.support.redis_servers import Sentinels
from tests.support.stack import Stack, released_in

_EACH = 5
_DURABLE = ("appendonly yes", "appendfsync always")
_DOWN_AFTER_SECONDS = (2, 30)
"""The second is Sentinel's default, and outlasts every lease."""
_KINDS = {
    "lost": "Lost",
    "doubled": "Doubled",
    "out of order": "Out of order",
    "other": "Apologies, stray placeholders and statuses",
}


class Rollout:
    """Which release each process runs. One that is killed comes back as it was."""

    def __init__(self, stack, checkout, edges):
        self._stack, self._edges = stack, edges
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
        self._edges.mixed_until = time.time()

    def _upgrade_bot(self):
        self._stack.bot.stop()
        self._bot = {}
        self.kill_bot(self._stack)


class Failovers:
    def __init__(self, sentinels, pause, confirmed, edges):
        self._edges = edges
        self._sentinels, self._pause, self._confirmed = sentinels, pause, confirmed
        self._begun = False

    def events(self):
        short, long = (("failover from a killed primary", partial(self._crash, each)) for each in _DOWN_AFTER_SECONDS)
        return [(0.45, *short), (0.6, "planned switchover", self._switch_over), (0.75, *long)]

    def kill_redis(self, stack, rng):
        """A restart from the append-only file. Once failovers have begun, it is a replica that restarts."""
        primary = self._sentinels.primary
        node = rng.choice([node for node in self._sentinels.nodes if (node is primary) != self._begun])
        node.kill()
        time.sleep(rng.uniform(0, 1))
        node.start()

    def _crash(self, seconds):
        self._begun = True
        with self._failing_over(safely=self._confirmed):
            self._sentinels.fail_over(seconds).start()

    def _switch_over(self):
        with self._failing_over(safely=self._confirmed and self._pause):
            self._sentinels.switch_over(self._pause)

    @contextmanager
    def _failing_over(self, safely):
        self._sentinels.settle()
        start = time.time() - 1  # For the replicas' lag.
        yield
        if not safely:
            # Unconfirmed writes go to the old primary until it is told. Confirmed ones end when its replicas leave.
            if self._confirmed:
                time.sleep(3)
            else:
                self._sentinels.settle()
            self._edges.lossy.append((start, time.time()))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--questions", type=int, default=1000, help=f"in threads of {_EACH}")
    parser.add_argument("--investigations", type=float, default=0.05, help="their share of the questions")
    parser.add_argument("--kill-every", type=float, default=1.5, help="seconds; a worker's start is the main cost")
    parser.add_argument("--sentinel", action="store_true", help="a primary, two replicas and three failovers")
    parser.add_argument("--min-replicas", type=int, default=1, help="the setting, with --sentinel")
    parser.add_argument("--no-pause", action="store_true", help="switch over without CLIENT PAUSE, which loses some")
    parser.add_argument("--upgrade-from", type=Path, metavar="CHECKOUT", help="of commit 64b4d5f")
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT", help="of a commit to compare with")
    parser.add_argument("--beside-questions", type=int, default=1000, help="how many it is asked")
    parser.add_argument("--logs", type=Path, metavar="FOLDER", help="keep them here")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    runs = {}
    with tempfile.TemporaryDirectory() as name:
        folder = (options.logs or Path(name)).absolute()
        if options.beside:
            alone = vars(options) | {"questions": options.beside_questions, "sentinel": False, "upgrade_from": None}
            runs[options.beside.name] = _run(folder / "beside", argparse.Namespace(**alone), options.beside)
        tally, _ = runs["This commit"] = _run(folder, options)
    columns = [counts for _, counts in runs.values()]
    rows = [(name, *(f"{each.get(name, 0):,}" for each in columns)) for name in columns[-1] | columns[0]]
    print_table(["Measure", *runs], rows, right=[False, *[True] * len(runs)])
    for name, (each, _) in runs.items():
        for case in each.cases:
            print(f"{name}:", *case)
    sys.exit(bool(tally.unexplained))


def _run(folder, options, checkout=None):
    # Some answers are slower than this, so statuses and placeholders meet the faults.
    env, sentinels = NO_LIMITS | {"ASKROW_WORKERS_PLACEHOLDER_SECONDS": "0.5"}, None
    env |= released_in(checkout) if checkout else {}
    if options.sentinel:
        sentinels = Sentinels(folder / "redis", *_DURABLE, f"min-replicas-to-write {options.min_replicas}", replicas=2)
        env["ASKROW_REDIS_MIN_REPLICAS"] = str(options.min_replicas)
    folder.mkdir(parents=True, exist_ok=True)
    url = f"sqlite:///{create(folder / 'company.sqlite')}"
    stack = Stack(folder, url, env=env, workers=2, concurrency=8, append_only=True, redis=sentinels)
    edges = Edges()
    rollout = Rollout(stack, options.upgrade_from, edges)
    kills, events = {"worker": rollout.kill_worker, "bot": rollout.kill_bot}, rollout.events()
    if sentinels:
        failovers = Failovers(sentinels, pause=not options.no_pause, confirmed=bool(options.min_replicas), edges=edges)
        kills["Redis"], events = failovers.kill_redis, events + failovers.events()
    with stack:
        started, worked = time.monotonic(), time.process_time()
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
            edges=edges,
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
            **{name: tally.unexplained[kind] for kind, name in _KINDS.items()},
            "Seconds in which a failover could drop writes": round(sum(end - start for start, end in edges.lossy)),
            "Lost in those": tally.explained["lost"],
            "Doubled in those": tally.explained["doubled"],
            "Placeholders left beside an answer during the upgrade": tally.explained["other"],
            "Seconds": round(time.monotonic() - started),
            "CPU seconds of the fake Slack and model": round(time.process_time() - worked),
        }


if __name__ == "__main__":
    main()
