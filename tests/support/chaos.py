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
from dataclasses import dataclass, field
from typing import NamedTuple

import psutil
from redis import RedisError

from bot.demo.slack.reading import text_of
from tests.support.scripted_model import answer, tool
from workers.chat import Place
from workers.queue.jobs import job_id

NO_LIMITS = {"ASKROW_WORKERS_QUESTIONS_PER_MINUTE": "1000000", "ASKROW_WORKERS_QUEUE_DEPTH": "1000000"}
NO_LIMITS |= {"ASKROW_WORKERS_DAILY_TOKENS": "0"}

_TICKET = re.compile(r"ticket (\d+)")
_RESULT = re.compile(r'<result name="(r\d+)">')
_FINDING = "We are short of people."
_ASKERS = 40
_MAX_BACKLOG = 200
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
    """A real query whose result names the question that it answers."""
    return answer(_count_for(_ticket_of(request)), "There are {people} employees, for {reference}.")


def _investigation(request):
    """The next step, if the worker offers it. The first release does not, and gets a plain answer."""
    ticket, offered = _ticket_of(request), {each["function"]["name"] for each in request.get("tools", ())}
    if "report" in offered:
        check = {"sql": "SELECT count(*) AS n, count(*) > 0 AS holds FROM departments", "says": "There are {n} teams."}
        *_, own = _RESULT.findall(str(request["messages"]))  # Those of the thread's earlier answers come first.
        point = {"text": "It counts {people} people, for {reference}.", "result": own}
        return tool("report", finding=_FINDING, points=[point], check=check)
    if "investigate" in offered:
        return tool("investigate", plan="I will count the people.", queries=[_count_for(ticket)])
    return ticket_answer(request)


def _ticket_of(request):
    """Tickets rise within a thread."""
    return max(int(number) for number in _TICKET.findall(str(request["messages"])))


def _count_for(ticket):
    return f"SELECT count(*) AS people, 'ticket {ticket}' AS reference FROM employees"


def children_of(worker):
    return psutil.Process(worker.process.pid).children()


class Asked(NamedTuple):
    ticket: int
    addressed: bool
    at: float
    """When the bot first acknowledged it."""
    job: str = ""
    """As the logs name it."""


@dataclass
class Edges:
    """The times at which the docs promise less."""

    lossy: list = field(default_factory=list)
    """The (start, end) of each failover that can drop writes."""
    mixed_until: float = 0
    """A worker of the first release leaves a placeholder behind if it takes over an answer that is posted."""


@dataclass
class Tally:
    questions: int
    model_calls: int
    faults: Counter
    investigations: int = 0
    unexplained: Counter = field(default_factory=Counter)
    """`lost`, `doubled`, `out of order`, and `other`: apologies, and placeholders and statuses left behind."""
    explained: Counter = field(default_factory=Counter)
    """By the run's `Edges`."""
    cases: list = field(default_factory=list)


class _Saboteur:
    def __init__(self, stack, rng, kills, events, questions):
        self.faults, self.asked = Counter(), []
        self.done, self.met_each = threading.Event(), threading.Event()
        self._stack, self._rng, self._kills, self._questions = stack, rng, kills, questions
        self._events = list(events)

    def run(self, every):
        plan = self._rng.sample(list(self._kills), len(self._kills))
        kill_at = time.monotonic() + every
        try:
            while not self.done.wait(0.05) or self._events:
                if self._events and len(self.asked) >= self._events[0][0] * self._questions:
                    _, kind, happen = self._events[0]
                    self.faults[kind] += 1
                    happen()
                    del self._events[0]
                elif self.done.is_set():
                    return
                elif time.monotonic() > kill_at:
                    kind = plan.pop() if plan else self._rng.choice(list(self._kills))
                    self.faults[kind] += 1
                    self._kills[kind](self._stack, self._rng)
                    kill_at = time.monotonic() + every * self._rng.uniform(0.5, 1.5)
                    if not plan:
                        self.met_each.set()
        finally:
            self._events.clear()
            self.met_each.set()

    def wait_for_room(self):
        """Askers run neither far ahead of the workers nor far past an event, so that each event meets the load."""
        deadline = time.monotonic() + 280
        while self._is_crowded() or any(len(self.asked) / self._questions > at + 0.1 for at, *_ in self._events[:1]):
            assert time.monotonic() < deadline, "The workers have stopped answering."
            time.sleep(0.5)

    def _is_crowded(self):
        with suppress(RedisError):
            return self._stack.client.zcard("askrow:waiting") >= _MAX_BACKLOG
        return False


