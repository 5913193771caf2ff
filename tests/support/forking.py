"""`askrow` processes that are forked from a server which has done the imports, since those take a worker seconds.

Each still has its own process group, environment, folder and log. The demo's tests start theirs from nothing.
"""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib import import_module

from bot.demo.local.child import Child

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        *("bot.cli.main", "bot.cli.bot", "bot.cli.worker", "bot.slack.receiver", "bot.teams.receiver"),
        *("bot.api.receiver", "bot.mcp.http"),
        *("langchain.chat_models", "langchain_core.tracers.context", "tests.support.warming"),
    ]
)


class ForkedChild(Child):
    """For a command that begins `python -m bot.cli`."""

    def _start(self, command, env):
        self.log.touch()
        return _Forked(command[3:], self.log, dict(env))


class _Forked:
    """As much of `Popen` as is used."""

    def __init__(self, arguments, log, env):
        self._process = _FORKS.Process(target=_run, args=(arguments, log, env))
        self._process.start()
        self.pid = self._process.pid
        with suppress(ProcessLookupError):
            while os.getpgid(self.pid) != self.pid:
                time.sleep(0.005)

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("askrow", timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(arguments, log, env):
    gc.freeze()  # A collection would copy every page that is shared with the server.
    os.setsid()
    os.chdir(log.parent)
    with log.open("ab") as output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
            stream.reconfigure(line_buffering=True)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["askrow", *arguments]

    from bot.cli.main import main

    if "WITH_MISHAPS" in env and arguments[0] == "worker":
        import_module("tests.support.mishaps").install()
    main()
