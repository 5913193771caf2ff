"""Turns, caps and deadlines, on an engine whose every call a test can hold up."""

import multiprocessing
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from contextvars import Context

import pytest
from sqlalchemy import make_url

from agent.config.databases import DatabaseSettings
from agent.core.errors import Cancelled, QueryFailed, QueryTimeout, Unavailable
from agent.core.work import in_background, question_id
from agent.database.engines.cursors import Rows
from agent.database.engines.engine import Engine
from agent.database.execution import executing
from agent.database.pool import pool, slots
from tests.support.conditions import eventually

FORK = multiprocessing.get_context("fork")


class Played(Engine):
    """A statement is a function of the session."""

    dialect = "postgres"

    def __init__(self, size):
        super().__init__("db", make_url("played://"), DatabaseSettings(url="played://", max_connections=size))
        self.counts = FORK.Array("i", 3)  # Open now, the most at once, and ever.
        self.hanging, self.freed = set(), threading.Event()

    def pause(self, call):
        if call in self.hanging:
            self.freed.wait()

    def connect(self, seconds):
        self.pause("connect")
        with self.counts:
            self.counts[:] = self.counts[0] + 1, max(self.counts[1], self.counts[0] + 1), self.counts[2] + 1
            return {"number": self.counts[2], "cancelled": threading.Event()}

    def execute(self, session, statement):
        assert not session.connection["cancelled"].is_set()
        statement(session)
        return Rows(["connection"], [(session.connection["number"],)])

    def interrupt(self, session):
        self.pause("interrupt")
        session.connection["cancelled"].set()

    def reset(self, session):
        self.pause("reset")
        return "close" not in self.hanging

    def close(self, session):
        self.pause("close")
        with self.counts:
            self.counts[0] -= 1

    def reflect(self, session):
        return self.call(lambda inner: inner is session)

    def run(self, statement=lambda session: None, seconds=60, cancelled=None):
        with executing(self, statement, seconds, cancelled, None) as (_, rows):
            return next(rows)[0]

    def holding(self):
        return executing(self, lambda session: None, 60, None, None)


def asking(question, work, *arguments):
    def within():
        question_id.set(question)
        return work(*arguments)

    return Context().run(within)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(slots.Slots, "tick_seconds", 0.01)
    monkeypatch.setattr(pool, "CLEANING_SECONDS", 0.05)


def test_the_next_connection_goes_to_whoever_holds_fewest_and_background_work_is_last():
    engine, order = Played(4), []

    def in_the_background():
        with in_background():
            engine.run(lambda session: order.append("background"))

    with ThreadPoolExecutor(8) as threads, ExitStack() as held, ExitStack() as last:
        for question in ("flood", "flood", "two"):
            asking(question, held.enter_context, engine.holding())
        threads.submit(asking, "flood", engine.run, lambda session: order.append("flood"))
        eventually(lambda: len(engine.pool._waiting) == 1)  # A connection is free, but this question has its half.
        asking("other", last.enter_context, engine.holding())
        threads.submit(in_the_background)
        for waiting, question in enumerate(("two", "new"), 3):
            threads.submit(asking, question, engine.run, lambda session: order.append(session.tag.question))
            eventually(lambda: len(engine.pool._waiting) == waiting)  # noqa: B023
        last.close()
        eventually(lambda: len(order) == 3)
    assert order == ["new", "two", "background", "flood"]


def test_waiting_for_a_connection_ends_on_stop_and_at_the_deadline():
    engine, cancelled = Played(1), threading.Event()
    with engine.holding():
        threading.Timer(0.05, cancelled.set).start()
        with pytest.raises(Cancelled):
            engine.run(cancelled=cancelled)
        engine.wait_seconds = 0.05
        with pytest.raises(Unavailable, match="max_connections"):
            engine.run()
    engine.wait_seconds = 60
    assert engine.run() == 1
    assert engine.read() is True


@pytest.mark.parametrize("call", ["connect", "interrupt", "reset", "close"])
def test_a_call_that_hangs_keeps_neither_the_asker_nor_the_slot(call, monkeypatch):
    monkeypatch.setattr(pool, "GIVE_UP_SECONDS", 0.1)
    engine = Played(1)
    engine.hanging, engine.wait_seconds = {call}, 0.1 if call == "connect" else 60
    if call in ("reset", "close"):
        assert engine.run() == 1
    else:
        with pytest.raises(Unavailable if call == "connect" else QueryTimeout):
            engine.run(lambda session: engine.freed.wait(), seconds=0.05)
    engine.hanging, engine.wait_seconds = set(), 60
    second = engine.run()
    engine.freed.set()
    eventually(lambda: engine.counts[2] == 2 and engine.counts[0] == 1)
    assert engine.run() == second


def test_idle_and_old_connections_are_closed(monkeypatch):
    engine = Played(2)
    assert engine.run() == engine.run() == 1
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.01)
    eventually(lambda: engine.counts[0] == 0 and not engine.pool._is_tended)
    monkeypatch.setattr(pool, "LIFE_SECONDS", 0)
    assert engine.run() != engine.run()


def test_no_mix_of_endings_passes_the_cap_or_loses_a_connection():
    engine = Played(3)

    def one(seed):
        chance = random.Random(seed)
        slow, fails, cancelled = chance.random() < 0.2, chance.random() < 0.2, threading.Event()

        def statement(session):
            if slow:
                session.connection["cancelled"].wait()
            assert not fails, "on purpose"

        if chance.random() < 0.3:
            threading.Timer(chance.random() / 100, cancelled.set).start()
        with suppress(Cancelled, QueryTimeout):
            try:
                asking(f"q{seed % 5}", engine.run, statement, 0.005 if slow else 60, cancelled)
            except QueryFailed as error:
                assert "on purpose" in str(error)

    with ThreadPoolExecutor(16) as threads:
        list(threads.map(one, range(200)))
    eventually(lambda: not engine.pool.close_idle() and not engine.pool._links)
    assert engine.counts[0] == 0 and engine.counts[1] <= 3 and not engine.pool._held


def test_the_cap_holds_for_all_of_a_workers_processes(monkeypatch):
    monkeypatch.setattr(slots, "_file", None)
    monkeypatch.setattr(pool, "_TURN_SECONDS", 0.05)
    slots.share_with_forks()
    engine, served, stop = Played(2), FORK.Array("i", 3), FORK.Event()
    parents = engine.run()  # It stays open and idle, until another process wants its slot.

    def flood(number):
        def ask(_):
            while not stop.is_set():
                assert engine.run(lambda session: time.sleep(0.005)) != parents
                served[number] += 1

        with ThreadPoolExecutor(3) as threads:
            list(threads.map(ask, range(3)))
        eventually(lambda: not engine.pool.close_idle() and not engine.pool._links)

    children = [FORK.Process(target=flood, args=(number,), daemon=True) for number in range(3)]
    for child in children:
        child.start()
    eventually(lambda: min(served) > 3)
    stop.set()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0, 0, 0]
    assert engine.counts[1] == 2

    def die():
        with engine.holding(), engine.holding():
            os.kill(os.getpid(), signal.SIGKILL)

    dying = FORK.Process(target=die, daemon=True)
    dying.start()
    dying.join()
    with engine.holding(), engine.holding():
        assert dying.exitcode == -signal.SIGKILL
