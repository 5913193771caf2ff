"""Runs the whole product on this machine: Redis, the bot, a worker and a model, behind a chat page."""

import hashlib
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from datetime import date
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from filelock import FileLock, Timeout
from pydantic import SecretStr

from agent.core.errors import SetupError, Unavailable
from agent.core.progress import Progress
from agent.core.question import Asker
from bot.api.settings import ApiSettings, KeySettings
from bot.demo import company, sample
from bot.demo.handover import hand_over
from bot.demo.local.child import Child
from bot.demo.local.model import LocalModel, named_model
from bot.demo.local.ports import LOOPBACK, free_port
from bot.demo.local.redis import PrivateRedis
from bot.demo.stage import CURATOR, Stage
from bot.settings.settings import Settings
from bot.slack.settings import SlackSettings
from bot.teams.settings import TeamsSettings
from workers.settings import RedisSettings

KEYS = {"demo": False, "demo-masked": True}
"""Each is its own token, beside whether it is masked."""
_CONCURRENCY = 4
_SET_UP_SECONDS = 6 * 3600
"""How long a question waits for a model that is still to be downloaded."""
_MEANWHILE = "The numbered suggestions need no model, and work now. Other questions wait for it."
_MEANWHILE_ON_OWN_DATA = "Saved questions, metrics and your own SQL work now. Other questions wait for the model."
# No conversation outlasts the demo, so a running question is not worth waiting for.
_STOP_SECONDS = 3


