"""Speed, recovery and memory of the real bot and workers, with the fake Slack and a scripted model.

python -m benchmarks.load [acknowledge] [reply] [recover] [concurrent] [memory] [--questions 10000] [--beside CHECKOUT]

With no names, all but `memory` run. It takes several minutes. With `--beside`, `reply` and `concurrent` also measure
the bot and the worker of another commit, such as one that `git worktree add CHECKOUT 64b4d5f` has made.
"""

import argparse
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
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
AT_ONCE = 200
MODEL_SECONDS = 10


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
    """From sending the event to Slack receiving the post. The scripted model's own moment is left in.

    The commits take turns, question by question, so that whatever else the machine does slows both alike.
    """
    says = "The manager of {employee} is {manager}."
    cases = {
        "a count": [(question(number), ticket_answer, f"ticket {number}") for number in range(len(SLIPS))],
        "a misspelled name and a join": [
            (f"Who is the manager of {slip}?", answer(MANAGER.format(slip), says), "Gruenberg") for slip in SLIPS
        ],
    }
    with ExitStack() as running:
        stacks = {label: running.enter_context(start(checkout)) for label, checkout in _commits(options)}
        for name, questions in cases.items():
            for stack in stacks.values():
                for asked in questions[:10]:
                    _reply_seconds(stack, *asked)
            timed, used = questions[10:], {label: _cpu_seconds(stack) for label, stack in stacks.items()}
            seconds = [{label: _reply_seconds(stack, *asked) for label, stack in stacks.items()} for asked in timed]
            for label, stack in stacks.items():
                cpu = (_cpu_seconds(stack) - used[label]) / len(timed)
                result = f"{_percentiles([each[label] for each in seconds])}; worker's CPU {cpu * 1000:.0f} ms"
                yield f"Event to reply, {name}{label}", result, "" if label else "p50 under 100 ms"


def _reply_seconds(stack, text, scripted, expected):
    slack = stack.slack
    slack.calls.clear()
    stack.model.say(scripted)
    began = time.time()
    slack.wait_for_reply(slack.ask(text), expected)
    return next(call.at for call in reversed(slack.calls) if call.method == "chat.postMessage") - began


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
    """Many people ask one worker at once. The clock runs from the first event to the last post."""
    for label, checkout in _commits(options):
        concurrency = options.beside_concurrency if checkout else AT_ONCE
        with start(checkout, concurrency=concurrency) as stack:
            most, megabytes, seconds, cpu = _burst(stack)
        targets = ("", "", "") if label else (str(AT_ONCE), "under 1.5 GB", "3.5 waits")
        yield f"In a model of {MODEL_SECONDS} s at once{label}", f"{most} of {AT_ONCE}", targets[0]
        yield f"Peak memory of that worker (PSS){label}", f"{megabytes:,.0f} MB", targets[1]
        result = f"{seconds:.1f} s, {seconds / MODEL_SECONDS:.1f} waits; worker's CPU {cpu:.1f} s"
        yield f"All {AT_ONCE} answered{label}", result, targets[2]


def _burst(stack):
    slack, thinking, most, peak = stack.slack, set(), 0, 0
    slack.wait_for_reply(slack.ask(question(0)), "ticket")
    stack.run("index")

    def think(request):
        nonlocal most
        thinking.add(id(request))
        most = max(most, len(thinking))
        time.sleep(MODEL_SECONDS)
        thinking.remove(id(request))
        return ticket_answer(request)

    stack.model.respond = think
    people = [slack.add_user(f"Person {number}") for number in range(AT_ONCE)]
    places = [{"user": person, "channel": slack.add_channel(f"team-{at}")} for at, person in enumerate(people)]
    began, used = time.time(), _cpu_seconds(stack)
    with ThreadPoolExecutor(8) as senders:
        threads = list(senders.map(lambda number: slack.ask(question(number), **places[number]), range(AT_ONCE)))
    while stack.client.zcard("askrow:waiting"):
        peak = max(peak, _megabytes(stack))
        time.sleep(1)
    for number, thread in enumerate(threads):
        slack.wait_for_reply(thread, f"ticket {number}")
    seconds = max(call.at for call in slack.calls if call.method == "chat.postMessage") - began
    return most, peak, seconds, _cpu_seconds(stack) - used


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
    yield "Children that lasted the whole run", f"{kept} of {len(processes)}", ""
    yield "Redis, for each question", f"{stored:.1f} kB", ""


def _commits(options):
    """Each with what its rows add to their names. This one's checkout is None."""
    return [("", None), *([(f" ({options.beside.name})", options.beside)] if options.beside else [])]


def _processes(stack):
    return [psutil.Process(stack.workers[0].process.pid), *children_of(stack.workers[0])]


def _megabytes(stack):
    """Proportional set size, which counts a page that forked processes share once."""
    total = 0
    for process in _processes(stack):
        with suppress(psutil.NoSuchProcess):
            size = process.memory_full_info()
            total += getattr(size, "pss", size.rss)
    return total / 2**20


def _cpu_seconds(stack):
    return sum(sum(process.cpu_times()[:4]) for process in _processes(stack))


def _percentiles(seconds):
    cuts = statistics.quantiles(seconds, n=100)
    return f"p50 {cuts[49] * 1000:.0f} ms, p99 {cuts[98] * 1000:.0f} ms"


MEASURES = {measure.__name__: measure for measure in (acknowledge, reply, recover, concurrent, memory)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measures", nargs="*")
    parser.add_argument("--questions", type=int, default=10_000, help="how many `memory` asks")
    parser.add_argument("--embeddings", default="local", help="the workers' `embeddings` setting")
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT", help="another commit's files")
    parser.add_argument("--beside-concurrency", type=int, default=32, help="64b4d5f takes about 60 MB for each")
    options = parser.parse_args()
    if unknown := set(options.measures) - set(MEASURES):
        parser.error(f"{min(unknown)} is not one of {', '.join(MEASURES)}")
    env = NO_LIMITS | {"ASKROW_WORKERS_REFRESH_MINUTES": "0", "ASKROW_EMBEDDINGS": options.embeddings}
    with tempfile.TemporaryDirectory() as name:
        url = f"sqlite:///{create(Path(name) / 'company.sqlite')}"

        def start(checkout=None, **shape):
            code = {"PYTHONPATH": str((checkout or Path(__file__).parents[1]).resolve())}
            stack = Stack(Path(tempfile.mkdtemp(dir=name)), url, env=env | code, append_only=True, **shape)
            stack.model.respond = ticket_answer
            return stack

        rows = [row for chosen in options.measures or list(MEASURES)[:-1] for row in MEASURES[chosen](start, options)]
    print_table(["Measure", "Result", "Target"], rows)


if __name__ == "__main__":
    main()
