"""`askrow worker`."""

import logging
import os
import socket
from functools import partial

import click
from redis import Redis

from agent.core.budget import MAX_PAUSE_SECONDS
from agent.core.errors import Unavailable
from agent.database.pool.slots import share_with_forks
from agent.service.agent import Agent
from agent.service.upkeep import Upkeep
from bot import logs
from bot.cli.options import with_settings
from bot.platforms import chats
from bot.preloading import preload, warm_up
from bot.settings.settings import Settings
from workers.delivery.access import Access
from workers.delivery.rate_limits import RateLimits
from workers.handlers.work import Services
from workers.process.refresh import Refresher
from workers.process.sweeper import PeriodicTask
from workers.process.worker import Duties, run_worker
from workers.queue.inbox import Inbox
from workers.redis.connection import connect, reaching_redis
from workers.redis.durability import durability_warnings
from workers.store.paces import RedisPaces
from workers.store.router_counts import RedisRouterCounts
from workers.store.rules import RedisRuleStore
from workers.store.stores import Stores
from workers.traces import exporting, require_exporter

log = logging.getLogger(__name__)


@click.command("worker")
@click.option("--concurrency", type=click.IntRange(1), metavar="N", help="Questions at once. Default: the setting.")
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="Serve a liveness probe at GET /healthz.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address that the probe listens on.")
@with_settings
def command(settings: Settings, concurrency: int | None, port: int | None, host: str) -> None:
    """Answer queued questions. SIGTERM lets the running ones finish."""
    logs.configure()
    require_exporter(settings.traces)
    share_with_forks()
    workers = settings.workers.model_copy(update={"concurrency": concurrency or settings.workers.concurrency})
    settings = settings.model_copy(update={"workers": workers})
    preload(settings)
    duties = Duties(
        check=partial(_check, settings),
        open_services=partial(_open_services, settings),
        warm_up=warm_up,
        tracing=partial(exporting, settings.traces),
        periodic_tasks=partial(_periodic_tasks, settings),
        background=partial(_refresh, settings),
    )
    seconds = settings.budget.for_investigations.seconds + MAX_PAUSE_SECONDS
    run_worker(settings.redis, workers, duties, question_seconds=seconds, probe=(host, port) if port else None)


def _open_agent(settings: Settings, client: Redis) -> Agent:
    lessons = Stores(client, settings.workers, settings.audit).lessons
    return Agent(
        settings, RedisRouterCounts(client), lessons.latest, RedisRuleStore(client, reports=True), RedisPaces(client)
    )


def _open_services(settings: Settings) -> Services:
    client, workers = connect(settings.redis), settings.workers
    agent = _open_agent(settings, client)
    agent.leave_to_background()
    return Services(
        agent,
        chats(settings, RateLimits(client)),
        Inbox(client, workers),
        Stores(client, workers, settings.audit),
        workers,
        Access(client, settings.access),
        settings.teaching,
        settings.roles,
    )


def _periodic_tasks(settings: Settings, client: Redis) -> list[PeriodicTask]:
    stores = Stores(client, settings.workers, settings.audit)
    queue_due = partial(stores.schedules.queue_due, Inbox(client, settings.workers))
    return [PeriodicTask(3600, stores.prune), PeriodicTask(1, queue_due)]


def _refresh(settings: Settings) -> None:
    os.nice(4)  # Any lower, and a busy worker would never finish its first index.
    client = connect(settings.redis)
    upkeep, machine = Upkeep(_open_agent(settings, client)), f"{socket.gethostname()}:{settings.home}"
    minutes, shares_index = settings.workers.refresh_minutes, bool(settings.weaviate.url)
    Refresher(client, upkeep, minutes, machine=machine, shares_index=shares_index).run_when_due()


def _check(settings: Settings) -> None:
    """A wrong setting stops the worker. A server that is only down does not: it may be back in a moment."""
    client = connect(settings.redis)
    chats(settings, RateLimits(client))
    try:
        with reaching_redis():
            warnings = durability_warnings(client)
    except Unavailable as error:
        warnings = [str(error)]
    for warning in warnings:
        log.warning("redis_warning", extra={"reason": warning})
    try:
        _open_agent(settings, client).validate()
        RedisRuleStore(client, reports=True).forget_others(settings.databases)
    except Unavailable as error:
        log.warning("database_down", extra={"reason": str(error)})
