"""Seeded businesses with season, trend and heavy tails, with one planted cause or with none."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np

SHAPES = ("orders", "revenue", "pareto", "average", "conversion", "daily totals", "restless")
"""`pareto` has amounts of infinite variance. In `restless`, every value of every dimension drifts and has a season."""

_NAMES = ("region", "channel", "plan", "device", "category", "source")
_FIGURES = {
    "orders": "count(*)",
    "average": "avg(amount)",
    "conversion": "avg(CASE WHEN amount > 0 THEN 1.0 ELSE 0 END)",
}
_LEAST_ROWS, _LEAST_PART, _MOST_PART = 150, 0.03, 0.4
"""What a planted slice holds of a period, before the cause acts on it."""


@dataclass(frozen=True)
class Business:
    shape: str
    figure: str
    during: str
    cause: dict[str, str]
    """Empty if none was planted."""
    effect: str


def build(seed: int, planted: bool, file: Path) -> Business:
    """The last month or week is the one asked about."""
    chance = np.random.default_rng([seed, planted])
    shape = SHAPES[seed % len(SHAPES)]
    monthly = bool(chance.random() < 0.6)
    start = date(2024, int(chance.integers(1, 13)), 1)
    end = (start + timedelta(31)).replace(day=1) if monthly else start + timedelta(7)
    first = start - timedelta(int(chance.choice([70, 200, 430] if monthly else [30, 100])))
    days = np.arange((end - first).days)
    year = 2 * np.pi * days / 365.25
    rate = chance.uniform(2500, 5000) / (end - start).days * np.exp(chance.uniform(-0.2, 0.6) * (days - days[-1]) / 365)
    rate *= (1 + 0.25 * np.sin(year + chance.uniform(0, 7))) * chance.uniform(0.6, 1.3, 7)[days % 7]
    rate *= chance.lognormal(0, 0.08, len(days))
    sizes = chance.integers(2, 9, int(chance.integers(3, 5 if shape == "daily totals" else 7)))
    # Twice as many rows are drawn as are kept, so that a cause can add rows as well as take them away.
    day = np.repeat(days, chance.poisson(2 * rate))
    codes = np.array([chance.choice(size, len(day), p=_shares(chance, size)) for size in sizes])
    keep = np.full(len(day), 0.5)
    if shape == "restless":
        for size, column in zip(sizes, codes, strict=True):
            drift = chance.normal(0, 0.006, (size, len(days))).cumsum(axis=1)
            own = 0.08 * np.sin(year + chance.uniform(0, 7, (size, 1))) + chance.normal(0, 0.1, drift.shape)
            keep *= np.exp(drift - drift[:, -1:] + own)[column, day]
    worth = np.prod(
        [chance.lognormal(0, 0.25, size)[column] for size, column in zip(sizes, codes, strict=True)], axis=0
    )
    tail = (
        1 + chance.pareto(1.6, len(day))
        if shape == "pareto"
        else chance.lognormal(0, chance.uniform(0.5, 1.3), len(day))
    )
    amount = 60 * worth * tail * (1 + 0.05 * np.sin(year[day]))
    converts = np.minimum(0.25 * worth**0.5 * (1 + 0.1 * np.sin(year[day])), 0.5)
    cause, effect = {}, "none"
    if planted:
        late = day >= (start - first).days
        where, inside = _slice(chance, codes, late, 2 * _LEAST_ROWS * (3 if shape == "conversion" else 1))
        cause = {_NAMES[at]: f"{_NAMES[at]} {code}" for at, code in where.items()}
        factor = float(chance.uniform(0.1, 0.45) if chance.random() < 0.6 else chance.uniform(1.8, 2))
        what = {"orders": "count", "average": "size", "conversion": "rate"}.get(shape) or chance.choice(
            ["count", "size"]
        )
        {"count": keep, "size": amount, "rate": converts}[what][inside & late] *= factor
        effect = f"{what} times {factor:.2f} in {(inside & late).sum() // 2} rows"
    if shape == "conversion":
        amount *= chance.random(len(day)) < converts
    kept = chance.random(len(day)) < keep
    accounts = chance.choice(2000, len(day), p=_shares(chance, 2000))
    _store(file, shape, first, day[kept], codes[:, kept], accounts[kept], amount[kept])
    return Business(shape, f"SELECT {_FIGURES.get(shape, 'sum(amount)')} FROM sales", f"{start}..{end}", cause, effect)


def _shares(chance: np.random.Generator, size: int) -> np.ndarray:
    weights = chance.permutation(np.arange(1, size + 1) ** -chance.uniform(0.3, 1))
    return weights / weights.sum()


def _slice(
    chance: np.random.Generator, codes: np.ndarray, late: np.ndarray, rows: int
) -> tuple[dict[int, int], np.ndarray]:
    for depth in np.repeat(np.arange(int(chance.integers(1, 4)), 0, -1), 300):
        row = chance.integers(codes.shape[1])
        where = {int(at): int(codes[at, row]) for at in chance.choice(len(codes), depth, replace=False)}
        inside = np.all([codes[at] == code for at, code in where.items()], axis=0)
        if _LEAST_PART <= inside[late].mean() <= _MOST_PART and inside[late].sum() >= rows:
            break
    return where, inside


def _store(
    file: Path, shape: str, first: date, day: np.ndarray, codes: np.ndarray, accounts: np.ndarray, amount: np.ndarray
) -> None:
    names = _NAMES[: len(codes)]
    dates = (np.datetime64(first) + day).astype(str)
    labels = [np.char.add(f"{name} ", column.astype(str)) for name, column in zip(names, codes, strict=True)]
    rows = zip(*(each.tolist() for each in (dates, *labels, accounts, amount.round(2))), strict=True)
    columns = f"sold_on DATE, {', '.join(f'{name} TEXT' for name in names)}"
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute(f"CREATE TABLE sales ({columns}, account_id INTEGER, amount REAL)")
        connection.executemany(f"INSERT INTO sales VALUES ({', '.join('?' * (len(names) + 3))})", rows)
        if shape == "daily totals":
            keys = ", ".join(("sold_on", *names))
            connection.execute(f"CREATE TABLE totals ({columns}, amount REAL)")
            connection.execute(f"INSERT INTO totals SELECT {keys}, sum(amount) FROM sales GROUP BY {keys}")
            connection.execute("DROP TABLE sales")
            connection.execute("ALTER TABLE totals RENAME TO sales")
