"""Speed, recovery and memory of the real bot and workers, with the fake Slack and a scripted model.

python -m benchmarks.load [acknowledge] [reply] [recover] [concurrent] [memory] [--questions 10000]

With no names, all but `memory` run. It takes several minutes.
"""

import argparse
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from string import ascii_lowercase

import psutil

from bot.cli.terminal import print_table
from bot.demo.company import create
from tests.support.chaos import NO_LIMITS, children_of, question, ticket_answer
from tests.support.scripted_model import answer
from tests.support.stack import Stack

MANAGER = (
    "SELECT e.first_name || ' ' || e.last_name AS employee, m.first_name || ' ' || m.last_name AS manager "
    "FROM employees e JOIN employees m ON m.employee_id = e.manager_id WHERE e.last_name = '{}'"
)
SLIPS = [f"{'Sciarra'[:at]}{letter}{'Sciarra'[at:]}" for at in range(1, 7) for letter in ascii_lowercase]
"""No two questions are the same, so that no cache flatters the result."""


def acknowledge(start, options):
    """Each event is a new question, sent on time whether or not the earlier ones have been acknowledged."""
    with start(workers=0) as stack, ThreadPoolExecutor(64) as senders:
        slack = stack.slack
        people = [slack.add_user(f"Person {number}") for number in range(100)]
        channels = [slack.direct(person) for person in people]
        slack.say("warm up", channel=slack.direct())
        slack.delivery.attempts.clear()
        began, count = time.monotonic(), 2000

        def send(number):
            slack.say(question(number), user=people[number % 100], channel=channels[number % 100])
            return time.monotonic() - (began + number / 100)

        sent = []
        for number in range(count):
            time.sleep(max(0, began + number / 100 - time.monotonic()))
            sent.append(senders.submit(send, number))
        seconds = [each.result() for each in sent]
        assert stack.metric("askrow_queue_depth") == count + 1
    yield "Acknowledgement at 100 events a second", _percentiles(seconds), "p99 under 100 ms"


def reply(start, options):
    """From sending the event to Slack receiving the post. The scripted model's own moment is left in."""
    with start(concurrency=2) as stack:
        slack = stack.slack
        says = "The manager of {employee} is {manager}."
        cases = {
            "a count": [(question(number), ticket_answer, f"ticket {number}") for number in range(len(SLIPS))],
            "a misspelled name and a join": [
                (f"Who is the manager of {slip}?", answer(MANAGER.format(slip), says), "Gruenberg") for slip in SLIPS
            ],
        }
        for name, questions in cases.items():
            seconds = []
            for text, scripted, expected in questions:
                slack.calls.clear()
                stack.model.say(scripted)
                began = time.time()
                slack.wait_for_reply(slack.ask(text), expected)
                seconds.append(slack.calls[-1].at - began)
            yield f"Event to reply, {name}", _percentiles(seconds[10:]), "p50 under 100 ms"


def recover(start, options):
    with start(workers=1) as stack:
        release = threading.Event()
        stack.model.say(lambda request: release.wait(120) and ticket_answer(request))
        asked = stack.slack.ask(question(1))
        stack.slack.wait_for(lambda: stack.model.requests)
        stack.start_worker()
        stack.kill(stack.workers[0])
        killed = time.monotonic()
        stack.slack.wait_for_reply(asked, "ticket 1")
        yield "Whole worker killed, to the answer", f"{time.monotonic() - killed:.1f} s", "under 30 s"
        release.set()


def concurrent(start, options):
    with start(concurrency=32) as stack:
        stack.slack.wait_for_reply(stack.slack.ask(question(0)), "ticket")  # The first question builds the index.
        thinking, most, peak = set(), 0, 0

        def think(request):
            nonlocal most
            thinking.add(id(request))
            most = max(most, len(thinking))
            time.sleep(2)
            thinking.remove(id(request))
            return ticket_answer(request)

        stack.model.respond = think
        threads = [stack.slack.ask(question(number)) for number in range(192)]
        while stack.client.zcard("askrow:waiting"):
            peak = max(peak, _megabytes(stack))
            time.sleep(4)
        for number, thread in enumerate(threads):
            stack.slack.wait_for_reply(thread, f"ticket {number}")
    yield "In the model at once, with a model of 2 s", str(most), "32"
    yield "Peak memory of that worker (PSS)", f"{peak:,.0f} MB", "under 2 GB"


def memory(start, options):
    with start(concurrency=2) as stack:
        slack, sizes, batch = stack.slack, [], 100
        processes = None
        for first in range(0, options.questions, batch):
            threads = [slack.ask(question(number)) for number in range(first, first + batch)]
            stack.wait_until_idle()
            assert all(slack.replies(thread) for thread in threads)
            for recorded in (stack.model.requests, slack.calls, slack.delivery.attempts):
                recorded.clear()
            bot = psutil.Process(stack.bot.process.pid).memory_info().rss / 2**20
            sizes.append((first + batch, _megabytes(stack), bot))
            processes = processes or {child.pid for child in children_of(stack.workers[0])}
        kept = len(processes & {child.pid for child in children_of(stack.workers[0])})
        stored = stack.client.info("memory")["used_memory"] / options.questions / 1024
    for asked, worker, bot in (sizes[len(sizes) // 10 - 1], sizes[len(sizes) // 2 - 1], sizes[-1]):
        yield f"Memory after {asked:,} questions", f"worker {worker:.0f} MB, bot {bot:.0f} MB", "flat"
    yield "Children that lasted the whole run", f"{kept} of 2", ""
    yield "Redis, for each question", f"{stored:.1f} kB", ""


def _megabytes(stack):
    """Proportional set size, which counts a page that forked processes share once."""
    processes = [psutil.Process(stack.workers[0].process.pid), *children_of(stack.workers[0])]
    sizes = [process.memory_full_info() for process in processes]
    return sum(getattr(size, "pss", size.rss) for size in sizes) / 2**20


def _percentiles(seconds):
    cuts = statistics.quantiles(seconds, n=100)
    return f"p50 {cuts[49] * 1000:.0f} ms, p99 {cuts[98] * 1000:.0f} ms"


MEASURES = {measure.__name__: measure for measure in (acknowledge, reply, recover, concurrent, memory)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measures", nargs="*")
    parser.add_argument("--questions", type=int, default=10_000, help="how many `memory` asks")
    parser.add_argument("--embeddings", default="local", help="the workers' `embeddings` setting")
    options = parser.parse_args()
    if unknown := set(options.measures) - set(MEASURES):
        parser.error(f"{min(unknown)} is not one of {', '.join(MEASURES)}")
    env = NO_LIMITS | {"ASKROW_WORKERS_REFRESH_MINUTES": "0", "ASKROW_EMBEDDINGS": options.embeddings}
    with tempfile.TemporaryDirectory() as name:
        url = f"sqlite:///{create(Path(name) / 'company.sqlite')}"

        def start(**shape):
            stack = Stack(Path(tempfile.mkdtemp(dir=name)), url, env=env, append_only=True, **shape)
            stack.model.respond = ticket_answer
            return stack

        rows = [row for chosen in options.measures or list(MEASURES)[:-1] for row in MEASURES[chosen](start, options)]
    print_table(["Measure", "Result", "Target"], rows)


if __name__ == "__main__":
    main()
