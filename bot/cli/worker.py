"""`askrow worker`."""

import logging
import socket
import sys
from contextlib import closing

import click

from agent.agent import Agent
from agent.database.rights import Rights
from agent.errors import Unavailable
from agent.models.embeddings import Embedder, LocalEmbedder, open_embedder
from agent.names import lexicon
from agent.question import Asker
from bot import logs
from bot.cli.options import with_settings
from bot.platforms import chats
from bot.settings.settings import Settings
from workers.access import Access
from workers.connection import connect, durability_warnings, reaching_redis
from workers.inbox import Inbox
from workers.limits import RateLimits
from workers.refresh import Refresher
from workers.router_counts import RedisRouterCounts
from workers.stores import Stores
from workers.sweeper import Chore
from workers.work import Services
from workers.worker import run_worker

log = logging.getLogger(__name__)


@click.command("worker")
@click.option("--concurrency", type=click.IntRange(1), metavar="N", help="Questions at once. Default: the setting.")
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="Serve a liveness probe at GET /healthz.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address that the probe listens on.")
@with_settings
def command(settings: Settings, concurrency: int | None, port: int | None, host: str) -> None:
    """Answer queued questions. SIGTERM lets the running ones finish."""
    logs.configure()
    workers = settings.workers.model_copy(update={"concurrency": concurrency or settings.workers.concurrency})
    client = connect(settings.redis)
    stores = Stores(client, workers, settings.audit)
    _check_services(settings)
    agent_class = Agent if _check_agent(settings) else _UncheckedAgent
    embedder = _preload(settings)

    def open_agent() -> Agent:
        agent = agent_class(settings, RedisRouterCounts(client))
        agent.embedder = embedder
        return agent

    def open_services() -> Services:
        platforms = chats(settings, RateLimits(client))
        access = Access(client, settings.access)
        return Services(open_agent(), platforms, Inbox(client, workers), stores, workers, access)

    scope = "shared" if settings.weaviate.url else f"{socket.gethostname()}:{settings.home}"
    refresher = Refresher(client, scope, workers.refresh_minutes, open_agent)
    chores = [Chore(3600, stores.prune)]
    if workers.refresh_minutes:
        chores.append(Chore(5, refresher.start_if_due))
    try:
        code = run_worker(
            settings.redis,
            workers,
            open_services,
            question_seconds=settings.budget.seconds,
            chores=chores,
            probe=(host, port) if port else None,
        )
    finally:
        refresher.stop()
    sys.exit(code)


class _UncheckedAgent(Agent):
    """Started while a database was down. A misspelled rule hides nothing, so the rules are checked before use."""

    _checked = False

    def rights(self, asker: Asker) -> Rights:
        if not self._checked:
            self.databases.validate()
            self._checked = True
        return super().rights(asker)


def _check_agent(settings: Settings) -> bool:
    """A wrong setting stops the worker. A database that is only down does not, and gives False."""
    with closing(Agent(settings)) as agent:
        agent.models.preload()
        try:
            agent.validate()
        except Unavailable as error:
            log.warning("database_down", extra={"reason": str(error)})
            return False
    return True


def _preload(settings: Settings) -> Embedder | None:
    """What is loaded before the fork is in memory once, and not once in each process."""
    lexicon.is_known("qzx", person=True)  # A word that is in none of the lists reads them all.
    lexicon.nicknames("qzx")
    embedder = open_embedder(settings.embeddings, settings.home)
    if isinstance(embedder, LocalEmbedder):
        embedder.preload()
    return embedder


def _check_services(settings: Settings) -> None:
    with connect(settings.redis) as client:
        chats(settings, RateLimits(client))
        try:
            with reaching_redis():
                warnings = durability_warnings(client)
        except Unavailable as error:
            warnings = [str(error)]
    for warning in warnings:
        log.warning("redis_warning", extra={"reason": warning})
