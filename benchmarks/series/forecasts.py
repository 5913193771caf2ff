"""How often the 80% ranges of forecasts hold the outcome, on held-out months.

    python -m benchmarks.series.forecasts --synthetic 200 --seed 1
    python -m benchmarks.series.forecasts --series FILE --sample 200

FILE is a JSON object that gives each monthly series' figures in order, by name. Each is cut to a random length of 12
to 72 months, and its next 6 are held out.
"""

import argparse
import json
import time
from collections import defaultdict
from datetime import date
from pathlib import Path

import numpy as np

from agent.analysis.series.forecast import forecast
from agent.analysis.series.series import Series
from agent.calendar.units import shifted
from benchmarks.series.unusual import business

HELD_OUT = 6


def synthetic(rng, count=78):
    """A business with some mix of growth, season, a wandering level, a changing slope and noise."""
    at = np.arange(count)
    slope = rng.uniform(-0.005, 0.03) + np.cumsum(rng.normal(0, rng.choice([0, 0.001, 0.002]), count))
    level = np.cumsum(slope + rng.normal(0, rng.choice([0, 0.01, 0.04]), count))
    season = rng.choice([0, 0.05, 0.2]) * (
        np.sin(2 * np.pi * at / 12 + rng.uniform(0, 6)) + rng.normal(0, 0.5, 12)[at % 12]
    )
    noise = rng.choice([0.01, 0.05, 0.15]) * (
        rng.standard_t(5, count) if rng.random() < 0.3 else rng.normal(0, 1, count)
    )
    values = rng.choice([30, 1e3, 1e6]) * np.exp(level + season + noise)
    return rng.poisson(values).astype(float) if values[0] < 100 else values


def measure(all_series, rng):
    held, errors = defaultdict(list), []
    for values in all_series:
        length = int(rng.integers(12, min(72, len(values) - HELD_OUT) + 1))
        end = int(rng.integers(length, len(values) - HELD_OUT + 1))
        past, outcome = np.array(values[end - length : end], dtype=float), np.array(values[end : end + HELD_OUT])
        found = forecast(
            Series("month", [shifted(date(2000, 1, 1), at, "month") for at in range(length)], past), HELD_OUT
        )
        inside = [found.at(at).low <= outcome[at] <= found.at(at).high for at in range(HELD_OUT)]
        total = found.total(0, HELD_OUT - 1)
        held["every month"] += inside
        held["first month"].append(inside[0])
        held["sixth month"].append(inside[-1])
        held["total of the six"].append(total.low <= outcome.sum() <= total.high)
        held["history under 24 months" if length < 24 else "history of 24 or more"] += inside
        errors.append((abs(found.path - outcome).sum() + 1e-9) / (abs(past[-1] - outcome).sum() + 1e-9))
    for name, hits in sorted(held.items()):
        print(f"{name}: {np.mean(hits):.1%} of {len(hits)}")
    print(f"error over that of repeating the last month (geometric mean): {np.exp(np.log(errors).mean()):.2f}")


def measure_days(rng, count):
    """Four weeks ahead, on the daily series of the other benchmark, with their holidays and yearly waves."""
    inside, totals = [], []
    for _ in range(count):
        days, values, *_ = business(rng, int(rng.integers(90, 700)))
        found, outcome = forecast(Series("day", days[:-28], values[:-28]), 28), values[-28:]
        inside += [found.at(at).low <= outcome[at] <= found.at(at).high for at in range(28)]
        totals.append(found.total(0, 27).low <= outcome.sum() <= found.total(0, 27).high)
    print(f"every day: {np.mean(inside):.1%} of {len(inside)}\ntotal of the 28: {np.mean(totals):.1%} of {count}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--synthetic", type=int, default=200)
    parser.add_argument("--series", type=Path)
    parser.add_argument("--sample", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--daily", action="store_true")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    if options.daily:
        measure_days(rng, options.synthetic)
        return
    if options.series:
        real = [each for each in json.loads(options.series.read_text()).values() if len(each) >= 12 + HELD_OUT]
        chosen = [real[at] for at in np.resize(rng.permutation(len(real)), options.sample)]
    else:
        chosen = [synthetic(rng) for _ in range(options.synthetic)]
    started = time.process_time()
    measure(chosen, rng)
    print(f"{(time.process_time() - started) / len(chosen):.2f} CPU seconds a forecast")


if __name__ == "__main__":
    main()
