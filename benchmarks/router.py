"""A seeded simulation of the model router. No model is called: each is a price, a delay and a chance of success."""

import argparse
import random
from statistics import mean, median

from agent.core.answer import ModelCall
from agent.llm.router import MemoryCounts, Router, Weight

PRICES = {"small": 0.4, "medium": 2.0, "large": 10.0}
"""Of a thousand calls."""
SECONDS = {"small": 1.0, "medium": 2.0, "large": 4.0}
SKILL = {
    "write_sql": {"small": 0.55, "medium": 0.85, "large": 0.92},
    "repair": {"small": 0.20, "medium": 0.50, "large": 0.70},
    "grade": {"small": 0.93, "medium": 0.94, "large": 0.95},
}
DEGRADED = 0.4
WINDOW = 20
RUNS = {"small": 0.9, "medium": 0.93, "large": 0.97}
"""How often a first query runs, where a wrong one can. `SKILL` says how often it is right."""


class Fixed:
    """A policy that learns nothing."""

    def __init__(self, choose):
        self.choose = choose

    def rank(self, step, prices, failed=None):
        return [self.choose(step)]

    def record(self, call, success, weight):
        pass


def attempt(policy, step, skill, chance, failed=None):
    model = policy.rank(step, PRICES, failed)[0]
    success = chance.random() < skill[step][model]
    call = call_of(model, step)
    policy.record(call, success, Weight.RAN if success and step != "grade" else Weight.PLAIN)
    return call, success


def call_of(model, step):
    return ModelCall(
        model=model, step=step, input_tokens=0, output_tokens=0, seconds=SECONDS[model], cost=PRICES[model]
    )


def among_silent_mistakes(seed, questions, ran, verified, judged=0.1, checked=0.02):
    """Share of right first queries, and their cost, where most wrong ones run and only people can tell.

    `judged` of the answers get Good or Wrong, and `checked` a curator's verdict. `ran` and `verified` are weights.
    """
    policy, chance, results = router(0.8, seed), random.Random(seed), []
    for _ in range(questions):
        call, draw = call_of(policy.rank("write_sql", PRICES)[0], "write_sql"), chance.random()
        runs, right = draw < RUNS[call.model], draw < SKILL["write_sql"][call.model]
        policy.record(call, runs, ran if runs else Weight.PLAIN)
        for share, weight in ((judged, Weight.PLAIN), (checked, verified)):
            if chance.random() < share and runs and weight:
                policy.record(call, right, weight)
        results.append((right, call.cost))
    return mean(right for right, _ in results), mean(cost for _, cost in results)


def question(policy, skill, chance):
    """SQL is written, repaired once if it is wrong, and a passage is graded. Returns the calls, and success."""
    wrote, right = attempt(policy, "write_sql", skill, chance)
    graded, graded_right = attempt(policy, "grade", skill, chance)
    calls = [wrote, graded]
    if not right:
        repaired, right = attempt(policy, "repair", skill, chance, failed=wrote.model)
        calls.append(repaired)
    return calls, right and graded_right


def router(quality, seed):
    return Router(quality, MemoryCounts(), random.Random(f"router {seed}"))


def score(make_policy, seeds, questions):
    """Share of successes, cost of a thousand questions, and seconds for one. Learning is included."""
    results = []
    for seed in range(seeds):
        policy, chance = make_policy(seed), random.Random(seed)
        results += [question(policy, SKILL, chance) for _ in range(questions)]
    return (
        mean(success for _, success in results),
        mean(sum(call.cost for call in calls) for calls, _ in results),
        mean(sum(call.seconds for call in calls) for calls, _ in results),
    )


def recovery(seed, quality=0.8):
    """Questions until the usual SQL writer is left after it degrades, and until it is back after it heals."""
    policy, chance = router(quality, seed), random.Random(seed)

    def until(skill, settled):
        picks = []
        while len(picks) < 5000 and (len(picks) < WINDOW or not settled(picks[-WINDOW:].count("medium") / WINDOW)):
            picks.append(question(policy, skill, chance)[0][0].model)
        return len(picks)

    for _ in range(500):
        question(policy, SKILL, chance)
    until(SKILL, lambda share: share >= 0.8)
    degraded = SKILL | {"write_sql": SKILL["write_sql"] | {"medium": DEGRADED}}
    left = until(degraded, lambda share: share <= 0.2)
    for _ in range(200):
        question(policy, degraded, chance)
    return left, until(SKILL, lambda share: share >= 0.5)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--questions", type=int, default=1000)
    options = parser.parse_args()

    def at_random(seed):
        chance = random.Random(f"choice {seed}")
        return Fixed(lambda step: chance.choice(list(PRICES)))

    policies = {
        "always the best": lambda seed: Fixed(lambda step: max(SKILL[step], key=SKILL[step].get)),
        "always the cheapest": lambda seed: Fixed(lambda step: min(PRICES, key=PRICES.get)),
        "random": at_random,
        **{f"router, quality {q}": lambda seed, q=q: router(q, seed) for q in (1, 0.9, 0.8, 0.5)},
    }
    print(f"Simulation: {options.seeds} seeds of {options.questions} questions, with made-up models\n")
    print(f"{'policy':24}{'success':>9}{'cost/1000':>11}{'seconds':>9}")
    for name, make_policy in policies.items():
        success, cost, seconds = score(make_policy, options.seeds, options.questions)
        print(f"{name:24}{success:9.1%}{cost:11.2f}{seconds:9.1f}")
    left, back = zip(*map(recovery, range(options.seeds)), strict=True)
    print(f"\nThe usual writer falls from {SKILL['write_sql']['medium']:.0%} to {DEGRADED:.0%}, and later heals.")
    print(f"Questions until it gets at most a fifth of the last {WINDOW}: median {median(left):g}, worst {max(left)}")
    print(f"Questions until it gets half of them again: median {median(back):g}, worst {max(back)}")
    print("\nMost wrong queries run. One answer in 10 gets Good or Wrong, and one in 50 a curator's verdict.")
    print(f"{'a query that ran counts':36}{'right':>7}{'cost/1000':>11}")
    for name, weights in (
        ("in full, and a curator not at all", (1, 0)),
        ("as it is set", (Weight.RAN, Weight.VERIFIED)),
    ):
        runs = [among_silent_mistakes(seed, options.questions, *weights) for seed in range(options.seeds)]
        right, cost = map(mean, zip(*runs, strict=True))
        print(f"{name:36}{right:7.1%}{cost:11.2f}")


if __name__ == "__main__":
    main()
