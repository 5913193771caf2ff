"""A child process that cannot outlive its parent."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from agent.core.errors import SetupError

# The kernel closes our end of the guard's pipe however we die, SIGKILL included. A line means "stand down".
_GUARD = 'read -r _ && exit; kill -s TERM -- "-$1"; sleep 3; kill -s KILL -- "-$1"'


class Child:
    """Runs in a process group of its own, so that Ctrl-C reaches only the parent, which stops things in order."""

    def __init__(
        self, name: str, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        """It runs in the folder of its `log`."""
        self.name = name
        self.log = log
        try:
            self.process = self._start(command, env)
        except OSError as error:
            raise SetupError(f"Could not start {name}: {error}.") from error
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "guard", str(self.process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def check(self) -> None:
        """Raises, with the child's last words, if it has ended."""
        code = self.process.poll()
        if code is not None:
            how = f"was ended by {signal.Signals(-code).name}" if code < 0 else f"stopped with exit code {code}"
            raise SetupError(f"{self.name} {how}.{self._last_words()}")

    def wait_until(self, ready: Callable[[], bool], seconds: float = 120) -> None:
        deadline = time.monotonic() + seconds
        while not ready():
            self.check()
            if time.monotonic() > deadline:
                raise SetupError(f"{self.name} was not ready after {seconds:g} seconds.{self._last_words()}")
            time.sleep(0.03)

    def stop(self, patience: float = 10) -> None:
        """Ask it to end, and after `patience` seconds end it and all that it started. Safe to repeat."""
        if self._guard.returncode is not None:
            return
        if patience:
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(patience)
        # macOS answers EPERM for a group that holds only zombies.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._guard.communicate(b"\n")

    def _start(self, command: Sequence[str | Path], env: Mapping[str, str] | None) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as output:
            return subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.log.parent,
                env=env,
                start_new_session=True,
            )

    def _last_words(self) -> str:
        lines = self.log.read_bytes()[-1500:].decode(errors="replace").strip().splitlines()[-6:]
        return f" Its log, {self.log}, ends:" + "".join(f"\n  {line}" for line in lines) if lines else ""
