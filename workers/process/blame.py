"""Finds the job that kills processes, among the many that die with it.

A job's `deaths` counts every process that died under it, and decides the company of its next try: at first any, then
a few other suspects, then none. So a bystander is clear after two deaths, and only later ones are held against a job.
This takes nothing but the count, and so holds when a whole worker dies and nobody is left to say what ran where.
"""

from enum import IntEnum

MAX_DEATHS = 3
"""A job that this many processes died under, with no other job in them, is taken to be what killed them."""


class Company(IntEnum):
    """By the number of deaths that lead to it."""

    ANY = 0
    SUSPECTS = 1
    NONE = 2


def company_after(deaths: int) -> Company:
    return Company(min(deaths, Company.NONE))


def blamed(deaths: int) -> int:
    """How many of these deaths are held against the job."""
    return max(0, deaths - Company.NONE)


def after_death(deaths: int, *, own: bool) -> int:
    """The new count. `own` if no other job can have been the cause, which is held against this one at once."""
    return (max(deaths, Company.NONE) if own else deaths) + 1
