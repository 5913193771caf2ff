"""A Redis server of our own, for the demo, tests and benchmarks."""

import secrets
from pathlib import Path
from typing import Self

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from bot.demo.local.child import Child
from bot.demo.local.ports import LOOPBACK, free_port
from bot.demo.local.programs import program


class PrivateRedis:
    """Listens on loopback, behind a password: answers pass through it, and a machine can have other users."""

    def __init__(self, folder: Path, append_only: bool = False, data: Path | None = None) -> None:
        """`folder` gets its log, and its data too unless `data` names another."""
        self.port = free_port()
        self._password = secrets.token_hex(16)
        self.url = f"redis://:{self._password}@{LOOPBACK}:{self.port}/0"
        self._folder = Path(folder).absolute()
        self._data = Path(data or folder).absolute()
        self._append_only = append_only
        self._child: Child | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def start(self) -> None:
        """Returns once it answers. After `stop` or `kill` it comes back at the same URL."""
        self._folder.mkdir(parents=True, exist_ok=True)
        # In a file, since other users can read a command line.
        secret = self._folder / "redis.conf"
        secret.touch(0o600)
        secret.write_text(f"requirepass {self._password}\n")
        command: list[str | Path] = [program("redis-server", "redis-server"), secret, "--dir", self._data]
        command += ["--bind", LOOPBACK, "--port", str(self.port), "--save", ""]
        if self._append_only:
            command += ["--appendonly", "yes", "--appendfsync", "always"]
        self._child = Child("Redis", command, self._folder / "redis.log")
        try:
            self._child.wait_until(self._answers)
        except BaseException:
            self.kill()
            raise

    def check(self) -> None:
        """Raises if the server has ended by itself."""
        if self._child:
            self._child.check()

    def stop(self, patience: float = 10) -> None:
        if self._child:
            self._child.stop(patience)
            self._child = None

    def kill(self) -> None:
        """End it as a crash would."""
        self.stop(patience=0)

    def _answers(self) -> bool:
        try:
            with redis.Redis.from_url(self.url, socket_timeout=2, retry=Retry(NoBackoff(), 0)) as client:
                return bool(client.ping())
        except redis.RedisError:
            return False
