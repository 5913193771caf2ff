"""The whole product as real processes on loopback: Redis, `askrow bot` and `askrow worker`.

Slack is the fake and the model is scripted. Tests get one from `stack_fixtures`, and benchmarks make their own.
"""

import json
import os
import sys
from contextlib import ExitStack
from urllib.request import ProxyHandler, build_opener

from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from bot.cli.main import askrow
from bot.demo.local.child import Child
from bot.demo.local.ports import free_port
from bot.demo.local.redis import PrivateRedis
from bot.demo.slack.server import FakeSlack
from tests.support.scripted_model import ScriptedModel
from workers.redis.connection import connect
from workers.redis.keys import key
from workers.settings import RedisSettings

_FOREIGN = ("ASKROW_", "SLACK_", "OPENAI_", "ANTHROPIC_", "OLLAMA_", "LANGSMITH_", "LANGCHAIN_")


def released_in(checkout):
    """For `Stack.release`: run the code of another checkout."""
    if not (checkout / "bot" / "cli").is_dir():
        raise SystemExit(f"{checkout} is no checkout of Askrow. Make one with `git worktree add FOLDER COMMIT`.")
    return {"PYTHONPATH": str(checkout.absolute())}


class Stack:
    """`config` is the text of askrow.toml, `env` adds variables, and `slack` and `redis` replace the defaults."""

    child = Child
    """Tests put `ForkedChild` here. Benchmarks measure processes that have started by themselves."""

    def __init__(
        self,
        folder,
        database_url,
        *,
        config="",
        env=None,
        workers=1,
        concurrency=2,
        slack=None,
        append_only=False,
        redis=None,
    ):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "askrow.toml").write_text(config)
        self.folder = folder
        self.redis = redis or PrivateRedis(folder / "redis", append_only=append_only)
        self.client = connect(RedisSettings(url=self.redis.url, hash_tag=(env or {}).get("ASKROW_REDIS_HASH_TAG", "")))
        self.slack = slack or FakeSlack(ack_seconds=30)
        self.model = ScriptedModel()
        self.bot = None
        self.workers = []
        self.port = free_port()
        self.env = {
            **{name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN)},
            **self.slack.env,
            **self.model.env,
            **({"ASKROW_DATABASE_URL": database_url} if database_url else {}),
            "ASKROW_REDIS_URL": self.redis.url,
            "ASKROW_HOME": str(folder / "home"),
            "ASKROW_CONFIG": str(folder / "askrow.toml"),
            "ASKROW_EMBEDDINGS": "none",
            "ASKROW_WORKERS_CONCURRENCY": str(concurrency),
            **(env or {}),
        }
        self.release = {}
        """Variables for the processes that are started from now on, such as those of `released_in`."""
        self._first_workers = workers
        self._started = 0
        self._running = ExitStack()

    def __enter__(self):
        with self._running:
            for part in (self.redis, self.client, self.slack, self.model):
                self._running.enter_context(part)
            for _ in range(self._first_workers):
                self.start_worker(wait=False)
            self.start_bot()
            self.slack.connect(f"http://127.0.0.1:{self.port}")
            for worker in self.workers:
                self.wait_for_worker(worker)
            self._running = self._running.pop_all()
        return self

    def __exit__(self, *error):
        self._running.close()

    def start_bot(self):
        self.bot = self._start("bot", "--port", str(self.port))
        self.bot.wait_until(lambda: self.get("/readyz") is not None)

    def start_worker(self, *arguments, wait=True):
        worker = self._start("worker", *arguments)
        self.workers.append(worker)
        if wait:
            self.wait_for_worker(worker)
        return worker

    def wait_for_worker(self, worker):
        worker.wait_until(lambda: "worker_ready" in worker.log.read_text(), seconds=240)

    def wait_until_indexed(self):
        """Until the first try at each index has ended, so that an answer does not depend on how far it has got."""
        config = (self.folder / "askrow.toml").read_text()
        if self.workers and "refresh_minutes" not in config and "ASKROW_WORKERS_REFRESH_MINUTES" not in self.env:
            chores = {chore for chore in ("documents", "catalogues") if f"[{chore}." in config}
            chores |= {"names"} if "ASKROW_DATABASE_URL" in self.env or "[databases." in config else set()
            self.workers[0].wait_until(lambda: chores <= {line.get("work") for line in self.logs()}, seconds=240)
        return self

    def kill(self, process):
        """SIGKILL for the bot, or for a worker and all of its children."""
        process.stop(patience=0)
        self.workers = [worker for worker in self.workers if worker is not process]

    def wait_until_idle(self, seconds=120):
        """Until all that has been acknowledged is dealt with. After this, no reply means that none is coming."""
        self.slack.wait_for(lambda: not self.client.zcard(key(self.client, "waiting")), seconds)

    def run(self, *arguments):
        """The output of an `askrow` command with this stack's settings."""
        result = CliRunner().invoke(askrow, arguments, env=self.env, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def get(self, path, port=None):
        """The body of a page of the bot's, or None if it does not answer 200."""
        try:
            with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port or self.port}{path}", timeout=30) as page:
                return page.read().decode()
        except OSError:
            return None

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics"))
        samples = (sample for family in families for sample in family.samples)
        return sum(one.value for one in samples if one.name == name and labels.items() <= one.labels.items())

    def logs(self):
        """Every finished line that the bot and the workers have logged. Celery's farewell is not one."""
        lines = (line for log in sorted(self.folder.glob("*.log")) for line in log.read_text().split("\n")[:-1])
        return [json.loads(line) for line in lines if line and not line.startswith("worker: ")]

    def _start(self, *arguments):
        self._started += 1
        log = self.folder / f"{arguments[0]}-{self._started}.log"
        env = {name: value for name, value in (self.env | self.release).items() if value is not None}
        child = self.child(f"askrow {arguments[0]}", [sys.executable, "-m", "bot.cli", *arguments], log, env)
        self._running.callback(child.stop, 0)
        return child
