import random
from collections import Counter
from statistics import median

from agent.core.answer import ModelCall
from agent.llm.router import MemoryCounts, Router, Weight
from benchmarks import router as simulation


def outcome(model, step="write_sql", seconds=1):
    return ModelCall(model=model, step=step, input_tokens=1, output_tokens=1, seconds=seconds)


def test_it_learns_each_step_apart():
    policy, chance = simulation.router(0.8, 0), random.Random(0)
    calls = [call for _ in range(600) for call in simulation.question(policy, simulation.SKILL, chance)[0]]
    usual = {step: Counter(c.model for c in calls if c.step == step).most_common(1)[0][0] for step in simulation.SKILL}
    assert usual == {"write_sql": "medium", "repair": "large", "grade": "small"}


def test_one_setting_trades_success_for_cost():
    best, thrifty = (simulation.score(lambda seed, q=q: simulation.router(q, seed), 3, 400) for q in (1, 0.3))
    assert best[0] > thrifty[0] + 0.04 and best[1] > 2 * thrifty[1]


def test_it_leaves_a_model_that_degrades_and_returns_when_it_heals():
    left, back = zip(*map(simulation.recovery, range(5)), strict=True)
    assert median(left) < 80 and max(back) < 2000


def test_time_decides_between_free_models():
    router = Router(0, MemoryCounts())
    router.record(outcome("slow", seconds=9), True)
    router.record(outcome("fast"), True)
    assert router.rank("write_sql", {"slow": 0, "fast": 0}) == ["fast", "slow"]


def test_escalation_goes_up_and_stays_at_the_top():
    router, prices = Router(0.8, MemoryCounts()), {"small": 1, "large": 9}
    assert [router.rank("repair", prices, failed)[0] for failed in prices] == ["large", "large"]
    for _ in range(20):
        router.record(outcome("small", "repair"), True)
    assert router.rank("repair", prices, "small")[0] == "large"


def test_queries_that_merely_ran_do_not_drown_what_people_say():
    in_full, weakly = (
        median(simulation.among_silent_mistakes(seed, 600, *weights)[0] for seed in range(5))
        for weights in ((1, 0), (Weight.RAN, Weight.VERIFIED))
    )
    assert weakly > in_full + 0.04


def test_a_weight_leaves_the_mean_time_of_a_call_as_it_is():
    counts = MemoryCounts()
    for weight in Weight:
        Router(1, counts).record(outcome("one", seconds=3), True, weight)
    tally = counts.read("write_sql")["one"]
    assert round(tally.seconds / tally.outcomes, 9) == 3
