"""Conversations under random faults, and the count of what went wrong. Shared by a test and a benchmark."""

import os
import random
import re
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import psutil

from bot.demo.slack.reading import text_of
from tests.support.scripted_model import answer

NO_LIMITS = {"ASKROW_WORKERS_QUESTIONS_PER_MINUTE": "1000000", "ASKROW_WORKERS_QUEUE_DEPTH": "1000000"}
NO_LIMITS |= {"ASKROW_WORKERS_DAILY_TOKENS": "0"}

_TICKET = re.compile(r"ticket (\d+)")
_SLACK_FAULTS = [
    {"status": 429},
    {"status": 500},
    {"status": 500, "after": True},
    {"drop": "before"},
    {"drop": "after"},
    # A slow reply widens the moment in which a kill leaves a post in doubt.
    {"delay": 1},
]


def question(ticket):
    return f"How many employees are there, for ticket {ticket}?"


def ticket_answer(request):
    """A real query whose result names the question that it answers. Tickets rise within a thread."""
    ticket = max(int(number) for number in _TICKET.findall(str(request["messages"])))
    sql = f"SELECT count(*) AS people, 'ticket {ticket}' AS reference FROM employees"
    return answer(sql, "There are {people} employees, for {reference}.")


def children_of(worker):
    return psutil.Process(worker.process.pid).children()


@dataclass
class Tally:
    questions: int
    lost: int
    doubled: int
    out_of_order: int
    other_replies: int
    """Apologies, and placeholders and statuses that were left behind."""
    model_calls: int
    faults: Counter


def run_chaos(stack, *, threads, each, seed, fault_seconds, think_seconds):
    """Ask `each` questions in each of `threads` threads, with one process killed about every `fault_seconds`."""
    rng, slack, faults = random.Random(seed), stack.slack, Counter()
    slack.delivery.retry_delays = ()

    def think(request):
        time.sleep(rng.uniform(0, think_seconds))
        return ticket_answer(request)

    stack.model.respond = think
    for method in ("chat.postMessage", "chat.delete", "conversations.replies", "assistant.threads.setStatus"):
        for fault in _SLACK_FAULTS:
            slack.fail(method, times=10**9, when=lambda _: rng.random() < 0.03, **fault)

    # Where the status is refused, a placeholder is posted and later deleted, so that way meets the faults too.
    slack.fail(
        "assistant.threads.setStatus",
        error="no_permission",
        times=10**9,
        when=lambda sent: sent["status"] and rng.random() < 0.3,
    )

    plan = list(_FAULTS)
    rng.shuffle(plan)
    done, met_each = threading.Event(), threading.Event()

    def disturb():
        try:
            while not done.wait(fault_seconds * rng.uniform(0.5, 1.5)):
                kind = plan[faults.total()] if faults.total() < len(plan) else rng.choice(plan)
                faults[kind] += 1
                _FAULTS[kind](stack, rng)
                if faults.total() >= len(plan):
                    met_each.set()
        finally:
            met_each.set()

    def converse(number):
        user, channel = slack.add_user(f"Person {number}"), channels[number % len(channels)]
        tickets, thread = [100 * number + turn for turn in range(each)], ""
        for ticket in tickets:
            if ticket == tickets[-1]:
                met_each.wait()  # So that even a short run meets every kind of fault.
            send = slack.say if thread and rng.random() < 0.5 else slack.ask
            asked = _acknowledged(slack, rng, send, question(ticket), user=user, channel=channel, thread=thread)
            thread = thread or asked
            time.sleep(rng.uniform(0, 2 * fault_seconds))
        return thread, tickets

    channels = [slack.add_channel(f"chaos-{number}") for number in range(max(1, threads // 10))]
    with ThreadPoolExecutor(1) as saboteur, ThreadPoolExecutor(min(threads, 40)) as people:
        disturbing = saboteur.submit(disturb)
        try:
            asked = dict(people.map(converse, range(threads)))
        finally:
            done.set()
        disturbing.result()
    stack.wait_until_idle(280)
    faults["Slack"] = sum(call.error == "injected" for call in slack.calls)
    return _tally(stack, asked, faults)


def _acknowledged(slack, rng, send, text, **where):
    """Deliver a message until the bot acknowledges it, as Slack does, and then up to twice more for no reason."""
    first = len(slack.delivery.attempts)
    asked = send(text, **where)
    tries = [one for one in slack.delivery.attempts[first:] if one.payload["event"]["ts"] == asked]
    deadline = time.monotonic() + 240
    while all(one.failure for one in tries):
        assert time.monotonic() < deadline, "The bot never acknowledged."
        time.sleep(0.2)
        tries.append(slack.delivery.send("events_api", tries[0].payload, 1, "http_error"))
    for retry in range(rng.randint(0, 2)):
        slack.delivery.send("events_api", tries[0].payload, retry + 1, "http_timeout")
    return asked


def _tally(stack, asked, faults):
    lost = doubled = out_of_order = other = 0
    for thread, tickets in asked.items():
        found = [_TICKET.search(text_of(reply)) for reply in stack.slack.replies(thread)]
        answered = [int(match[1]) for match in found if match]
        lost += len(set(tickets) - set(answered))
        doubled += len(answered) - len(set(answered))
        out_of_order += answered != sorted(answered)
        other += found.count(None) + bool(stack.slack.status(thread))
    questions = sum(map(len, asked.values()))
    return Tally(questions, lost, doubled, out_of_order, other, len(stack.model.requests), faults)


def _kill_child(stack, rng):
    with suppress(ProcessLookupError, IndexError):
        os.kill(rng.choice([child for worker in stack.workers for child in children_of(worker)]).pid, signal.SIGKILL)


def _kill_worker(stack, rng):
    stack.kill(rng.choice(stack.workers))
    stack.start_worker()


def _kill_bot(stack, rng):
    stack.kill(stack.bot)
    stack.start_bot()


def _kill_redis(stack, rng):
    stack.redis.kill()
    time.sleep(rng.uniform(0, 1))
    stack.redis.start()


_FAULTS = {"child": _kill_child, "worker": _kill_worker, "bot": _kill_bot, "Redis": _kill_redis}
