"""What goes wrong inside a real worker, which installs this before it starts. A question's first word picks the mishap.

It also writes down, in `forks.jsonl`, what each process that forks has used until then.
"""

import ctypes
import json
import os
import resource
import signal
import sys
import threading
import time
from pathlib import Path

import psutil

from agent.core.answer import Answer
from agent.core.errors import Unavailable
from agent.llm.embeddings import LocalEmbedder
from agent.service.agent import Agent
from workers.process import pool

_CLIENTS = ("socket.connect", "socket.getaddrinfo", "sqlite3.connect", "_thread.start_new_thread")
_BALLAST = 300 * 2**20
_kept = []


def _hold():
    while not Path("release").exists():
        time.sleep(0.05)


def _once(mishap):
    def first_time():
        if not Path("happened").exists():
            Path("happened").touch()
            mishap()

    return first_time


def _grow():
    _kept.append(b"x" * _BALLAST)
    _hold()


_MISHAPS = {
    "wait": _hold,
    "segfault": lambda: ctypes.string_at(0),
    "exhaust": _once(lambda: os.kill(os.getpid(), signal.SIGKILL)),
    "freeze": _once(lambda: ctypes.PyDLL(None).sleep(600)),  # PyDLL keeps the interpreter's lock.
    "block": lambda: threading.Event().wait(),
    "grow": _grow,
}


def install():
    answer, used = Agent.answer, []

    def answer_or_mishap(agent, question, *more):
        if not (mishap := _MISHAPS.get(question.text.split()[0])):
            return answer(agent, question, *more)
        _append("tries.jsonl", [question.text, os.getpid()])
        mishap()
        return Answer.saying("answered", f"Done: {question.text}")

    def load_model(*arguments, **more):
        used.append("the embedding model")
        raise Unavailable("Tests download no model.")

    def note_fork():
        # Drivers that are written in C raise no audit event, but their sockets, files and threads show.
        process = psutil.Process()
        held = [each.raddr for each in process.net_connections() if each.raddr]
        held += [each.path for each in process.open_files() if ".sqlite" in each.path]
        _append("forks.jsonl", [os.getpid(), threading.active_count(), used + held])

    Agent.answer, LocalEmbedder._load = answer_or_mishap, load_model
    pool.GRACE_SECONDS, pool.MIN_LIFE_SECONDS = 1, 0
    pool.MAX_BYTES = psutil.Process().memory_info().rss + _BALLAST
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.addaudithook(lambda event, arguments: event in _CLIENTS and used.append(event))
    os.register_at_fork(before=note_fork)


def _append(name, line):
    with Path(name).open("a") as file:
        file.write(json.dumps(line) + "\n")
