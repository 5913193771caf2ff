"""False alarms and found shocks when the latest day is checked, on seeded series with season, trend and holidays.

    python -m benchmarks.series.unusual --checks 2000 --seed 1 --days 1100

Each check has a series of its own. The shock is added to the last day, on top of that day's own noise, up or down.
With --library, statsforecast's MSTL judges the same series instead, by its 99% range for the last day.
"""

import argparse
import time
from datetime import date, timedelta

import numpy as np
from dateutil.easter import easter

from agent.analysis.series.series import Series
from agent.analysis.series.unusual import Point, latest

SHOCK = 4


def is_holiday(day):
    thanksgiving = day.month == 11 and day.weekday() == 3 and 22 <= day.day <= 28
    memorial = day.month == 5 and day.weekday() == 0 and day.day > 24
    fixed = (day.month, day.day) in ((1, 1), (7, 4), (12, 24), (12, 25), (12, 26))
    return fixed or thanksgiving or memorial or (day - easter(day.year)).days in (-2, 1)


def business(rng, count):
    """Its days, its figures, and the standard deviation of the last one."""
    first = date(2020, 1, 1) + timedelta(int(rng.integers(1461)))
    days, at = [first + timedelta(each) for each in range(count)], np.arange(count)
    week = 1 + rng.normal(0, 0.05, 7) - rng.uniform(0, 0.5) * (np.arange(7) > 4)
    year = 1 + rng.uniform(0, 0.2) * np.sin(2 * np.pi * at / 365.25 + rng.uniform(0, 6))
    growth = rng.uniform(-0.1, 0.4) * at / 365
    holidays = np.where([is_holiday(day) for day in days], rng.choice([0.4, 0.6, 1.6]), 1)
    weekly, share = week[[day.weekday() for day in days]], rng.uniform(0.02, 0.06)
    if rng.random() < 0.5:
        middle = 1000 * np.exp(growth) * weekly * year * holidays
        deviation = share * middle
    else:
        middle = 1000 * (1.5 + growth + weekly + year + holidays - 3)
        deviation = np.full(count, 1000 * share)
    return days, middle + deviation * rng.normal(0, 1, count), deviation[-1], middle[-1]


def by_library(series):
    from statsforecast.models import MSTL

    model = MSTL(season_length=[7, 365])
    found = model.forecast(series.values[:-1], 1, level=[99])
    return Point(series.starts[-1], series.values[-1], *(found[name][0] for name in ("mean", "lo-99", "hi-99")))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--checks", type=int, default=2000)
    parser.add_argument("--days", type=int, default=1100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--library", action="store_true")
    options = parser.parse_args()
    rng, started, rows = np.random.default_rng(options.seed), time.process_time(), []
    for _ in range(options.checks):
        days, values, deviation, middle = business(rng, options.days)
        point = (by_library if options.library else latest)(Series("day", days, values))
        # The range rests on the days before alone, so one fit serves for many draws of the last day's noise.
        ordinary, shocks = middle + deviation * rng.normal(0, 1, 200), SHOCK * deviation * rng.choice([-1, 1], 200)
        outside = [
            np.mean((each < point.low) | (each > point.high)) for each in (ordinary, ordinary + shocks, middle + shocks)
        ]
        rows.append((*outside, is_holiday(days[-1])))
    alarms, found, exact, holiday = np.array(rows).T
    print(f"false alarms: {alarms.mean():.2%} ± {alarms.std() / len(rows) ** 0.5:.2%}")
    print(f"  on the {holiday.sum():.0f} holidays: {alarms @ holiday / max(holiday.sum(), 1):.1%}")
    print(f"shocks found: {found.mean():.1%} ± {found.std() / len(rows) ** 0.5:.1%}")
    print(f"  on other days than holidays: {found[holiday == 0].mean():.1%}")
    print(f"  when the day is exactly {SHOCK} standard deviations off: {exact.mean():.1%}")
    print(f"{(time.process_time() - started) / options.checks:.3f} CPU seconds a check")


if __name__ == "__main__":
    main()