class Demo(ExitStack):
    """Leaving the `with` block stops all that `start` started, last first. After a failure the logs are kept."""

    def __init__(self, settings: Settings, stage: Stage, port: int) -> None:
        super().__init__()
        self.api_url = ""
        self.local: LocalModel | None = None
        self._stage = stage
        self._port = port
        self._folder = settings.home / "demo" / f"port-{port}"
        self._sample = None if settings.databases or settings.documents else settings.home / "demo"
        self._settings = settings
        self._checks: list[Callable[[], None]] = []

    def start(self, progress: Progress) -> None:
        """All but the local model. What needs none is answered from here on."""
        report = self._shown(progress)
        settings = self._with_database()
        self._prepare(settings, report)
        kept = self._kept_folder()
        starting = "Starting Redis. Another demo has this data open, so this one keeps nothing"
        report("Starting Redis" if kept else starting, 0, 0)
        redis = self.enter_context(PrivateRedis(self._folder, append_only=bool(kept), data=kept))
        self._checks.append(redis.check)
        settings = named_model(settings) or self._with_local_model(settings)
        self._stage.show(model=settings.model or ", ".join(settings.models), model_is_small=bool(self.local))

        report("Starting the bot and a worker", 0, 0)
        env = hand_over(self._on_the_fake(settings, redis.url), self._folder / "askrow.toml")
        bot, bot_url = self._run("bot", env, self._port + 1)
        worker, worker_url = self._run("worker", env)
        bot.wait_until(lambda: _answers(f"{bot_url}/readyz"), 300)
        worker.wait_until(lambda: _answers(f"{worker_url}/healthz"), 300)
        self._stage.slack.connect(bot_url)
        self.api_url = bot_url
        self._stage.ready.set()
        self._stage.show(task="")

    def start_local_model(self, progress: Progress) -> None:
        """Meanwhile a question that needs it waits, as for any model that is down."""
        assert self.local is not None
        shown = self._shown(progress)

        def report(task: str, done: int, total: int) -> None:
            self._check()
            shown(task, done, total)

        self._stage.show(meanwhile=_MEANWHILE if self._sample else _MEANWHILE_ON_OWN_DATA)
        self.local.serve(report)
        self.local.share()
        self._stage.show(task="")

    def watch(self) -> None:
        """Until a child ends, which raises."""
        day = date.today()
        while True:
            self._check()
            if self._sample and day != date.today():
                day = date.today()
                company.create(self._sample / sample.DATABASE, day)
            time.sleep(0.2)

    def remove_logs(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _check(self) -> None:
        for check in self._checks:
            check()

    def _shown(self, progress: Progress) -> Progress:
        def report(task: str, done: int, total: int) -> None:
            progress(task, done, total)
            self._stage.show(task=task, done=done, total=total)

        return report

    def _with_local_model(self, settings: Settings) -> Settings:
        self.local = self.enter_context(LocalModel(settings.home))
        self._checks.append(self.local.check)
        if not self.local.is_set_up:
            workers = settings.workers.model_copy(update={"outage_seconds": _SET_UP_SECONDS})
            settings = settings.model_copy(update={"workers": workers})
        return self.local.used_in(settings, self.local.ollama)

    def _with_database(self) -> Settings:
        try:
            self.remove_logs()
            self._folder.mkdir(0o700, parents=True)
            if self._sample:
                sample.write_own_copy(self._sample)
        except OSError as error:
            raise SetupError(f"Cannot write in {self._settings.home}: {error.strerror}. Set ASKROW_HOME.") from None
        if not self._sample:
            self._stage.show(database=", ".join((*self._settings.databases, *self._settings.documents)))
            return self._settings
        settings = sample.with_sample(self._settings, self._sample)
        self._stage.show(database="Sample company", tour=sample.tour(), suggestions=sample.suggestions(settings))
        return settings

    def _kept_folder(self) -> Path | None:
        """Where schedules and lessons are kept, apart for each set of databases. None if another demo is using it."""
        urls = (each.url.get_secret_value().rpartition("@")[2] for each in self._settings.databases.values())
        name = "sample" if self._sample else hashlib.sha256(" ".join(sorted(urls)).encode()).hexdigest()[:12]
        folder = self._settings.home / "demo" / f"kept-{name}"
        folder.mkdir(0o700, exist_ok=True)
        try:
            self.enter_context(FileLock(folder / "lock", timeout=0))
        except Timeout:
            return None
        return folder

    def _prepare(self, settings: Settings, report: Progress) -> None:
        """A wrong database is reported before a model is downloaded for it, and the first question finds an index."""
        report("Reading the database", 0, 0)
        # Imported here, so that the page opens without waiting for it.
        from agent.service.agent import Agent

        with closing(Agent(settings)) as agent:
            agent.validate()
            if not self._sample:
                self._stage.show(suggestions=agent.suggestions(Asker()))
            with suppress(Unavailable):
                agent.names.ensure(lambda column, done, total: report("Indexing names", done, total))
                agent.refresh_sources(report)

    def _on_the_fake(self, settings: Settings, redis_url: str) -> Settings:
        slack, workers = self._stage.slack, settings.workers
        if "concurrency" not in workers.model_fields_set:
            workers = workers.model_copy(update={"concurrency": _CONCURRENCY})
        fake = SlackSettings(
            bot_token=SecretStr(slack.bot_token), signing_secret=SecretStr(slack.signing_secret), api_url=slack.api_url
        )
        redis = RedisSettings(url=SecretStr(redis_url))
        channels = {"slack": self._stage.curators}
        teaching = settings.teaching.model_copy(
            update={"curators": (CURATOR, *settings.teaching.curators), "channels": channels}
        )
        own = {"slack": fake, "teams": TeamsSettings(), "redis": redis, "workers": workers, "teaching": teaching}
        # The page asks for no password either, and both listen on loopback only.
        keys = {name: KeySettings(token=SecretStr(name), user=CURATOR, masked=masked) for name, masked in KEYS.items()}
        return settings.model_copy(update=own | {"api": ApiSettings(keys=keys)})

    def _run(self, command: str, env: dict[str, str], port: int = 0) -> tuple[Child, str]:
        port = free_port(port)
        arguments = [sys.executable, "-m", "bot.cli", command, "--port", str(port)]
        child = Child(f"The {command}", arguments, self._folder / f"{command}.log", env)
        self.callback(child.stop, _STOP_SECONDS)
        self._checks.append(child.check)
        return child, f"http://{LOOPBACK}:{port}"


def _answers(url: str) -> bool:
    try:
        build_opener(ProxyHandler({})).open(url, timeout=5).close()
    except OSError:
        return False
    return True
