"""Hangs and rate limits."""

import heapq
import itertools
import threading
import time
from email.utils import formatdate

import pytest

from agent.core.budget import Budget, BudgetSettings
from agent.core.errors import BudgetSpent, Cancelled, NoReply, RateLimited, Unavailable
from agent.core.journal import NoJournal
from agent.llm.embeddings import open_embedder
from agent.llm.pacing import MemoryPaces, Pacer
from tests.support.model_calls import ask, at, budget_of, several
from tests.support.providers import HANG, TRICKLE, refusal


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr("agent.llm.failover._POLL_SECONDS", 0.01)


class Queued(NoJournal):
    has_queue = True


def test_the_next_model_takes_over_from_one_that_hangs(provider, other):
    models, budget = several(0, cheap=at(provider), dear=at(other, input_price=5)), budget_of(120)
    provider.respond = lambda request: budget.resume((), 61) or HANG
    assert [ask(models, budget=each)[1].model for each in (budget, budget_of(120))] == ["dear", "dear"]
    assert provider.hung_up.wait(30) and len(provider.requests) == 1


def test_a_slow_model_is_not_cut_off_for_the_next(provider, other):
    models, budget = several(0, cheap=at(provider), dear=at(other, input_price=5)), budget_of(3600)
    provider.respond = lambda request: budget.resume((), 3000) or (other.hanging.wait(30) and "At last")
    other.respond = lambda request: HANG
    assert ask(models, budget=budget)[0].text == "At last"
    assert other.hung_up.wait(30)


def test_a_model_is_not_blamed_for_time_that_went_elsewhere(provider):
    budget = budget_of(120)
    budget.resume((), 115)
    provider.respond = lambda request: budget.resume((), 5) or HANG
    with pytest.raises(BudgetSpent):
        ask(several(a=at(provider)), budget=budget)


def test_embeddings_that_hang_leave_the_question_time_and_are_not_waited_for_again(provider, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    embedder, budget = open_embedder("openai:e", tmp_path), budget_of(900)
    provider.respond = lambda request: budget.resume((), 200) or time.sleep(0.05) or "slow, but within a long budget"
    assert len(embedder.embed_for(budget, ["a"])) == 1
    provider.respond = lambda request: budget.resume((), 240) or TRICKLE
    with pytest.raises(NoReply):
        embedder.embed_for(budget, ["a"])
    assert provider.hung_up.wait(30) and budget.seconds_left() > 400
    with pytest.raises(Unavailable, match="did not answer"):
        embedder.embed_for(budget, ["a"])
    assert len(provider.requests) == 2


def test_a_wait_is_honoured_and_is_outside_the_budget(provider):
    times = []
    provider.respond = lambda request: (
        times.append(time.monotonic()) or (refusal(429, "slow down", retry_after_ms=400) if len(times) < 2 else "OK")
    )
    began, budget = time.monotonic(), budget_of(120)
    assert ask(several(a=at(provider)), budget=budget)[0].text == "OK"
    assert times[1] - times[0] >= 0.4 and budget.seconds < time.monotonic() - began - 0.2


def test_stop_ends_a_wait(provider):
    class Stopping(NoJournal):
        def show_wait(self, seconds):
            cancelled.set()

    cancelled = threading.Event()
    provider.respond = lambda request: refusal(429, "slow down", retry_after=100)
    with pytest.raises(Cancelled):
        ask(several(a=at(provider)), budget=Budget(BudgetSettings(), cancelled, Stopping()))


@pytest.mark.parametrize("header", ["40", "40.0", "date"])
def test_a_question_that_has_cost_nothing_goes_back_to_its_queue(provider, header):
    asked = formatdate(time.time() + 41, usegmt=True) if header == "date" else header
    provider.respond = lambda request: refusal(429, "slow down", retry_after=asked)
    paces, returns = MemoryPaces(), []
    for _ in range(2):
        with pytest.raises(RateLimited) as raised:
            ask(several(paces=paces, a=at(provider)), budget=Budget(BudgetSettings(), journal=Queued()))
        returns.append(raised.value.seconds)
    assert len(provider.requests) == 1 and all(20 < seconds < 43 for seconds in returns)


def bucket(rate):
    level, at = rate, 0

    def admit(now):
        nonlocal level, at
        level, at = min(rate, level + (now - at) * rate), now
        if level < 1:
            return (1 - level) / rate
        level -= 1
        return None

    return admit


def window(rate):
    counts = {}

    def admit(now):
        counts[now // 60] = counts.get(now // 60, 0) + 1
        return None if counts[now // 60] <= 60 * rate else 60 - now % 60

    return admit


@pytest.mark.parametrize("says_when", [True, False])
@pytest.mark.parametrize(("limit", "rate"), [(bucket, 1), (bucket, 10), (window, 1), (window, 5)])
def test_a_crowd_gets_most_of_the_limit_with_few_refusals(limit, rate, says_when):
    now, admit, order = 0, limit(rate), itertools.count()
    pacer, questions = Pacer(MemoryPaces(lambda: now), "m"), 300 * rate
    events, refusals = [(0, next(order), "ask", None) for _ in range(questions)], 0
    while events:
        now, _, what, turn = heapq.heappop(events)
        if what == "ask":
            turn = pacer.take(2)
            after = (turn.seconds, "call", turn) if turn.seconds <= 2 else (pacer.send_away(), "ask", None)
        elif what == "refused":
            refusals += 1
            pacer.slow_down(*turn)
            after = 0, "ask", None
        elif not pacer.holds(turn):
            after = 0, "ask", None
        elif (wait := admit(now)) is None:
            continue
        else:
            after = 0, "refused", (turn, wait if says_when else None)
        # The first rush is in flight together, and later a refusal takes a moment to arrive.
        heapq.heappush(events, (now + after[0] + 0.05 * (after[1] == "refused"), next(order), *after[1:]))
    assert now < 300 / 0.5 and refusals < 1.3 * questions
    now += 120
    assert pacer.take(0).seconds == pacer.take(0).seconds == 0
