import random
from collections import Counter, defaultdict
from itertools import count

import pytest

from workers.chat import Message, Place, Press
from workers.queue.inbox import Inbox
from workers.queue.jobs import RUN, Job
from workers.queue.turns import SCHEDULE_PATIENCE_SECONDS
from workers.settings import WorkerSettings


class Line:
    def __init__(self, client, **settings):
        self.client, self._ids = client, count()
        self.inbox = Inbox(client, WorkerSettings(**{"questions_per_minute": 10**6} | settings))

    def ask(self, user, times=1, thread=""):
        for number in (str(next(self._ids)) for _ in range(times)):
            place = Place(platform="slack", workspace="T", channel="C", thread=thread or number)
            job = Job.of(Message(id=number, place=place, user=user, text='"action":"scheduled"', addressed=True))
            self.inbox.add(job, role="addressed", quota="question")
        return job

    def schedule(self, times=1):
        for _ in range(times):
            place = Place(platform="slack", workspace="T", channel="C", thread="")
            self.inbox.add(Job.of(Press(id=str(next(self._ids)), place=place, user="s", message="", action=RUN)))

    def serve(self, times):
        """Whose turns those were, with a `!` for each refusal."""
        order = ""
        for _ in range(times):
            claim = self.inbox.claim()
            order += "!" if claim.state.limit else claim.state.job.value.event.user
            claim.finish()
        return order

    def let_time_pass(self):
        for lane in self.client.zrangebyscore("askrow:due", 1e9, "+inf"):
            self.client.zadd("askrow:due", {lane: 1e9})

    def as_the_first_release_left_it(self):
        for lane in self.client.zrange("askrow:due", 0, -1):
            job = self.client.lindex(f"askrow:lane:{lane}", 0)
            arrived = float(self.client.hget(f"askrow:job:{job}", "arrived"))
            self.client.zadd("askrow:due", {lane: arrived})
            self.client.zadd("askrow:waiting", {job: arrived})
        self.client.delete("askrow:turns", "askrow:turns:next")


@pytest.mark.parametrize("older_bot", [False, True])
def test_people_take_turns_and_go_before_schedules(redis_client, older_bot):
    line = Line(redis_client)
    line.schedule(2)
    line.ask("a", 4)
    line.ask("b", 2)
    line.ask("c")
    if older_bot:
        line.as_the_first_release_left_it()
    assert line.serve(9) == "abcabaass" and line.inbox.claim() is None


def test_a_newcomer_is_next_however_far_a_flood_has_got(redis_client):
    line = Line(redis_client)
    line.ask("a", 20)
    for newcomer in "bcb":
        assert line.serve(3) == "aaa"
        line.ask(newcomer)
        assert line.serve(1) == newcomer


def test_schedules_leave_a_quarter_of_all_workers_slots_free(redis_client):
    line = Line(redis_client, concurrency=4)
    for worker in (line, Line(redis_client, concurrency=4)):
        worker.inbox.report()
    line.schedule(20)
    assert line.inbox.backlog()[:2] == (20, 6)
    running = list(iter(line.inbox.claim, None))
    assert len(running) == 6 and line.inbox.backlog().due == 0
    line.ask("a")
    assert line.serve(1) == "a"
    running[0].finish()
    running[1].park(60)
    assert len(list(iter(line.inbox.claim, None))) == 2


def test_schedules_that_have_waited_get_a_turn_in_each_round_but_not_a_newcomers(redis_client):
    line = Line(redis_client)
    line.schedule(9)
    for lane in redis_client.zrange("askrow:due", 0, -1):
        redis_client.zincrby("askrow:due", -SCHEDULE_PATIENCE_SECONDS / 10, lane)
    line.ask("a", 9)
    line.ask("b", 9)
    assert line.serve(8) == "absabsab"
    line.ask("c")
    assert line.serve(2) == "cs"


def test_neither_schedules_nor_a_flood_use_up_the_queue(redis_client):
    line = Line(redis_client, queue_depth=10)
    line.schedule(30)
    line.let_time_pass()
    line.ask("a", 30)
    line.ask("b")
    assert line.serve(31) == "!ab" + "a" * 5 + "!" * 23
    line.ask("a", 6)
    assert line.serve(6) == "a" * 6


def test_what_comes_back_from_a_wait_keeps_its_rank(redis_client):
    line = Line(redis_client)
    line.schedule()
    line.inbox.claim().park(0)
    line.ask("a", 3)
    line.inbox.claim().park(0)
    line.ask("b")
    assert line.serve(5) == "baaas"


@pytest.mark.parametrize("call_off", [lambda inbox, job: inbox.stop(job, "a"), Inbox.withdraw])
def test_a_parked_job_that_is_called_off_is_due_at_once(redis_client, call_off):
    line = Line(redis_client)
    job = line.ask("a")
    line.inbox.claim().park(600)
    call_off(line.inbox, job.id)
    assert line.inbox.claim().cancelled.is_set()


def test_a_lease_that_ran_out_in_an_outage_is_left_to_its_holder_for_a_while(redis_client):
    line = Line(redis_client)
    line.ask("a")
    line.inbox.claim()
    redis_client.hset("askrow:turns", "seen", redis_client.time()[0] - 600)
    line.let_time_pass()
    assert line.inbox.claim() is None
    redis_client.hset("askrow:turns", "grace", 0)
    line.let_time_pass()
    assert line.inbox.claim().state.deaths == 1


@pytest.mark.parametrize("seed", range(3))
def test_any_mix_is_finished_once_and_in_each_threads_order(redis_client, seed):
    rng, line = random.Random(seed), Line(redis_client)
    asked, finished, held, runs = defaultdict(list), defaultdict(list), [], Counter()

    def finish(claim):
        job = claim.state.job.value
        finished[job.lane].append(job.id) if job.event.user != "s" else runs.update([job.id])
        claim.finish()

    for act in rng.choices(["ask", "claim", "finish", "park", "die"], [3, 5, 2, 1, 0.2], k=300):
        if act == "ask":
            job = line.ask(rng.choice("abc"), thread=rng.choice("12345678"))
            asked[job.lane].append(job.id)
            line.schedule()
        elif act == "claim":
            held += filter(None, [line.inbox.claim()])
        elif act == "die":
            held.clear()
            line.let_time_pass()
        elif held:
            claim = held.pop(rng.randrange(len(held)))
            finish(claim) if act == "finish" else claim.park(0)
    line.let_time_pass()
    for claim in iter(line.inbox.claim, None):
        finish(claim)
    assert finished == asked and list(runs.values()) == [1] * sum(map(len, asked.values()))
    assert line.inbox.backlog() == (0, 0, 0, 0)