def run_chaos(
    stack, *, threads, each, seed, fault_seconds, think_seconds, kills=None, events=(), investigated=0, edges=None
):
    """Ask `each` questions in each of `threads` threads, with one process killed about every `fault_seconds`.

    `kills` replaces ways in `KILLS`. `events` are (share of the questions, name, function), in order: each happens
    when that share has been asked. `investigated` is the share that are investigations.
    """
    deep = {100 * number + turn for number in range(threads) for turn in range(each)}
    deep = set(random.Random(seed).sample(sorted(deep), round(investigated * len(deep))))
    rng, slack, calls = random.Random(seed), stack.slack, []
    saboteur = _Saboteur(stack, rng, KILLS | (kills or {}), events, threads * each)
    slack.delivery.retry_delays = ()

    def think(request):
        calls.append(None)
        stack.model.requests.clear()  # Ten thousand prompts would fill the memory.
        time.sleep(rng.uniform(0, think_seconds))
        return _investigation(request) if _ticket_of(request) in deep else ticket_answer(request)

    stack.model.respond = think
    _spoil(slack, rng)

    def converse(number):
        user, channel = slack.add_user(f"Person {number}"), channels[number % len(channels)]
        tickets, thread, asked = [100 * number + turn for turn in range(each)], "", []
        place = Place(platform="slack", workspace=slack.team, channel=channel, thread="")
        for ticket in tickets:
            saboteur.wait_for_room()
            if ticket == tickets[-1] and number >= threads - _ASKERS:
                saboteur.met_each.wait()  # So that even a short run meets every kind of fault.
            addressed = not thread or rng.random() < 0.5
            send = slack.ask if addressed else slack.say
            message, at = _acknowledged(slack, rng, send, question(ticket), user=user, channel=channel, thread=thread)
            thread = thread or message
            asked.append(Asked(ticket, addressed, at, job_id(place, message)))
            saboteur.asked.append(ticket)
            time.sleep(rng.uniform(0, 2 * min(fault_seconds, 1)))
        return thread, asked

    channels = [slack.add_channel(f"chaos-{number}") for number in range(max(1, threads // 10))]
    with ThreadPoolExecutor(1) as beside, ThreadPoolExecutor(min(threads, _ASKERS)) as people:
        disturbing = beside.submit(saboteur.run, fault_seconds)
        try:
            asked = dict(people.map(converse, range(threads)))
        finally:
            saboteur.done.set()
        disturbing.result()
    stack.wait_until_idle(280)
    saboteur.faults["Slack"] = sum(call.error == "injected" for call in slack.calls)
    return _tally(stack, asked, edges or Edges(), saboteur.faults, len(calls))


def _spoil(slack, rng):
    for method in ("chat.postMessage", "chat.delete", "conversations.replies", "assistant.threads.setStatus"):
        for fault in _SLACK_FAULTS:
            slack.fail(method, times=10**9, when=lambda _: rng.random() < 0.03, **fault)

    # Where the status is refused, a placeholder is posted and later deleted, so that way meets the faults too.
    slack.fail(
        "assistant.threads.setStatus",
        error="no_permission",
        times=10**9,
        when=lambda call: call["status"] and rng.random() < 0.3,
    )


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
    at = time.time()
    for retry in range(rng.randint(0, 2)):
        slack.delivery.send("events_api", tries[0].payload, retry + 1, "http_timeout")
    return asked, at


def judge(asked, replies, lossy=()):
    """What went wrong in one thread, as (kind, ticket, whether a dropped write explains it).

    `replies` are (ticket, time). Only what was acknowledged or posted within a `lossy` failover is excused,
    and a follow-up to nothing but questions that were lost so.
    """

    def is_lossy(at):
        return any(start <= at <= end for start, end in lossy)

    posted = {}
    for ticket, at in replies:
        if ticket in posted:
            yield "doubled", ticket, is_lossy(posted[ticket])
        elif ticket < max(posted, default=ticket):
            yield "out of order", ticket, False
        posted.setdefault(ticket, at)
    is_unknown = None  # To the bot, which ignores a thread where nobody has asked it.
    for one in asked:
        excused = one.ticket not in posted and (is_lossy(one.at) or bool(is_unknown and not one.addressed))
        if one.ticket not in posted:
            yield "lost", one.ticket, excused
        is_unknown = excused and is_unknown is not False


def _tally(stack, threads, edges, faults, model_calls):
    tally = Tally(sum(map(len, threads.values())), model_calls, faults)
    for thread, asked in threads.items():
        replies, wrong = [], [("other", "a status", False)] * bool(stack.slack.status(thread))
        for reply in stack.slack.replies(thread):
            text, at = text_of(reply), float(reply["ts"])
            tally.investigations += _FINDING in text
            if found := _TICKET.search(text):
                replies.append((int(found[1]), at))
            else:
                is_placeholder = "placeholder" in str(reply.get("metadata")) and "Reference:" not in text
                wrong.append(("other", text[:80], is_placeholder and at < edges.mixed_until))
        by_ticket = {one.ticket: one for one in asked}
        for kind, what, excused in [*wrong, *judge(asked, replies, edges.lossy)]:
            (tally.explained if excused else tally.unexplained)[kind] += 1
            tally.cases.append((kind, "explained" if excused else "UNEXPLAINED", thread, by_ticket.get(what, what)))
    return tally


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


KILLS = {"child": _kill_child, "worker": _kill_worker, "bot": _kill_bot, "Redis": _kill_redis}
