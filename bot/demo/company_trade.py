"""The sample company's orders and tickets, with the things that are planted in them. docs/demo.md lists those."""

import random
from bisect import bisect
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import accumulate, count
from typing import NamedTuple

from bot.demo.company_facts import CLOSINGS, FAILED_CHECKOUT, MESSAGES, OPENINGS, PRODUCTS, SEASON, TOO_SMALL

_NEVER_ORDERED = 8
_CHANNELS, _CHANNEL_SHARES = ("app", "web", "store"), (55, 33, 12)
_BROKEN_CHECKOUT = ("app", "United States")
"""Last month, nine in ten of these orders failed."""
_RUNS_SMALL = "Swift Trail Runners"
_BOOMING = "Electronics"


class Customer(NamedTuple):
    number: int
    name: str
    email: str
    city: str
    country: str
    is_test: bool


class Order(NamedTuple):
    customer: int
    product: int
    day: str
    quantity: int
    amount: float
    status: str
    channel: str


class Ticket(NamedTuple):
    customer: int
    product: int | None
    day: str
    topic: str
    status: str
    rating: int | None
    message: str


def trade(customers: Sequence[Customer], today: date) -> tuple[list[Order], list[Ticket]]:
    """Two whole years and this one. Until the month ends, yesterday's orders are the same tomorrow."""
    last_month = (today.replace(day=1) - timedelta(days=1)).replace(day=1)
    orders: list[Order] = []
    tickets: list[Ticket | None] = []
    for day, customer, order, chance in _attempts(customers, today):
        is_broken = (order.channel, customer.country) == _BROKEN_CHECKOUT and day.replace(day=1) == last_month
        if customer.is_test:
            orders.append(order)
        elif is_broken and chance.random() < 0.9:
            if chance.random() < 0.45:
                tickets.append(_ticket(chance, order, day, today, "payment", FAILED_CHECKOUT, upset=True))
        else:
            orders.append(order)
            tickets.append(_ticket_about(chance, order, day, today))
    return orders, sorted(filter(None, tickets), key=lambda ticket: ticket.day)


def _attempts(customers: Sequence[Customer], today: date) -> Iterator[tuple[date, Customer, Order, random.Random]]:
    """Each order that was tried, with its own source of chance."""
    buyers = [each for each in customers if not each.is_test][:-_NEVER_ORDERED]
    testers = [each for each in customers if each.is_test]
    # A few order often. In the order of their countries, even draws give each country a steady share.
    buyers.sort(key=lambda each: each.country)
    loyalty = list(accumulate((each.number + 8) ** -0.5 for each in buyers))
    channels, quantities = list(accumulate(_CHANNEL_SHARES)), list(accumulate((70, 20, 7, 3)))
    opening, numbers = date(today.year - 2, 1, 1), count(1)
    for elapsed in range((today - opening).days + 1):
        day, years = opening + timedelta(days=elapsed), elapsed / 365
        boom = 0.35 * 1.9**years
        popularity = list(accumulate(price**-0.4 * (boom if kind == _BOOMING else 1) for _, kind, price, _ in PRODUCTS))
        busy = SEASON[day.month - 1] * (7 + 1.5 * years) * (0.7 + 0.6 * _even(elapsed, 7))
        for at in range(round(busy)):
            number, chance = next(numbers), random.Random(day.toordinal() * 100 + at)
            buyer = buyers[_pick(loyalty, _even(number, 2))]
            product, quantity = _pick(popularity, _even(number, 5)), 1 + _pick(quantities, _even(number, 11))
            name, _, price, _ = PRODUCTS[product]
            returns = 35 if name == _RUNS_SMALL else 4
            fate = chance.choices(("delivered", "returned", "cancelled"), (97 - returns, returns, 3))[0]
            age = (today - day).days
            status = "pending" if age < 2 else "shipped" if age < 7 else fate
            channel = _CHANNELS[_pick(channels, _even(number, 3))]
            order = Order(buyer.number, product + 1, day.isoformat(), quantity, quantity * price, status, channel)
            yield day, buyer, order, chance
        if day.day % 7 == 1:
            chance = random.Random(day.toordinal())
            tester, product = chance.choice(testers), chance.randrange(len(PRODUCTS))
            order = Order(
                tester.number, product + 1, day.isoformat(), 25, 25 * PRODUCTS[product][2], "delivered", "web"
            )
            yield day, tester, order, chance


def _even(number: int, prime: int) -> float:
    """A draw from 0 to 1. These spread more evenly than random ones, so chance never drowns what is planted."""
    return float(number * prime**0.5 % 1)


def _pick(cumulative: Sequence[float], draw: float) -> int:
    return bisect(cumulative, draw * cumulative[-1])


def _ticket_about(chance: random.Random, order: Order, ordered: date, today: date) -> Ticket | None:
    if order.status == "returned":
        day = ordered + timedelta(days=chance.randint(7, 12))
        if PRODUCTS[order.product - 1][0] == _RUNS_SMALL and chance.random() < 0.8:
            return _ticket(chance, order, day, today, "returns", TOO_SMALL, upset=True)
        return _ticket(chance, order, day, today, "returns", MESSAGES["returns"]) if chance.random() < 0.4 else None
    if order.status == "cancelled" or chance.random() > 0.07:
        return None
    topic = chance.choices(("delivery", "product", "payment"), (5, 3, 2))[0]
    return _ticket(chance, order, ordered + timedelta(days=chance.randint(2, 6)), today, topic, MESSAGES[topic])


def _ticket(
    chance: random.Random, order: Order, day: date, today: date, topic: str, texts: Sequence[str], upset: bool = False
) -> Ticket | None:
    """None if it is yet to be written."""
    if day > today:
        return None
    text = chance.choice(texts).format(product=PRODUCTS[order.product - 1][0], days=chance.randint(3, 9))
    message = chance.choice(OPENINGS) + text + chance.choice(CLOSINGS)
    is_open = (today - day).days < chance.randint(2, 21)
    rating = chance.choices(range(1, 6), (35, 30, 20, 10, 5) if upset else (3, 5, 14, 36, 42))[0]
    product = None if topic == "payment" else order.product
    status = "open" if is_open else "solved"
    return Ticket(order.customer, product, day.isoformat(), topic, status, None if is_open else rating, message)
