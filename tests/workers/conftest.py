"""A worker that tests step by hand: real Redis, the real bot and Slack client, the fake, and canned answers."""

import threading
import time
from dataclasses import replace

import pytest
import uvicorn

from agent.core.answer import Answer, Draft, ModelCall, Part
from agent.core.table import Heading, ResultTable
from bot.platforms import chats, receivers
from bot.server import application, listen
from bot.settings.loading import load_settings
from tests.support.stepping import run_next
from workers.delivery import outbox
from workers.delivery.access import Access
from workers.delivery.rate_limits import RateLimits
from workers.handlers.work import Services
from workers.intake import Intake
from workers.queue.inbox import Inbox
from workers.settings import AccessSettings
from workers.store.stores import Stores


class Died(BaseException):
    """Ends a try as a kill would: nothing after it runs, and the lease is left behind."""


class CannedCuration:
    def sight_of(self, reader):
        return lambda basis: True

    def overruled(self, term):
        return ""

    def proposals(self, reader):
        return []


class CannedAgent:
    reads_any_words = True
    curation = CannedCuration()

    def __init__(self):
        self.questions = []
        self.verdicts = []
        self.respond = lambda question, cancelled: self.table(f"Answer to {question.text}")
        self.suggest = lambda asker: ("How many orders are there?",)

    def answer(self, question, cancelled=None, journal=None, schedules=None):
        self.questions.append(question)
        return self.respond(question, cancelled)

    def rights_digest(self, asker):
        return ""

    def judge(self, answer, good, verified=False):
        self.verdicts.append(good)

    def suggestions(self, asker):
        return self.suggest(asker)

    def gives(self, *answers):
        """The last one is repeated. An exception is raised."""
        waiting = list(answers)

        def respond(question, cancelled):
            answer = waiting.pop(0) if len(waiting) > 1 else waiting[0]
            if isinstance(answer, BaseException):
                raise answer
            return answer

        self.respond = respond

    @staticmethod
    def table(text, rows=3, chart=None, **more):
        headings = (Heading(name="city"), Heading(name="orders"))
        table = ResultTable(headings=headings, rows=[(f"City {n}", n + 1) for n in range(rows)])
        part = Part(text=text, table=table, chart=chart, query=Draft(sql="SELECT city, orders FROM totals"))
        call = ModelCall(model="scripted", step="write_sql", input_tokens=90, output_tokens=10, seconds=0.1)
        return Answer(status="answered", parts=(part,), calls=(call,), **more)


class Desk:
    Died = Died

    def __init__(self, client, slack):
        self.client = client
        self.slack = slack
        self.agent = CannedAgent()
        self.settings = settings = load_settings()
        self.intake = Intake(settings.redis, settings.workers)
        self.inbox = Inbox(client, settings.workers)
        self.stores = Stores(client, settings.workers, settings.audit)
        platforms = chats(settings, RateLimits(client))
        self.chat = platforms["slack"]
        access = Access(client, settings.access)
        self.services = Services(self.agent, platforms, self.inbox, self.stores, settings.workers, access)

    def set(self, **changes):
        workers = self.services.settings.model_copy(update=changes)
        self.stores = Stores(self.client, workers, self.settings.audit)
        self.services = replace(self.services, settings=workers, stores=self.stores)
        self.intake.__init__(self.settings.redis, workers)

    def allow(self, **access):
        self.services = replace(self.services, access=Access(self.client, AccessSettings(**access)))

    def step(self):
        """One try at one job, with every wait and lease taken to be over."""
        for lane in self.client.zrangebyscore("askrow:due", time.time(), "+inf"):
            self.client.zadd("askrow:due", {lane: time.time() - 0.001}, xx=True)
        try:
            return run_next(self.services)
        except Died:
            return True

    def drain(self):
        deadline = time.monotonic() + 60
        while self.step():
            assert time.monotonic() < deadline, "The inbox never emptied."

    def ask(self, text, **where):
        asked = self.slack.ask(text, **where)
        self.drain()
        return asked

    def say(self, text, **where):
        said = self.slack.say(text, **where)
        self.drain()
        return said

    def press(self, message, label, **who):
        """Each is a press of its own, long after any other. `slack.press` twice is a double click."""
        for key in self.client.scan_iter("askrow:pressed:*"):
            self.client.hset(key, "at", 0)
        self.slack.press(message, label, **who)
        self.drain()

    def audit(self):
        return list(self.stores.audit.entries())


@pytest.fixture
def desk(redis_url, redis_client, slack, monkeypatch):
    monkeypatch.setenv("ASKROW_REDIS_URL", redis_url)
    monkeypatch.setenv("ASKROW_WORKERS_PLACEHOLDER_SECONDS", "200")
    monkeypatch.setattr(outbox, "_SETTLE_SECONDS", 0)
    monkeypatch.setattr(outbox, "_IN_FLIGHT_SECONDS", 0)
    desk = Desk(redis_client, slack)
    [desk.receiver, *_] = every = receivers(desk.settings, desk.intake)
    app = application(desk.intake, every)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        slack.wait_for(lambda: server.started)
        slack.connect(f"http://127.0.0.1:{listener.getsockname()[1]}")
        yield desk
        server.should_exit = True
        thread.join()
