"""A running `askrow demo`, and a browser to look at it with."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
from redis import Redis

_QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def chromium_path():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=_QUIET_CHROMIUM)
        try:
            yield browser
        finally:
            browser.close()


def survivors(processes, seconds=60):
    """Those that have not ended in time. Where nothing reaps orphans, an ended one stays as a zombie."""

    def lives(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + seconds
    while any(map(lives, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return list(filter(lives, processes))


class RunningDemo:
    def __init__(self, folder, *arguments, env=None):
        self._log = folder / "demo.out"
        command = [sys.executable, "-m", "bot.cli", "demo", "--no-browser", "--port", "0", *arguments]
        with self._log.open("w") as output:
            self.process = subprocess.Popen(
                command, cwd=folder, env=os.environ | (env or {}), stdout=output, stderr=output
            )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.terminate()
        self.process.wait(60)

    @property
    def output(self):
        return self._log.read_text()

    @property
    def url(self):
        return self.wait_for(r"http://127\.0\.0\.1:\d+")

    def redis(self):
        """A client of the demo's private Redis, whose address only its children are told."""
        [worker] = [child for child in psutil.Process(self.process.pid).children() if "worker" in child.cmdline()]
        secrets = (value for name, value in worker.environ().items() if name.startswith("DEMO_SECRET_"))
        return Redis.from_url(next(value for value in secrets if value.startswith("redis://")))

    def wait_for(self, pattern, seconds=240):
        deadline = time.monotonic() + seconds
        while True:
            ended = self.process.poll() is not None
            if found := re.search(pattern, self.output):
                return found[0]
            if ended or time.monotonic() > deadline:
                raise AssertionError(f"The demo never said {pattern!r}:\n{self.output}")
            time.sleep(0.05)
