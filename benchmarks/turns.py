"""How long a quick question waits behind 1,000 due schedules and one person's flood, and what a claim costs.

python -m benchmarks.turns [--beside CHECKOUT]
"""

import argparse
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from agent.core.answer import Draft
from agent.core.question import Asker
from bot.cli.terminal import print_table
from bot.demo.company import create
from bot.demo.local.redis import PrivateRedis
from bot.demo.slack.reading import text_of
from tests.support.chaos import question, ticket_answer
from tests.support.stack import Stack, released_in
from workers.chat import Message, Place
from workers.queue.inbox import Inbox
from workers.queue.jobs import Job
from workers.redis.connection import connect
from workers.schedules.schedule import Schedule
from workers.schedules.store import Offer, Schedules
from workers.schedules.timing import Timing
from workers.settings import RedisSettings, WorkerSettings

_FLOOD = 30
"""All that one person may ask in a minute."""
_SLOW = 1000
"""Tickets from here up are slow."""


def waits(folder, release, options):
    """Settings are the defaults. A schedule's run is as slow as a slow question, by its post."""
    folder.mkdir()
    stack = Stack(folder, f"sqlite:///{create(folder / 'company.sqlite')}", concurrency=options.concurrency)
    stack.release, slack = release, stack.slack

    def think(request):
        time.sleep(options.slow * (f"ticket {_SLOW}" in str(request["messages"])))
        return ticket_answer(request)

    def quick(ticket):
        user, started = slack.add_user(f"Person {ticket}"), time.monotonic()
        asked = slack.ask(question(ticket), user=user)
        try:
            slack.wait_for(
                lambda: slack.replies(asked) and "Working" not in text_of(slack.replies(asked)[-1]), options.patience
            )
        except (TimeoutError, AssertionError):
            return f"over {options.patience:g} s"
        answered = f"ticket {ticket}" in text_of(slack.replies(asked)[-1])
        return f"{time.monotonic() - started:.2f} s" if answered else "refused"

    stack.model.respond = think
    with stack:
        quick(1)
        alone = quick(2)
        reports = _make_due(stack, options.schedules)
        slack.fail("chat.postMessage", delay=options.slow, times=10**9, when=lambda sent: sent["channel"] == reports)
        slack.wait_for(lambda: not stack.client.zcount("askrow:schedules:due", 0, time.time()), 240)
        # In the first release the schedules would all be over before its answer, and leave none for the last measure.
        behind_schedules = "" if release else quick(3)
        flooder = slack.add_user("Flood")
        for _ in range(_FLOOD):
            slack.ask(question(_SLOW), user=flooder)
        waiting = stack.client.zcard("askrow:waiting")
        return alone, behind_schedules, f"{waiting:,}", quick(4)


def _make_due(stack, count):
    channel, schedules = stack.slack.add_channel("reports"), Schedules(stack.client)
    place = Place(platform="slack", workspace="T0EXAMPLE", channel=channel, thread="")
    same = {"place": place, "question": "How many people?", "timing": Timing(every="month")}
    drafts, owner = (Draft(sql="SELECT count(*) AS people FROM employees"),), Asker(id=stack.slack.user)
    for number in range(count):
        schedule = Schedule(id=f"{number:016x}", owner=owner, drafts=drafts, **same)
        schedules.start(Offer(schedule, "clear"), datetime.now(UTC))
    return channel


def claim_costs(folder):
    """Redis's own time for a claim, by how many are waiting."""
    with PrivateRedis(folder) as server, connect(RedisSettings(url=server.url)) as client:
        settings = WorkerSettings()
        inbox, added = Inbox(client, settings), 0
        for waiting in (1000, 30_000):
            for first in range(added, added := waiting, 250):
                with client.pipeline(transaction=False) as batch:
                    for number in map(str, range(first, first + 250)):
                        place = Place(platform="slack", workspace="T", channel="C", thread=number)
                        message = Message(id=number, place=place, user=number[-3:], text="?", addressed=True)
                        Inbox(batch, settings).add(Job.of(message))
                    batch.execute()
            inbox.claim()
            client.config_resetstat()
            for _ in range(500):
                inbox.claim()
            yield f"{waiting:,}", f"{client.info('commandstats')['cmdstat_evalsha']['usec_per_call']:.0f} µs"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT", help="of commit 64b4d5f")
    parser.add_argument("--schedules", type=int, default=1000)
    parser.add_argument("--slow", type=float, default=2, help="seconds of a slow question")
    parser.add_argument("--concurrency", type=int, default=8)
    parser.add_argument("--patience", type=float, default=400, help="seconds to wait for an answer")
    options = parser.parse_args()
    releases = {"today": {}} | ({"64b4d5f": released_in(options.beside)} if options.beside else {})
    with tempfile.TemporaryDirectory() as name:
        rows = [(label, *waits(Path(name) / label, release, options)) for label, release in releases.items()]
        print(f"A slow question takes {options.slow:g} s. The quick one is answered in:")
        print_table(
            ["Release", "Alone", "Behind schedules", "Jobs waiting", "Behind both"], rows, right=[False] + [True] * 4
        )
        print_table(["Waiting", "One claim"], list(claim_costs(Path(name) / "redis")), right=[True, True])


if __name__ == "__main__":
    main()
