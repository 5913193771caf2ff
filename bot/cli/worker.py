"""`askrow worker`."""

import logging
import socket
import sys
from functools import partial

import click

from agent.core.errors import Unavailable
from agent.database.pool.slots import share_with_forks
from agent.service.agent import Agent
from bot import logs
from bot.cli.options import with_settings
from bot.platforms import chats
from bot.preloading import preload
from bot.settings.settings import Settings
from workers.delivery.access import Access
from workers.delivery.rate_limits import RateLimits
from workers.handlers.work import Services
from workers.process.refresh import Refresher
from workers.process.sweeper import PeriodicTask
from workers.process.worker import run_worker
from workers.queue.inbox import Inbox
from workers.redis.connection import connect, durability_warnings, reaching_redis
from workers.store.router_counts import RedisRouterCounts
from workers.store.rules import RedisRuleStore
from workers.store.stores import Stores

log = logging.getLogger(__name__)


@click.command("worker")
@click.option("--concurrency", type=click.IntRange(1), metavar="N", help="Questions at once. Default: the setting.")
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="Serve a liveness probe at GET /healthz.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address that the probe listens on.")
@with_settings
def command(settings: Settings, concurrency: int | None, port: int | None, host: str) -> None:
    """Answer queued questions. SIGTERM lets the running ones finish."""
    logs.configure()
    share_with_forks()
    workers = settings.workers.model_copy(update={"concurrency": concurrency or settings.workers.concurrency})
    client = connect(settings.redis)
    stores = Stores(client, workers, settings.audit)
    _check_services(settings)
    rules = RedisRuleStore(client, reports=True)
    agent = Agent(settings, RedisRouterCounts(client), stores.lessons.latest, rules)
    agent.require_database()
    try:
        agent.validate()
        rules.forget_others(settings.databases)
    except Unavailable as error:
        # A wrong setting stops the worker. A database that is only down does not: it may be back in a moment.
        log.warning("database_down", extra={"reason": str(error)})
    preload(agent)

    def open_services() -> Services:
        platforms = chats(settings, RateLimits(client))
        access = Access(client, settings.access)
        return Services(agent, platforms, Inbox(client, workers), stores, workers, access, settings.teaching)

    scope = "shared" if settings.weaviate.url else f"{socket.gethostname()}:{settings.home}"
    refresher = Refresher(client, scope, workers.refresh_minutes, agent)
    periodic_tasks = [
        PeriodicTask(3600, stores.prune),
        PeriodicTask(1, partial(stores.schedules.queue_due, Inbox(client, workers))),
    ]
    if workers.refresh_minutes:
        periodic_tasks.append(PeriodicTask(5, refresher.start_if_due))
    try:
        code = run_worker(
            settings.redis,
            workers,
            open_services,
            question_seconds=settings.budget.for_investigations.seconds,
            periodic_tasks=periodic_tasks,
            probe=(host, port) if port else None,
        )
    finally:
        refresher.stop()
    sys.exit(code)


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
